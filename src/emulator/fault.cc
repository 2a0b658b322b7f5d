#include "emulator/fault.h"

namespace kw::emulator {

Fault* FaultLog::Find(FindingId id, uint64_t address) {
  const auto [first, end] = by_address_.equal_range(address);
  for (auto entry = first; entry != end; ++entry) {
    if (faults_[entry->second].id == id) return &faults_[entry->second];
  }
  return nullptr;
}

void FaultLog::Keep(Fault fault) {
  by_address_.emplace(fault.party->address, faults_.size());
  faults_.push_back(std::move(fault));
}

void FaultLog::Absorb(FaultLog& later) {
  if (later.faults_.empty()) return;
  for (Fault& fault : later.faults_) {
    if (Fault* known = Find(fault.id, fault.party->address))
      known->count += fault.count;
    else
      Keep(std::move(fault));
  }
  later.faults_.clear();
  later.by_address_.clear();
}

}  // namespace kw::emulator

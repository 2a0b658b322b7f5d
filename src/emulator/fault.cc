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

void FaultLog::Merge(Fault later, Fault& known) {
  const int64_t count = known.count + later.count;
  if (later.severity < known.severity) known = std::move(later);
  known.count = count;
}

void FaultLog::Absorb(FaultLog& later) {
  if (later.faults_.empty()) return;
  for (Fault& fault : later.faults_) {
    Fault* known = Find(fault.id, fault.party->address);
    if (known != nullptr)
      Merge(std::move(fault), *known);
    else
      Keep(std::move(fault));
  }
  later.faults_.clear();
  later.by_address_.clear();
}

}  // namespace kw::emulator

#include "emulator/launch/site_cache.h"

#include <algorithm>

namespace kw::emulator {

bool ExceedsRegisters(const Operation& operation, const WorkgroupShape& shape) {
  return std::ranges::any_of(operation.uses(), [&](const RegisterUse& use) {
    return !shape.IsAllocated(use.slot + use.count - 1);
  });
}

tl::expected<Site*, NotEmulated> SiteCache::At(
    uint64_t address, std::span<const std::unique_ptr<Observer>> observers) {
  if (const auto known = sites_.find(address); known != sites_.end()) return &known->second;
  const auto decoded =
      launch_.decoder.Decode(std::string_view(launch_.program.image).substr(address));
  if (!decoded) return tl::unexpected(decoded.error());
  Site site{.address = address, .operation = *decoded};
  site.exceeds_registers = ExceedsRegisters(*site.operation, launch_.initial.shape());
  site.loads_to_lds = site.operation->decoded.opcode->memory_kind == AmdMemoryKind::kLoad &&
                      site.operation->use_count > 0 &&
                      std::ranges::none_of(site.operation->uses(),
                                           [](const RegisterUse& use) { return use.is_written; });
  for (size_t i = 0; i < observers.size(); ++i) {
    const Observer::Interest interest = observers[i]->InterestIn(*site.operation);
    if (interest.before) site.told_before |= 1U << i;
    if (interest.after) site.told_after |= 1U << i;
  }
  return &sites_.emplace(address, site).first->second;
}

void SiteCache::TakeTallies(std::vector<InstructionTally>& tallies) {
  tallies.reserve(tallies.size() + counted_.size());
  for (Site* site : counted_) {
    tallies.push_back({.address = site->address, .tally = site->tally});
    site->tally = {};
  }
  counted_.clear();
}

}  // namespace kw::emulator

// One thread's view of the code. Each instruction that it has reached is a site, linked to the
// sites that came after it, so running on takes no lookup and no lock.
#pragma once

#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "emulator/launch/launch_context.h"

namespace kw::emulator {

struct Site {
  uint64_t address = 0;
  const Operation* operation = nullptr;
  Site* next = nullptr;    // Null until it has been reached.
  Site* target = nullptr;  // Where it last jumped to.

  // Bit i says that observer i is told.
  uint8_t told_before = 0;
  uint8_t told_after = 0;
  bool exceeds_registers = false;  // It names one that the kernel has not asked for.
  bool loads_to_lds = false;
  Tally tally;
};

bool ExceedsRegisters(const Operation& operation, const WorkgroupShape& shape);

class SiteCache {
 public:
  explicit SiteCache(const LaunchContext& launch) : launch_(launch) {}

  // `address` must be in the image.
  tl::expected<Site*, NotEmulated> At(uint64_t address,
                                      std::span<const std::unique_ptr<Observer>> observers);

  void CountExecution(Site& site, int active_lanes) {
    if (site.tally.executions == 0) counted_.push_back(&site);
    ++site.tally.executions;
    site.tally.active_lanes += active_lanes;
  }

  // Moves what was counted since the last call to the end of `tallies`.
  void TakeTallies(std::vector<InstructionTally>& tallies);

 private:
  const LaunchContext& launch_;
  std::unordered_map<uint64_t, Site> sites_;
  std::vector<Site*> counted_;
};

}  // namespace kw::emulator

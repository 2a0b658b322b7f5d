// What one access costs in LDS, by the rules of hardware/amd_lds.h.
#pragma once

#include "emulator/checks/traffic_pattern.h"
#include "emulator/tally.h"
#include "hardware/amd_lds.h"

namespace kw::emulator {

// A shift by a multiple of this changes no cost: it turns all banks alike, and keeps alignment.
inline constexpr uint64_t kLdsPatternAlignment = 16;

struct LdsCost {
  int cycles = 0;
  int fewest_cycles = 0;  // One for each group that has an active lane.
  int worst_ways = 0;
  bool is_misaligned = false;
  RowPitch pitch;  // Only if there are conflicts.
};

LdsCost LdsCostOf(const AccessPattern& pattern, const LdsRule& rule);

}  // namespace kw::emulator

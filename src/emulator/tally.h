// What is counted for one instruction, over all the waves that ran it.
#pragma once

#include <algorithm>
#include <cstdint>

namespace kw::emulator {

struct Tally {
  // The order must not matter.
  void Add(const Tally& more) {
    executions += more.executions;
    active_lanes += more.active_lanes;
    lds_cycles += more.lds_cycles;
    fewest_lds_cycles += more.fewest_lds_cycles;
    worst_conflict_ways = std::max(worst_conflict_ways, more.worst_conflict_ways);
    cache_lines += more.cache_lines;
    fewest_cache_lines += more.fewest_cache_lines;
  }

  int64_t executions = 0;
  int64_t active_lanes = 0;  // Summed over the executions.

  // The cycles that its lane groups take in LDS, and would take with no bank conflict.
  int64_t lds_cycles = 0;
  int64_t fewest_lds_cycles = 0;
  int64_t worst_conflict_ways = 0;

  // The cache lines that it touches in global memory, and the fewest that would hold those bytes.
  int64_t cache_lines = 0;
  int64_t fewest_cache_lines = 0;
};

struct InstructionTally {
  uint64_t address = 0;
  Tally tally;
};

}  // namespace kw::emulator

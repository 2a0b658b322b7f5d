// What is counted for one instruction, over all the waves that ran it.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>

namespace kw::emulator {

// The layout behind a costly access, as when each lane has a row of its own.
struct RowPitch {
  auto operator<=>(const RowPitch&) const = default;

  int64_t bytes = 0;  // From one row to the next. 0 if the addresses are irregular.
  int64_t padding_bytes =
      0;  // The least for each row that ends the bank conflicts. 0 if none does.
};

// Global accesses that take a few bytes from each of many evenly spaced cache lines.
struct StridedTraffic {
  int64_t bytes = 0;
  int64_t new_lines = 0;  // Without those that a neighbouring instruction has just touched.
  uint64_t buffer = 0;    // The address of one that they reach.
};

struct Tally {
  // The order must not matter.
  void Add(const Tally& more) {
    const bool both_conflict = worst_conflict_ways > 1 && more.worst_conflict_ways > 1;
    has_several_pitches |= more.has_several_pitches;
    has_several_pitches |= both_conflict && pitch.bytes != more.pitch.bytes;
    executions += more.executions;
    active_lanes += more.active_lanes;
    lds_cycles += more.lds_cycles;
    fewest_lds_cycles += more.fewest_lds_cycles;
    worst_conflict_ways = std::max(worst_conflict_ways, more.worst_conflict_ways);
    cache_lines += more.cache_lines;
    fewest_cache_lines += more.fewest_cache_lines;
    is_lds_rule_assumed |= more.is_lds_rule_assumed;
    is_lds_misaligned |= more.is_lds_misaligned;
    strided.bytes += more.strided.bytes;
    strided.new_lines += more.strided.new_lines;
    strided.buffer = std::max(strided.buffer, more.strided.buffer);
    pitch = std::max(pitch, more.pitch);
  }

  int64_t executions = 0;
  int64_t active_lanes = 0;  // Summed over the executions.

  // The cycles that its lane groups take in LDS, and would take with no bank conflict.
  int64_t lds_cycles = 0;
  int64_t fewest_lds_cycles = 0;
  int64_t worst_conflict_ways = 0;
  bool is_lds_rule_assumed = false;  // Its lane groups on this target are not published.
  bool is_lds_misaligned = false;    // Its cycles include the cost of that.

  // The cache lines that it touches in global memory, and the fewest that would hold those bytes.
  int64_t cache_lines = 0;
  int64_t fewest_cache_lines = 0;

  // What checks/traffic_findings.h needs besides.
  StridedTraffic strided;
  RowPitch pitch;
  bool has_several_pitches = false;  // Among its bank conflicts. `pitch` is then the largest.
};

struct InstructionTally {
  uint64_t address = 0;
  Tally tally;
};

}  // namespace kw::emulator

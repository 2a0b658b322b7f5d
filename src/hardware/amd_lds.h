// How LDS serves a wave.
//
// LDS is cut into banks that are 4 bytes wide, and word w is in bank w % banks. An instruction's
// lanes are served in fixed groups, one group at a time. A bank gives one word in a cycle, to any
// number of lanes, so a group takes as many cycles as its busiest bank has different words. Lanes
// of different groups never conflict.
//
// The groups depend on the instruction, and need not be neighbours. For ds_read_b128 on gfx942:
//
//   lanes 0-3 and 20-23    lanes 4-7 and 16-19    lanes 8-11 and 28-31    ...
//
// Each group is the first one with its lanes' numbers XORed by a constant: here 0, 4 and 8.
#pragma once

#include <cstdint>

#include "hardware/amd_targets.h"

namespace kw {

inline constexpr int kLdsBankBytes = 4;
inline constexpr int kMostLdsBanks = 64;

enum class LdsAccess : uint8_t {
  kRead,
  kPairedRead,  // Each of the two addresses of ds_read2.
  kTransposedRead,
  kWrite,
  kPairedWrite,
  kLoadToLds,
  kAtomic,
};

struct LdsRule {
  // The lanes that are served together with `lane`, itself included. Bit i stands for lane i.
  uint64_t GroupOf(int lane) const;

  uint64_t first_group = 0;
  int banks = 32;
  bool shares_words = true;  // If not, lanes that name the same word take turns too.

  // If an address is no multiple of the width, rounded up to a power of two, the lanes are served
  // one at a time. False where that is unknown.
  bool needs_alignment = false;

  // Nothing published settles it, so it follows the instructions that are most like it.
  bool is_assumed = false;
};

// `bytes` are for each lane and address, from 1 to 16.
LdsRule LdsRuleFor(const AmdFamily& family, int wave_size, LdsAccess access, int bytes);

}  // namespace kw

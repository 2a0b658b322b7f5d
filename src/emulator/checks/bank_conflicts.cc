#include "emulator/checks/bank_conflicts.h"

#include <algorithm>

namespace kw::emulator {
namespace {

constexpr int kWordShift = std::countr_zero(unsigned{kLdsBankBytes});

// The most words that one bank must give to `lanes`.
int WaysOf(const AccessPattern& pattern, LaneMask lanes, const LdsRule& rule) {
  // A lane's words are in different banks, so a bank has at most one for each lane.
  std::array<std::array<int32_t, kMostLanes>, kMostLdsBanks> words;
  std::array<uint8_t, kMostLdsBanks> counts{};
  ForEachLane(lanes, [&](int lane) {
    const int64_t offset = pattern.offsets[lane];
    const int64_t last = (offset + pattern.bytes - 1) >> kWordShift;
    for (int64_t word = offset >> kWordShift; word <= last; ++word) {
      const int64_t bank = word & (rule.banks - 1);
      int32_t* const end = words[bank].data() + counts[bank];
      if (rule.shares_words && std::find(words[bank].data(), end, word) != end) continue;
      *end = I32(word);
      ++counts[bank];
    }
  });
  return std::ranges::max(counts);
}

LdsCost CountCycles(const AccessPattern& pattern, const LdsRule& rule) {
  LdsCost cost;
  for (LaneMask unserved = pattern.lanes; unserved != 0;) {
    const LaneMask group = rule.GroupOf(std::countr_zero(unserved));
    const int ways = WaysOf(pattern, unserved & group, rule);
    cost.cycles += ways;
    ++cost.fewest_cycles;
    cost.worst_ways = std::max(cost.worst_ways, ways);
    unserved &= ~group;
  }
  return cost;
}

// Tries the access again with longer rows. The padding keeps each lane's bytes aligned.
int64_t PaddingThatMends(const AccessPattern& pattern, const LdsRule& rule, int64_t pitch) {
  constexpr int64_t kMostPaddingBytes = 64;

  const int64_t lowest = std::ranges::min(pattern.offsets);
  const int64_t least = std::bit_ceil(std::max<uint32_t>(pattern.bytes, kLdsBankBytes));
  for (int64_t padding = least; padding <= std::min(kMostPaddingBytes, pitch); padding *= 2) {
    AccessPattern padded = pattern;
    for (int64_t& offset : padded.offsets) offset += (offset - lowest) / pitch * padding;
    if (CountCycles(padded, rule).worst_ways == 1) return padding;
  }
  return 0;
}

bool IsMisaligned(const AccessPattern& pattern) {
  const int64_t alignment = std::bit_ceil(pattern.bytes);
  return std::ranges::any_of(pattern.offsets,
                             [&](int64_t offset) { return offset % alignment != 0; });
}

}  // namespace

LdsCost LdsCostOf(const AccessPattern& pattern, const LdsRule& rule) {
  LdsCost cost = CountCycles(pattern, rule);
  if (rule.needs_alignment && IsMisaligned(pattern)) {
    cost.cycles = std::popcount(pattern.lanes);
    cost.worst_ways = 1;
    cost.is_misaligned = true;
    return cost;
  }
  if (cost.worst_ways == 1) return cost;
  cost.pitch.bytes = PitchOf(pattern);
  if (cost.pitch.bytes > 0)
    cost.pitch.padding_bytes = PaddingThatMends(pattern, rule, cost.pitch.bytes);
  return cost;
}

}  // namespace kw::emulator

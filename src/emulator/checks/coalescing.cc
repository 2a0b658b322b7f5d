#include "emulator/checks/coalescing.h"

#include <algorithm>
#include <span>

namespace kw::emulator {
namespace {

// Longer runs are the rows of a tile, which no arrangement of the lanes would improve.
constexpr int kShortestGoodRunBytes = 32;

// Fewer are the cost of a few values that many lanes share.
constexpr int kFewestStridedLines = 8;

}  // namespace

LineCost LineCostOf(const AccessPattern& pattern, int line_bytes) {
  std::array<int64_t, kMostLanes> storage;
  size_t count = 0;
  ForEachLane(pattern.lanes, [&](int lane) { storage[count++] = pattern.offsets[lane]; });
  const std::span starts(storage.data(), count);
  if (!std::ranges::is_sorted(starts)) std::ranges::sort(starts);

  const int line_shift = std::countr_zero(static_cast<unsigned>(line_bytes));
  LineCost cost;
  int runs = 0;
  int64_t counted_to = INT64_MIN;  // In bytes.
  int64_t first_uncounted_line = INT64_MIN;
  for (const int64_t start : starts) {
    const int64_t end = start + pattern.bytes;
    const int64_t end_line = ((end - 1) >> line_shift) + 1;
    if (start > counted_to) ++runs;
    cost.bytes += end - std::max(start, counted_to);
    cost.lines += end_line - std::max(start >> line_shift, first_uncounted_line);
    counted_to = end;
    first_uncounted_line = end_line;
  }
  cost.fewest_lines = ((cost.bytes - 1) >> line_shift) + 1;
  if (cost.lines >= kFewestStridedLines && cost.bytes < runs * kShortestGoodRunBytes)
    cost.stride_bytes = PitchOf(pattern);
  return cost;
}

bool RecentLines::Follows(uint64_t line, uint64_t instruction_address) {
  const size_t found = std::ranges::find(lines_, line) - lines_.begin();
  if (found < kRemembered) return instructions_[found] != instruction_address;
  lines_[next_] = line;
  instructions_[next_] = instruction_address;
  next_ = (next_ + 1) % kRemembered;
  return false;
}

}  // namespace kw::emulator

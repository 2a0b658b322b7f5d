#include "timeline/trace.h"

namespace kw {
namespace {

// With no event longer than a day, differences and sums of millions cannot overflow.
bool ArePlausible(Count start, Count end) {
  constexpr int64_t kLatest = int64_t{1} << 62;
  constexpr int64_t kDay = int64_t{86'400} * 1'000'000'000;
  if (!start || !end) return false;
  return *start > -kLatest && *end >= *start && *end < kLatest && *end - *start <= kDay;
}

// Profilers write 0 where they have no id.
Id IdUnlessZero(Count number) { return KnownAbove(number, 0) ? IdOf(number) : kNoId; }

}  // namespace

Id TextPool::Add(std::string_view text) {
  if (const auto found = ids_.find(text); found != ids_.end()) return found->second;
  const auto id = static_cast<Id>(texts_.size());
  ids_.emplace(texts_.emplace_back(text), id);
  return id;
}

void Trace::AddGpuEvent(const Site& site, Count start, Count end, Count grid_size,
                        Count correlation, Count external_id) {
  if (!ArePlausible(start, end)) {
    skipped.Add(SkipKind::kGpuEventWithoutTime);
    return;
  }
  const bool grid_fits = KnownBelow(grid_size, int64_t{kNoId});
  events.push_back({.start = *start,
                    .end = *end,
                    .site = sites.Add(site),
                    .grid_size = grid_fits ? IdUnlessZero(grid_size) : kNoId,
                    .correlation = IdUnlessZero(correlation),
                    .cause = IdUnlessZero(external_id)});
}

void Trace::AddCall(const HostThread& thread, Count start, Count end, Count correlation) {
  if (!ArePlausible(start, end)) return skipped.Add(SkipKind::kHostEventWithoutTime);
  if (!KnownAbove(correlation, 0)) return skipped.Add(SkipKind::kCallWithoutCorrelation);
  calls.push_back({.start = *start,
                   .end = *end,
                   .thread = threads.Add(thread),
                   .correlation = IdOf(correlation)});
}

void Trace::AddRange(const HostThread& thread, Count start, Count end, std::string_view name,
                     std::string_view shapes, Count external_id) {
  if (!ArePlausible(start, end)) return skipped.Add(SkipKind::kHostEventWithoutTime);
  ranges.push_back({.start = *start,
                    .end = *end,
                    .thread = threads.Add(thread),
                    .name = texts.Add(name),
                    .shapes = texts.Add(shapes),
                    .external_id = IdOf(external_id)});
}

}  // namespace kw

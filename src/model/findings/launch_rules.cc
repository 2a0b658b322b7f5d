// Wasteful patterns that a launch's counters show.
#include "model/findings/limits.h"
#include "model/findings/rules.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Severity;
using Object = Value::Object;

constexpr double kLocalTrafficPct = 5;

// Divergence is reported below this share of the lanes that the block size allows.
constexpr double kActiveLanesShare = 0.75;

// A wasteful pattern is a warning only where it feeds the bottleneck.
Severity Matters(const Launch& launch, std::initializer_list<Bottleneck> bottlenecks) {
  for (const Bottleneck bottleneck : bottlenecks) {
    if (launch.bottleneck == bottleneck) return kWarning;
  }
  return kNote;
}

Severity MattersToMemory(const Launch& launch) {
  return Matters(launch, {Bottleneck::kMemory, Bottleneck::kLatency, Bottleneck::kOccupancy});
}

}  // namespace

MaybeFinding UncoalescedAccess(const Launch& launch) {
  const Figure excess_pct = launch.excess_global_access_pct;
  if (!excess_pct || *excess_pct < kUncoalescedPct) return std::nullopt;
  const bool caches_absorb_it =
      launch.bottleneck == Bottleneck::kMemory && ExcessReachesMemoryLimit(launch) == false;
  return Finding{
      .severity = caches_absorb_it ? kNote : MattersToMemory(launch),
      .message = Format(
          "{} of its global {} would go if neighbouring threads used neighbouring addresses.",
          PercentText(excess_pct), launch.is_nvidia() ? "sectors" : "cache lookups"),
      .evidence = Object{{"excess_global_access_pct", excess_pct}},
      .suggestion =
          "Let consecutive threads touch consecutive elements, or stage the tile through shared "
          "memory and transpose it there."};
}

MaybeFinding BankConflicts(const Launch& launch) {
  const Figure conflict_pct = launch.bank_conflict_pct;
  if (!conflict_pct || *conflict_pct < kBankConflictPct) return std::nullopt;
  const bool limit_is_elsewhere =
      launch.bottleneck == Bottleneck::kMemory && IsMemoryLimitBeyondL1(launch);
  return Finding{
      .severity = limit_is_elsewhere ? kNote : MattersToMemory(launch),
      .message = Format("{} of its {} work is bank conflicts.", PercentText(conflict_pct),
                        launch.is_nvidia() ? "shared-memory" : "LDS"),
      .evidence = Object{{"bank_conflict_pct", conflict_pct}},
      .suggestion =
          "Pad each row of the tile, or swizzle its columns, so that lanes reach different banks."};
}

MaybeFinding LocalMemory(const Launch& launch) {
  const Figure traffic_pct = launch.local_traffic_pct;
  const bool has_traffic = traffic_pct && *traffic_pct >= kLocalTrafficPct;
  if (!has_traffic && !KnownAbove(launch.scratch_bytes, 0)) return std::nullopt;
  Finding finding{.evidence = Object{{"local_traffic_pct", traffic_pct},
                                     {"scratch_bytes", launch.scratch_bytes}},
                  .suggestion =
                      "Index private arrays with constants, and hold fewer values at once. Add the "
                      "binary to the inputs to see which it is."};
  if (traffic_pct) {
    finding.severity = MattersToMemory(launch);
    finding.message =
        Format("{} of its traffic through L1 is local memory: spills or private arrays.",
               PercentText(traffic_pct));
  } else {
    // The size of scratch says nothing about how often it is used.
    finding.severity = kNote;
    finding.message =
        Format("It has {} bytes of scratch for each thread: spills or private arrays.",
               Grouped(*launch.scratch_bytes));
  }
  return finding;
}

MaybeFinding Divergence(const Launch& launch) {
  if (!launch.active_threads_pct) return std::nullopt;
  // A block that is no multiple of the warp size has idle lanes with no branch at all.
  double possible_pct = 100;
  if (KnownAbove(launch.block_size, 0) && KnownAbove(launch.wave_size, 0))
    possible_pct = Percent(*launch.block_size, AlignUp(*launch.block_size, *launch.wave_size));
  if (*launch.active_threads_pct >= kActiveLanesShare * possible_pct) return std::nullopt;
  return Finding{
      .severity = Matters(launch, {Bottleneck::kCompute, Bottleneck::kLatency, Bottleneck::kNone}),
      .message = Format("Only {} of the lanes are active in the average instruction.",
                        PercentText(launch.active_threads_pct)),
      .evidence = Object{{"active_threads_pct", launch.active_threads_pct}},
      .suggestion =
          "Group the work so that the threads of a warp take the same branches and trip counts."};
}

}  // namespace kw

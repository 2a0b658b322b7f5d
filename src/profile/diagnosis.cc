// The first limit that applies is the bottleneck, and later ones are still findings:
//
//   1. A unit above 60% of its peak. Such a launch is not underfilled or short of warps in any way
//      that matters, however few it has: a tuned GEMM runs at 12% occupancy on purpose.
//   2. A grid that leaves the GPU partly empty, which makes every percentage look low.
//   3. A second wave that is mostly empty.
//   4. Low occupancy, from a resource or at run time.
//   5. Latency.
#include "profile/diagnosis.h"

#include <algorithm>
#include <array>

#include "profile/limits.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Severity;
using Object = Value::Object;

constexpr auto kKinds = std::to_array<FindingInfo>({
    {"memory_bound", "Some part of the memory system is above 60% of its peak."},
    {"compute_bound", "Some part of the SMs is above 60% of its peak."},
    {"underfill",
     "The grid has under 90% as many blocks as there are SMs, or fills under 90% of one wave and "
     "is not one block for each SM. On an unknown GPU, it has under 8 blocks."},
    {"partial_wave", "The grid is between 1 and 1.6 waves."},
    {"low_occupancy", "A resource holds occupancy under 50%, and more blocks are waiting."},
    {"occupancy_gap",
     "Achieved occupancy is under 50%, and over 20 points below what resources allow."},
    {"latency_bound",
     "Compute and memory are both under 30%, or under 60% with one stall reason taking half of all "
     "warp time."},
    {"uncoalesced_access", "A quarter or more of global sectors would go with coalescing."},
    {"bank_conflicts", "A fifth or more of shared-memory or LDS work is bank conflicts."},
    {"divergence", "Under three quarters of the lanes that the block size allows are active."},
    {"local_memory", "Local memory is 5% or more of L1's traffic, or an AMD kernel has scratch."},
});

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

void AddMemoryFindings(Launch& launch) {
  const Severity severity =
      Matters(launch, {Bottleneck::kMemory, Bottleneck::kLatency, Bottleneck::kOccupancy});
  const bool is_memory_bound = launch.bottleneck == Bottleneck::kMemory;
  if (launch.excess_global_access_pct >= kUncoalescedPct) {
    AddFinding(
        launch.findings,
        {"uncoalesced_access",
         is_memory_bound && ExcessReachesMemoryLimit(launch) == false ? kNote : severity,
         Format("{} of its global {} would go if neighbouring threads used neighbouring addresses.",
                PercentText(launch.excess_global_access_pct),
                launch.is_nvidia() ? "sectors" : "cache lookups"),
         Object{{"excess_global_access_pct", launch.excess_global_access_pct}},
         "Let consecutive threads touch consecutive elements, or stage the tile through shared "
         "memory and transpose it there."});
  }
  if (launch.bank_conflict_pct >= kBankConflictPct) {
    AddFinding(
        launch.findings,
        {"bank_conflicts", is_memory_bound && IsMemoryLimitBeyondL1(launch) ? kNote : severity,
         Format("{} of its {} work is bank conflicts.", PercentText(launch.bank_conflict_pct),
                launch.is_nvidia() ? "shared-memory" : "LDS"),
         Object{{"bank_conflict_pct", launch.bank_conflict_pct}},
         "Pad each row of the tile, or swizzle its columns, so that lanes reach different banks."});
  }
  if (launch.local_traffic_pct >= kLocalTrafficPct || launch.scratch_bytes > 0) {
    AddFinding(
        launch.findings,
        {"local_memory", launch.local_traffic_pct ? severity : kNote,
         launch.local_traffic_pct
             ? Format("{} of its traffic through L1 is local memory: spills or private arrays.",
                      PercentText(launch.local_traffic_pct))
             : Format("It has {} bytes of scratch for each thread: spills or private arrays.",
                      Grouped(launch.scratch_bytes.value_or(0))),
         Object{{"local_traffic_pct", launch.local_traffic_pct},
                {"scratch_bytes", launch.scratch_bytes}},
         "Index private arrays with constants, and hold fewer values at once. Add the binary to "
         "the inputs to see which it is."});
  }
}

void AddDivergence(Launch& launch) {
  if (!launch.active_threads_pct) return;
  // A block that is no multiple of the warp size has idle lanes with no branch at all.
  const double possible =
      launch.block_size > 0 && launch.wave_size > 0
          ? Percent(*launch.block_size, AlignUp(*launch.block_size, *launch.wave_size))
          : 100;
  if (*launch.active_threads_pct >= kActiveLanesShare * possible) return;
  AddFinding(
      launch.findings,
      {"divergence",
       Matters(launch, {Bottleneck::kCompute, Bottleneck::kLatency, Bottleneck::kNone}),
       Format("Only {} of the lanes are active in the average instruction.",
              PercentText(launch.active_threads_pct)),
       Object{{"active_threads_pct", launch.active_threads_pct}},
       "Group the work so that the threads of a warp take the same branches and trip counts."});
}

void SetMissingSections(Launch& launch) {
  launch.missing_sections.clear();
  const auto ask_unless = [&](bool is_known, std::string_view section) {
    if (!is_known) launch.missing_sections.emplace_back(section);
  };
  ask_unless(launch.compute_throughput_pct && launch.memory_throughput_pct, "SpeedOfLight");
  ask_unless(launch.waves_per_sm.has_value(), "LaunchStats");
  ask_unless(launch.achieved_occupancy_pct.has_value(), "Occupancy");
  ask_unless(launch.active_threads_pct && launch.stall_reasons, "WarpStateStats");
  ask_unless(launch.l2_hit_rate_pct.has_value(), "MemoryWorkloadAnalysis");
  ask_unless(launch.excess_global_access_pct.has_value(), "SourceCounters");
  ask_unless(launch.bank_conflict_pct && launch.local_traffic_pct, "MemoryWorkloadAnalysis_Tables");
}

void AddLimit(Limit limit, bool is_bottleneck, Launch& launch) {
  limit.evidence.push_back({"compute_throughput_pct", launch.compute_throughput_pct});
  limit.evidence.push_back({"memory_throughput_pct", launch.memory_throughput_pct});
  AddFinding(launch.findings, {.id = std::string(limit.finding_id),
                               .severity = is_bottleneck ? kWarning : kNote,
                               .message = limit.message,
                               .evidence = std::move(limit.evidence),
                               .suggestion = Join(limit.may_help, " ")});
  if (!is_bottleneck) return;
  launch.bottleneck = limit.bottleneck;
  launch.diagnosis = std::move(limit.message);
  launch.may_help = std::move(limit.may_help);
  launch.will_not_help = std::move(limit.will_not_help);
}

void AddLimits(Launch& launch) {
  const bool is_saturated = BusiestUnit(launch) >= kSaturatedPct;
  for (const auto test : {UnitLimit, UnderfillLimit, TailLimit, OccupancyLimit, LatencyLimit}) {
    std::optional<Limit> limit = test(launch);
    if (!limit) continue;
    // Without the throughputs, a tail or low occupancy may belong to a launch that is at its peak.
    const bool is_sure = KnowsThroughputs(launch) || test == UnitLimit || test == UnderfillLimit;
    const bool is_bottleneck = is_sure && !launch.bottleneck;
    // An underfilled launch always looks bound by latency.
    const bool is_implied = test == LatencyLimit && launch.bottleneck == Bottleneck::kUnderfill;
    if (!is_bottleneck && (is_saturated || is_implied)) continue;
    AddLimit(std::move(*limit), is_bottleneck, launch);
  }
}

void ExplainLackOfLimit(Launch& launch) {
  const std::string compute = PercentText(launch.compute_throughput_pct);
  const std::string memory = PercentText(launch.memory_throughput_pct);
  if (MayBeUnderfilled(launch)) {
    launch.diagnosis = Format(
        "No unit is near its peak (compute {}, memory {}), but the report does not say whether the "
        "grid fills the GPU.",
        compute, memory);
    return;
  }
  launch.bottleneck = Bottleneck::kNone;
  launch.diagnosis =
      Format("No single limit stands out: compute is at {} and memory at {}.", compute, memory);
}

}  // namespace

void Diagnose(Launch& launch) {
  launch.bottleneck.reset();
  launch.diagnosis.clear();
  launch.may_help.clear();
  launch.will_not_help.clear();
  launch.findings.clear();
  AddLimits(launch);
  if (!launch.bottleneck && KnowsThroughputs(launch)) ExplainLackOfLimit(launch);
  AddMemoryFindings(launch);
  AddDivergence(launch);
  if (launch.is_nvidia()) SetMissingSections(launch);
}

std::span<const FindingInfo> LaunchFindingKinds() { return kKinds; }

}  // namespace kw

#include "model/findings/limits.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "hardware/amd_occupancy.h"
#include "hardware/nvidia_occupancy.h"
#include "support/arithmetic.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr double kIdlePct = 30;
constexpr double kLowOccupancyPct = 50;
constexpr double kShortKernelUs = 10;

// Speeding up a unit does nothing if it is this many points below the busiest.
constexpr double kFarBelowPoints = 15;

// Achieved occupancy is a finding of its own if it is this many points below the possible.
constexpr double kOccupancyGapPoints = 20;

constexpr double kDominantStallPct = 50;

// A wave is here as many blocks as the whole GPU holds at once. Reports round the number of them.
constexpr double kOneWave = 1.005;
constexpr double kMostlyFullSecondWave = 1.6;

std::string_view Sm(const Launch& launch) { return launch.is_nvidia() ? "SM" : "CU"; }
std::string_view Block(const Launch& launch) { return launch.is_nvidia() ? "block" : "workgroup"; }
std::string_view Warp(const Launch& launch) { return launch.is_nvidia() ? "warp" : "wave"; }
std::string_view Shared(const Launch& launch) {
  return launch.is_nvidia() ? "shared memory" : "LDS";
}

// Where the whole is unknown, any part is a lower bound.
Figure MemoryPct(const Launch& launch) {
  if (launch.memory_throughput_pct) return launch.memory_throughput_pct;
  return std::max({launch.dram_throughput_pct, launch.l2_throughput_pct,
                   launch.is_nvidia() ? Figure() : launch.l1_throughput_pct});
}

bool IsShort(const Launch& launch) { return KnownBelow(launch.duration_us, kShortKernelUs); }

// One block for each SM is how a persistent kernel is launched on purpose.
bool IsPersistent(const Launch& launch) {
  return launch.grid_size && launch.grid_size == launch.sm_count && !IsShort(launch);
}

// Within a tenth of a full wave, little is left to gain.
constexpr double kNearlyFull = 0.9;

bool LeavesSmsIdle(const Launch& launch) {
  // Only the smallest integrated GPUs have fewer SMs or CUs than this.
  constexpr int64_t kFewestSms = 8;
  if (!launch.grid_size) return false;
  if (!launch.sm_count) return !launch.waves_per_sm && launch.grid_size < kFewestSms;
  return static_cast<double>(*launch.grid_size) <
         kNearlyFull * static_cast<double>(*launch.sm_count);
}

enum class MemoryPart : uint8_t { kDram, kL2, kL1, kUnknown };

MemoryPart BusiestMemoryPart(const Launch& launch) {
  // L1's figure is over active cycles only, so it can pass the whole without being its cause.
  constexpr double kNearPoints = 5;
  const double least_pct = MemoryPct(launch).value_or(0) - kNearPoints;
  const auto sets_it = [&](Figure part) { return part && *part >= least_pct; };
  if (sets_it(launch.dram_throughput_pct)) return MemoryPart::kDram;
  if (sets_it(launch.l2_throughput_pct)) return MemoryPart::kL2;
  return sets_it(launch.l1_throughput_pct) ? MemoryPart::kL1 : MemoryPart::kUnknown;
}

struct Stall {
  std::string_view name;
  std::string_view cause;
  std::string_view remedy;
};

constexpr auto kStalls = std::to_array<Stall>({
    {"long_scoreboard", "waiting for global or local memory",
     "Keep more loads in flight: unroll, prefetch the next tile, or load 16 bytes for each "
     "thread."},
    {"dependency", "waiting for memory or at a barrier",
     "Keep more loads in flight: unroll, prefetch the next tile, or load 16 bytes for each "
     "thread."},
    {"short_scoreboard", "waiting for shared memory or special functions",
     "Keep reused values in registers, and remove any bank conflicts."},
    {"barrier", "waiting at a barrier",
     "Balance the work before each barrier, or use fewer barriers or smaller blocks."},
    {"membar", "waiting at a memory fence", "Use fewer or narrower fences."},
    {"lg_throttle", "the queue of global accesses is full", "Issue fewer, wider global accesses."},
    {"mio_throttle", "the queue of shared-memory and special instructions is full",
     "Issue fewer, wider shared-memory accesses."},
    {"math_pipe_throttle", "a math pipe is busy", "Move work off the busiest pipe."},
    {"wait", "waiting for an earlier result", "Give each thread independent work, by unrolling."},
    {"no_instruction", "waiting for instructions",
     "Shrink the code, or give the launch more work."},
    {"imc_miss", "waiting for constants, as every kernel does at first",
     "Give the launch more work."},
});

// The leading stall, if it is one that we can explain.
const Stall* LeadingStall(const Launch& launch) {
  if (KnownItems(launch.stall_reasons).empty()) return nullptr;
  const auto found = std::ranges::find(kStalls, launch.stall_reasons->front().first, &Stall::name);
  return found == kStalls.end() ? nullptr : &*found;
}

double LeadingStallPct(const Launch& launch) { return launch.stall_reasons->front().second; }

void AddLeadingStall(const Launch& launch, Limit& limit) {
  const Stall* stall = LeadingStall(launch);
  if (stall == nullptr) return;
  limit.message += Format(" {} of {} time is {}: {}.", PercentText(LeadingStallPct(launch)),
                          Warp(launch), stall->name, stall->cause);
  Value::Object shares;
  shares.reserve(launch.stall_reasons->size());
  for (const auto& [reason, percent] : *launch.stall_reasons) shares.push_back({reason, percent});
  limit.evidence.push_back({"stall_reasons", std::move(shares)});
  limit.may_help.emplace_back(stall->remedy);
}

struct MemoryAdvice {
  std::string_view unit;  // As the subject of a sentence.
  std::string remedy;
};

MemoryAdvice AdviceFor(MemoryPart part, const Launch& launch) {
  constexpr std::string_view kVectorMemoryUnit =
      "The vector memory unit, with the time that it waits for L2 and DRAM,";
  if (part == MemoryPart::kDram)
    return {.unit = "DRAM",
            .remedy =
                "Move fewer bytes: fuse it with its neighbours, use narrower types, or reuse data "
                "while it is in cache."};
  if (part == MemoryPart::kL2)
    return {.unit = "L2",
            .remedy = Format("Reuse data through {} or larger tiles, so that less comes from L2.",
                             Shared(launch))};
  // Without DRAM's figure, AMD's busy time may be that of any level behind it.
  if (!launch.is_nvidia() && !launch.dram_throughput_pct)
    return {.unit = kVectorMemoryUnit, .remedy = "Move fewer bytes, in fewer and wider accesses."};
  if (part == MemoryPart::kL1)
    return {.unit = launch.is_nvidia() ? "The L1 and shared-memory pipeline" : kVectorMemoryUnit,
            .remedy = "Make fewer, wider accesses, and keep reused values in registers."};
  return {.unit = "The memory system",
          .remedy = "Make fewer, wider accesses, and move fewer bytes."};
}

Limit MemoryLimit(const Launch& launch, double percent) {
  Limit limit{.bottleneck = Bottleneck::kMemory,
              .finding_id = "memory_bound",
              .evidence = {{"dram_throughput_pct", launch.dram_throughput_pct},
                           {"l2_throughput_pct", launch.l2_throughput_pct},
                           {"l1_throughput_pct", launch.l1_throughput_pct}}};
  const bool is_uncoalesced = launch.excess_global_access_pct >= kUncoalescedPct;
  const std::optional<bool> excess_matters = ExcessReachesMemoryLimit(launch);
  if (is_uncoalesced && excess_matters == true)
    limit.may_help.emplace_back("Coalesce its global accesses; see uncoalesced_access.");
  if (launch.bank_conflict_pct >= kBankConflictPct && !IsMemoryLimitBeyondL1(launch))
    limit.may_help.emplace_back("Remove its bank conflicts; see bank_conflicts.");
  const MemoryPart part = BusiestMemoryPart(launch);
  const auto [unit, remedy] = AdviceFor(part, launch);
  limit.may_help.push_back(remedy);
  if (is_uncoalesced && !excess_matters.has_value())
    limit.may_help.push_back(Format(
        "Coalesce its global accesses, if the excess reaches {}; see uncoalesced_access.", unit));
  limit.message = Format("{} is at {} of its peak", unit, PercentText(percent));
  if (part != MemoryPart::kDram && launch.dram_throughput_pct)
    limit.message += Format(", with DRAM at {}", PercentText(launch.dram_throughput_pct));
  limit.message += KnowsCompute(launch)
                       ? Format("; compute is at {}.", PercentText(launch.compute_throughput_pct))
                       : ".";
  if (KnowsCompute(launch) && launch.compute_throughput_pct < percent - kFarBelowPoints)
    limit.will_not_help.emplace_back("Faster arithmetic.");
  if (part != MemoryPart::kDram && KnownBelow(launch.dram_throughput_pct, kIdlePct))
    limit.will_not_help.emplace_back("A GPU with faster DRAM.");
  return limit;
}

Limit ComputeLimit(const Launch& launch, double percent) {
  const std::string& pipe = launch.busiest_pipe;
  Limit limit{.bottleneck = Bottleneck::kCompute,
              .finding_id = "compute_bound",
              .message = Format("Compute is at {} of its peak", PercentText(percent)),
              .evidence = {{"busiest_pipe", TextOrNull(pipe)}}};
  if (!pipe.empty())
    limit.message +=
        pipe == "issue" ? ", in issuing instructions" : Format(", in the {} pipe", pipe);
  limit.message +=
      MemoryPct(launch) ? Format("; memory is at {}.", PercentText(MemoryPct(launch))) : ".";
  if (IsOneOf(pipe, {"tensor", "matrix"}))
    limit.may_help.emplace_back(
        "Only less matrix work: a narrower type, sparsity, or less padding in its tiles.");
  else if (pipe == "fp64")
    limit.may_help.emplace_back(
        "Use single precision where it will do; look for double literals and functions.");
  else if (pipe == "xu")
    limit.may_help.emplace_back("Use fewer transcendental functions, divisions and conversions.");
  else
    limit.may_help.emplace_back(
        "Run fewer instructions: hoist index arithmetic, use packed or matrix instructions, or "
        "give each thread more elements.");
  if (KnownBelow(MemoryPct(launch), percent - kFarBelowPoints))
    limit.will_not_help.emplace_back("Tuning its memory accesses.");
  return limit;
}

// "8 fewer registers gives 3 blocks". Empty where the launch's resources do not explain its limit.
std::string NextStep(const Launch& launch) {
  if (!launch.registers_per_thread || !launch.shared_bytes || !KnownAbove(launch.block_size, 0))
    return {};
  const auto agrees = [&](double percent) {
    return std::abs(percent - launch.theoretical_occupancy_pct.value_or(0)) < 0.1;
  };
  if (const NvidiaTarget* target = FindNvidiaTarget(launch.architecture)) {
    const NvidiaOccupancy now = HardwareOccupancy(
        *target, {*launch.block_size, *launch.registers_per_thread, *launch.shared_bytes});
    return agrees(now.percent) && now.next_step ? Describe(*now.next_step) : "";
  }
  const AmdTarget* target = FindAmdTarget(launch.architecture);
  if (target == nullptr || target->limits == nullptr) return {};
  const AmdOccupancy now =
      HardwareOccupancy(*target->limits, {.wave_size = launch.wave_size == 32 ? 32 : 64,
                                          .workgroup_size = *launch.block_size,
                                          .vgprs = *launch.registers_per_thread,
                                          .lds_bytes = *launch.shared_bytes});
  return agrees(now.percent) && now.next_step ? Describe(*now.next_step) : "";
}

Limit ResourceLimit(const Launch& launch) {
  std::string resource = launch.occupancy_limiter.empty() ? "resources" : launch.occupancy_limiter;
  if (IsOneOf(resource, {"blocks", "warps", "workgroup_size", "wave_slots"}))
    resource = Format("{} size", Block(launch));
  if (IsOneOf(resource, {"shared_memory", "lds"})) resource = Shared(launch);
  if (resource == "vgprs") resource = "registers";
  const BlockLimits allowed = launch.occupancy_limits.value_or(BlockLimits());
  if (resource == "registers" && allowed.shared_memory &&
      allowed.shared_memory == allowed.registers)
    resource = "registers and shared memory";
  Limit limit{
      .bottleneck = Bottleneck::kOccupancy,
      .finding_id = "low_occupancy",
      .message = Format("Occupancy is held to {} by its {}, which leaves few {}s to hide latency.",
                        PercentText(launch.theoretical_occupancy_pct), resource, Warp(launch))};
  // A block with this much on-chip memory hides latency with its own pipeline, by design.
  constexpr int64_t kPipelinedBytes = 96'000;
  if (launch.shared_bytes >= kPipelinedBytes)
    limit.may_help.emplace_back(
        "If it is a pipelined kernel, such as a GEMM, try other tile shapes and stage counts "
        "before occupancy.");
  const std::string step = NextStep(launch);
  if (resource.ends_with("size"))
    limit.may_help.push_back(Format("Use 128 or 256 threads for each {}.", Block(launch)));
  else if (!step.empty())
    limit.may_help.push_back(Format("Lift the limit: {}.", step));
  else
    limit.may_help.push_back(Format("Take less of its {} for each {}.", resource, Block(launch)));
  limit.will_not_help.emplace_back("A larger grid.");
  limit.evidence = {{"occupancy_limiter", launch.occupancy_limiter},
                    {"next_step", TextOrNull(step)}};
  return limit;
}

}  // namespace

std::string PercentText(Figure percent) { return Format("{:.1f}%", percent.value_or(0)); }

bool KnowsThroughputs(const Launch& launch) {
  return KnowsCompute(launch) && launch.memory_throughput_pct;
}

Figure BusiestUnit(const Launch& launch) {
  return std::max(launch.compute_throughput_pct, MemoryPct(launch));
}

bool IsMemoryLimitBeyondL1(const Launch& launch) {
  const MemoryPart part = BusiestMemoryPart(launch);
  return part == MemoryPart::kDram || part == MemoryPart::kL2;
}

// With 50% excess, half of the sectors that L1 is asked for are needed. If L1 hits 60% of them,
// only 40% arrive at L2. So L1 absorbs the excess, and coalescing would not relieve L2.
std::optional<bool> ExcessReachesMemoryLimit(const Launch& launch) {
  if (!IsMemoryLimitBeyondL1(launch)) return true;
  if (!launch.excess_global_access_pct) return std::nullopt;
  const auto missed = [](Figure hit_pct) { return 1 - (hit_pct.value_or(0) / 100); };
  const bool is_dram = BusiestMemoryPart(launch) == MemoryPart::kDram;
  const double arriving =
      missed(launch.l1_hit_rate_pct) * (is_dram ? missed(launch.l2_hit_rate_pct) : 1);
  // Coalesced accesses would still ask for this share of the sectors. Hit rates are rough, so what
  // arrives has to be clearly more.
  const double needed = 1 - (*launch.excess_global_access_pct / 100);
  constexpr double kClearlyMore = 1.1;
  if (arriving <= kClearlyMore * needed) return false;
  if (!launch.l1_hit_rate_pct || (is_dram && !launch.l2_hit_rate_pct)) return std::nullopt;
  return true;
}

bool MayBeUnderfilled(const Launch& launch) {
  // No GPU has more SMs or CUs than this.
  constexpr int64_t kMostSms = 304;
  constexpr int64_t kUsualBlockSlots = 32;
  constexpr int64_t kMostBlockSlots = 64;
  if (launch.waves_per_sm) return false;
  const Count resident =
      launch.occupancy_limits.value_or(BlockLimits()).Of(launch.occupancy_limiter);
  const int64_t blocks_per_sm = std::min(resident.value_or(kUsualBlockSlots), kMostBlockSlots);
  return !launch.grid_size ||
         *launch.grid_size < launch.sm_count.value_or(kMostSms) * blocks_per_sm;
}

std::optional<Limit> UnitLimit(const Launch& launch) {
  const Figure busiest = BusiestUnit(launch);
  if (!KnownAbove(busiest, kBusyPct)) return std::nullopt;
  // AMD's MemUnitBusy is of the busiest CU, however many others have no work.
  if (!launch.is_nvidia() && busiest == launch.l1_throughput_pct && LeavesSmsIdle(launch))
    return std::nullopt;
  // The load and store pipe counts as compute, but what fills it is memory instructions.
  const bool is_memory = MemoryPct(launch) >= *busiest - 1 ||
                         (launch.busiest_pipe == "lsu" && MemoryPct(launch) > kBusyPct);
  Limit limit =
      is_memory ? MemoryLimit(launch, *MemoryPct(launch)) : ComputeLimit(launch, *busiest);
  if (busiest >= kSaturatedPct) limit.will_not_help.emplace_back("Higher occupancy.");
  return limit;
}

std::optional<Limit> UnderfillLimit(const Launch& launch) {
  const bool leaves_sms_idle = LeavesSmsIdle(launch);
  const bool leaves_slots_idle =
      KnownBelow(launch.waves_per_sm, kNearlyFull) && !IsPersistent(launch);
  if (!leaves_sms_idle && !leaves_slots_idle) return std::nullopt;
  Limit limit{.bottleneck = Bottleneck::kUnderfill,
              .finding_id = "underfill",
              .evidence = {{"grid_size", launch.grid_size},
                           {"sm_count", launch.sm_count},
                           {"waves_per_sm", launch.waves_per_sm}}};
  const std::string grid =
      launch.grid_size ? Counted(*launch.grid_size, Block(launch)) : "its grid";
  if (leaves_sms_idle && !launch.sm_count) {
    limit.message =
        Format("With {}, it leaves {}s idle on any but the smallest GPU.", grid, Sm(launch));
  } else if (leaves_sms_idle) {
    limit.message = Format("With {} for {} {}s, {} of them have no work.", grid, *launch.sm_count,
                           Sm(launch), *launch.sm_count - *launch.grid_size);
  } else {
    limit.message = Format(
        "With {}, it fills {} of the places that the GPU has for them.", grid,
        *launch.waves_per_sm < 0.01 ? "under 1%" : Format("{:.0f}%", 100 * *launch.waves_per_sm));
  }
  if (IsShort(launch))
    limit.may_help.emplace_back(
        "It is so short that starting it is much of its cost: fuse it with its neighbours, or "
        "batch several problems.");
  limit.may_help.push_back(
      Format("Launch more {}s: smaller tiles, less work for each thread, or a split reduction.",
             Block(launch)));
  limit.will_not_help.push_back(Format("Fewer registers or less {}: every {} is resident already.",
                                       Shared(launch), Block(launch)));
  return limit;
}

std::optional<Limit> TailLimit(const Launch& launch) {
  if (!KnownAbove(launch.waves_per_sm, kOneWave) || launch.waves_per_sm >= kMostlyFullSecondWave)
    return std::nullopt;
  Limit limit{.bottleneck = Bottleneck::kUnderfill,
              .finding_id = "partial_wave",
              .message = Format(
                  "The grid is {:.2f} times what the GPU holds at once, so its last {}s run on "
                  "a GPU that is {:.0f}% full.",
                  *launch.waves_per_sm, Block(launch), 100 * (*launch.waves_per_sm - 1)),
              .evidence = {{"grid_size", launch.grid_size}, {"waves_per_sm", launch.waves_per_sm}}};
  limit.may_help.push_back(
      Format("Size the grid to one full wave, or to many, by changing the work for each {}.",
             Block(launch)));
  return limit;
}

std::optional<Limit> OccupancyLimit(const Launch& launch) {
  const Figure achieved = launch.achieved_occupancy_pct;
  const Figure theoretical = launch.theoretical_occupancy_pct;
  // Where the whole grid is resident at once, the grid sets the occupancy, and no resource does.
  const bool all_resident = (launch.waves_per_sm && launch.waves_per_sm <= kOneWave) ||
                            (launch.grid_size && launch.grid_size <= launch.sm_count);
  if (!achieved || !theoretical || achieved >= kLowOccupancyPct || all_resident ||
      MayBeUnderfilled(launch))
    return std::nullopt;
  std::optional<Limit> limit;
  if (theoretical < kLowOccupancyPct) {
    limit = ResourceLimit(launch);
  } else if (*theoretical - *achieved > kOccupancyGapPoints) {
    limit = Limit{.bottleneck = Bottleneck::kOccupancy,
                  .finding_id = "occupancy_gap",
                  .message = Format(
                      "It reaches an occupancy of {} where its resources allow {}, so {}s leave "
                      "early or arrive late.",
                      PercentText(achieved), PercentText(theoretical), Warp(launch))};
    limit->may_help.push_back(
        IsShort(launch)
            ? "It is too short to fill the GPU for long: fuse it, or give each thread more work."
            : Format("Even out the work between {}s and {}s, or give each {} more to do.",
                     Warp(launch), Block(launch), Block(launch)));
    limit->will_not_help.push_back(Format("Fewer registers or less {}.", Shared(launch)));
  } else {
    return std::nullopt;
  }
  limit->evidence.insert(limit->evidence.end(), {{"achieved_occupancy_pct", achieved},
                                                 {"theoretical_occupancy_pct", theoretical}});
  AddLeadingStall(launch, *limit);
  return limit;
}

std::optional<Limit> LatencyLimit(const Launch& launch) {
  if (!KnowsThroughputs(launch) || BusiestUnit(launch) > kBusyPct || MayBeUnderfilled(launch))
    return std::nullopt;
  const Stall* stall = LeadingStall(launch);
  const bool one_stall_dominates = stall != nullptr && LeadingStallPct(launch) >= kDominantStallPct;
  if (BusiestUnit(launch) >= kIdlePct && !one_stall_dominates) return std::nullopt;
  Limit limit{
      .bottleneck = Bottleneck::kLatency,
      .finding_id = "latency_bound",
      .message = Format(
          "No unit is near its peak (compute {}, memory {}), so {}s spend their time waiting.",
          PercentText(launch.compute_throughput_pct), PercentText(launch.memory_throughput_pct),
          Warp(launch))};
  AddLeadingStall(launch, limit);
  if (limit.may_help.empty())
    limit.may_help.emplace_back(
        "Give each thread more independent loads and arithmetic, by unrolling or with wider "
        "accesses.");
  limit.will_not_help.emplace_back("More bandwidth or faster arithmetic.");
  return limit;
}

}  // namespace kw

// Each rule reads only a Kernel's fields. Thresholds are set so that hand-tuned kernels, which
// break textbook advice on purpose, mostly pass in silence; docs/findings.md has the rates.
#include "kernels/findings.h"

#include <algorithm>
#include <array>

#include "model/kernel_names.h"
#include "model/kernel_occupancy.h"
#include "support/arithmetic.h"
#include "support/files.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Severity;
using Object = Value::Object;
using MaybeFinding = std::optional<Finding>;

constexpr int64_t kFewRegisters = 8;
constexpr int64_t kFewBytes = 1024;
constexpr int64_t kManyNarrowLoads = 16;
constexpr int64_t kManyAccumulatorMoves = 4;

// Narrow loads count where they are this much of a loop's global loads, and accumulator moves where
// they are this much of its instructions.
constexpr int64_t kNarrowLoadsPct = 75;
constexpr int64_t kAccumulatorMovesPct = 5;

// Without a loop, fewer loads than this are not worth merging.
constexpr int64_t kManyMergeableLoads = 4;

// With more waves than this on a SIMD, the others run while one waits.
constexpr int64_t kFewWaves = 4;

// Instructions of one kind in one loop.
struct SitesInLoop {
  const KernelLoop& loop;
  const LoopSiteGroup& sites;

  // "the main loop, first at matmul.py:12"
  std::string Place() const {
    const std::string which = loop.is_main ? "the main loop" : Format("loop {}", loop.id);
    const std::string where = sites.source.empty() ? Format("offset {:#x}", sites.offset)
                                                   : std::string(FileNameOf(sites.source));
    return Format("{}, {}at {}", which, sites.count > 1 ? "first " : "", where);
  }

  Object Evidence(Object more = {}) const {
    more.insert(more.end(), {{"count", sites.count},
                             {"loop", loop.id},
                             {"loop_instructions", loop.instructions},
                             {"offset", sites.offset},
                             {"source", TextOrNull(sites.source)}});
    return more;
  }
};

using SiteKind = std::optional<LoopSiteGroup> LoopSites::*;

// Among the loops whose sites of this kind pass `matters`: the main loop, or else the one with
// most.
template <typename Test>
std::optional<SitesInLoop> WorstLoop(const Kernel& kernel, SiteKind kind, const Test& matters) {
  std::optional<SitesInLoop> worst;
  for (const KernelLoop& loop : KnownItems(kernel.loops)) {
    const std::optional<LoopSiteGroup>& sites = loop.sites.*kind;
    if (!sites) continue;
    const SitesInLoop candidate{loop, *sites};
    if (!matters(candidate)) continue;
    if (loop.is_main) return candidate;
    if (!worst || sites->count > worst->sites.count) worst.emplace(candidate);
  }
  return worst;
}

std::optional<SitesInLoop> WorstLoop(const Kernel& kernel, SiteKind kind) {
  return WorstLoop(kernel, kind, [](const SitesInLoop&) { return true; });
}

MaybeFinding TooMuchTensorMemory(const Kernel& kernel) {
  const int64_t columns = kernel.tensor_memory_columns.value_or(0);
  return Finding{
      .severity = kError,
      .message = Format("Cannot launch: it needs {} columns of tensor memory, and an SM has {}.",
                        Grouped(columns), kTensorMemoryColumns),
      .evidence = Object{{"limiter", "tensor_memory"},
                         {"columns", columns},
                         {"limit_columns", kTensorMemoryColumns}},
      .suggestion =
          "Use a smaller accumulator tile. One of M x N 32-bit values takes N columns for each 128 "
          "of M."};
}

MaybeFinding CannotLaunch(const Kernel& kernel) {
  if (kernel.tensor_memory_columns > kTensorMemoryColumns) return TooMuchTensorMemory(kernel);
  if (kernel.occupancy != 0 && kernel.blocks_per_sm != 0) return std::nullopt;
  const std::string& limiter = kernel.occupancy_limiter;
  const int64_t threads = kernel.workgroup_size.value_or(0);
  Finding finding{.severity = kError};
  Object evidence{{"limiter", limiter}, {"workgroup_size", threads}};
  const auto amd = AmdCaseOf(kernel, threads);
  const auto nvidia = NvidiaCaseOf(kernel, threads);
  if (limiter == "workgroup_size") {
    finding.message =
        Format("Cannot launch: {} threads are more than the {} that a workgroup may have.",
               Grouped(threads), Grouped(kMaxWorkgroupSize));
    finding.suggestion = "Use a smaller workgroup.";
  } else if (IsOneOf(limiter, {"lds", "shared_memory"}) && (amd || nvidia)) {
    const int64_t bytes = amd ? amd->usage.lds_bytes : nvidia->usage.shared_bytes;
    const int64_t limit = amd ? amd->target->limits->lds_bytes_per_workgroup
                              : nvidia->target->shared_bytes_per_block();
    finding.message =
        Format("Cannot launch: it needs {} bytes of {}, and {} allows {}.", Grouped(bytes),
               amd ? "LDS" : "shared memory", kernel.running_architecture(), Grouped(limit));
    finding.suggestion = Format("Save {} bytes, with smaller tiles or fewer pipeline stages.",
                                Grouped(bytes - limit));
    evidence.insert(evidence.end(), {{"bytes", bytes}, {"limit_bytes", limit}});
  } else {
    const Count registers =
        kernel.is_nvidia() ? kernel.registers_per_thread : kernel.vgprs_allocated;
    const int64_t largest = LargestWorkgroupThatFits(kernel);
    finding.message = Format("Cannot launch with {} threads: at {} registers each, at most {} fit.",
                             Grouped(threads), Grouped(registers.value_or(0)), Grouped(largest));
    finding.suggestion =
        Format("Use a smaller workgroup, or fewer registers: {}.", kernel.occupancy_next_step);
    evidence.insert(evidence.end(),
                    {{"registers", registers}, {"largest_workgroup_size", largest}});
  }
  finding.evidence = std::move(evidence);
  return finding;
}

constexpr std::string_view kCureSpills =
    "Hold fewer values at once: use smaller tiles, more warps or less unrolling. If a launch bound "
    "or waves_per_eu caps the registers, relax it.";

Object SpillEvidence(const Kernel& kernel) {
  return {{"vgpr_spills", kernel.vgpr_spills},
          {"sgpr_spills", kernel.sgpr_spills},
          {"scratch_bytes", kernel.scratch_bytes}};
}

MaybeFinding SpillInLoop(const Kernel& kernel) {
  if (!KnownAbove(kernel.vgpr_spills, 0)) return std::nullopt;
  const auto worst = WorstLoop(kernel, &LoopSites::fixed_scratch_accesses);
  if (!worst) return std::nullopt;
  return Finding{
      .severity = kWarning,
      .message =
          Format("Spills {}, with {} in {}.", Counted(kernel.vgpr_spills.value_or(0), "VGPR"),
                 Counted(worst->sites.count, "scratch access", "scratch accesses"), worst->Place()),
      .evidence = worst->Evidence(SpillEvidence(kernel)),
      .suggestion = std::string(kCureSpills)};
}

MaybeFinding ScratchInLoop(const Kernel& kernel) {
  // In a kernel that spills, the accesses at fixed addresses are reported as spill_in_loop.
  const SiteKind kind = KnownAbove(kernel.vgpr_spills, 0) ? &LoopSites::indexed_scratch_accesses
                                                          : &LoopSites::scratch_accesses;
  const auto worst = WorstLoop(kernel, kind);
  if (!worst) return std::nullopt;
  return Finding{
      .severity = kWarning,
      .message =
          Format("{} in {}. {}", Counted(worst->sites.count, "scratch access", "scratch accesses"),
                 worst->Place(),
                 kernel.vgpr_spills ? "These are no spills: a private array lives in memory."
                                    : "These are spills or a private array."),
      .evidence = worst->Evidence(SpillEvidence(kernel)),
      .suggestion =
          "Index private arrays with constants, so that they can stay in registers, or "
          "move them to LDS."};
}

// Of those that the kernel reaches, the one that spills most; null if none does.
const CalledFunction* WorstCallee(const Kernel& kernel) {
  if (!kernel.called_functions || kernel.called_functions->empty()) return nullptr;
  const auto worst =
      std::ranges::max_element(*kernel.called_functions, {}, &CalledFunction::spills);
  return worst->spills > 0 ? &*worst : nullptr;
}

Finding NvidiaSpills(const Kernel& kernel) {
  std::vector<std::string> places;
  if (kernel.spill_store_bytes > 0)
    places.push_back(Format("to local memory: {} bytes of stores and {} of loads",
                            Grouped(kernel.spill_store_bytes.value_or(0)),
                            Grouped(kernel.spill_load_bytes.value_or(0))));
  if (kernel.shared_spill_bytes > 0)
    places.push_back(Format("to shared memory: {} bytes of stores",
                            Grouped(kernel.shared_spill_bytes.value_or(0))));
  std::string message = Format("Spills {}.", Join(places, "; and "));
  if (kernel.spill_instructions && kernel.instruction_count)
    message += Format(" That is {} of its {} instructions.", Grouped(*kernel.spill_instructions),
                      Grouped(*kernel.instruction_count));
  // Only a lower cap can be relaxed.
  std::string_view suggestion =
      "Hold fewer values at once, or relax __launch_bounds__ or -maxrregcount.";
  if (kernel.num_warps) {
    suggestion = "Hold fewer values in each thread: use smaller tiles or more warps.";
  } else if (kernel.registers_per_thread >= kMaxRegistersPerThread) {
    suggestion = "Hold fewer values at once: it has all the registers that a thread can have.";
  }
  return {.severity = kWarning,
          .message = std::move(message),
          .evidence = Object{{"spill_store_bytes", kernel.spill_store_bytes},
                             {"spill_load_bytes", kernel.spill_load_bytes},
                             {"shared_spill_bytes", kernel.shared_spill_bytes},
                             {"spill_instructions", kernel.spill_instructions}},
          .suggestion = std::string(suggestion)};
}

Finding AmdSpills(const Kernel& kernel) {
  const bool outside_loops = !KnownItems(kernel.loops).empty() && kernel.flow_complete == true &&
                             !WorstLoop(kernel, &LoopSites::fixed_scratch_accesses);
  std::string message = Format("Spills {}", Counted(kernel.vgpr_spills.value_or(0), "VGPR"));
  if (kernel.scratch_bytes)
    message +=
        Format(", and takes {} bytes of scratch for each thread", Grouped(*kernel.scratch_bytes));
  return {.severity = outside_loops ? kNote : kWarning,
          .message = message + (outside_loops ? ", all outside its loops." : "."),
          .evidence = SpillEvidence(kernel),
          .suggestion = std::string(kCureSpills)};
}

MaybeFinding Spills(const Kernel& kernel) {
  if (!kernel.SpillsToMemory()) return std::nullopt;
  Finding finding = kernel.is_nvidia() ? NvidiaSpills(kernel) : AmdSpills(kernel);
  if (const CalledFunction* callee = WorstCallee(kernel)) {
    const int64_t in_callee = callee->spills.value_or(0);
    const int64_t total = std::max(kernel.spills().value_or(0), in_callee);
    const std::string share = in_callee == total ? "All" : Format("{}%", 100 * in_callee / total);
    finding.message += Format(" {} of its spills are in the called function {}.", share,
                              QualifiedName(callee->name));
    finding.suggestion += " Where a function only saves registers for its caller, inline it.";
  }
  return finding;
}

// The least saving that raises occupancy, in the terms that both vendors share.
struct OccupancyStep {
  int64_t now = 0;  // In waves for AMD, and in blocks for NVIDIA.
  int64_t next = 0;
  int64_t fewer_registers = 0;
  int64_t fewer_bytes = 0;
  int64_t bytes_now = 0;
  Object evidence;

  // A step is near if it costs a few registers or bytes, and worth taking if it adds a fifth.
  bool IsNear() const {
    const bool adds_a_fifth = now > 0 && next * 5 >= now * 6;
    return adds_a_fifth && fewer_registers <= kFewRegisters &&
           fewer_bytes <= std::max(kFewBytes, bytes_now / 20);
  }
};

std::optional<OccupancyStep> NextOccupancyStep(const Kernel& kernel) {
  if (const auto amd = AmdCaseOf(kernel, kernel.workgroup_size)) {
    const AmdOccupancy now = amd->Solve();
    const AmdStep step = now.next_step.value_or(AmdStep());
    return OccupancyStep{.now = now.waves_per_simd,
                         .next = step.occupancy,
                         .fewer_registers = std::max(step.fewer_vgprs, step.fewer_sgprs),
                         .fewer_bytes = step.fewer_lds_bytes,
                         .bytes_now = amd->usage.lds_bytes,
                         .evidence = {{"occupancy", now.waves_per_simd},
                                      {"next_occupancy", step.occupancy},
                                      {"fewer_vgprs", step.fewer_vgprs},
                                      {"fewer_sgprs", step.fewer_sgprs},
                                      {"fewer_lds_bytes", step.fewer_lds_bytes}}};
  }
  const auto nvidia = NvidiaCaseOf(kernel, kernel.workgroup_size);
  if (!nvidia) return std::nullopt;
  const NvidiaOccupancy now = nvidia->Solve();
  const NvidiaStep step = now.next_step.value_or(NvidiaStep());
  if (step.fewer_tensor_memory_columns > 0) return std::nullopt;
  return OccupancyStep{.now = now.blocks_per_sm,
                       .next = step.blocks_per_sm,
                       .fewer_registers = step.fewer_registers,
                       .fewer_bytes = step.fewer_shared_bytes,
                       .bytes_now = nvidia->usage.shared_bytes,
                       .evidence = {{"blocks_per_sm", now.blocks_per_sm},
                                    {"next_blocks_per_sm", step.blocks_per_sm},
                                    {"fewer_registers", step.fewer_registers},
                                    {"fewer_shared_bytes", step.fewer_shared_bytes}}};
}

std::string HowToTake(const OccupancyStep& step, const Kernel& kernel) {
  if (step.fewer_registers == 0) return "Trim padding or one buffer to get under the limit.";
  if (kernel.is_nvidia())
    return Format("Try __launch_bounds__({}, {}), and check that nothing spills.",
                  kernel.workgroup_size.value_or(0), step.next);
  return Format(
      "Try waves_per_eu={0} in Triton or amdgpu_waves_per_eu({0}) in HIP, and check that nothing "
      "spills.",
      step.next);
}

MaybeFinding NearOccupancyStep(const Kernel& kernel) {
  if (kernel.occupancy_next_step.empty()) return std::nullopt;
  const std::optional<OccupancyStep> step = NextOccupancyStep(kernel);
  if (!step || !step->IsNear()) return std::nullopt;
  return Finding{.severity = kNote,
                 .message = Format("Close to a higher occupancy: {} instead of {}.",
                                   kernel.occupancy_next_step, step->now),
                 .evidence = step->evidence,
                 .suggestion = HowToTake(*step, kernel)};
}

// Asking for the whole file is common and harmless where LDS allows one wave anyway, so this fires
// only where the unused registers cost occupancy.
MaybeFinding UnusedRegisters(const Kernel& kernel) {
  auto amd = AmdCaseOf(kernel, kernel.workgroup_size);
  if (!amd || kernel.flow_complete != true || !kernel.vgprs_referenced) return std::nullopt;
  const int now = amd->Solve().waves_per_simd;
  const int64_t used = CombinedVgprs(*amd->target->family, *kernel.vgprs_referenced,
                                     kernel.agprs_referenced.value_or(0));
  const int64_t allocated = kernel.vgprs_allocated.value_or(0);
  amd->usage = amd->Unpadded();
  amd->usage.vgprs = used;
  const int possible = amd->Solve().waves_per_simd;
  if (possible <= now || allocated - used < kFewRegisters) return std::nullopt;
  return Finding{
      .severity = kWarning,
      .message = Format("Allocates {} vector registers but uses {}. Without the rest it would hold "
                        "{} instead of {}.",
                        allocated, used, Counted(possible, "wave"), now),
      .evidence = Object{{"vgprs_allocated", allocated},
                         {"vgprs_referenced", kernel.vgprs_referenced},
                         {"agprs_referenced", kernel.agprs_referenced},
                         {"occupancy", now},
                         {"possible_occupancy", possible}},
      .suggestion =
          "Unless the low occupancy is meant, close the gaps in the register numbering and lower "
          ".amdhsa_next_free_vgpr and "
          ".amdhsa_accum_offset. In compiled code, remove the upper limit of waves_per_eu."};
}

MaybeFinding StallAfterLoad(const Kernel& kernel) {
  // A much shorter loop beside the main one is mostly its remainder.
  const KernelLoop* main = kernel.main_loop();
  const auto is_no_remainder = [&](const SitesInLoop& found) {
    return main == nullptr || kernel.IsInMainLoop(found.loop.id) ||
           found.loop.instructions * 2 >= main->instructions;
  };
  const auto worst = WorstLoop(kernel, &LoopSites::stalls_after_load, is_no_remainder);
  if (!worst) return std::nullopt;
  const bool others_hide_it = KnownAbove(kernel.occupancy, kFewWaves);
  return Finding{
      .severity = others_hide_it || !worst->loop.is_main ? kNote : kWarning,
      .message = Format(
          "{} straight after a global load in {}. The wave sits out the whole memory latency.",
          Counted(worst->sites.count, "full stall"), worst->Place()),
      .evidence = worst->Evidence({{"occupancy", kernel.occupancy}}),
      .suggestion =
          "Load the next pass's data before using this pass's, or unroll so that several loads are "
          "in flight. In Triton, raise num_stages."};
}

MaybeFinding NarrowLoads(const Kernel& kernel) {
  constexpr std::string_view kSuggestion =
      "Load 16 bytes for each thread with a vector type, and let the compiler see that the pointer "
      "is aligned and the elements contiguous "
      "(in Triton: tl.multiple_of, tl.max_contiguous, and strides divisible by 16).";
  Finding finding{.severity = kNote, .suggestion = std::string(kSuggestion)};
  const auto dominate = [](const SitesInLoop& found) {
    const int64_t loads = found.loop.mix[InstructionClass::kGlobalLoad];
    return found.sites.count >= kManyNarrowLoads &&
           100 * found.sites.count >= kNarrowLoadsPct * loads;
  };
  if (const auto adjacent = WorstLoop(kernel, &LoopSites::adjacent_loads)) {
    finding.message =
        Format("{} global loads of neighbouring addresses could be fewer and wider, in {}.",
               adjacent->sites.count, adjacent->Place());
    finding.evidence = adjacent->Evidence();
  } else if (const auto narrow = WorstLoop(kernel, &LoopSites::narrow_loads, dominate)) {
    const int64_t loads = narrow->loop.mix[InstructionClass::kGlobalLoad];
    finding.message = Format("{} of {} global loads move at most 4 bytes for each lane, in {}.",
                             narrow->sites.count, loads, narrow->Place());
    finding.evidence = narrow->Evidence({{"global_loads", loads}});
  } else if (KnownItems(kernel.loops).empty() && kernel.mergeable_loads >= kManyMergeableLoads) {
    finding.message = Format("{} global loads of neighbouring addresses could be fewer and wider.",
                             kernel.mergeable_loads.value_or(0));
    finding.evidence = Object{{"count", kernel.mergeable_loads}};
  } else {
    return std::nullopt;
  }
  return finding;
}

MaybeFinding AccumulatorMoves(const Kernel& kernel) {
  const KernelLoop* loop = kernel.main_loop();
  if (loop == nullptr || !loop->sites.accumulator_moves) return std::nullopt;
  // An outer loop, as in a persistent kernel, has to clear and read its accumulators.
  const auto is_nested_in_it = [&](const KernelLoop& other) { return other.parent == loop->id; };
  if (std::ranges::any_of(*kernel.loops, is_nested_in_it)) return std::nullopt;
  const SitesInLoop found{*loop, *loop->sites.accumulator_moves};
  const int64_t moves = found.sites.count;
  if (moves < kManyAccumulatorMoves || 100 * moves < kAccumulatorMovesPct * loop->instructions)
    return std::nullopt;
  return Finding{
      .severity = kWarning,
      .message = Format("{} of {} instructions move accumulator registers, in {}.", Grouped(moves),
                        Grouped(loop->instructions), found.Place()),
      .evidence = found.Evidence({{"matrix_instructions", loop->mix[InstructionClass::kMatrix]}}),
      .suggestion =
          "Keep values that the VALU touches in VGPRs, and the accumulators in AGPRs "
          "for the whole loop. If the moves are spills, use smaller tiles."};
}

constexpr auto kRules = std::to_array<FindingRule>({
    {"cannot_launch", false, "Not even one workgroup fits.", CannotLaunch},
    {"spill_in_loop", true,
     "The kernel spills VGPRs, and a loop reads or writes scratch at fixed addresses.",
     SpillInLoop},
    {"scratch_in_loop", true,
     "A loop reads or writes scratch for something other than recorded spills.", ScratchInLoop},
    {"spills", false, "Registers spill to memory, in the kernel or in a function that it calls.",
     Spills},
    {"near_occupancy_step", false,
     "At most 8 registers, and 1 KiB or 5% of LDS, stand before an occupancy that is a fifth "
     "higher.",
     NearOccupancyStep},
    {"unused_registers", true,
     "At least 8 allocated vector registers are never named, and they cost occupancy.",
     UnusedRegisters},
    {"stall_after_load", true,
     "The main loop, or one at least half its size, waits for zero within 16 instructions of a "
     "global load, with no matrix work between.",
     StallAfterLoad},
    {"narrow_loads", true,
     "Loads of neighbouring addresses could merge, or 16 or more loads of at most 4 bytes make up "
     "three quarters of a loop's loads.",
     NarrowLoads},
    {"accumulator_moves", true,
     "At least 4 instructions, and 5% of an innermost main loop, move AGPRs.", AccumulatorMoves},
});

}  // namespace

std::span<const FindingRule> FindingRules() { return kRules; }

void SetFindings(Kernel& kernel) {
  kernel.findings.clear();
  for (const FindingRule& rule : kRules) {
    MaybeFinding finding = rule.check(kernel);
    if (!finding) continue;
    finding->id = rule.id;
    AddFinding(kernel.findings, std::move(*finding));
  }
}

}  // namespace kw

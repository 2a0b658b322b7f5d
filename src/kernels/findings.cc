// Each rule reads only a Kernel's fields. Thresholds are set so that hand-tuned kernels, which
// break textbook advice on purpose, mostly pass in silence; docs/findings.md has the rates.
#include "kernels/findings.h"

#include <algorithm>
#include <array>

#include "model/kernel_names.h"
#include "model/kernel_occupancy.h"
#include "support/files.h"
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

int64_t Number(const Value& value) { return value.integer().value_or(0); }

// Instructions of one kind in one loop: a member of a loop's `sites`.
struct LoopSites {
  const Value& loop;
  const Value& sites;

  int64_t count() const { return Number(sites["count"]); }
  bool in_main_loop() const { return loop["main"].flag() == true; }

  // "the main loop, first at matmul.py:12"
  std::string Place() const {
    const std::string where = sites["source"].is_text()
                                  ? std::string(FileNameOf(sites["source"].text()))
                                  : Format("offset {:#x}", Number(sites["offset"]));
    return Format("{}, {}at {}",
                  in_main_loop() ? "the main loop" : Format("loop {}", Number(loop["id"])),
                  count() > 1 ? "first " : "", where);
  }

  Object Evidence(Object more = {}) const {
    more.insert(more.end(), {{"count", count()},
                             {"loop", loop["id"]},
                             {"loop_instructions", loop["instructions"]},
                             {"offset", sites["offset"]},
                             {"source", sites["source"]}});
    return more;
  }
};

// Among the loops whose sites of this kind pass `matters`: the main loop, or else the one with
// most.
template <typename Test>
std::optional<LoopSites> WorstLoop(const Kernel& kernel, std::string_view kind,
                                   const Test& matters) {
  std::optional<LoopSites> worst;
  for (const Value& loop : kernel.loops.list()) {
    const LoopSites candidate{loop, loop["sites"][kind]};
    if (candidate.count() == 0 || !matters(candidate)) continue;
    if (candidate.in_main_loop()) return candidate;
    if (!worst || candidate.count() > worst->count()) worst.emplace(candidate);
  }
  return worst;
}

std::optional<LoopSites> WorstLoop(const Kernel& kernel, std::string_view kind) {
  return WorstLoop(kernel, kind, [](const LoopSites&) { return true; });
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
  const auto worst =
      kernel.vgpr_spills > 0 ? WorstLoop(kernel, "fixed_scratch_accesses") : std::nullopt;
  if (!worst) return std::nullopt;
  return Finding{.severity = kWarning,
                 .message = Format(
                     "Spills {}, with {} in {}.", Counted(kernel.vgpr_spills.value_or(0), "VGPR"),
                     Counted(worst->count(), "scratch access", "scratch accesses"), worst->Place()),
                 .evidence = worst->Evidence(SpillEvidence(kernel)),
                 .suggestion = std::string(kCureSpills)};
}

MaybeFinding ScratchInLoop(const Kernel& kernel) {
  const auto worst =
      WorstLoop(kernel, kernel.vgpr_spills > 0 ? "indexed_scratch_accesses" : "scratch_accesses");
  if (!worst) return std::nullopt;
  return Finding{.severity = kWarning,
                 .message = Format(
                     "{} in {}. {}", Counted(worst->count(), "scratch access", "scratch accesses"),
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
  const bool outside_loops = !kernel.loops.list().empty() && kernel.flow_complete == true &&
                             !WorstLoop(kernel, "fixed_scratch_accesses");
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

// A step is near if it costs a few registers or bytes, and worth taking if it adds a fifth.
bool IsNearStep(int64_t now, int64_t next, int64_t fewer_registers, int64_t fewer_bytes,
                int64_t bytes) {
  return now > 0 && next * 5 >= now * 6 && fewer_registers <= kFewRegisters &&
         fewer_bytes <= std::max(kFewBytes, bytes / 20);
}

MaybeFinding NearOccupancyStep(const Kernel& kernel) {
  if (kernel.occupancy_next_step.empty()) return std::nullopt;
  Object evidence;
  bool saves_registers = false;
  if (const auto amd = AmdCaseOf(kernel, kernel.workgroup_size)) {
    const AmdOccupancy now = amd->Solve();
    const AmdStep step = now.next_step.value_or(AmdStep());
    if (!IsNearStep(now.waves_per_simd, step.occupancy,
                    std::max(step.fewer_vgprs, step.fewer_sgprs), step.fewer_lds_bytes,
                    amd->usage.lds_bytes))
      return std::nullopt;
    saves_registers = step.fewer_vgprs + step.fewer_sgprs > 0;
    evidence = {{"occupancy", now.waves_per_simd},
                {"next_occupancy", step.occupancy},
                {"fewer_vgprs", step.fewer_vgprs},
                {"fewer_sgprs", step.fewer_sgprs},
                {"fewer_lds_bytes", step.fewer_lds_bytes}};
  } else if (const auto nvidia = NvidiaCaseOf(kernel, kernel.workgroup_size)) {
    const NvidiaOccupancy now = nvidia->Solve();
    const NvidiaStep step = now.next_step.value_or(NvidiaStep());
    if (step.fewer_tensor_memory_columns > 0 ||
        !IsNearStep(now.blocks_per_sm, step.blocks_per_sm, step.fewer_registers,
                    step.fewer_shared_bytes, nvidia->usage.shared_bytes))
      return std::nullopt;
    saves_registers = step.fewer_registers > 0;
    evidence = {{"blocks_per_sm", now.blocks_per_sm},
                {"next_blocks_per_sm", step.blocks_per_sm},
                {"fewer_registers", step.fewer_registers},
                {"fewer_shared_bytes", step.fewer_shared_bytes}};
  } else {
    return std::nullopt;
  }
  const int64_t next = Number(evidence[1].value);
  std::string suggestion = "Trim padding or one buffer to get under the limit.";
  if (saves_registers) {
    suggestion = kernel.is_nvidia()
                     ? Format("Try __launch_bounds__({}, {}), and check that nothing spills.",
                              kernel.workgroup_size.value_or(0), next)
                     : Format(
                           "Try waves_per_eu={0} in Triton or amdgpu_waves_per_eu({0}) in HIP, and "
                           "check that nothing spills.",
                           next);
  }
  return Finding{.severity = kNote,
                 .message = Format("Close to a higher occupancy: {} instead of {}.",
                                   kernel.occupancy_next_step, Number(evidence[0].value)),
                 .evidence = std::move(evidence),
                 .suggestion = std::move(suggestion)};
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
  const Value& main = kernel.main_loop();
  const auto worst = WorstLoop(kernel, "stalls_after_load", [&](const LoopSites& found) {
    return kernel.InLoop(found.loop["id"], main["id"]) ||
           Number(found.loop["instructions"]) * 2 >= Number(main["instructions"]);
  });
  if (!worst) return std::nullopt;
  // With many waves resident, the others run while this one waits.
  const bool others_hide_it = kernel.occupancy > 4;
  return Finding{
      .severity = others_hide_it || !worst->in_main_loop() ? kNote : kWarning,
      .message = Format(
          "{} straight after a global load in {}. The wave sits out the whole memory latency.",
          Counted(worst->count(), "full stall"), worst->Place()),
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
  const auto dominate = [](const LoopSites& found) {
    return found.count() >= kManyNarrowLoads &&
           found.count() * 4 >= Number(found.loop["mix"]["global_load"]) * 3;
  };
  if (const auto adjacent = WorstLoop(kernel, "adjacent_loads")) {
    finding.message =
        Format("{} global loads of neighbouring addresses could be fewer and wider, in {}.",
               adjacent->count(), adjacent->Place());
    finding.evidence = adjacent->Evidence();
  } else if (const auto narrow = WorstLoop(kernel, "narrow_loads", dominate)) {
    finding.message =
        Format("{} of {} global loads move at most 4 bytes for each lane, in {}.", narrow->count(),
               Number(narrow->loop["mix"]["global_load"]), narrow->Place());
    finding.evidence = narrow->Evidence({{"global_loads", narrow->loop["mix"]["global_load"]}});
  } else if (kernel.loops.list().empty() && kernel.mergeable_loads >= 4) {
    finding.message = Format("{} global loads of neighbouring addresses could be fewer and wider.",
                             kernel.mergeable_loads.value_or(0));
    finding.evidence = Object{{"count", kernel.mergeable_loads}};
  } else {
    return std::nullopt;
  }
  return finding;
}

MaybeFinding AccumulatorMoves(const Kernel& kernel) {
  // An outer loop, as in a persistent kernel, has to clear and read its accumulators.
  const auto is_inner = [&](const Value& loop) {
    return std::ranges::none_of(kernel.loops.list(),
                                [&](const Value& other) { return other["parent"] == loop["id"]; });
  };
  const Value& loop = kernel.main_loop();
  const LoopSites found{loop, loop["sites"]["accumulator_moves"]};
  if (found.count() < kManyAccumulatorMoves || found.count() * 20 < Number(loop["instructions"]) ||
      !is_inner(loop))
    return std::nullopt;
  return Finding{.severity = kWarning,
                 .message = Format("{} of {} instructions move accumulator registers, in {}.",
                                   Grouped(found.count()), Grouped(Number(loop["instructions"])),
                                   found.Place()),
                 .evidence = found.Evidence({{"matrix_instructions", loop["mix"]["matrix"]}}),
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

// Findings about registers and arrays that live in memory.
#include <algorithm>

#include "model/findings/loop_sites.h"
#include "model/findings/rules.h"
#include "model/kernel_names.h"
#include "model/kernel_occupancy.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Severity;
using Object = Value::Object;

constexpr std::string_view kCureSpills =
    "Hold fewer values at once: use smaller tiles, more warps or less unrolling. If a launch bound "
    "or waves_per_eu caps the registers, relax it.";

Object SpillEvidence(const Kernel& kernel) {
  return {{"vgpr_spills", kernel.vgpr_spills},
          {"sgpr_spills", kernel.sgpr_spills},
          {"scratch_bytes", kernel.scratch_bytes}};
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

}  // namespace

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

}  // namespace kw

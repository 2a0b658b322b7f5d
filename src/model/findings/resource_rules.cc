// Findings about what a kernel allocates.
#include <algorithm>

#include "model/findings/rules.h"
#include "model/kernel.h"
#include "model/kernel_occupancy.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Severity;
using Object = Value::Object;

constexpr int64_t kFewRegisters = 8;
constexpr int64_t kFewBytes = 1024;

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

}  // namespace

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

}  // namespace kw

#include <array>

#include "model/kernel_occupancy.h"
#include "model/occupancy_result.h"
#include "model/vocabularies.h"

namespace kw {

using enum Origin;

RecordFields<AmdOccupancyResult> AmdOccupancyResult::Fields() {
  static constexpr auto kFields = std::to_array<Field<AmdOccupancyResult>>({
      Bind<&Kernel::architecture, AmdOccupancyResult>(
          {.name = "architecture",
           .origin = kRead,
           .description = "The AMD architecture whose limits apply."}),
      Bind<&Kernel::workgroup_size, AmdOccupancyResult>(
          {.name = "workgroup_size",
           .unit = "threads",
           .origin = kRead,
           .description = "The workgroup size that was given."}),
      Bind<&Kernel::wave_size, AmdOccupancyResult>({.name = "wave_size",
                                                    .unit = "threads",
                                                    .origin = kRead,
                                                    .description = "Lanes in a wave."}),
      Bind<&Kernel::vgpr_count, AmdOccupancyResult>(
          {.name = "vgpr_count",
           .unit = "registers",
           .origin = kDerived,
           .description = "What the VGPRs and AGPRs of a wave take from the register file."}),
      Bind<&Kernel::vgprs_allocated, AmdOccupancyResult>(
          {.name = "vgprs_allocated",
           .unit = "registers",
           .origin = kDerived,
           .description =
               "The VGPRs and AGPRs of a wave, rounded up as the hardware allocates them."}),
      Bind<&Kernel::sgpr_count, AmdOccupancyResult>({.name = "sgpr_count",
                                                     .unit = "registers",
                                                     .origin = kRead,
                                                     .description = "The SGPRs that were given."}),
      Computed<&Kernel::lds_bytes, AmdOccupancyResult>(
          {.name = "lds_bytes",
           .unit = "bytes",
           .origin = kRead,
           .description = "The LDS of one workgroup that was given."}),
      Bind<&Kernel::occupancy, AmdOccupancyResult>(
          {.name = "occupancy",
           .unit = "waves",
           .origin = kDerived,
           .description = "Waves that the fullest SIMD can hold; 0 if the kernel cannot launch."}),
      Bind<&Kernel::max_occupancy, AmdOccupancyResult>({.name = "max_occupancy",
                                                        .unit = "waves",
                                                        .origin = kDerived,
                                                        .description = "Wave slots in one SIMD."}),
      Bind<&Kernel::compiler_occupancy, AmdOccupancyResult>(
          {.name = "compiler_occupancy",
           .unit = "waves",
           .origin = kDerived,
           .description = "The waves for each SIMD that LLVM 22's formula gives, which may differ "
                          "from occupancy."}),
      Bind<&Kernel::workgroups_per_cu, AmdOccupancyResult>(
          {.name = "workgroups_per_cu",
           .unit = "workgroups",
           .origin = kDerived,
           .description = "Resident workgroups in a CU, or in a WGP in WGP mode."}),
      Bind<&Kernel::occupancy_pct, AmdOccupancyResult>(
          {.name = "occupancy_pct",
           .unit = "%",
           .origin = kDerived,
           .description = "The share of wave slots that can be filled."}),
      Bind<&Kernel::occupancy_limiter, AmdOccupancyResult>(
          {.name = "occupancy_limiter",
           .origin = kDerived,
           .description = "The resource that allows the fewest workgroups.",
           .values = kAmdLimiterNames}),
      Bind<&Kernel::occupancy_next_step, AmdOccupancyResult>(
          {.name = "occupancy_next_step",
           .origin = kDerived,
           .description = "The least saving that raises occupancy."}),
  });
  return {.name = "AmdOccupancyResult", .fields = kFields};
}

RecordFields<NvidiaOccupancyResult> NvidiaOccupancyResult::Fields() {
  static constexpr auto kFields = std::to_array<Field<NvidiaOccupancyResult>>({
      Bind<&Kernel::architecture, NvidiaOccupancyResult>(
          {.name = "architecture",
           .origin = kRead,
           .description = "The NVIDIA architecture whose limits apply."}),
      Bind<&Kernel::workgroup_size, NvidiaOccupancyResult>(
          {.name = "workgroup_size",
           .unit = "threads",
           .origin = kRead,
           .description = "The block size that was given, if one was."}),
      Bind<&Kernel::registers_per_thread, NvidiaOccupancyResult>(
          {.name = "registers_per_thread",
           .unit = "registers",
           .origin = kRead,
           .description = "The registers of each thread that were given."}),
      Bind<&Kernel::shared_bytes, NvidiaOccupancyResult>(
          {.name = "shared_bytes",
           .unit = "bytes",
           .origin = kRead,
           .description = "The shared memory of one block that was given."}),
      Bind<&Kernel::blocks_per_sm, NvidiaOccupancyResult>(
          {.name = "blocks_per_sm",
           .unit = "blocks",
           .origin = kDerived,
           .description = "Resident blocks in an SM; 0 if the kernel cannot launch."}),
      Bind<&Kernel::occupancy_pct, NvidiaOccupancyResult>(
          {.name = "occupancy_pct",
           .unit = "%",
           .origin = kDerived,
           .description = "The share of warp slots that can be filled."}),
      Bind<&Kernel::occupancy_limiter, NvidiaOccupancyResult>(
          {.name = "occupancy_limiter",
           .origin = kDerived,
           .description = "The resource that allows the fewest blocks.",
           .values = kNvidiaLimiterNames}),
      Bind<&Kernel::occupancy_next_step, NvidiaOccupancyResult>(
          {.name = "occupancy_next_step",
           .origin = kDerived,
           .description = "The least saving that raises occupancy."}),
      Computed<OccupancyByBlockSize, NvidiaOccupancyResult>(
          {.name = "occupancy_by_block_size",
           .unit = "%",
           .origin = kDerived,
           .description = "occupancy_pct for each block size, where none was given."}),
      Bind<&Kernel::occupancy, NvidiaOccupancyResult>(
          {.name = "occupancy",
           .unit = "waves",
           .origin = kDerived,
           .description = "Warps that the fullest scheduler can hold."}),
      Bind<&Kernel::max_occupancy, NvidiaOccupancyResult>(
          {.name = "max_occupancy",
           .unit = "waves",
           .origin = kDerived,
           .description = "Warp slots in one scheduler."}),
  });
  return {.name = "NvidiaOccupancyResult", .fields = kFields};
}

}  // namespace kw

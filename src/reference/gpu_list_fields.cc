#include "reference/gpu_list.h"

namespace kw {

RecordFields<GpuEntry> GpuEntry::Fields() {
  static constexpr auto kFields = std::to_array<Field<GpuEntry>>({
      Bind<&Gpu::name, GpuEntry>({.name = "name", .description = "What --gpu takes."}),
      Computed<&GpuEntry::vendor>(
          {.name = "vendor", .origin = Origin::kDerived, .description = "Who makes it."}),
      Bind<&Gpu::architecture, GpuEntry>(
          {.name = "architecture",
           .description = "The GPU's architecture, such as gfx942 or sm_90."}),
      Bind<&Gpu::compute_units, GpuEntry>({.name = "compute_units",
                                           .unit = "CUs",
                                           .description = "The GPU's CUs, or on NVIDIA its SMs."}),
      Bind<&Gpu::memory_gb, GpuEntry>(
          {.name = "memory_gb", .unit = "GB", .description = "The memory that the vendor states."}),
      Bind<&Gpu::memory_bandwidth_gb_s, GpuEntry>(
          {.name = "memory_bandwidth_gb_s",
           .unit = "GB/s",
           .description = "The vendor's peak memory bandwidth."}),
      Bind<&Gpu::fp32_tflops, GpuEntry>({.name = "fp32_tflops",
                                         .unit = "TFLOPS",
                                         .description = "The vendor's vector peak in fp32."}),
      Bind<&Gpu::tf32_tflops, GpuEntry>({.name = "tf32_tflops",
                                         .unit = "TFLOPS",
                                         .description = "The vendor's dense matrix peak in tf32."}),
      Bind<&Gpu::fp16_tflops, GpuEntry>({.name = "fp16_tflops",
                                         .unit = "TFLOPS",
                                         .description = "The vendor's dense matrix peak in fp16."}),
      Bind<&Gpu::bf16_tflops, GpuEntry>({.name = "bf16_tflops",
                                         .unit = "TFLOPS",
                                         .description = "The vendor's dense matrix peak in bf16."}),
      Bind<&Gpu::fp8_tflops, GpuEntry>({.name = "fp8_tflops",
                                        .unit = "TFLOPS",
                                        .description = "The vendor's dense matrix peak in fp8."}),
      Bind<&Gpu::int8_tops, GpuEntry>({.name = "int8_tops",
                                       .unit = "TOPS",
                                       .description = "The vendor's dense matrix peak in int8."}),
      Bind<&Gpu::fp4_tflops, GpuEntry>({.name = "fp4_tflops",
                                        .unit = "TFLOPS",
                                        .description = "The vendor's dense matrix peak in fp4."}),
      Bind<&Gpu::achievable_fp16_tflops, GpuEntry>(
          {.name = "achievable_fp16_tflops",
           .unit = "TFLOPS",
           .origin = Origin::kMeasured,
           .description = "The best published measurement in fp16."}),
      Bind<&Gpu::achievable_bf16_tflops, GpuEntry>(
          {.name = "achievable_bf16_tflops",
           .unit = "TFLOPS",
           .origin = Origin::kMeasured,
           .description = "The best published measurement in bf16."}),
      Bind<&Gpu::achievable_fp8_tflops, GpuEntry>(
          {.name = "achievable_fp8_tflops",
           .unit = "TFLOPS",
           .origin = Origin::kMeasured,
           .description = "The best published measurement in fp8."}),
      Bind<&Gpu::achievable_fp4_tflops, GpuEntry>(
          {.name = "achievable_fp4_tflops",
           .unit = "TFLOPS",
           .origin = Origin::kMeasured,
           .description = "The best published measurement in fp4."}),
      Bind<&Gpu::achievable_memory_bandwidth_gb_s, GpuEntry>(
          {.name = "achievable_memory_bandwidth_gb_s",
           .unit = "GB/s",
           .origin = Origin::kMeasured,
           .description = "The best published measurement of memory bandwidth."}),
      Bind<&Gpu::link_gb_s, GpuEntry>(
          {.name = "link_gb_s",
           .unit = "GB/s",
           .description = "The bandwidth to other GPUs: one way, over all of its links."}),
      Bind<&Gpu::devices, GpuEntry>(
          {.name = "devices",
           .description =
               "The devices that the figures total, where one module shows as several."}),
      Bind<&Gpu::link, GpuEntry>({.name = "link", .description = "The name of its interconnect."}),
      Bind<&Gpu::source, GpuEntry>(
          {.name = "source", .description = "Where the figures come from.", .may_be_empty = true}),
  });
  return {.name = "GpuEntry", .fields = kFields};
}

RecordFields<ArchitectureEntry> ArchitectureEntry::Fields() {
  static constexpr auto kFields = std::to_array<Field<ArchitectureEntry>>({
      Bind<&ArchitectureEntry::name>({.name = "name", .description = "What --arch takes."}),
      Bind<&ArchitectureEntry::vendor>(
          {.name = "vendor", .description = "Whose architecture it is."}),
      Bind<&ArchitectureEntry::family>(
          {.name = "family", .description = "The generation that it belongs to."}),
      Bind<&ArchitectureEntry::wave_size>({.name = "wave_size",
                                           .unit = "threads",
                                           .description = "Lanes in a native wave or warp."}),
      Bind<&ArchitectureEntry::waves_per_simd>(
          {.name = "waves_per_simd",
           .unit = "waves",
           .description = "The most waves that a SIMD holds, or warps that a scheduler does."}),
      Bind<&ArchitectureEntry::registers_per_lane>(
          {.name = "registers_per_lane",
           .unit = "registers",
           .description =
               "The vector registers that the waves of a SIMD or scheduler share, for each lane."}),
      Bind<&ArchitectureEntry::lds_bytes_per_cu>(
          {.name = "lds_bytes_per_cu",
           .unit = "bytes",
           .description = "The LDS that four SIMDs share, which is a CU's or on RDNA a WGP's; or "
                          "the shared memory of an SM."}),
      Bind<&ArchitectureEntry::lds_bytes_per_workgroup>(
          {.name = "lds_bytes_per_workgroup",
           .unit = "bytes",
           .description = "The most LDS or shared memory that one workgroup or block may have."}),
      Bind<&ArchitectureEntry::lds_granule_bytes>(
          {.name = "lds_granule_bytes",
           .unit = "bytes",
           .description = "The unit in which LDS or shared memory is allocated."}),
      Bind<&ArchitectureEntry::source>(
          {.name = "source", .description = "Where the limits come from."}),
  });
  return {.name = "ArchitectureEntry", .fields = kFields};
}

RecordFields<GpuList> GpuList::Fields() {
  static constexpr auto kFields = std::to_array<Field<GpuList>>({
      Bind<&GpuList::gpus>(
          {.name = "gpus",
           .description = "Each GPU that is built in, or that the user's gpus.toml adds.",
           .presence = Presence::kWhenKnown,
           .is_spread = true}),
      Bind<&GpuList::architectures>({.name = "architectures",
                                     .description = "Each architecture whose code can be read.",
                                     .presence = Presence::kWhenKnown,
                                     .is_spread = true}),
  });
  return {.name = "GpuList", .fields = kFields, .leading_table = "gpus"};
}

}  // namespace kw

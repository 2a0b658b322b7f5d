#include "model/vocabularies.h"
#include "roofline/numbers.h"
#include "roofline/snapshot.h"

namespace kw {
namespace {

using enum Origin;

}  // namespace

RecordFields<OperationCeiling> OperationCeiling::Fields() {
  static constexpr auto kFields = std::to_array<Field<OperationCeiling>>({
      Bind<&OperationCeiling::name>(
          {.name = "name",
           .origin = kDerived,
           .description = "The operation, such as q_proj, sdpa or all_reduce."}),
      Bind<&OperationCeiling::flops>({.name = "flops",
                                      .unit = "FLOPs",
                                      .origin = kEstimated,
                                      .description = "Its floating-point operations in one step, "
                                                     "over all layers and the GPUs of a stage.",
                                      .round = IntegerIfWhole}),
      Bind<&OperationCeiling::bytes_moved>(
          {.name = "bytes_moved",
           .unit = "bytes",
           .origin = kEstimated,
           .description = "What it moves to or from memory, or between GPUs, in one step.",
           .round = IntegerIfWhole}),
      Bind<&OperationCeiling::arithmetic_intensity>(
          {.name = "ai",
           .unit = "FLOPs/byte",
           .origin = kEstimated,
           .description = "Its arithmetic intensity: flops over bytes_moved."}),
      Bind<&OperationCeiling::time_s>({.name = "time_s",
                                       .unit = "s",
                                       .origin = kEstimated,
                                       .description = "The least time that it takes in one step."}),
      Bind<&OperationCeiling::bound>(
          {.name = "bound",
           .origin = kEstimated,
           .description = "What limits it: compute, memory, interconnect, or a store's own word."}),
      Bind<&OperationCeiling::time_share>(
          {.name = "pct_time",
           .origin = kEstimated,
           .description = "Its share of the step's time, from 0 to 1."}),
  });
  return {.name = "OperationCeiling", .fields = kFields, .key = "name"};
}

RecordFields<CeilingBreakdown> CeilingBreakdown::Fields() {
  static constexpr auto kFields = std::to_array<Field<CeilingBreakdown>>({
      Bind<&CeilingBreakdown::rate>(
          {.name = "decode_tok_per_s",
           .unit = "tok/s",
           .origin = kEstimated,
           .description = "The most output tokens a second that decoding allows, or for diffusion "
                          "images. It equals theoretical_peak_tok_per_sec."}),
      Bind<&CeilingBreakdown::prefill_rate>(
          {.name = "prefill_tok_per_s",
           .unit = "tok/s",
           .origin = kEstimated,
           .description = "The most prompt tokens a second that prefill allows, which "
                          "configurations[] calls prefill_tok_per_sec."}),
      Bind<&CeilingBreakdown::memory_rate>(
          {.name = "decode_mem_tok_per_s",
           .unit = "tok/s",
           .origin = kEstimated,
           .description = "The most output tokens or images a second if only memory bandwidth "
                          "counted. It repeats the memory ceiling at the top of the result."}),
      Bind<&CeilingBreakdown::compute_rate>(
          {.name = "decode_cmp_tok_per_s",
           .unit = "tok/s",
           .origin = kEstimated,
           .description = "The most output tokens or images a second if only arithmetic counted. "
                          "It repeats the compute ceiling at the top of the result."}),
      Bind<&CeilingBreakdown::bound>(
          {.name = "bound_kind",
           .origin = kEstimated,
           .description = "What gives the lower ceiling: memory or compute, or a store's own word. "
                          "It equals roofline_bound_kind."}),
      Bind<&CeilingBreakdown::bandwidth_gb_s>(
          {.name = "hbm_bw_gbps",
           .unit = "GB/s",
           .origin = kDerived,
           .description = "The memory bandwidth of all the GPUs of a stage."}),
      Bind<&CeilingBreakdown::tflops>(
          {.name = "peak_achievable_tflops",
           .unit = "TFLOPS",
           .origin = kDerived,
           .description = "The matrix peak of all the GPUs of a stage, which is the vendor's where "
                          "compute_peak_convention says so."}),
      Bind<&CeilingBreakdown::operations>(
          {.name = "ops",
           .origin = kEstimated,
           .description = "The operations of one decode step, or one denoising step."}),
  });
  return {.name = "CeilingBreakdown", .fields = kFields};
}

RecordFields<ServingProvenance> ServingProvenance::Fields() {
  static constexpr auto kFields = std::to_array<Field<ServingProvenance>>({
      Bind<&ServingProvenance::activation_bytes>(
          {.name = "runtime_activation_dtype_bytes",
           .unit = "bytes",
           .origin = kDerived,
           .description = "The size of each activation that passes between layers."}),
      Bind<&ServingProvenance::quantization>(
          {.name = "quantization",
           .description = "The server's --quantization, or else the checkpoint's method."}),
      Bind<&ServingProvenance::dtype_source>(
          {.name = "dtype_source",
           .origin = kDerived,
           .description = "What decided the type of the weights."}),
      Bind<&ServingProvenance::running_batch>(
          {.name = "effective_concurrency",
           .origin = kEstimated,
           .description = "The requests that decode together. It equals running_batch."}),
  });
  return {.name = "ServingProvenance", .fields = kFields};
}

RecordFields<CeilingProvenance> CeilingProvenance::Fields() {
  static constexpr auto kFields = std::to_array<Field<CeilingProvenance>>({
      Bind<&CeilingProvenance::formula>(
          {.name = "formula",
           .origin = kDerived,
           .description = "How the model is costed: perfmodel by operation, or legacy from a "
                          "store's totals alone."}),
      Bind<&CeilingProvenance::weight_dtype>(
          {.name = "runtime_weight_dtype",
           .origin = kDerived,
           .description = "The type that most of the weights are stored in. It equals precision."}),
      Computed<&CeilingProvenance::WeightDtypeBytes>(
          {.name = "runtime_weight_dtype_bytes",
           .unit = "bytes",
           .origin = kDerived,
           .description = "The size of one weight of runtime_weight_dtype, without its scales."}),
      Splice<&CeilingProvenance::serving>(),
      Bind<&CeilingProvenance::tp>(
          {.name = "runtime_tp",
           .description =
               "The GPUs of one pipeline stage, or that share one image. It equals tp."}),
      Bind<&CeilingProvenance::input_tokens>(
          {.name = "runtime_isl",
           .unit = "tokens",
           .description = "The input length of each request. It equals isl.",
           .presence = Presence::kWhenKnown}),
      Bind<&CeilingProvenance::output_tokens>(
          {.name = "runtime_osl",
           .unit = "tokens",
           .description = "The output length of each request. It equals osl.",
           .presence = Presence::kWhenKnown}),
      Bind<&CeilingProvenance::key_precision>(
          {.name = "runtime_precision",
           .origin = kDerived,
           .description = "The type of the weights as a store's key spells it.",
           .may_be_empty = true}),
      Bind<&CeilingProvenance::framework>(
          {.name = "runtime_framework",
           .description = "The server that the ceiling is for. It equals framework."}),
      Bind<&CeilingProvenance::ceiling_source>(
          {.name = "ceiling_source",
           .origin = kDerived,
           .description = "Whether the ceiling was computed, or is a store's own row."}),
      Bind<&CeilingProvenance::peak_convention>(
          {.name = "compute_peak_convention",
           .origin = kDerived,
           .description =
               "The kind of matrix peak: achievable, vendor, unknown, or a store's own word."}),
      Bind<&CeilingProvenance::peak_tflops>(
          {.name = "compute_peak_tflops",
           .unit = "TFLOPS",
           .origin = kDerived,
           .description = "The matrix peak of all the GPUs of a stage, in the type that the "
                          "weights are multiplied in."}),
      Bind<&CeilingProvenance::peak_source>({.name = "compute_peak_source",
                                             .origin = kDerived,
                                             .description = "Where compute_peak_tflops is from."}),
  });
  return {.name = "CeilingProvenance", .fields = kFields};
}

RecordFields<TopKernel> TopKernel::Fields() {
  static constexpr auto kFields = std::to_array<Field<TopKernel>>({
      Bind<&TopKernel::name>(
          {.name = "name", .description = "The kernel's name.", .may_be_empty = true}),
      Bind<&TopKernel::share_pct>({.name = "gpu_pct",
                                   .unit = "%",
                                   .origin = kMeasured,
                                   .description = "Its share of all kernel time."}),
      Bind<&TopKernel::attainment_pct>(
          {.name = "efficiency_pct",
           .unit = "%",
           .origin = kEstimated,
           .description = "Its ideal time as a share of its measured time."}),
      Bind<&TopKernel::bound>({.name = "bound_type",
                               .origin = kEstimated,
                               .description = "What limits its ideal time: compute or memory.",
                               .values = kRooflineBoundNames}),
  });
  return {.name = "TopKernel", .fields = kFields};
}

RecordFields<TracedRun> TracedRun::Fields() {
  static constexpr auto kFields = std::to_array<Field<TracedRun>>({
      Bind<&TracedRun::file_path>(
          {.name = "kernel_roofline_path", .description = "The file that --trace named."}),
      Bind<&TracedRun::compute_pct>(
          {.name = "compute_pct",
           .unit = "%",
           .origin = kMeasured,
           .description = "The share of the span of the --trace file in which the GPUs computed."}),
      Bind<&TracedRun::idle_pct>(
          {.name = "idle_pct",
           .unit = "%",
           .origin = kMeasured,
           .description =
               "The share of the span of the --trace file in which the GPUs were idle."}),
      Bind<&TracedRun::communication_pct>(
          {.name = "comm_pct",
           .unit = "%",
           .origin = kMeasured,
           .description = "The share of the span of the --trace file in which the GPUs "
                          "communicated and did not compute."}),
      Bind<&TracedRun::top_category>(
          {.name = "top_bottleneck",
           .origin = kEstimated,
           .description =
               "The category of top_kernel, the kernel that takes most time in the --trace file.",
           .values = kKernelCategoryNames}),
      Bind<&TracedRun::top_kernel>(
          {.name = "top_kernel",
           .origin = kDerived,
           .description = "The kernel that takes most time in the --trace file."}),
  });
  return {.name = "TracedRun", .fields = kFields};
}

RecordFields<CeilingSnapshot> CeilingSnapshot::Fields() {
  static constexpr auto kFields = std::to_array<Field<CeilingSnapshot>>({
      Bind<&CeilingSnapshot::id>({.name = "snapshot_id",
                                  .origin = kDerived,
                                  .description = "A hash of the provenance and the ceiling."}),
      Bind<&CeilingSnapshot::timestamp>(
          {.name = "ts", .description = "When this was computed, in UTC."}),
      Bind<&CeilingSnapshot::framework>(
          {.name = "framework",
           .description =
               "The server, as --framework or --server-args names it, or xdit for diffusion."}),
      Splice<&CeilingSnapshot::trace>(),
      Bind<&CeilingSnapshot::rate>(
          {.name = "theoretical_peak_tok_per_sec",
           .unit = "tok/s",
           .origin = kEstimated,
           .description = "The ceiling: the most output tokens a second that decoding allows, or "
                          "for diffusion images."}),
      Bind<&CeilingSnapshot::memory_rate>(
          {.name = "roofline_mem_ceiling_tok_per_sec",
           .unit = "tok/s",
           .origin = kEstimated,
           .description =
               "The most output tokens or images a second if only memory bandwidth counted."}),
      Bind<&CeilingSnapshot::compute_rate>(
          {.name = "roofline_cmp_ceiling_tok_per_sec",
           .unit = "tok/s",
           .origin = kEstimated,
           .description = "The most output tokens or images a second if only arithmetic counted."}),
      Bind<&CeilingSnapshot::bound>(
          {.name = "roofline_bound_kind",
           .origin = kEstimated,
           .description = "Whether memory bandwidth or arithmetic gives the lower ceiling: memory "
                          "or compute, or a store's own word."}),
      Bind<&CeilingSnapshot::unit>(
          {.name = "throughput_unit",
           .origin = kDerived,
           .description =
               "The unit of the ceilings and of achieved_tok_per_sec, whatever their names say."}),
      Bind<&CeilingSnapshot::achieved_rate>(
          {.name = "achieved_tok_per_sec",
           .unit = "tok/s",
           .description = "The measured rate that --achieved gave."}),
      Bind<&CeilingSnapshot::achieved_ms>(
          {.name = "e2e_mean_ms",
           .unit = "ms",
           .description = "The measured time of a request that --achieved-ms gave."}),
      Bind<&CeilingSnapshot::ideal_ms>(
          {.name = "roofline_ideal_ms",
           .unit = "ms",
           .origin = kEstimated,
           .description = "The least time for a whole request, or for an image."}),
      Bind<&CeilingSnapshot::within_pct>(
          {.name = "within_roofline_pct",
           .unit = "%",
           .origin = kEstimated,
           .description = "The achieved rate as a share of the ceiling, or else the ideal time as "
                          "a share of the achieved one."}),
      Computed<&CeilingSnapshot::GapPct>({.name = "gap_to_roofline_pct",
                                          .unit = "%",
                                          .origin = kEstimated,
                                          .description = "100 minus within_roofline_pct."}),
      Computed<&CeilingSnapshot::IsSaturated>(
          {.name = "saturated",
           .origin = kEstimated,
           .description = "Whether within_roofline_pct is 95 or more."}),
      Bind<&CeilingSnapshot::provenance>(
          {.name = "roofline_provenance",
           .origin = kDerived,
           .description = "The settings and the peak that the ceiling rests on."}),
      Bind<&CeilingSnapshot::breakdown>(
          {.name = "perfmodel_breakdown",
           .origin = kEstimated,
           .description = "The ceiling by operation, or null where there is no ceiling."}),
  });
  return {.name = "CeilingSnapshot", .fields = kFields};
}

}  // namespace kw

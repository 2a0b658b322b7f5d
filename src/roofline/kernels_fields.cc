#include "model/vocabularies.h"
#include "roofline/kernels.h"
#include "roofline/numbers.h"

namespace kw {
namespace {

using enum Origin;

}  // namespace

RecordFields<KernelRoofline> KernelRoofline::Fields() {
  static constexpr auto kFields = std::to_array<Field<KernelRoofline>>({
      Bind<&KernelRoofline::kernel_name>(
          {.name = "kernel_name", .description = "The kernel's name.", .may_be_empty = true}),
      Bind<&KernelRoofline::category>(
          {.name = "category",
           .origin = kEstimated,
           .description =
               "The kind of work, going by its name and its operator. Null for a counter report.",
           .values = kKernelCategoryNames}),
      BindWhole<&KernelRoofline::count>({.name = "count",
                                         .unit = "launches",
                                         .origin = kMeasured,
                                         .description = "How often it was launched."}),
      Bind<&KernelRoofline::total_us>({.name = "total_us",
                                       .unit = "µs",
                                       .origin = kMeasured,
                                       .description = "The time of all its launches."}),
      Bind<&KernelRoofline::modelled_us>(
          {.name = "modelled_us",
           .unit = "µs",
           .origin = kEstimated,
           .description = "The time of the kernel's launches whose work is known."}),
      Bind<&KernelRoofline::ideal_us>(
          {.name = "ideal_us",
           .unit = "µs",
           .origin = kEstimated,
           .description = "The time that the launches whose work is known would take on the "
                          "roofline, and at most modelled_us."}),
      Bind<&KernelRoofline::saving_us>(
          {.name = "saving_us",
           .unit = "µs",
           .origin = kEstimated,
           .description = "What reaching the roofline would save: modelled_us minus ideal_us."}),
      Bind<&KernelRoofline::attainment_pct>({.name = "attainment_pct",
                                             .unit = "%",
                                             .origin = kEstimated,
                                             .description = "ideal_us as a share of modelled_us."}),
      Bind<&KernelRoofline::roofline_bound>(
          {.name = "roofline_bound",
           .origin = kEstimated,
           .description = "What limits its ideal time: compute or memory."}),
      BindWhole<&KernelRoofline::flops>(
          {.name = "flops",
           .unit = "FLOPs",
           .origin = kEstimated,
           .description = "The floating-point operations of one launch, from the shapes, counters "
                          "or store that `source` names."}),
      BindWhole<&KernelRoofline::bytes_moved>(
          {.name = "bytes_moved",
           .unit = "bytes",
           .origin = kEstimated,
           .description = "The memory traffic of one launch, from the shapes, counters or store "
                          "that `source` names."}),
      Bind<&KernelRoofline::arithmetic_intensity>({.name = "arithmetic_intensity",
                                                   .unit = "FLOPs/byte",
                                                   .origin = kEstimated,
                                                   .description = "flops over bytes_moved."}),
      Bind<&KernelRoofline::achieved_tflops>(
          {.name = "achieved_tflops",
           .unit = "TFLOPS",
           .origin = kEstimated,
           .description = "The FLOPs that the trace's shapes give, over the measured time."}),
      Bind<&KernelRoofline::roofline_estimate_capped>(
          {.name = "roofline_estimate_capped",
           .origin = kEstimated,
           .description = "Whether it ran faster than its roofline, as when data stays in cache, "
                          "and was capped at 100%."}),
      Bind<&KernelRoofline::source>(
          {.name = "source",
           .origin = kDerived,
           .description = "Where its work is known from: the trace's shapes, the report's "
                          "counters, or a store's row."}),
  });
  return {.name = "KernelRoofline", .fields = kFields, .key = "kernel_name"};
}

RecordFields<TraceRoofline> TraceRoofline::Fields() {
  static constexpr auto kFields = std::to_array<Field<TraceRoofline>>({
      Bind<&TraceRoofline::file_path>({.name = "file_path",
                                       .description = "The trace or the counter report.",
                                       .may_be_empty = true}),
      Bind<&TraceRoofline::gpu>({.name = "gpu", .description = "The GPU whose peaks are used."}),
      Bind<&TraceRoofline::convention>(
          {.name = "peaks",
           .description =
               "Whether the peaks are the best published measurements, or the vendor's."}),
      Bind<&TraceRoofline::bandwidth_gb_s>({.name = "hbm_bw_gbps",
                                            .unit = "GB/s",
                                            .origin = kDerived,
                                            .description = "The memory bandwidth of one device."}),
      Bind<&TraceRoofline::peak_tflops>(
          {.name = "peak_tflops", .description = "The known matrix peaks of one device."}),
      Bind<&TraceRoofline::kernel_time_us>({.name = "kernel_time_us",
                                            .unit = "µs",
                                            .origin = kMeasured,
                                            .description = "The time of all kernels."}),
      Bind<&TraceRoofline::ideal_us>(
          {.name = "ideal_us",
           .unit = "µs",
           .origin = kEstimated,
           .description = "The time that the modelled launches would take on the roofline."}),
      Bind<&TraceRoofline::unmodelled_pct>(
          {.name = "unmodelled_pct",
           .unit = "%",
           .origin = kEstimated,
           .description = "The share of kernel time whose work is unknown."}),
      Bind<&TraceRoofline::efficiency_pct>(
          {.name = "efficiency_pct",
           .unit = "%",
           .origin = kEstimated,
           .description = "ideal_us as a share of the time that the modelled launches took."}),
      Bind<&TraceRoofline::end_to_end_efficiency_pct>(
          {.name = "end_to_end_efficiency_pct",
           .unit = "%",
           .origin = kEstimated,
           .description =
               "efficiency_pct times the share of the trace's span in which the GPUs were busy."}),
      Bind<&TraceRoofline::compute_pct>(
          {.name = "compute_pct",
           .unit = "%",
           .origin = kMeasured,
           .description = "The share of the trace's span in which the GPUs computed."}),
      Bind<&TraceRoofline::communication_pct>(
          {.name = "comm_pct",
           .unit = "%",
           .origin = kMeasured,
           .description = "The share of the trace's span in which the GPUs communicated and did "
                          "not compute."}),
      Bind<&TraceRoofline::idle_pct>(
          {.name = "idle_pct",
           .unit = "%",
           .origin = kMeasured,
           .description = "The share of the trace's span in which the GPUs were idle."}),
      Bind<&TraceRoofline::kernels>(
          {.name = "kernels",
           .origin = kEstimated,
           .description = "Each kernel against its roofline, with the most to save first."}),
  });
  return {.name = "TraceRoofline", .fields = kFields, .leading_table = "kernels"};
}

}  // namespace kw

// The public name, unit and meaning of everything in a Timeline. Add new fields at the end.
#include <array>

#include "model/timeline.h"

namespace kw {
namespace {

using enum Origin;
using enum Trend;

constexpr auto kKernelFields = std::to_array<Field<TimedKernel>>({
    Bind<&TimedKernel::file_path>(
        {.name = "file_path", .origin = kRead, .description = "The trace."}),
    Bind<&TimedKernel::index>(
        {.name = "index",
         .origin = kDerived,
         .description = "Position in its trace by total time, from 0. --kernel takes it."}),
    Bind<&TimedKernel::kernel_name>({.name = "kernel_name",
                                     .origin = kRead,
                                     .description = "As the trace spells it, without ROCm's .kd."}),
    Computed<&TimedKernel::function_name>(
        {.name = "function_name",
         .origin = kDerived,
         .description = "Without namespaces, template arguments and parameters."}),
    Bind<&TimedKernel::mangled_name>({.name = "mangled_name",
                                      .origin = kRead,
                                      .description = "The symbol, where the trace has it."}),
    Bind<&TimedKernel::architecture>(
        {.name = "architecture",
         .origin = kRead,
         .description =
             "Of the GPU that ran it. A PyTorch trace gives only gfx94x or the like for AMD."}),
    Bind<&TimedKernel::category>(
        {.name = "category",
         .origin = kEstimated,
         .description = "From its name and operator: gemm, attention, convolution, normalisation, "
                        "reduction, elementwise, communication, copies or other."}),
    Bind<&TimedKernel::count>({.name = "count",
                               .unit = "launches",
                               .origin = kMeasured,
                               .trend = kNeutral,
                               .description = "Launches, on all devices."}),
    Bind<&TimedKernel::total_us>({.name = "total_us",
                                  .unit = "µs",
                                  .origin = kMeasured,
                                  .trend = kLowerIsBetter,
                                  .description = "The sum of their durations."}),
    Bind<&TimedKernel::share_pct>({.name = "share_pct",
                                   .unit = "%",
                                   .origin = kMeasured,
                                   .description = "Of the trace's kernel time."}),
    Bind<&TimedKernel::mean_us>({.name = "mean_us",
                                 .unit = "µs",
                                 .origin = kMeasured,
                                 .trend = kLowerIsBetter,
                                 .description = "The mean duration."}),
    Bind<&TimedKernel::min_us>(
        {.name = "min_us", .unit = "µs", .origin = kMeasured, .description = "The shortest."}),
    Bind<&TimedKernel::p50_us>(
        {.name = "p50_us",
         .unit = "µs",
         .origin = kMeasured,
         .description =
             "The median. Percentiles are by nearest rank, so each is a real duration."}),
    Bind<&TimedKernel::p90_us>({.name = "p90_us",
                                .unit = "µs",
                                .origin = kMeasured,
                                .description = "The 90th percentile."}),
    Bind<&TimedKernel::p99_us>({.name = "p99_us",
                                .unit = "µs",
                                .origin = kMeasured,
                                .description = "The 99th percentile."}),
    Bind<&TimedKernel::max_us>(
        {.name = "max_us", .unit = "µs", .origin = kMeasured, .description = "The longest."}),
    Bind<&TimedKernel::suspect_launches>(
        {.name = "suspect_launches",
         .unit = "launches",
         .origin = kDerived,
         .description = "Those that far outlast the next kernel on their stream."}),
    Bind<&TimedKernel::operator_name>(
        {.name = "operator",
         .origin = kDerived,
         .description = "The operator or NVTX range that launched most of its time."}),
    Bind<&TimedKernel::shapes>(
        {.name = "shapes", .origin = kRead, .description = "That operator's input shapes."}),
    Bind<&TimedKernel::launch_sizes>(
        {.name = "launch_sizes",
         .origin = kDerived,
         .description = "Distinct grids, blocks and resources. The next four fields are for the "
                        "one with most time."}),
    Bind<&TimedKernel::grid_size>({.name = "grid_size",
                                   .unit = "blocks",
                                   .origin = kRead,
                                   .trend = kNeutral,
                                   .description = "Blocks or workgroups, not threads."}),
    Bind<&TimedKernel::block_size>({.name = "block_size",
                                    .unit = "threads",
                                    .origin = kRead,
                                    .trend = kNeutral,
                                    .description = "Threads in each."}),
    Bind<&TimedKernel::registers_per_thread>(
        {.name = "registers_per_thread",
         .unit = "registers",
         .origin = kRead,
         .trend = kLowerIsBetter,
         .description =
             "From the trace or the compiled kernel. On AMD, VGPRs plus AGPRs as allocated."}),
    Bind<&TimedKernel::shared_bytes>(
        {.name = "shared_bytes",
         .unit = "bytes",
         .origin = kRead,
         .trend = kLowerIsBetter,
         .description =
             "Shared memory or LDS for each block. Until a join adds the rest, PyTorch on ROCm "
             "gives only the dynamic part and rocprofv3's CSV only the static."}),
    Bind<&TimedKernel::match>(
        {.name = "match",
         .origin = kDerived,
         .description = "With compiled kernels among the inputs: unique, ambiguous or none."}),
    Bind<&TimedKernel::kernel_indexes>({.name = "kernel_indexes",
                                        .origin = kDerived,
                                        .description = "The compiled kernels that it may be."}),
    Bind<&TimedKernel::spills>({.name = "spills",
                                .unit = "registers",
                                .origin = kRead,
                                .trend = kLowerIsBetter,
                                .description = "Of the compiled kernel."}),
    Bind<&TimedKernel::occupancy>(
        {.name = "occupancy",
         .unit = "waves",
         .origin = kDerived,
         .trend = kHigherIsBetter,
         .description = "Waves for each SIMD or warps for each scheduler, at this launch size."}),
    Bind<&TimedKernel::occupancy_pct>(
        {.name = "occupancy_pct",
         .unit = "%",
         .origin = kDerived,
         .trend = kHigherIsBetter,
         .description = "The share of wave or warp slots that can be filled at this launch size."}),
    Bind<&TimedKernel::occupancy_limiter>({.name = "occupancy_limiter",
                                           .origin = kDerived,
                                           .trend = kNeutral,
                                           .description = "What limits it.",
                                           .values = kOccupancyLimiterNames}),
    Bind<&TimedKernel::occupancy_next_step>({.name = "occupancy_next_step",
                                             .origin = kDerived,
                                             .description = "The least saving that raises it."}),
    Bind<&TimedKernel::bottleneck>(
        {.name = "bottleneck",
         .origin = kDerived,
         .description = "From a counter report among the inputs, of the same kernel and size."}),
    Computed<&TimedKernel::finding_ids>(
        {.name = "finding_ids", .origin = kDerived, .description = "The ids of code_findings."}),
    Bind<&TimedKernel::code_findings>(
        {.name = "code_findings",
         .origin = kDerived,
         .description = "The findings of its compiled kernel, at this launch size."}),
    Bind<&TimedKernel::operators>(
        {.name = "operators",
         .origin = kDerived,
         .description = "Up to 10 pairs of operator and shapes, with count and total_us."}),
    Bind<&TimedKernel::flops, TimedKernel>(
        {.name = "flops",
         .origin = kEstimated,
         .description = "Of one launch, from its operator's shapes or its counters."}),
    Bind<&TimedKernel::bytes_moved, TimedKernel>({.name = "bytes_moved",
                                                  .unit = "bytes",
                                                  .origin = kEstimated,
                                                  .description = "To and from DRAM, likewise."}),
    Bind<&TimedKernel::compute_dtype, TimedKernel>(
        {.name = "compute_dtype",
         .origin = kEstimated,
         .description = "The type that its operator computes in."}),
    Bind<&TimedKernel::modelled_us, TimedKernel>(
        {.name = "modelled_us",
         .unit = "µs",
         .origin = kEstimated,
         .description = "The part of its time that has a roofline."}),
    Bind<&TimedKernel::ideal_us, TimedKernel>(
        {.name = "ideal_us",
         .unit = "µs",
         .origin = kEstimated,
         .description = "The least time for that part, on the GPU's achievable peaks."}),
    Bind<&TimedKernel::attainment_pct, TimedKernel>(
        {.name = "attainment_pct",
         .unit = "%",
         .origin = kEstimated,
         .trend = kHigherIsBetter,
         .description = "ideal_us over modelled_us, and at most 100."}),
    Bind<&TimedKernel::achieved_tflops>({.name = "achieved_tflops",
                                         .unit = "TFLOPS",
                                         .origin = kEstimated,
                                         .description = "Over the modelled part of its time."}),
    Bind<&TimedKernel::roofline_bound, TimedKernel>(
        {.name = "roofline_bound", .origin = kEstimated, .description = "compute or memory."}),
    Bind<&TimedKernel::roofline_estimate_capped, TimedKernel>(
        {.name = "roofline_estimate_capped",
         .origin = kEstimated,
         .description =
             "Whether some launch beat its roofline, as when its data stayed in cache."}),
});

constexpr auto kTimelineFields = std::to_array<Field<Timeline>>({
    Bind<&Timeline::file_path>({.name = "file_path", .origin = kRead, .description = "The trace."}),
    Bind<&Timeline::source_type>(
        {.name = "source_type",
         .origin = kRead,
         .description = "kineto, nsys, rocprof_csv, rocprof_json, rocpd or rocprof_db."}),
    Bind<&Timeline::companion_files>(
        {.name = "companion_files",
         .origin = kRead,
         .description = "Files of the same run that were read with it."}),
    Bind<&Timeline::vendor>({.name = "vendor", .origin = kRead, .description = "amd or nvidia."}),
    Bind<&Timeline::gpu>({.name = "gpu",
                          .origin = kRead,
                          .description = "The name of the first GPU that did work."}),
    Bind<&Timeline::rank>(
        {.name = "rank",
         .origin = kRead,
         .description = "In a distributed job: from the trace, or else from 'rank3' in its name."}),
    Bind<&Timeline::world_size>(
        {.name = "world_size", .origin = kRead, .description = "Ranks in that job."}),
    Bind<&Timeline::kernel_launches>(
        {.name = "kernel_launches",
         .unit = "launches",
         .origin = kMeasured,
         .trend = kNeutral,
         .description =
             "Kernels that ran. Copies, annotations and synchronisation are not kernels."}),
    Bind<&Timeline::kernel_names>({.name = "kernel_names",
                                   .origin = kDerived,
                                   .description = "Distinct kernels, before any selection."}),
    Bind<&Timeline::kernel_time_us>(
        {.name = "kernel_time_us",
         .unit = "µs",
         .origin = kMeasured,
         .trend = kLowerIsBetter,
         .description = "The sum of their durations, over all devices."}),
    Bind<&Timeline::busy_us>(
        {.name = "busy_us",
         .unit = "µs",
         .origin = kMeasured,
         .trend = kLowerIsBetter,
         .description = "Their union: the time in which some device ran a kernel."}),
    Bind<&Timeline::span_us>({.name = "span_us",
                              .unit = "µs",
                              .origin = kMeasured,
                              .trend = kLowerIsBetter,
                              .description = "From the first GPU work to the last."}),
    Bind<&Timeline::copies>({.name = "copies",
                             .origin = kMeasured,
                             .trend = kNeutral,
                             .description = "Memory copies and fills that are no kernels."}),
    Bind<&Timeline::copy_time_us>({.name = "copy_time_us",
                                   .unit = "µs",
                                   .origin = kMeasured,
                                   .trend = kLowerIsBetter,
                                   .description = "The sum of their durations."}),
    Bind<&Timeline::uncorrelated_launches>(
        {.name = "uncorrelated_launches",
         .unit = "launches",
         .origin = kDerived,
         .description = "Kernels with no launch call in the trace. They still count."}),
    Bind<&Timeline::lost_events>({.name = "lost_events",
                                  .origin = kDerived,
                                  .description = "Damaged records that were left out."}),
    Bind<&Timeline::complete>({.name = "complete",
                               .origin = kDerived,
                               .description = "False if the trace is cut or records were lost."}),
    Bind<&Timeline::categories>(
        {.name = "categories",
         .origin = kEstimated,
         .description =
             "category, count, total_us and share_pct, over kernels, copies and whole graphs."}),
    Bind<&Timeline::devices>(
        {.name = "devices",
         .origin = kMeasured,
         .description = "For each: device, gpu, kernel_launches, span_us, busy_us, compute_us, "
                        "communication_us, exposed_communication_us, exposed_copy_us, idle_us and "
                        "host_late_us."}),
    Bind<&Timeline::gaps>({.name = "gaps",
                           .origin = kMeasured,
                           .description = "The 10 longest idle times: device, start_us, "
                                          "duration_us, after, before, operator and host_late."}),
    Bind<&Timeline::operators>(
        {.name = "operators",
         .origin = kMeasured,
         .description =
             "For each outermost operator: operator, calls, count, total_us, kernels (the count "
             "without the runtime's copies and fills), and parts by category."}),
    Bind<&Timeline::notes>(
        {.name = "notes", .origin = kDerived, .description = "What is missing or was assumed."}),
});

}  // namespace

RecordFields<TimedKernel> TimedKernel::Fields() {
  return {.name = "TracedKernel", .fields = kKernelFields, .key = "kernel_name"};
}

RecordFields<Timeline> Timeline::Fields() {
  return {.name = "Timeline", .fields = kTimelineFields, .key = "file_path"};
}

}  // namespace kw

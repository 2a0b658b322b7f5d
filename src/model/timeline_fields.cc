// The public name, unit and meaning of everything in a Timeline. Add new fields at the end.
#include <array>

#include "model/timeline.h"
#include "model/vocabularies.h"

namespace kw {
namespace {

using enum Origin;
using enum Trend;

constexpr auto kKernelFields = std::to_array<Field<TimedKernel>>({
    Bind<&TimedKernel::file_path>(
        {.name = "file_path", .origin = kRead, .description = "The trace that holds the kernel."}),
    Bind<&TimedKernel::index>(
        {.name = "index",
         .origin = kDerived,
         .description = "Position in its trace by total time, from 0. --kernel takes it."}),
    Bind<&TimedKernel::kernel_name>(
        {.name = "kernel_name",
         .origin = kRead,
         .description = "The kernel's name as the trace spells it, without ROCm's .kd."}),
    Computed<&TimedKernel::function_name>(
        {.name = "function_name",
         .origin = kDerived,
         .description =
             "The kernel's name without namespaces, template arguments and parameters."}),
    Bind<&TimedKernel::mangled_name>({.name = "mangled_name",
                                      .origin = kRead,
                                      .description = "The symbol, where the trace has it."}),
    Bind<&TimedKernel::architecture>(
        {.name = "architecture",
         .origin = kRead,
         .description = "The architecture of the GPU that ran it. A PyTorch trace gives only "
                        "gfx94x or the like for AMD."}),
    Bind<&TimedKernel::category>(
        {.name = "category",
         .origin = kEstimated,
         .description = "From its name and operator: gemm, attention, convolution, normalisation, "
                        "reduction, elementwise, communication, copies or other.",
         .values = kKernelCategoryNames}),
    Bind<&TimedKernel::count>({.name = "count",
                               .unit = "launches",
                               .origin = kMeasured,
                               .trend = kNeutral,
                               .description = "Launches, on all devices."}),
    Bind<&TimedKernel::total_us>(
        {.name = "total_us",
         .unit = "µs",
         .origin = kMeasured,
         .trend = kLowerIsBetter,
         .description = "The sum of the durations of the kernel's launches."}),
    Bind<&TimedKernel::share_pct>(
        {.name = "share_pct",
         .unit = "%",
         .origin = kMeasured,
         .description = "The kernel's share of the trace's kernel time."}),
    Bind<&TimedKernel::mean_us>({.name = "mean_us",
                                 .unit = "µs",
                                 .origin = kMeasured,
                                 .trend = kLowerIsBetter,
                                 .description = "The mean duration of the kernel's launches."}),
    Bind<&TimedKernel::min_us>({.name = "min_us",
                                .unit = "µs",
                                .origin = kMeasured,
                                .description = "The duration of the kernel's shortest launch."}),
    Bind<&TimedKernel::p50_us>({.name = "p50_us",
                                .unit = "µs",
                                .origin = kMeasured,
                                .description = "The median duration of the kernel's launches. It "
                                               "is by nearest rank, so it is a real duration."}),
    Bind<&TimedKernel::p90_us>(
        {.name = "p90_us",
         .unit = "µs",
         .origin = kMeasured,
         .description =
             "The 90th percentile of the durations of the kernel's launches, by nearest rank."}),
    Bind<&TimedKernel::p99_us>(
        {.name = "p99_us",
         .unit = "µs",
         .origin = kMeasured,
         .description =
             "The 99th percentile of the durations of the kernel's launches, by nearest rank."}),
    Bind<&TimedKernel::max_us>({.name = "max_us",
                                .unit = "µs",
                                .origin = kMeasured,
                                .description = "The duration of the kernel's longest launch."}),
    Bind<&TimedKernel::suspect_launches>(
        {.name = "suspect_launches",
         .unit = "launches",
         .origin = kDerived,
         .description = "The kernel's launches that far outlast the next kernel on their stream."}),
    Bind<&TimedKernel::operator_name>(
        {.name = "operator",
         .origin = kDerived,
         .description = "The operator or NVTX range that launched most of its time."}),
    Bind<&TimedKernel::shapes>(
        {.name = "shapes",
         .origin = kRead,
         .description =
             "The input shapes of the operator that launched most of the kernel's time."}),
    Bind<&TimedKernel::launch_sizes>(
        {.name = "launch_sizes",
         .origin = kDerived,
         .description = "Distinct combinations of grid, block, registers and shared memory among "
                        "the kernel's launches."}),
    Bind<&TimedKernel::grid_size>(
        {.name = "grid_size",
         .unit = "blocks",
         .origin = kRead,
         .trend = kNeutral,
         .description = "Blocks or workgroups, not threads, at the launch size with most time."}),
    Bind<&TimedKernel::block_size>(
        {.name = "block_size",
         .unit = "threads",
         .origin = kRead,
         .trend = kNeutral,
         .description = "Threads in each block or workgroup, at the launch size with most time."}),
    Bind<&TimedKernel::registers_per_thread>(
        {.name = "registers_per_thread",
         .unit = "registers",
         .origin = kRead,
         .trend = kLowerIsBetter,
         .description = "Registers for each thread at the launch size with most time, from the "
                        "trace or the compiled kernel. On AMD, VGPRs plus AGPRs as allocated."}),
    Bind<&TimedKernel::shared_bytes>(
        {.name = "shared_bytes",
         .unit = "bytes",
         .origin = kRead,
         .trend = kLowerIsBetter,
         .description = "Shared memory or LDS for each block, at the launch size with most time. "
                        "Until a join adds the rest, PyTorch on ROCm gives only the dynamic part "
                        "and rocprofv3's CSV only the static."}),
    Bind<&TimedKernel::match>(
        {.name = "match",
         .origin = kDerived,
         .description = "With compiled kernels among the inputs: unique, ambiguous or none."}),
    Bind<&TimedKernel::kernel_indexes>({.name = "kernel_indexes",
                                        .origin = kDerived,
                                        .description = "The compiled kernels that it may be."}),
    Bind<&TimedKernel::spills>(
        {.name = "spills",
         .unit = "registers",
         .origin = kDerived,
         .trend = kLowerIsBetter,
         .description = "The registers that its compiled kernel spills. Unknown unless that is "
                        "among the inputs, and all that it may be agree."}),
    Bind<&TimedKernel::occupancy>({.name = "occupancy",
                                   .unit = "waves",
                                   .origin = kDerived,
                                   .trend = kHigherIsBetter,
                                   .description = "Waves for each SIMD or warps for each "
                                                  "scheduler, at the launch size with most time."}),
    Bind<&TimedKernel::occupancy_pct>(
        {.name = "occupancy_pct",
         .unit = "%",
         .origin = kDerived,
         .trend = kHigherIsBetter,
         .description = "The share of wave or warp slots that can be filled, at the launch size "
                        "with most time."}),
    Bind<&TimedKernel::occupancy_limiter>(
        {.name = "occupancy_limiter",
         .origin = kDerived,
         .trend = kNeutral,
         .description = "The resource that limits occupancy, at the launch size with most time.",
         .values = kOccupancyLimiterNames}),
    Bind<&TimedKernel::occupancy_next_step>(
        {.name = "occupancy_next_step",
         .origin = kDerived,
         .description =
             "The least saving that raises occupancy, at the launch size with most time."}),
    Bind<&TimedKernel::bottleneck>(
        {.name = "bottleneck",
         .origin = kDerived,
         .description = "What holds the kernel back, from a counter report among the inputs of the "
                        "same kernel and size."}),
    Computed<&TimedKernel::finding_ids>(
        {.name = "finding_ids", .origin = kDerived, .description = "The ids of code_findings."}),
    Bind<&TimedKernel::code_findings>(
        {.name = "code_findings",
         .origin = kDerived,
         .description = "The findings of its compiled kernel, at the launch size with most time."}),
    Bind<&TimedKernel::operators>(
        {.name = "operators",
         .origin = kMeasured,
         .description = "Up to 10 pairs of operator and shapes, with count and total_us."}),
    Bind<&TimedKernel::flops, TimedKernel>(
        {.name = "flops",
         .unit = "FLOPs",
         .origin = kEstimated,
         .description = "The floating-point operations of one launch, from its operators' shapes: "
                        "the mean over the launches that have a roofline."}),
    Bind<&TimedKernel::bytes_moved, TimedKernel>(
        {.name = "bytes_moved",
         .unit = "bytes",
         .origin = kEstimated,
         .description = "What one launch moves to and from DRAM, from its operators' shapes: the "
                        "mean over the launches that have a roofline."}),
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
         .description = "The least time for the launches that have a roofline, on the GPU's "
                        "achievable peaks, and at most modelled_us."}),
    Bind<&TimedKernel::attainment_pct, TimedKernel>(
        {.name = "attainment_pct",
         .unit = "%",
         .origin = kEstimated,
         .trend = kHigherIsBetter,
         .description = "ideal_us over modelled_us, and at most 100."}),
    Bind<&TimedKernel::achieved_tflops>(
        {.name = "achieved_tflops",
         .unit = "TFLOPS",
         .origin = kEstimated,
         .description = "The FLOPs that its operators' shapes give, over the time of the launches "
                        "that have a roofline."}),
    Bind<&TimedKernel::roofline_bound, TimedKernel>(
        {.name = "roofline_bound",
         .origin = kEstimated,
         .description = "What sets most of ideal_us: compute or memory.",
         .values = kRooflineBoundNames}),
    Bind<&TimedKernel::roofline_estimate_capped, TimedKernel>(
        {.name = "roofline_estimate_capped",
         .origin = kEstimated,
         .description =
             "Whether some launch beat its roofline, as when its data stayed in cache."}),
});

constexpr auto kSourceTypes =
    Names("kineto", "nsys", "rocprof_csv", "rocprof_json", "rocpd", "rocprof_db");

constexpr auto kTimelineFields = std::to_array<Field<Timeline>>({
    Bind<&Timeline::file_path>({.name = "file_path", .origin = kRead, .description = "The trace."}),
    Bind<&Timeline::source_type>(
        {.name = "source_type",
         .origin = kRead,
         .description = "kineto, nsys, rocprof_csv, rocprof_json, rocpd or rocprof_db.",
         .values = kSourceTypes}),
    Bind<&Timeline::companion_files>(
        {.name = "companion_files",
         .origin = kRead,
         .description = "Files of the same run that were read with it."}),
    Bind<&Timeline::vendor>({.name = "vendor", .origin = kRead, .description = "amd or nvidia."}),
    Bind<&Timeline::gpu>({.name = "gpu",
                          .origin = kRead,
                          .description = "The name of the first GPU that did work."}),
    Bind<&Timeline::rank>({.name = "rank",
                           .origin = kRead,
                           .description = "The trace's rank in a distributed job: from the trace, "
                                          "or else from 'rank3' in its name."}),
    Bind<&Timeline::world_size>(
        {.name = "world_size",
         .origin = kRead,
         .description = "The ranks in the distributed job that the trace belongs to."}),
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
         .description = "The sum of the durations of all kernel launches, over all devices."}),
    Bind<&Timeline::busy_us>(
        {.name = "busy_us",
         .unit = "µs",
         .origin = kMeasured,
         .trend = kLowerIsBetter,
         .description =
             "The time in which some device ran a kernel. Kernels that overlap count once."}),
    Bind<&Timeline::span_us>({.name = "span_us",
                              .unit = "µs",
                              .origin = kMeasured,
                              .trend = kLowerIsBetter,
                              .description = "From the first GPU work to the last."}),
    Bind<&Timeline::copies>({.name = "copies",
                             .origin = kMeasured,
                             .trend = kNeutral,
                             .description = "Memory copies and fills that are no kernels."}),
    Bind<&Timeline::copy_time_us>(
        {.name = "copy_time_us",
         .unit = "µs",
         .origin = kMeasured,
         .trend = kLowerIsBetter,
         .description =
             "The sum of the durations of the memory copies and fills that are no kernels."}),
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
         .description = "The times of each device: device, gpu, kernel_launches, span_us, busy_us, "
                        "compute_us, communication_us, exposed_communication_us, exposed_copy_us, "
                        "idle_us and host_late_us."}),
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

// The public name, unit and meaning of everything in a Timeline. Add new fields at the end.
#include <array>

#include "model/kernel_names.h"
#include "model/timeline.h"

namespace kw {
namespace {

using enum Depth;
using enum FieldType;
using enum Origin;
using enum Trend;
using K = TimedKernel;
using T = Timeline;

constexpr auto kKernelFields = std::to_array<Field<TimedKernel>>({
    Bind<&K::file_path>({"file_path", "", kRead, kIgnored, "The trace."}),
    Bind<&K::index>({"index", "", kDerived, kIgnored,
                     "Position in its trace by total time, from 0. --kernel takes it."}),
    Bind<&K::kernel_name>(
        {"kernel_name", "", kRead, kIgnored, "As the trace spells it, without ROCm's .kd."}),
    Computed<K>({"function_name", "", kDerived, kIgnored,
                 "Without namespaces, template arguments and parameters."},
                kText, [](const K& k) { return Value(FunctionName(k.kernel_name)); }),
    Bind<&K::mangled_name>(
        {"mangled_name", "", kRead, kIgnored, "The symbol, where the trace has it."}),
    Bind<&K::architecture>(
        {"architecture", "", kRead, kIgnored,
         "Of the GPU that ran it. A PyTorch trace gives only gfx94x or the like for AMD."}),
    Bind<&K::category>({"category", "", kEstimated, kIgnored,
                        "From its name and operator: gemm, attention, convolution, normalisation, "
                        "reduction, elementwise, communication, copies or other."}),
    Bind<&K::count>({"count", "launches", kDerived, kNeutral, "Launches, on all devices."}),
    Bind<&K::total_us>({"total_us", "µs", kDerived, kLowerIsBetter, "The sum of their durations."}),
    Bind<&K::share_pct>({"share_pct", "%", kDerived, kIgnored, "Of the trace's kernel time."}),
    Bind<&K::mean_us>({"mean_us", "µs", kDerived, kLowerIsBetter, "The mean duration."}),
    Bind<&K::min_us>({"min_us", "µs", kDerived, kIgnored, "The shortest."}),
    Bind<&K::p50_us>({"p50_us", "µs", kDerived, kIgnored,
                      "The median. Percentiles are by nearest rank, so each is a real duration."}),
    Bind<&K::p90_us>({"p90_us", "µs", kDerived, kIgnored, "The 90th percentile."}),
    Bind<&K::p99_us>({"p99_us", "µs", kDerived, kIgnored, "The 99th percentile."}),
    Bind<&K::max_us>({"max_us", "µs", kDerived, kIgnored, "The longest."}),
    Bind<&K::suspect_launches>({"suspect_launches", "launches", kDerived, kIgnored,
                                "Those that far outlast the next kernel on their stream."}),
    Bind<&K::operator_name>({"operator", "", kDerived, kIgnored,
                             "The operator or NVTX range that launched most of its time."}),
    Bind<&K::shapes>({"shapes", "", kRead, kIgnored, "That operator's input shapes."}),
    Bind<&K::launch_sizes>({"launch_sizes", "", kDerived, kIgnored,
                            "Distinct grids, blocks and resources. The next four fields are for "
                            "the one with most time."}),
    Bind<&K::grid_size>(
        {"grid_size", "blocks", kRead, kNeutral, "Blocks or workgroups, not threads."}),
    Bind<&K::block_size>({"block_size", "threads", kRead, kNeutral, "Threads in each."}),
    Bind<&K::registers_per_thread>(
        {"registers_per_thread", "registers", kRead, kLowerIsBetter,
         "From the trace or the compiled kernel. On AMD, VGPRs plus AGPRs as allocated."}),
    Bind<&K::shared_bytes>(
        {"shared_bytes", "bytes", kRead, kLowerIsBetter,
         "Shared memory or LDS for each block. Until a join adds the rest, PyTorch on ROCm gives "
         "only the dynamic part and rocprofv3's CSV only the static."}),
    Bind<&K::match>({"match", "", kDerived, kIgnored,
                     "With compiled kernels among the inputs: unique, ambiguous or none."}),
    Bind<&K::kernel_indexes>({"kernel_indexes", "", kDerived, kIgnored,
                              "The compiled kernels that it may be.", kCounts, kList}),
    Bind<&K::spills>({"spills", "registers", kRead, kLowerIsBetter, "Of the compiled kernel."}),
    Bind<&K::occupancy>({"occupancy", "waves", kDerived, kHigherIsBetter,
                         "Waves for each SIMD or warps for each scheduler, at this launch size."}),
    Bind<&K::occupancy_pct>(
        {"occupancy_pct", "%", kDerived, kHigherIsBetter,
         "The share of wave or warp slots that can be filled at this launch size."}),
    Bind<&K::occupancy_limiter>({"occupancy_limiter", "", kDerived, kNeutral, "What limits it."}),
    Bind<&K::occupancy_next_step>(
        {"occupancy_next_step", "", kDerived, kIgnored, "The least saving that raises it."}),
    Bind<&K::bottleneck>({"bottleneck", "", kDerived, kIgnored,
                          "From a counter report among the inputs, of the same kernel and size."}),
    Computed<K>({"finding_ids", "", kDerived, kIgnored, "The ids of code_findings."}, kList,
                [](const K& k) { return FindingIds({}, k.code_findings); }),
    Bind<&K::code_findings>({"code_findings", "", kDerived, kIgnored,
                             "The findings of its compiled kernel, at this launch size.", kCounts,
                             kList}),
    Bind<&K::operators>({"operators", "", kDerived, kIgnored,
                         "Up to 10 pairs of operator and shapes, with count and total_us.", kCounts,
                         kList}),
    Bind<&K::flops, K>({"flops", "", kEstimated, kIgnored,
                        "Of one launch, from its operator's shapes or its counters."}),
    Bind<&K::bytes_moved, K>(
        {"bytes_moved", "bytes", kEstimated, kIgnored, "To and from DRAM, likewise."}),
    Bind<&K::compute_dtype, K>(
        {"compute_dtype", "", kEstimated, kIgnored, "The type that its operator computes in."}),
    Bind<&K::modelled_us, K>(
        {"modelled_us", "µs", kEstimated, kIgnored, "The part of its time that has a roofline."}),
    Bind<&K::ideal_us, K>({"ideal_us", "µs", kEstimated, kIgnored,
                           "The least time for that part, on the GPU's achievable peaks."}),
    Bind<&K::attainment_pct, K>({"attainment_pct", "%", kEstimated, kHigherIsBetter,
                                 "ideal_us over modelled_us, and at most 100."}),
    Bind<&K::achieved_tflops>(
        {"achieved_tflops", "TFLOPS", kEstimated, kIgnored, "Over the modelled part of its time."}),
    Bind<&K::roofline_bound, K>({"roofline_bound", "", kEstimated, kIgnored, "compute or memory."}),
    Bind<&K::roofline_estimate_capped, K>(
        {"roofline_estimate_capped", "", kEstimated, kIgnored,
         "Whether some launch beat its roofline, as when its data stayed in cache."}),
});

constexpr auto kTimelineFields = std::to_array<Field<Timeline>>({
    Bind<&T::file_path>({"file_path", "", kRead, kIgnored, "The trace."}),
    Bind<&T::source_type>({"source_type", "", kRead, kIgnored,
                           "kineto, nsys, rocprof_csv, rocprof_json, rocpd or rocprof_db."}),
    Bind<&T::companion_files>(
        {"companion_files", "", kRead, kIgnored, "Files of the same run that were read with it."}),
    Bind<&T::vendor>({"vendor", "", kRead, kIgnored, "amd or nvidia."}),
    Bind<&T::gpu>({"gpu", "", kRead, kIgnored, "The name of the first GPU that did work."}),
    Bind<&T::rank>({"rank", "", kRead, kIgnored,
                    "In a distributed job: from the trace, or else from 'rank3' in its name."}),
    Bind<&T::world_size>({"world_size", "", kRead, kIgnored, "Ranks in that job."}),
    Bind<&T::kernel_launches>(
        {"kernel_launches", "launches", kDerived, kNeutral,
         "Kernels that ran. Copies, annotations and synchronisation are not kernels."}),
    Bind<&T::kernel_names>(
        {"kernel_names", "", kDerived, kIgnored, "Distinct kernels, before any selection."}),
    Bind<&T::kernel_time_us>({"kernel_time_us", "µs", kDerived, kLowerIsBetter,
                              "The sum of their durations, over all devices."}),
    Bind<&T::busy_us>({"busy_us", "µs", kDerived, kLowerIsBetter,
                       "Their union: the time in which some device ran a kernel."}),
    Bind<&T::span_us>(
        {"span_us", "µs", kDerived, kLowerIsBetter, "From the first GPU work to the last."}),
    Bind<&T::copies>(
        {"copies", "", kDerived, kNeutral, "Memory copies and fills that are no kernels."}),
    Bind<&T::copy_time_us>(
        {"copy_time_us", "µs", kDerived, kLowerIsBetter, "The sum of their durations."}),
    Bind<&T::uncorrelated_launches>(
        {"uncorrelated_launches", "launches", kDerived, kIgnored,
         "Kernels with no launch call in the trace. They still count."}),
    Bind<&T::lost_events>(
        {"lost_events", "", kDerived, kIgnored, "Damaged records that were left out."}),
    Bind<&T::complete>(
        {"complete", "", kDerived, kIgnored, "False if the trace is cut or records were lost."}),
    Bind<&T::categories>(
        {"categories", "", kEstimated, kIgnored,
         "category, count, total_us and share_pct, over kernels, copies and whole graphs.", kCounts,
         kList}),
    Bind<&T::devices>(
        {"devices", "", kDerived, kIgnored,
         "For each: device, gpu, kernel_launches, span_us, busy_us, compute_us, communication_us, "
         "exposed_communication_us, exposed_copy_us, idle_us and host_late_us.",
         kCounts, kList}),
    Bind<&T::gaps>({"gaps", "", kDerived, kIgnored,
                    "The 10 longest idle times: device, start_us, duration_us, after, before, "
                    "operator and host_late.",
                    kCounts, kList}),
    Bind<&T::operators>(
        {"operators", "", kDerived, kIgnored,
         "For each outermost operator: operator, calls, count, total_us, kernels (the count "
         "without the runtime's copies and fills), and parts by category.",
         kCounts, kList}),
    Bind<&T::notes>({"notes", "", kDerived, kIgnored, "What is missing or was assumed."}),
});

}  // namespace

std::span<const Field<TimedKernel>> TimedKernelFields() { return kKernelFields; }
std::span<const Field<Timeline>> TimelineFields() { return kTimelineFields; }

}  // namespace kw

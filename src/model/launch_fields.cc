// The public name, unit and meaning of everything in a Launch. Add new fields at the end.
#include <array>

#include "model/launch.h"
#include "model/vocabularies.h"

namespace kw {
namespace {

using enum Origin;
using enum Trend;

template <auto Member>
const auto& OfTypicalLaunch(const LaunchGroup& group) {
  return group.typical->*Member;
}

constexpr auto kSourceTypes = Names("ncu_report", "ncu_text", "ncu_csv", "rocprof_counters");

constexpr auto kLaunchFields = std::to_array<Field<Launch>>({
    Bind<&Launch::file_path>({.name = "file_path",
                              .origin = kRead,
                              .description = "The counter report that holds the launch."}),
    Bind<&Launch::index>(
        {.name = "index",
         .origin = kDerived,
         .description = "Position among all launches read, from 0. --kernel takes it."}),
    Bind<&Launch::kernel_name>({.name = "kernel_name",
                                .origin = kRead,
                                .description = "The kernel's full name, as the report spells it."}),
    Bind<&Launch::function_name>(
        {.name = "function_name",
         .origin = kDerived,
         .description =
             "The kernel's name without namespaces, template arguments and parameters."}),
    Bind<&Launch::mangled_name>(
        {.name = "mangled_name", .origin = kRead, .description = "The symbol."}),
    Bind<&Launch::vendor>({.name = "vendor", .origin = kRead, .description = "amd or nvidia."}),
    Bind<&Launch::source_type>({.name = "source_type",
                                .origin = kRead,
                                .description = "ncu_report, ncu_text, ncu_csv or rocprof_counters.",
                                .values = kSourceTypes}),
    Bind<&Launch::gpu>(
        {.name = "gpu", .origin = kRead, .trend = kNeutral, .description = "The GPU's name."}),
    Bind<&Launch::architecture>(
        {.name = "architecture",
         .origin = kRead,
         .trend = kNeutral,
         .description = "The GPU's architecture, such as sm_90 or gfx942."}),
    Bind<&Launch::sm_count>({.name = "sm_count",
                             .origin = kRead,
                             .trend = kNeutral,
                             .description = "SMs or CUs. Never guessed from the name."}),
    Bind<&Launch::launch_id>({.name = "launch_id",
                              .origin = kRead,
                              .description = "The report's own number for the launch."}),
    Bind<&Launch::invocations>(
        {.name = "invocations",
         .unit = "launches",
         .origin = kRead,
         .description = "In a summary, the launches that this record is the average of."}),
    Bind<&Launch::duration_us>({.name = "duration_us",
                                .unit = "µs",
                                .origin = kMeasured,
                                .trend = kLowerIsBetter,
                                .description = "Time on the GPU, under the profiler."}),
    Bind<&Launch::grid_size>(
        {.name = "grid_size",
         .unit = "blocks",
         .origin = kRead,
         .trend = kNeutral,
         .description = "The blocks or workgroups of the launch, not its threads."}),
    Bind<&Launch::block_size>({.name = "block_size",
                               .unit = "threads",
                               .origin = kRead,
                               .trend = kNeutral,
                               .description = "Threads in each block or workgroup."}),
    Bind<&Launch::wave_size>({.name = "wave_size",
                              .unit = "threads",
                              .origin = kRead,
                              .description = "Lanes in a wave or warp."}),
    Bind<&Launch::registers_per_thread>(
        {.name = "registers_per_thread",
         .unit = "registers",
         .origin = kRead,
         .trend = kLowerIsBetter,
         .description = "Registers for each thread. On AMD, VGPRs plus AGPRs."}),
    Bind<&Launch::shared_bytes>(
        {.name = "shared_bytes",
         .unit = "bytes",
         .origin = kRead,
         .trend = kLowerIsBetter,
         .description = "Shared memory or LDS for each block, static plus dynamic."}),
    Bind<&Launch::scratch_bytes>({.name = "scratch_bytes",
                                  .unit = "bytes",
                                  .origin = kRead,
                                  .trend = kLowerIsBetter,
                                  .description = "AMD scratch for each thread."}),
    Bind<&Launch::waves_per_sm>(
        {.name = "waves_per_sm",
         .unit = "waves",
         .origin = kRead,
         .trend = kNeutral,
         .description = "The grid over the blocks that the whole GPU holds at once."}),
    Bind<&Launch::achieved_occupancy_pct>(
        {.name = "achieved_occupancy_pct",
         .unit = "%",
         .origin = kMeasured,
         .trend = kHigherIsBetter,
         .description = "Warp slots in use while an SM was active. May pass 100."}),
    Bind<&Launch::theoretical_occupancy_pct>(
        {.name = "theoretical_occupancy_pct",
         .unit = "%",
         .origin = kRead,
         .trend = kHigherIsBetter,
         .description = "Warp slots that the kernel's resources allow."}),
    Bind<&Launch::occupancy_limiter>({.name = "occupancy_limiter",
                                      .origin = kDerived,
                                      .trend = kNeutral,
                                      .description = "The resource that allows the fewest blocks.",
                                      .values = kOccupancyLimiterNames}),
    Bind<&Launch::occupancy_limits>(
        {.name = "occupancy_limits",
         .unit = "blocks",
         .origin = kRead,
         .description = "Blocks for each SM that each resource allows."}),
    Bind<&Launch::compute_throughput_pct>(
        {.name = "compute_throughput_pct",
         .unit = "%",
         .origin = kMeasured,
         .trend = kNeutral,
         .description = "The busiest part of the SMs, against its peak. On AMD, the VALU or the "
                        "matrix unit."}),
    Bind<&Launch::memory_throughput_pct>(
        {.name = "memory_throughput_pct",
         .unit = "%",
         .origin = kMeasured,
         .trend = kNeutral,
         .description = "The busiest part of the memory system, against its peak. On AMD, DRAM or "
                        "the address unit."}),
    Bind<&Launch::dram_throughput_pct>({.name = "dram_throughput_pct",
                                        .unit = "%",
                                        .origin = kMeasured,
                                        .trend = kNeutral,
                                        .description = "DRAM against its peak."}),
    Bind<&Launch::l1_throughput_pct>(
        {.name = "l1_throughput_pct",
         .unit = "%",
         .origin = kMeasured,
         .trend = kNeutral,
         .description =
             "L1 and shared memory against their peak. On AMD, the address unit's busy time."}),
    Bind<&Launch::l2_throughput_pct>({.name = "l2_throughput_pct",
                                      .unit = "%",
                                      .origin = kMeasured,
                                      .trend = kNeutral,
                                      .description = "L2 against its peak."}),
    Bind<&Launch::matrix_throughput_pct>(
        {.name = "matrix_throughput_pct",
         .unit = "%",
         .origin = kMeasured,
         .trend = kHigherIsBetter,
         .description = "Time that the tensor or matrix cores were busy."}),
    Bind<&Launch::busiest_pipe>(
        {.name = "busiest_pipe",
         .origin = kDerived,
         .trend = kNeutral,
         .description = "What sets compute_throughput_pct, such as tensor, fma, lsu or valu."}),
    Bind<&Launch::l1_hit_rate_pct>({.name = "l1_hit_rate_pct",
                                    .unit = "%",
                                    .origin = kMeasured,
                                    .trend = kHigherIsBetter,
                                    .description = "Hits in L1."}),
    Bind<&Launch::l2_hit_rate_pct>({.name = "l2_hit_rate_pct",
                                    .unit = "%",
                                    .origin = kMeasured,
                                    .trend = kHigherIsBetter,
                                    .description = "Hits in L2."}),
    Bind<&Launch::dram_read_bytes>(
        {.name = "dram_read_bytes",
         .unit = "bytes",
         .origin = kMeasured,
         .trend = kLowerIsBetter,
         .description =
             "Read from DRAM. On AMD, all that L2 reads, which a last-level cache may serve."}),
    Bind<&Launch::dram_write_bytes>({.name = "dram_write_bytes",
                                     .unit = "bytes",
                                     .origin = kMeasured,
                                     .trend = kLowerIsBetter,
                                     .description = "Written to DRAM. On AMD, all that L2 writes "
                                                    "out, which a last-level cache may take."}),
    Bind<&Launch::stall_reasons>({.name = "stall_reasons",
                                  .unit = "%",
                                  .origin = kMeasured,
                                  .description = "The leading reasons for warps not to issue, as "
                                                 "shares of all warp time, largest first."}),
    Bind<&Launch::excess_global_access_pct>(
        {.name = "excess_global_access_pct",
         .unit = "%",
         .origin = kMeasured,
         .trend = kLowerIsBetter,
         .description = "The share of global sectors, or on AMD of cache lookups, that coalescing "
                        "would save."}),
    Bind<&Launch::bank_conflict_pct>(
        {.name = "bank_conflict_pct",
         .unit = "%",
         .origin = kMeasured,
         .trend = kLowerIsBetter,
         .description = "The share of shared-memory or LDS work that bank conflicts cause."}),
    Bind<&Launch::active_threads_pct>(
        {.name = "active_threads_pct",
         .unit = "%",
         .origin = kMeasured,
         .trend = kHigherIsBetter,
         .description = "Lanes that are active in the average instruction."}),
    Bind<&Launch::local_traffic_pct>(
        {.name = "local_traffic_pct",
         .unit = "%",
         .origin = kMeasured,
         .trend = kLowerIsBetter,
         .description = "Local memory's share of L1's global and local sectors."}),
    Bind<&Launch::estimated_speedup_pct>(
        {.name = "estimated_speedup_pct",
         .unit = "%",
         .origin = kEstimated,
         .description = "The largest saving of the whole launch's time that the report's own rules "
                        "estimate."}),
    Bind<&Launch::bottleneck>({.name = "bottleneck",
                               .origin = kDerived,
                               .trend = kNeutral,
                               .description = "underfill, occupancy, memory, compute, latency or "
                                              "none. Unknown without the metrics."}),
    Bind<&Launch::diagnosis>({.name = "diagnosis",
                              .origin = kDerived,
                              .description = "The bottleneck's evidence, in words."}),
    Bind<&Launch::may_help>(
        {.name = "may_help", .origin = kDerived, .description = "What to try for the bottleneck."}),
    Bind<&Launch::will_not_help>({.name = "will_not_help",
                                  .origin = kDerived,
                                  .description = "What not to try for the bottleneck."}),
    Computed<&Launch::finding_ids>(
        {.name = "finding_ids", .origin = kDerived, .description = "The ids of its findings."}),
    Bind<&Launch::missing_sections>(
        {.name = "missing_sections",
         .origin = kDerived,
         .description = "Sections or counters to collect for the rules that stayed silent."}),
    Bind<&Launch::notes>(
        {.name = "notes", .origin = kDerived, .description = "What is missing or was assumed."}),
    Bind<&Launch::match>(
        {.name = "match",
         .origin = kDerived,
         .description = "With compiled kernels among the inputs: unique, ambiguous or none."}),
    Bind<&Launch::kernel_indexes>({.name = "kernel_indexes",
                                   .origin = kDerived,
                                   .description = "The compiled kernels that it may be."}),
    Bind<&Launch::metrics>(
        {.name = "metrics",
         .origin = kMeasured,
         .description = "The raw metrics that --metric chose, in base units: ns, bytes, Hz."}),
    Bind<&Launch::code_findings>(
        {.name = "code_findings",
         .origin = kDerived,
         .description = "The findings of its compiled kernel, at this launch size."}),
    Bind<&Launch::recommendations>(
        {.name = "recommendations",
         .origin = kRead,
         .description = "The report's own rules: rule, section, kind, message, speedup_pct and "
                        "speedup_scope (global or local)."}),
    Bind<&Launch::hot_instructions>({.name = "hot_instructions",
                                     .origin = kMeasured,
                                     .description =
                                         "The most sampled instructions: offset, text, "
                                         "source, samples, share_pct and stall_reasons."}),
    Bind<&Launch::hot_lines>(
        {.name = "hot_lines",
         .origin = kMeasured,
         .description =
             "The most sampled source lines: source, text, samples, share_pct and stall_reasons."}),
    Bind<&Launch::flops_by_type>(
        {.name = "flops_by_type",
         .unit = "FLOPs",
         .origin = kMeasured,
         .description = "Floating-point operations that the counters record, by type."}),
    Bind<&Launch::flops, Launch>(
        {.name = "flops",
         .unit = "FLOPs",
         .origin = kMeasured,
         .description = "The floating-point operations that the counters record, over all types. "
                        "Counters leave out some types and matrix instructions."}),
    Bind<&Launch::bytes_moved, Launch>(
        {.name = "bytes_moved",
         .unit = "bytes",
         .origin = kMeasured,
         .description =
             "The launch's traffic to and from DRAM: dram_read_bytes plus dram_write_bytes."}),
    Bind<&Launch::compute_dtype, Launch>(
        {.name = "compute_dtype",
         .origin = kEstimated,
         .description = "The type that a traced kernel's operator computes in. A counter report "
                        "names no operator, so it is unknown for a launch."}),
    Bind<&Launch::modelled_us, Launch>(
        {.name = "modelled_us",
         .unit = "µs",
         .origin = kEstimated,
         .description = "The launch's duration, where its counters give it a roofline."}),
    Bind<&Launch::ideal_us, Launch>({.name = "ideal_us",
                                     .unit = "µs",
                                     .origin = kEstimated,
                                     .description = "The least time for the launch on the GPU's "
                                                    "achievable peaks, and at most its duration."}),
    Bind<&Launch::attainment_pct, Launch>(
        {.name = "attainment_pct",
         .unit = "%",
         .origin = kEstimated,
         .trend = kHigherIsBetter,
         .description = "ideal_us over modelled_us, and at most 100."}),
    Bind<&Launch::roofline_bound, Launch>({.name = "roofline_bound",
                                           .origin = kEstimated,
                                           .description = "What sets ideal_us: compute or memory.",
                                           .values = kRooflineBoundNames}),
    Bind<&Launch::roofline_estimate_capped, Launch>(
        {.name = "roofline_estimate_capped",
         .origin = kEstimated,
         .description = "Whether the launch beat its roofline, as when its data stayed in cache."}),
});

}  // namespace

RecordFields<Launch> Launch::Fields() {
  return {.name = "Launch", .fields = kLaunchFields, .key = "kernel_name index"};
}

RecordFields<BlockLimits> BlockLimits::Fields() {
  static constexpr auto kFields = std::to_array<Field<BlockLimits>>({
      Bind<&BlockLimits::warps>({.name = "warps",
                                 .unit = "blocks",
                                 .origin = kRead,
                                 .description = "The blocks that an SM's warp slots allow.",
                                 .presence = Presence::kWhenKnown}),
      Bind<&BlockLimits::blocks>({.name = "blocks",
                                  .unit = "blocks",
                                  .origin = kRead,
                                  .description = "The most blocks that an SM holds.",
                                  .presence = Presence::kWhenKnown}),
      Bind<&BlockLimits::barriers>({.name = "barriers",
                                    .unit = "blocks",
                                    .origin = kRead,
                                    .description = "The blocks that an SM's barriers allow.",
                                    .presence = Presence::kWhenKnown}),
      Bind<&BlockLimits::registers>({.name = "registers",
                                     .unit = "blocks",
                                     .origin = kRead,
                                     .description = "The blocks that an SM's registers allow.",
                                     .presence = Presence::kWhenKnown}),
      Bind<&BlockLimits::shared_memory>(
          {.name = "shared_memory",
           .unit = "blocks",
           .origin = kRead,
           .description = "The blocks that an SM's shared memory allows.",
           .presence = Presence::kWhenKnown}),
  });
  return {.name = "BlockLimits", .fields = kFields};
}

RecordFields<ProfilerAdvice> ProfilerAdvice::Fields() {
  static constexpr auto kFields = std::to_array<Field<ProfilerAdvice>>({
      Bind<&ProfilerAdvice::rule>(
          {.name = "rule", .origin = kRead, .description = "The name of Nsight Compute's rule."}),
      Bind<&ProfilerAdvice::section>(
          {.name = "section",
           .origin = kRead,
           .description = "The section of the report that the rule belongs to."}),
      Bind<&ProfilerAdvice::kind>(
          {.name = "kind", .origin = kRead, .description = "How the report classes the result."}),
      Bind<&ProfilerAdvice::message>({.name = "message",
                                      .origin = kRead,
                                      .description = "What the rule said, without its markup.",
                                      .may_be_empty = true}),
      Bind<&ProfilerAdvice::speedup_pct>({.name = "speedup_pct",
                                          .unit = "%",
                                          .origin = kEstimated,
                                          .description = "The saving that the rule estimates."}),
      Bind<&ProfilerAdvice::speedup_scope>(
          {.name = "speedup_scope",
           .origin = kRead,
           .description = "Whether speedup_pct is of the launch's time (global) or of one unit's "
                          "work (local)."}),
  });
  return {.name = "ProfilerAdvice", .fields = kFields};
}

RecordFields<WarpSamples> WarpSamples::Fields() {
  static constexpr auto kFields = std::to_array<Field<WarpSamples>>({
      Bind<&WarpSamples::samples>(
          {.name = "samples",
           .origin = kMeasured,
           .description = "How often the sampler found a warp at this instruction or line."}),
      Bind<&WarpSamples::share_pct>(
          {.name = "share_pct",
           .unit = "%",
           .origin = kMeasured,
           .description =
               "The samples at this instruction or line, as a share of all of the launch's."}),
      Bind<&WarpSamples::stall_reasons>(
          {.name = "stall_reasons",
           .unit = "%",
           .origin = kMeasured,
           .description = "The leading reasons for warps not to issue at this instruction or line, "
                          "as shares of its samples."}),
  });
  return {.name = "WarpSamples", .fields = kFields};
}

RecordFields<HotInstruction> HotInstruction::Fields() {
  static constexpr auto kFields = std::to_array<Field<HotInstruction>>({
      Bind<&HotInstruction::offset>(
          {.name = "offset",
           .unit = "bytes",
           .origin = kDerived,
           .description = "Where the instruction is, from the start of the kernel. It is negative "
                          "in a called function that lies before the kernel."}),
      Bind<&HotInstruction::text>(
          {.name = "text",
           .origin = kRead,
           .description =
               "Its disassembly, where the report holds the code and nvdisasm is at hand."}),
      Bind<&HotInstruction::source>(
          {.name = "source",
           .origin = kRead,
           .description = "Its source line, as path:line, where the code has line tables."}),
      Splice<&HotInstruction::sampled>(),
  });
  return {.name = "HotInstruction", .fields = kFields};
}

RecordFields<HotLine> HotLine::Fields() {
  static constexpr auto kFields = std::to_array<Field<HotLine>>({
      Bind<&HotLine::source>(
          {.name = "source", .origin = kRead, .description = "The line, as path:line."}),
      Bind<&HotLine::text>({.name = "text",
                            .origin = kRead,
                            .description = "Its text, where the report embeds the file."}),
      Splice<&HotLine::sampled>(),
  });
  return {.name = "HotLine", .fields = kFields};
}

RecordFields<LaunchGroup> LaunchGroup::Fields() {
  static constexpr auto kFields = std::to_array<Field<LaunchGroup>>({
      Computed<OfTypicalLaunch<&Launch::file_path>, LaunchGroup>(
          {.name = "file_path",
           .origin = kRead,
           .description = "The counter report that holds the launches.",
           .may_be_empty = true}),
      Computed<OfTypicalLaunch<&Launch::kernel_name>, LaunchGroup>(
          {.name = "kernel_name",
           .origin = kRead,
           .description = "The kernel's full name, as the report spells it.",
           .may_be_empty = true}),
      Computed<OfTypicalLaunch<&Launch::function_name>, LaunchGroup>(
          {.name = "function_name",
           .origin = kDerived,
           .description =
               "The kernel's name without namespaces, template arguments and parameters.",
           .may_be_empty = true}),
      Bind<&LaunchGroup::count>({.name = "count",
                                 .unit = "launches",
                                 .origin = kMeasured,
                                 .description = "The kernel's launches in this report."}),
      Bind<&LaunchGroup::sizes>(
          {.name = "launch_sizes",
           .origin = kDerived,
           .description =
               "Distinct grid and block sizes among the kernel's launches in this report."}),
      Bind<&LaunchGroup::total_us>(
          {.name = "total_us",
           .unit = "µs",
           .origin = kMeasured,
           .description = "The sum of the durations of the kernel's launches in this report."}),
      Bind<&LaunchGroup::share_pct>(
          {.name = "share_pct",
           .unit = "%",
           .origin = kMeasured,
           .description = "The kernel's share of the time of all launches in this report."}),
      Bind<&LaunchGroup::mean_us>({.name = "mean_us",
                                   .unit = "µs",
                                   .origin = kMeasured,
                                   .description = "The mean duration of the kernel's launches."}),
      Bind<&LaunchGroup::min_us>({.name = "min_us",
                                  .unit = "µs",
                                  .origin = kMeasured,
                                  .description = "The duration of the kernel's shortest launch. "
                                                 "Unknown where the report gives only averages."}),
      Bind<&LaunchGroup::max_us>({.name = "max_us",
                                  .unit = "µs",
                                  .origin = kMeasured,
                                  .description = "The duration of the kernel's longest launch. "
                                                 "Unknown where the report gives only averages."}),
      Bind<&LaunchGroup::stddev_us>(
          {.name = "stddev_us",
           .unit = "µs",
           .origin = kMeasured,
           .description =
               "The sample standard deviation of the durations of the kernel's launches."}),
      Computed<OfTypicalLaunch<&Launch::index>, LaunchGroup>(
          {.name = "typical_launch",
           .origin = kDerived,
           .description = "The index of the median launch of the size that takes most time."}),
      Computed<OfTypicalLaunch<&Launch::bottleneck>, LaunchGroup>(
          {.name = "bottleneck",
           .origin = kDerived,
           .description = "The bottleneck of typical_launch, the median launch of the size that "
                          "takes most time."}),
      Computed<&LaunchGroup::launch_indexes>(
          {.name = "launch_indexes",
           .origin = kDerived,
           .description = "The index of each launch, in report order."}),
  });
  return {.name = "LaunchGroup", .fields = kFields, .key = "kernel_name"};
}

}  // namespace kw

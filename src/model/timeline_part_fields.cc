// The public name, unit and meaning of the records that are nested in a trace or a job.
#include <array>

#include "model/timeline.h"
#include "model/vocabularies.h"

namespace kw {

using enum Origin;

RecordFields<LaunchingOperator> LaunchingOperator::Fields() {
  static constexpr auto kFields = std::to_array<Field<LaunchingOperator>>({
      Bind<&LaunchingOperator::name>(
          {.name = "operator",
           .origin = kDerived,
           .description = "The innermost operator or NVTX range around the launches.",
           .may_be_empty = true}),
      Bind<&LaunchingOperator::shapes>(
          {.name = "shapes",
           .origin = kRead,
           .description = "Its input shapes, where the trace records them."}),
      Bind<&LaunchingOperator::count>(
          {.name = "count",
           .unit = "launches",
           .origin = kMeasured,
           .description = "The kernel's launches by this operator with these shapes."}),
      Bind<&LaunchingOperator::total_us>(
          {.name = "total_us",
           .unit = "µs",
           .origin = kMeasured,
           .description = "The time of the kernel's launches by this operator with these shapes."}),
  });
  return {.name = "LaunchingOperator", .fields = kFields};
}

RecordFields<CategoryTime> CategoryTime::Fields() {
  static constexpr auto kFields = std::to_array<Field<CategoryTime>>({
      Bind<&CategoryTime::category>(
          {.name = "category",
           .origin = kEstimated,
           .description = "The kind of work: for a kernel, going by its name and its operator.",
           .values = kWorkCategoryNames}),
      Bind<&CategoryTime::count>({.name = "count",
                                  .origin = kMeasured,
                                  .description = "Its kernel launches, copies and whole graphs."}),
      Bind<&CategoryTime::total_us>({.name = "total_us",
                                     .unit = "µs",
                                     .origin = kMeasured,
                                     .description = "The sum of the durations of the category's "
                                                    "kernel launches, copies and whole graphs."}),
      Bind<&CategoryTime::share_pct>(
          {.name = "share_pct",
           .unit = "%",
           .origin = kMeasured,
           .description = "The category's share of the time of all GPU work in the trace."}),
  });
  return {.name = "CategoryTime", .fields = kFields};
}

RecordFields<DeviceTime> DeviceTime::Fields() {
  static constexpr auto kFields = std::to_array<Field<DeviceTime>>({
      Bind<&DeviceTime::device>(
          {.name = "device", .origin = kRead, .description = "The device's number in the trace."}),
      Bind<&DeviceTime::gpu>({.name = "gpu", .origin = kRead, .description = "The GPU's name."}),
      Bind<&DeviceTime::kernel_launches>({.name = "kernel_launches",
                                          .unit = "launches",
                                          .origin = kMeasured,
                                          .description = "The kernels that the device ran."}),
      Bind<&DeviceTime::span_us>(
          {.name = "span_us",
           .unit = "µs",
           .origin = kMeasured,
           .description = "The time from the device's first work to its last."}),
      Bind<&DeviceTime::busy_us>(
          {.name = "busy_us",
           .unit = "µs",
           .origin = kMeasured,
           .description =
               "The time in which the device ran some kernel, of communication or not."}),
      Bind<&DeviceTime::compute_us>(
          {.name = "compute_us",
           .unit = "µs",
           .origin = kMeasured,
           .description = "The time in which the device ran a kernel that is not communication."}),
      Bind<&DeviceTime::communication_us>(
          {.name = "communication_us",
           .unit = "µs",
           .origin = kMeasured,
           .description = "The time in which the device ran a communication kernel."}),
      Bind<&DeviceTime::exposed_communication_us>(
          {.name = "exposed_communication_us",
           .unit = "µs",
           .origin = kMeasured,
           .description = "Communication with no compute beside it."}),
      Bind<&DeviceTime::exposed_copy_us>(
          {.name = "exposed_copy_us",
           .unit = "µs",
           .origin = kMeasured,
           .description = "Copies and fills with no kernel beside them."}),
      Bind<&DeviceTime::idle_us>(
          {.name = "idle_us",
           .unit = "µs",
           .origin = kMeasured,
           .description = "The part of the device's span with no work at all."}),
      Bind<&DeviceTime::host_late_us>({.name = "host_late_us",
                                       .unit = "µs",
                                       .origin = kMeasured,
                                       .description = "The device's idle time in gaps where the "
                                                      "host was late in launching the next work."}),
  });
  return {.name = "DeviceTime", .fields = kFields};
}

RecordFields<IdleGap> IdleGap::Fields() {
  static constexpr auto kFields = std::to_array<Field<IdleGap>>({
      Bind<&IdleGap::device>({.name = "device",
                              .origin = kRead,
                              .description = "The number of the device that was idle."}),
      Bind<&IdleGap::start_us>(
          {.name = "start_us",
           .unit = "µs",
           .origin = kMeasured,
           .description = "When the gap began, from the trace's first GPU work."}),
      Bind<&IdleGap::duration_us>({.name = "duration_us",
                                   .unit = "µs",
                                   .origin = kMeasured,
                                   .description = "How long the device was idle."}),
      Bind<&IdleGap::after>({.name = "after",
                             .origin = kRead,
                             .description = "The name of the work that ended as the gap began.",
                             .may_be_empty = true}),
      Bind<&IdleGap::before>({.name = "before",
                              .origin = kRead,
                              .description = "The name of the work that began as the gap ended.",
                              .may_be_empty = true}),
      Bind<&IdleGap::operator_name>(
          {.name = "operator",
           .origin = kDerived,
           .description = "The operator that launched the work which ended the gap."}),
      Bind<&IdleGap::host_late>(
          {.name = "host_late",
           .origin = kDerived,
           .description =
               "Whether the launch call of the next work began after the gap did, or for a kernel "
               "was unfinished for most of the gap. Unknown without the launch call."}),
  });
  return {.name = "IdleGap", .fields = kFields};
}

RecordFields<OperatorPart> OperatorPart::Fields() {
  static constexpr auto kFields = std::to_array<Field<OperatorPart>>({
      Bind<&OperatorPart::category>(
          {.name = "category",
           .origin = kEstimated,
           .description = "The kind of work: for a kernel, going by its name and its operator.",
           .values = kWorkCategoryNames}),
      Bind<&OperatorPart::count>(
          {.name = "count",
           .origin = kMeasured,
           .description = "The operator's launches, copies and fills of this category."}),
      Bind<&OperatorPart::total_us>(
          {.name = "total_us",
           .unit = "µs",
           .origin = kMeasured,
           .description = "The sum of the durations of the operator's GPU work of this category."}),
      Bind<&OperatorPart::kernels>(
          {.name = "kernels",
           .unit = "launches",
           .origin = kMeasured,
           .description = "The operator's kernel launches of this category, without the runtime's "
                          "copies and fills."}),
      Bind<&OperatorPart::top_kernel>(
          {.name = "top_kernel",
           .origin = kDerived,
           .description = "The brief name of the operator's kernel of this category with most "
                          "time, or of a copy if it has no kernel.",
           .may_be_empty = true}),
  });
  return {.name = "OperatorPart", .fields = kFields};
}

RecordFields<OperatorTime> OperatorTime::Fields() {
  static constexpr auto kFields = std::to_array<Field<OperatorTime>>({
      Bind<&OperatorTime::name>(
          {.name = "operator",
           .origin = kDerived,
           .description =
               "The outermost operator. Unknown for the work that no operator launched."}),
      Bind<&OperatorTime::calls>({.name = "calls",
                                  .unit = "calls",
                                  .origin = kMeasured,
                                  .description = "Its calls that launched GPU work."}),
      Bind<&OperatorTime::count>(
          {.name = "count",
           .origin = kMeasured,
           .description = "The launches, copies and fills of all of the operator's calls."}),
      Bind<&OperatorTime::total_us>(
          {.name = "total_us",
           .unit = "µs",
           .origin = kMeasured,
           .description =
               "The sum of the durations of the operator's launches, copies and fills."}),
      Bind<&OperatorTime::kernels>(
          {.name = "kernels",
           .unit = "launches",
           .origin = kMeasured,
           .description =
               "The operator's kernel launches, without the runtime's copies and fills."}),
      Bind<&OperatorTime::parts>(
          {.name = "parts",
           .origin = kMeasured,
           .description = "The operator's GPU work by category, most time first."}),
  });
  return {.name = "OperatorTime", .fields = kFields, .key = "operator"};
}

RecordFields<DeviceActivity> DeviceActivity::Fields() {
  static constexpr auto kFields = std::to_array<Field<DeviceActivity>>({
      Bind<&DeviceActivity::device>(
          {.name = "device", .origin = kRead, .description = "The device's number in the trace."}),
      Bind<&DeviceActivity::busy_pct>(
          {.name = "busy",
           .unit = "%",
           .origin = kMeasured,
           .description = "The share of each slice in which the device had work."}),
      Bind<&DeviceActivity::leading_category>(
          {.name = "category",
           .origin = kEstimated,
           .description = "The category with most time in each slice."}),
  });
  return {.name = "DeviceActivity", .fields = kFields};
}

RecordFields<TraceActivity> TraceActivity::Fields() {
  static constexpr auto kFields = std::to_array<Field<TraceActivity>>({
      Bind<&TraceActivity::span_us>({.name = "span_us",
                                     .unit = "µs",
                                     .origin = kMeasured,
                                     .description = "The time that the slices divide."}),
      Bind<&TraceActivity::devices>(
          {.name = "devices", .origin = kMeasured, .description = "The slices of each device."}),
  });
  return {.name = "TraceActivity", .fields = kFields};
}

RecordFields<RankTime> RankTime::Fields() {
  static constexpr auto kFields = std::to_array<Field<RankTime>>({
      Bind<&RankTime::rank>(
          {.name = "rank", .origin = kRead, .description = "The rank's number in the job."}),
      Bind<&RankTime::file_path>({.name = "file_path",
                                  .origin = kRead,
                                  .description = "Its trace.",
                                  .may_be_empty = true}),
      Bind<&RankTime::kernel_launches>({.name = "kernel_launches",
                                        .unit = "launches",
                                        .origin = kMeasured,
                                        .description = "The kernels that it ran."}),
      Bind<&RankTime::span_us>(
          {.name = "span_us",
           .unit = "µs",
           .origin = kMeasured,
           .description = "From the first work to the last, summed over its devices."}),
      Bind<&RankTime::compute_us>(
          {.name = "compute_us",
           .unit = "µs",
           .origin = kMeasured,
           .description =
               "The time in kernels that are not communication, summed over its devices."}),
      Bind<&RankTime::communication_us>(
          {.name = "communication_us",
           .unit = "µs",
           .origin = kMeasured,
           .description = "The time in communication kernels, summed over its devices."}),
      Bind<&RankTime::exposed_communication_us>(
          {.name = "exposed_communication_us",
           .unit = "µs",
           .origin = kMeasured,
           .description = "Communication with no compute beside it, summed over its devices."}),
      Bind<&RankTime::idle_us>({.name = "idle_us",
                                .unit = "µs",
                                .origin = kMeasured,
                                .description = "The time with no work, summed over its devices."}),
  });
  return {.name = "RankTime", .fields = kFields};
}

RecordFields<RankTable> RankTable::Fields() {
  static constexpr auto kFields = std::to_array<Field<RankTable>>({
      Bind<&RankTable::straggler>(
          {.name = "straggler",
           .origin = kDerived,
           .description = "The rank that the others wait for, if one stands out."}),
      Bind<&RankTable::explanation>(
          {.name = "explanation",
           .origin = kDerived,
           .description = "Why `straggler` names that rank, or why it names none."}),
      Bind<&RankTable::ranks>({.name = "ranks",
                               .origin = kMeasured,
                               .description = "Each rank's times, in the order of the ranks."}),
  });
  return {.name = "DistributedJob", .fields = kFields};
}

}  // namespace kw

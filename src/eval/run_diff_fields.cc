#include "eval/run_diff.h"

namespace kw {
namespace {

using enum Origin;

}  // namespace

RecordFields<RunFigureChange> RunFigureChange::Fields() {
  static constexpr auto kFields = std::to_array<Field<RunFigureChange>>({
      Bind<&RunFigureChange::field>(
          {.name = "field",
           .origin = kDerived,
           .description = "The name of a time, of the speed-up, or of a sweep's metric.",
           .may_be_empty = true}),
      Bind<&RunFigureChange::old_value>(
          {.name = "old", .origin = kMeasured, .description = "Its figure in the old run."}),
      Bind<&RunFigureChange::new_value>(
          {.name = "new", .origin = kMeasured, .description = "Its figure in the new run."}),
  });
  return {.name = "RunFigureChange", .fields = kFields, .key = "field"};
}

RecordFields<ComparedResult> ComparedResult::Fields() {
  static constexpr auto kFields = std::to_array<Field<ComparedResult>>({
      Bind<&ComparedResult::name>(
          {.name = "name",
           .description = "The candidate's file, or the trial's parameters.",
           .may_be_empty = true}),
      Bind<&ComparedResult::old_status>(
          {.name = "old_status",
           .origin = kMeasured,
           .description = "Its status in the old run. Null if that run lacks it."}),
      Bind<&ComparedResult::new_status>(
          {.name = "new_status",
           .origin = kMeasured,
           .description = "Its status in the new run. Null if that run lacks it."}),
      Bind<&ComparedResult::verdict>(
          {.name = "verdict",
           .origin = kDerived,
           .description = "How it changed. Speed is compared only between evaluations of one "
                          "problem on like devices."}),
      Bind<&ComparedResult::ratio>(
          {.name = "ratio",
           .origin = kMeasured,
           .description = "The new speed-up over the old one, so that above 1 is faster."}),
      Bind<&ComparedResult::ratio_low>({.name = "ratio_low",
                                        .origin = kMeasured,
                                        .description = "Lower end of the 95% interval of ratio."}),
      Bind<&ComparedResult::ratio_high>({.name = "ratio_high",
                                         .origin = kMeasured,
                                         .description = "Upper end of the 95% interval of ratio."}),
      Bind<&ComparedResult::changes>(
          {.name = "changes", .origin = kMeasured, .description = "Its figures in both runs."}),
  });
  return {.name = "ComparedResult", .fields = kFields, .key = "name"};
}

RecordFields<RunDiffReport> RunDiffReport::Fields() {
  static constexpr auto kFields = std::to_array<Field<RunDiffReport>>({
      Bind<&RunDiffReport::old_run>({.name = "old_run", .description = "The id of the old run."}),
      Bind<&RunDiffReport::new_run>({.name = "new_run", .description = "The id of the new run."}),
      Bind<&RunDiffReport::results>({.name = "results",
                                     .origin = kMeasured,
                                     .description = "Each evaluation or trial of either run."}),
      Bind<&RunDiffReport::notes>(
          {.name = "notes",
           .origin = kDerived,
           .description =
               "What else differs between the runs, such as the device or a metric's unit."}),
      Bind<&RunDiffReport::artifacts>(
          {.name = "artifacts",
           .description = "The old and the new folder of compiled kernels and reports, if both "
                          "runs have some. `diff` compares those too."}),
  });
  return {.name = "RunDiffReport", .fields = kFields, .leading_table = "results"};
}

}  // namespace kw

#include "eval/sweep/sweep_report.h"

namespace kw {
namespace {

using enum Origin;

}  // namespace

RecordFields<SweepObjective> SweepObjective::Fields() {
  static constexpr auto kFields = std::to_array<Field<SweepObjective>>({
      Bind<&SweepObjective::metric>(
          {.name = "metric",
           .description = "The metric or parameter that trials are ranked by.",
           .may_be_empty = true}),
      Bind<&SweepObjective::direction>(
          {.name = "direction", .description = "Whether lower or higher is better."}),
      Bind<&SweepObjective::weight>(
          {.name = "weight", .description = "How much it counts beside the other objectives."}),
  });
  return {.name = "SweepObjective", .fields = kFields, .key = "metric"};
}

RecordFields<SweepTrial> SweepTrial::Fields() {
  static constexpr auto kFields = std::to_array<Field<SweepTrial>>({
      Bind<&SweepTrial::parameters>(
          {.name = "parameters", .description = "The value of each parameter."}),
      Bind<&SweepTrial::status>(
          {.name = "status",
           .origin = kMeasured,
           .description = "How the trial ended. Only a success is ranked. A rejected trial ran and "
                          "broke a constraint, and a dropped one never ran."}),
      Bind<&SweepTrial::message>(
          {.name = "message", .origin = kMeasured, .description = "Why it is not ranked."}),
      Bind<&SweepTrial::metrics>(
          {.name = "metrics",
           .origin = kMeasured,
           .description =
               "Each metric's median over the repeats, in the unit that `units` gives."}),
      Bind<&SweepTrial::ranges>(
          {.name = "ranges",
           .origin = kMeasured,
           .description = "Each metric's lowest and highest over the repeats, or the 95% interval "
                          "of a single speed-up."}),
      Bind<&SweepTrial::rank>({.name = "rank",
                               .origin = kDerived,
                               .description = "Its place in the ranking, where the best is 1."}),
      Bind<&SweepTrial::pareto>(
          {.name = "pareto",
           .origin = kDerived,
           .description = "Whether it is ranked, and no other ranked trial is as good in every "
                          "objective and better in one."}),
  });
  return {.name = "SweepTrial", .fields = kFields};
}

RecordFields<SweepSummary> SweepSummary::Fields() {
  static constexpr auto kFields = std::to_array<Field<SweepSummary>>({
      Bind<&SweepSummary::configurations>({.name = "configurations",
                                           .origin = kDerived,
                                           .description = "All trials of the sweep."}),
      Bind<&SweepSummary::success>({.name = "success",
                                    .origin = kMeasured,
                                    .description = "Trials that ran and meet the constraints."}),
      Bind<&SweepSummary::failure>({.name = "failure",
                                    .origin = kMeasured,
                                    .description = "Trials whose command or candidate failed."}),
      Bind<&SweepSummary::error>(
          {.name = "error",
           .origin = kMeasured,
           .description = "Trials with no result, because something else failed."}),
      Bind<&SweepSummary::rejected>({.name = "rejected",
                                     .origin = kMeasured,
                                     .description = "Trials that ran and break a constraint."}),
      Bind<&SweepSummary::dropped>(
          {.name = "dropped",
           .origin = kDerived,
           .description = "Trials that a constraint or --compile ruled out before they ran."}),
      Bind<&SweepSummary::pending>(
          {.name = "pending", .origin = kDerived, .description = "Trials that were not reached."}),
  });
  return {.name = "SweepSummary", .fields = kFields};
}

RecordFields<SweepReport> SweepReport::Fields() {
  static constexpr auto kFields = std::to_array<Field<SweepReport>>({
      Bind<&SweepReport::name>(
          {.name = "name",
           .description = "The name from the sweep's file, or else its command or candidate.",
           .may_be_empty = true}),
      Bind<&SweepReport::run_id>({.name = "run_id", .description = "The run that keeps it."}),
      Bind<&SweepReport::target>({.name = "target", .description = "The target that it ran on."}),
      Bind<&SweepReport::objectives>({.name = "objectives", .description = "What counts as best."}),
      Bind<&SweepReport::summary>({.name = "summary",
                                   .origin = kDerived,
                                   .description = "How many trials have each status."}),
      Bind<&SweepReport::best>(
          {.name = "best", .origin = kMeasured, .description = "The trial of rank 1."}),
      Bind<&SweepReport::pareto>(
          {.name = "pareto",
           .origin = kMeasured,
           .description = "The ranked trials for which no other is as good in every objective and "
                          "better in one, best first."}),
      Bind<&SweepReport::trials>(
          {.name = "trials",
           .origin = kMeasured,
           .description = "Every configuration, in the order in which they were tried."}),
      Bind<&SweepReport::notes>({.name = "notes",
                                 .origin = kDerived,
                                 .description = "Cautions about the ranking and the units."}),
      Bind<&SweepReport::units>(
          {.name = "units",
           .origin = kDerived,
           .description = "The unit of each metric's figures. Null for one that has none.",
           .presence = Presence::kWhenKnown}),
  });
  return {.name = "SweepReport", .fields = kFields, .leading_table = "trials"};
}

RecordFields<CompileCheck> CompileCheck::Fields() {
  static constexpr auto kFields = std::to_array<Field<CompileCheck>>({
      Bind<&CompileCheck::status>(
          {.name = "status",
           .origin = kMeasured,
           .description = "How the job ended. A --compile command's is \"dropped\" if its kernels "
                          "are not worth running."}),
      Bind<&CompileCheck::message>({.name = "message",
                                    .origin = kMeasured,
                                    .description = "Why it did not succeed.",
                                    .may_be_empty = true}),
  });
  return {.name = "CompileCheck", .fields = kFields};
}

RecordFields<CommandMeasurement> CommandMeasurement::Fields() {
  static constexpr auto kFields = std::to_array<Field<CommandMeasurement>>({
      Bind<&CommandMeasurement::status>(
          {.name = "status", .origin = kMeasured, .description = "How the command ended."}),
      Bind<&CommandMeasurement::message>(
          {.name = "message", .origin = kMeasured, .description = "Why it did not succeed."}),
      Bind<&CommandMeasurement::metrics>(
          {.name = "metrics",
           .origin = kMeasured,
           .description = "The figure of each metric in this one job, before any conversion."}),
      Bind<&CommandMeasurement::units>(
          {.name = "units",
           .origin = kMeasured,
           .description = "The unit that the command printed after each metric that had one.",
           .presence = Presence::kWhenKnown}),
      Bind<&CommandMeasurement::device>({.name = "device", .description = "Where it ran."}),
      Bind<&CommandMeasurement::output_tail>(
          {.name = "output_tail",
           .origin = kMeasured,
           .description = "The end of what the command, or the side that failed, had printed.",
           .may_be_empty = true}),
  });
  return {.name = "CommandMeasurement", .fields = kFields};
}

RecordFields<CandidateMeasurement> CandidateMeasurement::Fields() {
  static constexpr auto kFields = std::to_array<Field<CandidateMeasurement>>({
      Splice<&CandidateMeasurement::evaluation>(),
      Bind<&CandidateMeasurement::message>(
          {.name = "message",
           .origin = kMeasured,
           .description = "The message of the evaluation's error."}),
      Bind<&CandidateMeasurement::metrics>(
          {.name = "metrics",
           .origin = kMeasured,
           .description = "The evaluation's speedup and runtime_ms."}),
  });
  return {.name = "CandidateMeasurement", .fields = kFields};
}

RecordFields<SweepJobResult> SweepJobResult::Fields() {
  static constexpr auto kFields = std::to_array<Field<SweepJobResult>>({
      Bind<&SweepJobResult::stage>(
          {.name = "stage",
           .description =
               "Whether the job was the --compile command, or one repeat of the trial."}),
      Bind<&SweepJobResult::parameters>(
          {.name = "parameters", .description = "The value of each parameter."}),
      Splice<&SweepJobResult::compile>(),
      Splice<&SweepJobResult::command>(),
      Splice<&SweepJobResult::candidate>(),
  });
  return {.name = "SweepJobResult", .fields = kFields};
}

}  // namespace kw

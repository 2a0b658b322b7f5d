#include "eval/run_records.h"

namespace kw {
namespace {

using enum Origin;

}  // namespace

RecordFields<GitState> GitState::Fields() {
  static constexpr auto kFields = std::to_array<Field<GitState>>({
      Bind<&GitState::commit>({.name = "commit",
                               .description = "The commit that was checked out.",
                               .may_be_empty = true}),
      Bind<&GitState::branch>({.name = "branch",
                               .description = "The branch that was checked out.",
                               .may_be_empty = true}),
      Bind<&GitState::dirty>(
          {.name = "dirty",
           .description = "Whether a tracked file differed from the commit that was checked out."}),
  });
  return {.name = "GitState", .fields = kFields};
}

RecordFields<RunHeader> RunHeader::Fields() {
  static constexpr auto kFields = std::to_array<Field<RunHeader>>({
      Bind<&RunHeader::format_version>(
          {.name = "format_version",
           .description = "The version of the files in the run's folder."}),
      Bind<&RunHeader::id>(
          {.name = "id",
           .description = "The run's name, which starts with the time at which it began.",
           .may_be_empty = true}),
      Bind<&RunHeader::kind>({.name = "kind", .description = "The command that made it."}),
      Bind<&RunHeader::created>({.name = "created", .description = "When it began, in UTC."}),
      Bind<&RunHeader::subject>({.name = "subject",
                                 .description = "The candidates or the command that it ran.",
                                 .may_be_empty = true}),
      Bind<&RunHeader::target>({.name = "target", .description = "The target that it ran on."}),
      Bind<&RunHeader::command>(
          {.name = "command", .description = "The words of the command line that made it."}),
      Bind<&RunHeader::folder>(
          {.name = "folder",
           .description = "The current folder of the command that made the run.",
           .may_be_empty = true}),
      Bind<&RunHeader::git>({.name = "git",
                             .description = "The state of the repository that the run's command "
                                            "was given in. Null if it was in none."}),
      Bind<&RunHeader::identity>({.name = "identity",
                                  .origin = kDerived,
                                  .description = "A key that is equal for a command and its "
                                                 "repetition. --resume finds a run by it."}),
      Bind<&RunHeader::complete>(
          {.name = "complete", .origin = kDerived, .description = "Whether it ran to its end."}),
  });
  return {.name = "RunHeader", .fields = kFields};
}

RecordFields<RunEnd> RunEnd::Fields() {
  static constexpr auto kFields = std::to_array<Field<RunEnd>>({
      Bind<&RunEnd::device>({.name = "device", .description = "Where its first result was made."}),
  });
  return {.name = "RunEnd", .fields = kFields};
}

RecordFields<EvalRunState> EvalRunState::Fields() {
  static constexpr auto kFields = std::to_array<Field<EvalRunState>>({
      Bind<&EvalRunState::keys>(
          {.name = "keys",
           .origin = kDerived,
           .description = "A hash of the files and settings of each evaluation, which finds its "
                          "result in results.jsonl.",
           .presence = Presence::kWhenKnown}),
      Bind<&EvalRunState::summary>(
          {.name = "summary",
           .origin = kDerived,
           .description =
               "Counts over all results. Null while the run is going, or if it was killed."}),
      Splice<&EvalRunState::end>(),
  });
  return {.name = "EvalRunState", .fields = kFields};
}

RecordFields<SweepRunState> SweepRunState::Fields() {
  static constexpr auto kFields = std::to_array<Field<SweepRunState>>({
      Bind<&SweepRunState::sources>(
          {.name = "sources",
           .description = "For each file that the command names, its copy in the run's folder. "
                          "Null for one above 1 MiB.",
           .presence = Presence::kWhenKnown}),
      Splice<&SweepRunState::end>(),
      Bind<&SweepRunState::summary>({.name = "summary",
                                     .origin = kDerived,
                                     .description = "How many trials have each status.",
                                     .presence = Presence::kWhenKnown}),
      Bind<&SweepRunState::report>({.name = "report",
                                    .origin = kMeasured,
                                    .description = "What `sweep` printed.",
                                    .presence = Presence::kWhenKnown}),
  });
  return {.name = "SweepRunState", .fields = kFields};
}

RecordFields<ProfilerExit> ProfilerExit::Fields() {
  static constexpr auto kFields = std::to_array<Field<ProfilerExit>>({
      Bind<&ProfilerExit::status>({.name = "status",
                                   .origin = kMeasured,
                                   .description = "How the profiler's command ended."}),
      Bind<&ProfilerExit::message>(
          {.name = "message", .origin = kMeasured, .description = "Why it did not succeed."}),
      Bind<&ProfilerExit::seconds>(
          {.name = "seconds", .unit = "s", .origin = kMeasured, .description = "How long it ran."}),
  });
  return {.name = "ProfilerExit", .fields = kFields};
}

RecordFields<KeptEvalRun> KeptEvalRun::Fields() {
  static constexpr auto kFields = std::to_array<Field<KeptEvalRun>>({
      Splice<&KeptEvalRun::header>(),
      Splice<&KeptEvalRun::state>(),
      Bind<&KeptEvalRun::run_folder>(
          {.name = "run_folder", .description = "The folder that keeps the run."}),
      Bind<&KeptEvalRun::results>({.name = "results",
                                   .origin = kMeasured,
                                   .description = "The latest result of each evaluation."}),
  });
  return {.name = "KeptEvalRun", .fields = kFields, .key = "id", .leading_table = "results"};
}

RecordFields<KeptSweepRun> KeptSweepRun::Fields() {
  static constexpr auto kFields = std::to_array<Field<KeptSweepRun>>({
      Splice<&KeptSweepRun::header>(),
      Splice<&KeptSweepRun::state>(),
      Bind<&KeptSweepRun::run_folder>(
          {.name = "run_folder", .description = "The folder that keeps the run."}),
      Bind<&KeptSweepRun::results>(
          {.name = "results",
           .origin = kMeasured,
           .description =
               "The result of each job: every repeat of every trial, and each --compile command."}),
  });
  return {.name = "KeptSweepRun", .fields = kFields, .key = "id", .leading_table = "report.trials"};
}

RecordFields<KeptProfileRun> KeptProfileRun::Fields() {
  static constexpr auto kFields = std::to_array<Field<KeptProfileRun>>({
      Splice<&KeptProfileRun::header>(),
      Bind<&KeptProfileRun::run_folder>(
          {.name = "run_folder", .description = "The folder that keeps the run."}),
      Bind<&KeptProfileRun::results>(
          {.name = "results",
           .origin = kMeasured,
           .description =
               "How the profiler ended. `analyze` reads its report from the run's artifacts."}),
  });
  return {.name = "KeptProfileRun", .fields = kFields, .key = "id", .leading_table = "results"};
}

RecordFields<RunSummary> RunSummary::Fields() {
  static constexpr auto kFields = std::to_array<Field<RunSummary>>({
      Splice<&RunSummary::eval>(),
      Splice<&RunSummary::sweep>(),
  });
  return {.name = "RunSummary", .fields = kFields};
}

RecordFields<ListedRun> ListedRun::Fields() {
  static constexpr auto kFields = std::to_array<Field<ListedRun>>({
      Bind<&ListedRun::id>(
          {.name = "id",
           .description = "The run's name, which starts with the time at which it began.",
           .may_be_empty = true}),
      Bind<&ListedRun::kind>({.name = "kind", .description = "The command that made it."}),
      Bind<&ListedRun::created>({.name = "created", .description = "When it began, in UTC."}),
      Bind<&ListedRun::target>({.name = "target", .description = "The target that it ran on."}),
      Bind<&ListedRun::subject>({.name = "subject",
                                 .description = "The candidates or the command that it ran.",
                                 .may_be_empty = true}),
      Bind<&ListedRun::complete>(
          {.name = "complete", .origin = kDerived, .description = "Whether it ran to its end."}),
      Bind<&ListedRun::summary>({.name = "summary",
                                 .origin = kDerived,
                                 .description = "Counts over its evaluations or trials. Null for a "
                                                "profile, or a run that has not ended."}),
  });
  return {.name = "ListedRun", .fields = kFields, .key = "id"};
}

RecordFields<RunList> RunList::Fields() {
  static constexpr auto kFields = std::to_array<Field<RunList>>({
      Bind<&RunList::runs>({.name = "runs", .description = "The kept runs, newest first."}),
  });
  return {.name = "RunList", .fields = kFields, .leading_table = "runs"};
}

}  // namespace kw

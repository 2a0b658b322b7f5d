#include "cli/eval_commands.h"

#include <algorithm>
#include <cstdio>
#include <set>

#include "cli/progress.h"
#include "cli/show.h"
#include "eval/profile_run.h"
#include "render/eval_view.h"
#include "render/runs_view.h"
#include "render/sweep_view.h"
#include "support/encoding.h"
#include "support/files.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

Watcher WatcherOn(Progress& progress) {
  Watcher watcher;
  watcher.notify = [&progress](std::string_view message) {
    progress.Clear();
    Complain(Printable(message));
  };
  return watcher;
}

void ShowJobsDone(Progress& progress, Watcher& watcher) {
  if (!Progress::IsWanted()) return;
  watcher.progress = [&progress](size_t done, size_t total, std::string_view doing) {
    const std::string label =
        total > 1 ? Format("{} of {} done; {}", done, total, doing) : std::string(doing);
    progress.Show(label,
                  static_cast<double>(done) / static_cast<double>(std::max<size_t>(total, 1)));
  };
}

// What the user's code prints goes to standard error as it comes.
void ShowUsersOutput(Progress& progress, Watcher& watcher) {
  watcher.output = [&progress](std::string_view text) {
    progress.Clear();
    std::vector<std::string> lines;
    for (const std::string_view line : Split(text, '\n')) lines.push_back(Printable(line));
    std::fputs(Join(lines, "\n").c_str(), stderr);
  };
}

RunPlan PlanOfRun(RunKind kind, const RunningArguments& arguments) {
  RunPlan plan{.kind = kind,
               .command = arguments.words,
               .identity = arguments.target.target + '\n' + arguments.target.pool,
               .resume = arguments.resume};
  if (!plan.command.empty()) plan.command.front() = "kernwright";
  return plan;
}

Status WithResumeHint(Status status, std::string_view run_id) {
  if (!status)
    status.error().message +=
        Format(". What was finished is kept; add --resume {} to go on", run_id);
  return status;
}

Result<EvalSettings> SettingsOf(const EvalArguments& arguments) {
  EvalSettings settings = arguments.settings;
  for (const std::string& stage : arguments.stages) {
    if (!IsOneOf(stage, {"compile", "correctness", "benchmark", "defense", "all"}))
      return FailUsage(
          "--stages: '{}' is not one of compile, correctness, benchmark, defense and all",
          Printable(stage));
  }
  const auto has = [&](std::string_view wanted) {
    return arguments.stages.empty() ||
           std::ranges::any_of(arguments.stages, [&](std::string_view stage) {
             return stage == wanted || stage == "all";
           });
  };
  settings.benchmarks = arguments.benchmarks.value_or(has("benchmark"));
  settings.defends = arguments.defends.value_or(has("defense"));
  settings.checks =
      has("correctness") || settings.benchmarks || settings.defends || settings.profiles;
  return settings;
}

Result<Value::Object> ConstantsOf(const EvalArguments& arguments) {
  Value::Object constants;
  for (const std::string& assignment : arguments.constants) {
    if (!Contains(assignment, "="))
      return FailUsage("--set takes NAME=VALUE, not '{}'", Printable(assignment));
    SetMember(constants, Before(assignment, "="), TypedValue(After(assignment, "=")));
  }
  return constants;
}

Result<EvalRequest> RequestOf(const EvalArguments& arguments) {
  EvalRequest request{.target = arguments.target,
                      .run = PlanOfRun(RunKind::kEval, arguments),
                      .parallel = arguments.parallel};
  KW_TRY(request.settings, SettingsOf(arguments));
  KW_TRY(request.batch, PairUp(arguments.impls, arguments.reference));
  KW_TRY(request.constants, ConstantsOf(arguments));
  RunPlan& run = request.run;
  run.subject = arguments.impls.empty() ? arguments.reference : Join(arguments.impls, " ");
  run.identity += CanonicalPath(".") + '\n' + arguments.reference + '\n' + run.subject;
  return request;
}

template <HasFields Record>
void WriteJsonLine(const Record& record, Output& output) {
  output.Write(JsonText(Merged({{"schema_version", kSchemaVersion}}, ToObject(record))) + '\n');
}

// With --jsonl, the results themselves have been written as they came.
Status WriteEvalOutcome(const EvalOutcome& outcome, bool is_single, const EvalArguments& arguments,
                        Output& output) {
  const EvalBatch& batch = outcome.batch;
  const OutputArguments& form = arguments.output;
  if (arguments.writes_lines) {
    if (!is_single) WriteJsonLine(batch.totals, output);
    return {};
  }
  if (!is_single) return WriteResult(batch, ViewsOf(batch), form.format, form.selection, output);
  if (batch.results.empty()) return {};
  const Evaluation& result = batch.results.front();
  return WriteResult(result, ViewsOf(result), form.format, form.selection, output);
}

Result<Outcome> RunTemplate(const EvalArguments& arguments) {
  if (IsRegularFile(arguments.output.path))
    return FailUsage("{} exists, and a template never replaces a file",
                     Printable(arguments.output.path));
  KW_TRY(const std::string text, WriteTemplate(arguments.reference, arguments.target.python));
  KW_CHECK(WriteFile(arguments.output.path, text));
  return Outcome::kDone;
}

Status AddParameters(const SweepArguments& arguments, SweepPlan& plan) {
  std::set<std::string_view> names;
  for (const std::string& parameter : arguments.parameters) {
    KW_CHECK(plan.AddParameter(parameter));
    const std::string_view name = Before(parameter, "=");
    if (names.contains(name))
      return FailUsage("--param {0} is given twice; list its values, as in {0}=1,2", name);
    names.insert(name);
  }
  return {};
}

// Metrics and constraints are added to those of the file. Objectives replace the file's.
void AddAims(const SweepArguments& arguments, SweepPlan& plan) {
  for (const std::string& metric : arguments.metrics) {
    const std::string_view label = Contains(metric, "=") ? After(metric, "=") : metric;
    plan.metrics.push_back({.name = std::string(Before(metric, "=")), .label = std::string(label)});
  }
  plan.conditions.insert(plan.conditions.end(), arguments.conditions.begin(),
                         arguments.conditions.end());
  if (!arguments.minimised.empty() || !arguments.maximised.empty()) plan.objectives.clear();
  for (const std::string& metric : arguments.minimised)
    plan.objectives.push_back({.metric = metric, .direction = ObjectiveDirection::kMinimize});
  for (const std::string& metric : arguments.maximised)
    plan.objectives.push_back({.metric = metric, .direction = ObjectiveDirection::kMaximize});
}

Result<SweepPlan> PlanOfSweep(const SweepArguments& arguments) {
  std::vector<std::string> warnings;
  KW_TRY(SweepPlan plan,
         arguments.config.empty() ? SweepPlan() : SweepPlan::Read(arguments.config, warnings));
  for (const std::string& warning : warnings)
    Complain(Printable(Format("{}: {}", arguments.config, warning)));
  KW_CHECK(AddParameters(arguments, plan));
  AddAims(arguments, plan);

  // Any other option replaces what the file says.
  if (!arguments.command.empty()) {
    plan.command = arguments.command;
    plan.is_shell = false;
  }
  if (arguments.random) {
    plan.max_trials = arguments.random;
    plan.is_random = true;
  }
  if (arguments.impl) plan.impl = *arguments.impl;
  if (arguments.reference) plan.reference = *arguments.reference;
  if (arguments.compile) plan.compile = *arguments.compile;
  if (arguments.filter) plan.filter = *arguments.filter;
  if (arguments.seed) plan.seed = *arguments.seed;
  if (arguments.repeats) plan.repeats = *arguments.repeats;
  if (arguments.settings.timeout_seconds) plan.timeout_seconds = arguments.settings.timeout_seconds;
  if (arguments.parallel > 0) plan.parallel = arguments.parallel;
  return plan;
}

}  // namespace

Status CheckSelectionSuits(const OutputArguments& output, Count top) {
  if (output.selection.empty()) return {};
  if (output.format == OutputFormat::kHtml)
    return FailUsage("an HTML page holds the whole result, and sorts and filters its own tables");
  if (top) return FailUsage("--top shortens the usual view, and a chosen table is printed whole");
  return {};
}

Result<Outcome> RunEval(const EvalArguments& arguments) {
  if (arguments.writes_template) return RunTemplate(arguments);
  KW_TRY(EvalRequest request, RequestOf(arguments));
  const bool is_single = request.batch.is_single;
  // Only now is it known which of the two results there will be.
  KW_CHECK(TableQuery::Compile(is_single ? InfoOf<Evaluation>() : InfoOf<EvalBatch>(),
                               arguments.output.selection));
  std::vector<std::string> inputs = arguments.impls;
  inputs.insert(inputs.end(),
                {arguments.reference, request.settings.inputs, request.settings.test_cases});
  KW_TRY(Output output, OpenOutput(arguments.output, inputs));

  Progress progress;
  Watcher watcher = WatcherOn(progress);
  ShowJobsDone(progress, watcher);
  if (is_single) ShowUsersOutput(progress, watcher);
  if (arguments.writes_lines) {
    watcher.result = [&](const JobResult& result) {
      progress.Clear();
      WriteJsonLine(std::get<Evaluation>(result), output);
      output.Flush();
    };
  }
  KW_TRY(const EvalOutcome outcome, Evaluate(std::move(request), watcher));
  progress.Clear();

  const EvalBatch& batch = outcome.batch;
  KW_CHECK(WriteEvalOutcome(outcome, is_single, arguments, output));
  if (!batch.results.empty()) KW_CHECK(output.Commit());
  if (!outcome.is_whole) KW_CHECK(WithResumeHint(outcome.running, batch.totals.run_id));
  KW_CHECK(outcome.running);
  KW_CHECK(outcome.saving);
  const EvalSummary& summary = batch.totals.summary;
  if (summary.errors > 0 || !batch.problems.empty()) return Outcome::kInputFailed;
  return summary.failed == 0 ? Outcome::kDone : Outcome::kCheckFailed;
}

Result<Outcome> RunSweep(const SweepArguments& arguments) {
  const OutputArguments& form = arguments.output;
  KW_CHECK(CheckSelectionSuits(form, arguments.top));
  KW_TRY(SweepPlan plan, PlanOfSweep(arguments));
  KW_TRY(Output output, OpenOutput(form, {arguments.config, plan.impl, plan.reference}));

  Progress progress;
  Watcher watcher = WatcherOn(progress);
  ShowJobsDone(progress, watcher);
  SweepRequest request{.plan = std::move(plan),
                       .settings = arguments.settings,
                       .sent = arguments.sent,
                       .target = arguments.target,
                       .run = PlanOfRun(RunKind::kSweep, arguments)};
  KW_TRY(const SweepOutcome outcome, Sweep(std::move(request), watcher));
  progress.Clear();

  const SweepReport& report = outcome.report;
  const ResultViews views = ViewsOf(report, arguments.top.value_or(kTrialsOnPage));
  KW_CHECK(WriteResultOrHtml("sweep", report, views, form.format, form.selection, output));
  KW_CHECK(output.Commit());
  if (report.summary.pending > 0) KW_CHECK(WithResumeHint(outcome.status, report.run_id));
  KW_CHECK(outcome.status);
  if (report.summary.error > 0) {
    const std::string counted =
        Counted(report.summary.error, "configuration has", "configurations have");
    KW_CHECK(WithResumeHint(Fail("{} no result", counted), report.run_id));
  }
  return report.best ? Outcome::kDone : Outcome::kCheckFailed;
}

Result<Outcome> RunProfile(const ProfileArguments& arguments) {
  Progress progress;
  Watcher watcher = WatcherOn(progress);
  ShowUsersOutput(progress, watcher);
  ProfileRequest request{.tool = arguments.tool,
                         .tool_options = arguments.tool_options,
                         .command = arguments.command,
                         .sent = arguments.sent,
                         .timeout_seconds = arguments.timeout_seconds,
                         .target = arguments.target,
                         .run = PlanOfRun(RunKind::kProfile, arguments)};
  KW_TRY(const ProfileOutcome outcome, RunProfiler(std::move(request), watcher));
  watcher.notify(Format("the report is kept in {}", outcome.report_folder));
  // `analyze` reads the selection in its own way, since a report holds several kinds of kernel.
  const Selection& selection = arguments.output.selection;
  OutputArguments output = arguments.output;
  output.selection = {.tell = selection.tell};
  Result<Outcome> analyzed = RunAnalyze({.paths = {outcome.report_folder},
                                         .query = {.filter = selection.filter},
                                         .sort = selection.sort,
                                         .fields = selection.fields,
                                         .table = selection.table,
                                         .output = output});
  KW_CHECK(outcome.status);
  return analyzed;
}

}  // namespace kw

#include "cli/eval_commands.h"

#include <algorithm>
#include <cstdio>
#include <set>

#include "cli/progress.h"
#include "eval/command_job.h"
#include "eval/profilers.h"
#include "render/eval_view.h"
#include "render/runs_view.h"
#include "support/encoding.h"
#include "support/files.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

using Object = Value::Object;

// With `shows_output`, what the user's code prints goes to standard error as it comes.
Watcher WatcherOn(Progress& progress, bool shows_output) {
  return {
      .notify =
          [&](std::string_view message) {
            progress.Clear();
            Complain(Printable(message));
          },
      .progress =
          [&](size_t done, size_t total, std::string_view doing) {
            if (Progress::IsWanted())
              progress.Show(
                  total > 1 ? Format("{} of {} done; {}", done, total, doing) : std::string(doing),
                  static_cast<double>(done) / static_cast<double>(std::max<size_t>(total, 1)));
          },
      .output =
          [&, shows_output](std::string_view text) {
            if (!shows_output) return;
            progress.Clear();
            std::vector<std::string> lines;
            for (const std::string_view line : Split(text, '\n')) lines.push_back(Printable(line));
            std::fputs(Join(lines, "\n").c_str(), stderr);
          },
      .result = [](const Value&) {}};
}

RunPlan PlanOf(std::string kind, const RunningArguments& arguments) {
  RunPlan plan{.kind = std::move(kind),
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

Result<std::vector<EvalJob>> JobsOf(const Batch& batch, const EvalArguments& arguments,
                                    const EvalSettings& settings,
                                    std::vector<std::string>& problems) {
  Object constants;
  for (const std::string& assignment : arguments.constants) {
    if (!Contains(assignment, "="))
      return FailUsage("--set takes NAME=VALUE, not '{}'", Printable(assignment));
    SetMember(constants, Before(assignment, "="), TypedValue(After(assignment, "=")));
  }
  const auto cache = std::make_shared<Payload::Cache>();
  std::vector<EvalJob> jobs;
  for (const Pairing& pairing : batch.pairings) {
    Result<EvalJob> job =
        EvalJob::Make({pairing.impl, pairing.reference, constants}, settings, cache);
    if (!job && (batch.is_single || job.error().is_usage())) return tl::unexpected(job.error());
    if (job)
      jobs.push_back(std::move(*job));
    else
      problems.push_back(job.error().message);
  }
  if (jobs.empty()) return Fail("{}", problems.back());
  return jobs;
}

Result<Output> OpenBeside(const OutputArguments& output, std::vector<std::string> inputs) {
  if (IsRegularFile(output.path) &&
      std::ranges::find(inputs, CanonicalPath(output.path), CanonicalPath) != inputs.end())
    return FailUsage("-o would overwrite the input {}", Printable(output.path));
  return Output::Open(output.path);
}

std::string JsonLine(const Object& members) {
  return JsonText(Merged({{"schema_version", kSchemaVersion}}, members)) + '\n';
}

Result<Outcome> RunTemplate(const EvalArguments& arguments) {
  if (IsRegularFile(arguments.output.path))
    return FailUsage("{} exists, and a template never replaces a file",
                     Printable(arguments.output.path));
  KW_TRY(const std::string text, WriteTemplate(arguments.reference, arguments.target.python));
  KW_CHECK(WriteFile(arguments.output.path, text));
  return Outcome::kDone;
}

Result<SweepPlan> PlanOfSweep(const SweepArguments& arguments) {
  std::vector<std::string> warnings;
  KW_TRY(SweepPlan plan,
         arguments.config.empty() ? SweepPlan() : SweepPlan::Read(arguments.config, warnings));
  for (const std::string& warning : warnings)
    Complain(Printable(Format("{}: {}", arguments.config, warning)));
  std::set<std::string_view> names;
  for (const std::string& parameter : arguments.parameters) {
    KW_CHECK(plan.AddParameter(parameter));
    if (const std::string_view name = Before(parameter, "="); !names.insert(name).second)
      return FailUsage("--param {0} is given twice; list its values, as in {0}=1,2", name);
  }
  for (const std::string& metric : arguments.metrics)
    plan.metrics.emplace_back(Before(metric, "="),
                              Contains(metric, "=") ? After(metric, "=") : metric);
  if (!arguments.minimised.empty() || !arguments.maximised.empty()) plan.objectives.clear();
  for (const std::string& metric : arguments.minimised) plan.objectives.push_back({metric, false});
  for (const std::string& metric : arguments.maximised) plan.objectives.push_back({metric, true});
  plan.conditions.insert(plan.conditions.end(), arguments.conditions.begin(),
                         arguments.conditions.end());
  if (!arguments.command.empty())
    std::tie(plan.command, plan.is_shell) = std::pair(arguments.command, false);
  for (const auto& [given, planned] : {std::pair{&arguments.impl, &plan.impl},
                                       {&arguments.reference, &plan.reference},
                                       {&arguments.compile, &plan.compile},
                                       {&arguments.filter, &plan.filter}})
    *planned = given->value_or(*planned);
  if (arguments.random)
    std::tie(plan.max_trials, plan.is_random) = std::pair(arguments.random, true);
  if (arguments.settings.timeout_seconds) plan.timeout_seconds = arguments.settings.timeout_seconds;
  if (arguments.parallel > 0) plan.parallel = arguments.parallel;
  plan.seed = arguments.seed.value_or(plan.seed);
  plan.repeats = arguments.repeats.value_or(plan.repeats);
  return plan;
}

}  // namespace

Result<Outcome> RunEval(const EvalArguments& arguments) {
  if (arguments.writes_template) return RunTemplate(arguments);
  KW_TRY(EvalSettings settings, SettingsOf(arguments));
  KW_TRY(const Batch batch, PairUp(arguments.impls, arguments.reference));
  std::vector<std::string> inputs = arguments.impls;
  inputs.insert(inputs.end(), {arguments.reference, settings.inputs, settings.test_cases});
  KW_TRY(Output output, OpenBeside(arguments.output, inputs));
  Progress progress;
  Watcher watcher = WatcherOn(progress, /*shows_output=*/batch.is_single);
  KW_TRY(const std::unique_ptr<Session> session, Session::Open(arguments.target, watcher.notify));
  settings = SettingsFor(settings, session->target());
  std::vector<std::string> problems = batch.unmatched;
  KW_TRY(const std::vector<EvalJob> evals, JobsOf(batch, arguments, settings, problems));
  for (const std::string& problem : problems) watcher.notify(problem);

  RunPlan plan = PlanOf("eval", arguments);
  plan.target = session->target().name;
  plan.subject = arguments.impls.empty() ? arguments.reference : Join(arguments.impls, " ");
  plan.identity += CanonicalPath(".") + '\n' + arguments.reference + '\n' + plan.subject;
  KW_TRY(Run run, Run::Begin(plan));
  if (arguments.writes_lines) {
    watcher.result = [&](const Value& result) {
      progress.Clear();
      output.Write(JsonLine(result.object()));
      output.Flush();
    };
  }
  std::vector<Job> jobs(evals.size());
  std::ranges::transform(evals, jobs.begin(), &EvalJob::job);
  std::vector<std::string> keys(jobs.size());
  std::ranges::transform(jobs, keys.begin(), &Job::key);
  KW_CHECK(run.Conclude({{"keys", keys}, {"complete", false}, {"summary", Value()}}));
  const auto conclude = [&](size_t job, const Value::List& events) {
    return ConcludeEval(evals[job], settings, session->target(), run, events);
  };
  KeptJobs kept = RunAndKeep(*session, run, jobs, arguments.parallel, conclude, watcher);
  progress.Clear();
  const bool is_whole =
      std::erase_if(kept.results, [](const Value& result) { return result.is_null(); }) == 0;
  const Value summary = Merged(Summarise(kept.results),
                               {{"problems_without_candidate", batch.problems_without_candidate}});
  if (kept.results.empty() && !run.has_results() && !Exists(run.ArtifactFolder("")) &&
      session->target().type != "slurm") {
    RemoveAll(run.folder());
    KW_CHECK(kept.status);
  }
  const Status concluded =
      run.Conclude({{"complete", is_whole},
                    {"summary", summary},
                    {"device", kept.results.empty() ? Value() : kept.results.front()["device"]}});

  if (arguments.writes_lines && !batch.is_single)
    output.Write(JsonLine({{"run_id", run.id()}, {"summary", summary}}));
  if (!arguments.writes_lines && batch.is_single && is_whole)
    WriteEvaluation(kept.results.front(), arguments.output.format, output);
  if (!arguments.writes_lines && !batch.is_single)
    WriteBatch(Object{{"run_id", run.id()},
                      {"summary", summary},
                      {"results", kept.results},
                      {"problems", problems}},
               arguments.output.format, output);
  if (!kept.results.empty()) KW_CHECK(output.Commit());
  KW_CHECK(is_whole ? kept.status : WithResumeHint(kept.status, run.id()));
  KW_CHECK(concluded);
  if (summary["errors"] != 0 || !problems.empty()) return Outcome::kInputFailed;
  return summary["failed"] == 0 ? Outcome::kDone : Outcome::kCheckFailed;
}

Result<Outcome> RunSweep(const SweepArguments& arguments) {
  KW_TRY(SweepPlan plan, PlanOfSweep(arguments));
  KW_TRY(Output output,
         OpenBeside(arguments.output, {arguments.config, plan.impl, plan.reference}));
  Progress progress;
  KW_TRY(const SweepOutcome outcome, Sweep({std::move(plan), arguments.settings, arguments.sent,
                                            arguments.target, PlanOf("sweep", arguments)},
                                           WatcherOn(progress, /*shows_output=*/false)));
  progress.Clear();
  const Value report = outcome.report;
  WriteSweepReport(report, arguments.top.value_or(10), arguments.output.format, output);
  KW_CHECK(output.Commit());
  KW_CHECK(report["summary"]["pending"] == 0
               ? outcome.status
               : WithResumeHint(outcome.status, report["run_id"].text()));
  if (report["summary"]["error"] != 0)
    KW_CHECK(WithResumeHint(
        Fail("{} no result", Counted(report["summary"]["error"].integer().value_or(0),
                                     "configuration has", "configurations have")),
        report["run_id"].text()));
  return report["best"].is_null() ? Outcome::kCheckFailed : Outcome::kDone;
}

Result<Outcome> RunProfile(const ProfileArguments& arguments) {
  KW_TRY(const std::vector<std::string> command,
         ProfiledCommand(arguments.tool, arguments.tool_options, arguments.command));
  Progress progress;
  Watcher watcher = WatcherOn(progress, /*shows_output=*/true);
  watcher.progress = [](size_t, size_t, std::string_view) {};
  KW_TRY(const std::unique_ptr<Session> session, Session::Open(arguments.target, watcher.notify));
  KW_TRY(const Payload files, session->target().sees_our_files()
                                  ? Payload()
                                  : FilesOfCommand(arguments.command, "", arguments.sent));
  RunPlan plan = PlanOf("profile", arguments);
  plan.target = session->target().name;
  plan.subject = Join(arguments.command, " ");
  KW_TRY(Run run, Run::Begin(plan));
  const auto conclude = [](size_t, const Value::List& events) {
    const CommandEnd end = CommandEnd::Of(events);
    return Object{
        {"status", end.status}, {"message", TextOrNull(end.message)}, {"seconds", end.seconds}};
  };
  Job job = CommandJob(command, "", files, session->target(), arguments.timeout_seconds);
  job.key = "report";
  const KeptJobs kept = RunAndKeep(*session, run, {job}, 1, conclude, watcher);
  const Value& result = kept.results.front();
  const std::string folder = run.ArtifactFolder(job.key);
  if (!Exists(folder)) {
    RemoveAll(run.folder());
    KW_CHECK(kept.status);
    return Fail(
        "{} left no report on {}{}", arguments.tool, plan.target,
        result["message"].is_null() ? "" : Printable(Format(": {}", result["message"].text())));
  }
  KW_CHECK(run.Conclude({{"complete", result["status"] == "success"}}));
  watcher.notify(Format("the report is kept in {}", folder));
  Result<Outcome> analyzed = RunAnalyze({.paths = {folder}, .output = arguments.output});
  KW_CHECK(kept.status);
  if (result["status"] != "success")
    return Fail("the report may be incomplete, because {}", Printable(result["message"].text()));
  return analyzed;
}

}  // namespace kw

// A sweep makes a pending trial of each configuration, and narrows them down in steps:
//
//   1. A constraint on parameters alone drops a trial at once.
//   2. The --compile command runs on this machine, and drops those whose kernels are no good.
//   3. The rest run on the target, once for each repeat.
//   4. Each trial gets the medians of its repeats, and is rejected if those break a constraint.
//   5. Those that are left are ranked.
//
// Only the jobs of steps 2 and 3 are saved, each as it ends. A resumed sweep works out the rest
// again, so it may have other constraints and objectives.
#include "eval/sweep/sweep.h"

#include <algorithm>

#include "eval/command_job.h"
#include "eval/keyed_list.h"
#include "eval/sweep/constraints.h"
#include "eval/sweep/metric_table.h"
#include "eval/sweep/ranking.h"
#include "eval/sweep/trial_commands.h"
#include "support/files.h"
#include "support/objects.h"
#include "support/task_pool.h"
#include "support/text.h"

namespace kw {
namespace {

Status CheckPlan(const SweepPlan& plan) {
  const bool is_of_command = !plan.command.empty() && plan.impl.empty() && plan.reference.empty();
  const bool is_of_eval = plan.command.empty() && !plan.impl.empty() && !plan.reference.empty();
  if (!is_of_command && !is_of_eval)
    return FailUsage("give a command after --, or else --impl and --reference");
  if (!plan.filter.empty() && plan.compile.empty())
    return FailUsage("--filter needs --compile, a command that only compiles");
  return {};
}

Result<std::optional<Condition>> KernelFilterOf(const SweepPlan& plan) {
  if (plan.filter.empty()) return std::nullopt;
  KW_TRY(Condition filter, Condition::Compile("--filter", plan.filter, /*for_diff=*/false));
  if (!filter.AppliesTo<Kernel>())
    return FailUsage("--filter can name only the fields of compiled kernels here");
  return filter;
}

SweepObjective DefaultObjective(const SweepPlan& plan) {
  if (plan.has_candidate())
    return {.metric = "speedup", .direction = ObjectiveDirection::kMaximize};
  return {.metric = plan.metrics.empty() ? "seconds" : plan.metrics.front().name,
          .direction = ObjectiveDirection::kMinimize};
}

// An objective that nothing else names is taken to be printed under its own name.
void AddObjectivesToMetrics(SweepPlan& plan) {
  for (const SweepObjective& objective : plan.objectives) {
    const std::string& name = objective.metric;
    const bool is_parameter = ItemAt(plan.space, name) != nullptr;
    const bool is_metric =
        name == "seconds" ||
        std::ranges::find(plan.metrics, name, &PrintedMetric::name) != plan.metrics.end();
    if (!is_parameter && !is_metric) plan.metrics.push_back({.name = name, .label = name});
  }
}

std::vector<std::string> MetricNamesOf(const SweepPlan& plan) {
  if (plan.has_candidate()) return {"speedup", "runtime_ms"};
  std::vector<std::string> names(plan.metrics.size());
  std::ranges::transform(plan.metrics, names.begin(), &PrintedMetric::name);
  if (std::ranges::find(names, "seconds") == names.end()) names.emplace_back("seconds");
  return names;
}

std::string SubjectOf(const SweepPlan& plan) {
  if (!plan.name.empty()) return plan.name;
  return plan.has_candidate() ? plan.impl : Join(plan.command, " ");
}

class Sweeper {
 public:
  Sweeper(SweepRequest request, const Watcher& watcher)
      : request_(std::move(request)),
        plan_(request_.plan),
        watcher_(watcher),
        metrics_(plan_, MetricNamesOf(plan_)) {}

  Result<SweepOutcome> Go() {
    KW_TRY(kernel_filter_, KernelFilterOf(plan_));
    KW_TRY(constraints_, Constraints::Of(plan_, metrics_.names()));
    KW_CHECK(MakeTrials());
    if (!plan_.has_candidate()) WarnOfUnusedParameters();

    KW_TRY(const std::unique_ptr<Session> session, Session::Open(request_.target, watcher_.notify));
    const Target& target = session->target();
    KW_TRY(const Payload files, CommandFiles(target));
    KW_CHECK(MakeJobs(target, files));
    KW_TRY(Run run, BeginRun(target, files));

    Status status = plan_.compile.empty() ? Status() : DropBeforeRunning(run);
    if (status) status = RunTrials(*session, run);

    SweepReport report = RankTrials(std::move(trials_), plan_.objectives);
    report.name = SubjectOf(plan_);
    report.run_id = run.id();
    report.target = target.name;
    metrics_.DescribeUnits(report);

    const Status saved = SaveEnd(report, /*has_run_all=*/status.has_value(), run);
    if (status) status = saved;
    if (status) status = units_chosen_;
    return SweepOutcome{.report = std::move(report), .status = status};
  }

 private:
  Status MakeTrials() {
    KW_TRY(std::vector<Value::Object> configurations, plan_.Configurations());
    trials_.reserve(configurations.size());
    for (Value::Object& parameters : configurations) {
      SweepTrial trial{.parameters = std::move(parameters)};
      const std::string broken = constraints_.Broken(trial, /*has_run=*/false);
      if (!broken.empty()) {
        trial.status = TrialStatus::kDropped;
        trial.message = "it breaks " + broken;
      }
      trials_.push_back(std::move(trial));
    }
    return {};
  }

  void WarnOfUnusedParameters() const {
    const std::string commands = Join(plan_.command, " ") + plan_.compile;
    for (const auto& [name, values] : plan_.space) {
      if (Contains(commands, '{' + name + '}')) continue;
      watcher_.notify(
          Format("the command has no {{{0}}}, so it can see {0} only in its environment", name));
    }
  }

  Result<Payload> CommandFiles(const Target& target) const {
    if (plan_.has_candidate()) return Payload();
    Result<Payload> files = FilesOfCommand(plan_.command, plan_.folder, request_.sent);
    // Where nothing has to be sent they are only for the record, so too many are no failure.
    if (!files && !files.error().is_usage() && target.sees_our_files()) return Payload();
    return files;
  }

  Status MakeJobs(const Target& target, const Payload& files) {
    request_.settings.timeout_seconds = plan_.timeout_seconds;
    request_.settings = SettingsFor(request_.settings, target);
    const auto cache = std::make_shared<Payload::Cache>();
    for (const SweepTrial& trial : trials_) {
      if (!plan_.has_candidate()) {
        jobs_.push_back(TrialJob(plan_, trial.parameters, files, target));
        continue;
      }
      const Pairing pairing{
          .impl = plan_.impl, .reference = plan_.reference, .constants = trial.parameters.object()};
      KW_TRY(EvalJob eval, EvalJob::Make(pairing, request_.settings, cache));
      jobs_.push_back(eval.job);
      evals_.push_back(std::move(eval));
    }
    return {};
  }

  Result<Run> BeginRun(const Target& target, const Payload& files) const {
    RunPlan run_plan = request_.run;
    run_plan.target = target.name;
    run_plan.subject = SubjectOf(plan_);
    // --resume finds a run by its identity. The "/." gives a folder one spelling, with or without a
    // final slash.
    const Value::List what_runs{AbsolutePath(plan_.folder + "/."), plan_.command, plan_.impl,
                                plan_.reference};
    run_plan.identity += JsonText(what_runs) + CanonicalPath(".");
    KW_TRY(Run run, Run::Begin(run_plan));
    if (plan_.has_candidate()) return run;  // Each evaluation keeps its own sources.
    KW_TRY(run.file().sweep.sources, run.KeepSources(files));
    KW_CHECK(run.Save());
    return run;
  }

  std::vector<size_t> PendingTrials() const {
    std::vector<size_t> pending;
    for (size_t trial = 0; trial < trials_.size(); ++trial) {
      if (trials_[trial].status == TrialStatus::kPending) pending.push_back(trial);
    }
    return pending;
  }

  Status DropBeforeRunning(Run& run) {
    KW_TRY(const std::unique_ptr<Session> here,
           Session::Open({.target = "local", .python = request_.target.python}, watcher_.notify));
    const std::vector<size_t> trial_of_job = PendingTrials();
    std::vector<Job> jobs;
    jobs.reserve(trial_of_job.size());
    for (const size_t trial : trial_of_job)
      jobs.push_back(
          CompileJob(plan_, trials_[trial].parameters, jobs_[trial].key, here->target()));

    const auto conclude = [&](size_t job, const JobEvents& events) {
      const std::string folder = run.ArtifactFolder(jobs[job].key);
      SweepJobResult result{.stage = SweepStage::kCompile,
                            .parameters = trials_[trial_of_job[job]].parameters,
                            .compile = CheckCompiled(events, folder, kernel_filter_)};
      RemoveAll(folder);
      return result;
    };
    Watcher quiet;
    quiet.progress = [&](size_t done, size_t total, std::string_view /*doing*/) {
      watcher_.progress(done, total, "compiling");
    };
    const KeptJobs kept = RunAndKeep(*here, run, jobs, AvailableCores(), conclude, quiet);

    for (size_t job = 0; job < jobs.size(); ++job) {
      const auto* result = kept.ResultOf<SweepJobResult>(job);
      if (result == nullptr || result->status() == TrialStatus::kSuccess) continue;
      SweepTrial& trial = trials_[trial_of_job[job]];
      trial.status = result->status();
      trial.message = result->message();
    }
    return kept.status;
  }

  Status RunTrials(Session& session, Run& run) {
    // Each round of repeats goes through every configuration, so that drift favours none.
    const std::vector<size_t> pending = PendingTrials();
    std::vector<Job> jobs;
    std::vector<size_t> trial_of_job;
    for (int64_t repeat = 0; repeat < plan_.repeats; ++repeat) {
      for (const size_t trial : pending) {
        jobs.push_back(jobs_[trial]);
        // A job whose key has a saved result is not run, so each repeat needs a key of its own.
        if (repeat > 0) jobs.back().key += Format("r{}", repeat);
        trial_of_job.push_back(trial);
      }
    }

    const auto conclude = [&](size_t job, const JobEvents& events) {
      const size_t trial = trial_of_job[job];
      SweepJobResult result{.stage = SweepStage::kRun, .parameters = trials_[trial].parameters};
      if (plan_.has_candidate())
        result.candidate = MeasureCandidate(trial, jobs[job].key, session.target(), run, events);
      else
        result.command = MeasureCommand(plan_, events);
      return result;
    };
    const KeptJobs kept = RunAndKeep(session, run, jobs, plan_.parallel, conclude, watcher_);

    std::vector<TrialRepeats> repeats(trials_.size());
    for (size_t job = 0; job < jobs.size(); ++job)
      repeats[trial_of_job[job]].push_back(kept.ResultOf<SweepJobResult>(job));
    units_chosen_ = metrics_.ChooseUnits(repeats, constraints_);
    for (const size_t trial : pending) Settle(repeats[trial], trials_[trial]);
    return kept.status;
  }

  CandidateMeasurement MeasureCandidate(size_t trial, const std::string& key, const Target& target,
                                        const Run& run, const JobEvents& events) const {
    EvalJob repeat = evals_[trial];
    repeat.job.key = key;  // Each repeat has artifacts of its own.
    CandidateMeasurement measured{.evaluation =
                                      ConcludeEval(repeat, request_.settings, target, run, events)};
    const Evaluation& evaluation = measured.evaluation;
    if (evaluation.error) measured.message = evaluation.error->message;
    measured.metrics = {{"speedup", evaluation.timing.speedup},
                        {"runtime_ms", evaluation.timing.runtime_ms}};
    return measured;
  }

  // Step 4. The first repeat that did not succeed gives the trial its status, which stays pending
  // if that repeat was never run.
  void Settle(const TrialRepeats& repeats, SweepTrial& trial) {
    for (const SweepJobResult* result : repeats) {
      if (result == nullptr) return;
      if (!device_) device_ = result->device();
      if (result->status() == TrialStatus::kSuccess) continue;
      trial.status = result->status();
      trial.message = result->message();
      return;
    }
    if (!units_chosen_) {
      trial.status = TrialStatus::kError;
      trial.message = units_chosen_.error().message;
      return;
    }
    metrics_.Fill(repeats, trial);
    const std::string broken = constraints_.Broken(trial, /*has_run=*/true);
    trial.status = broken.empty() ? TrialStatus::kSuccess : TrialStatus::kRejected;
    if (!broken.empty()) trial.message = "it breaks " + broken;
  }

  Status SaveEnd(const SweepReport& report, bool has_run_all, Run& run) const {
    RunFile& file = run.file();
    file.header.complete = has_run_all && report.summary.error == 0;
    file.sweep.end = RunEnd{.device = device_};
    file.sweep.summary = report.summary;
    file.sweep.report = report;
    return run.Save();
  }

  SweepRequest request_;
  const SweepPlan& plan_;
  const Watcher& watcher_;
  MetricTable metrics_;
  std::optional<Condition> kernel_filter_;
  Constraints constraints_;
  std::vector<SweepTrial> trials_;
  std::vector<Job> jobs_;       // One for each trial.
  std::vector<EvalJob> evals_;  // One for each trial of a candidate. Empty for a command.
  std::optional<JobDevice> device_;
  Status units_chosen_;  // Fails if a metric has no one unit.
};

}  // namespace

Result<SweepOutcome> Sweep(SweepRequest request, const Watcher& watcher) {
  SweepPlan& plan = request.plan;
  KW_CHECK(CheckPlan(plan));
  if (plan.objectives.empty()) plan.objectives.push_back(DefaultObjective(plan));
  if (!plan.has_candidate()) AddObjectivesToMetrics(plan);
  return Sweeper(std::move(request), watcher).Go();
}

}  // namespace kw

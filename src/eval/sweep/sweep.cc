#include "eval/sweep/sweep.h"

#include <algorithm>
#include <map>

#include "analysis/analyze.h"
#include "eval/command_job.h"
#include "eval/sweep/printed_metric.h"
#include "eval/sweep/ranking.h"
#include "eval/timing.h"
#include "support/files.h"
#include "support/hash.h"
#include "support/interrupt.h"
#include "support/objects.h"
#include "support/task_pool.h"
#include "support/text.h"
#include "targets/shell.h"

namespace kw {
namespace {

using Object = Value::Object;

constexpr int64_t kUsualTimeoutSeconds = 300;

// That keeps what was printed, and drops the noise of converting a unit or averaging two figures.
Value ToFifteenDigits(double figure) { return TypedValue(Format("{:.15g}", figure)); }

// Why the kernels in `folder` are not worth running; empty if they are. Unknown drops nothing.
Result<std::string> WhyDropped(const std::string& folder, const std::optional<Condition>& filter) {
  AnalyzeRequest analysis{.paths = {folder}};
  analysis.query.deep = filter.has_value();
  KW_TRY(const Report report, Exists(folder) ? Analyze(analysis) : Report());
  if (report.kernels.empty()) return Fail("it left no kernel under {{OUT}} or in Triton's cache");
  for (const auto& kernel : report.kernels) {
    if (std::ranges::find(kernel->findings, "cannot_launch", &Finding::id) !=
        kernel->findings.end())
      return Format("{} cannot launch", kernel->kernel_name);
    if (!filter || filter->Test(Subject<Kernel>{kernel.get()}) != false) continue;
    Object values;
    for (const Field<Kernel>* field : FieldsIn<Kernel>(filter->Fields()))
      values.push_back({std::string(field->name), field->Get(*kernel)});
    return Format("{} has {}", kernel->kernel_name, PlainText(values));
  }
  return "";
}

class Sweeper {
 public:
  Sweeper(SweepRequest request, const Watcher& watcher)
      : request_(std::move(request)), plan_(request_.plan), watcher_(watcher) {}

  Result<SweepOutcome> Go() {
    KW_CHECK(Prepare());
    KW_TRY(const std::unique_ptr<Session> session, Session::Open(request_.target, watcher_.notify));
    request_.run.target = session->target().name;
    request_.run.subject =
        plan_.name.empty() ? (is_eval() ? plan_.impl : Join(plan_.command, " ")) : plan_.name;
    request_.run.identity += JsonText(Value::List{AbsolutePath(plan_.folder + "/."), plan_.command,
                                                  plan_.impl, plan_.reference}) +
                             CanonicalPath(".");
    KW_TRY(const Payload files, CommandFiles(session->target()));
    KW_CHECK(MakeJobs(session->target(), files));
    KW_TRY(Run run, Run::Begin(request_.run));
    if (!is_eval()) {
      KW_TRY(const Object sources, run.KeepSources(files));
      KW_CHECK(run.Conclude({{"sources", sources}}));
    }
    Status status = plan_.compile.empty() ? Status() : DropBeforeRunning(run);
    if (status) status = RunTrials(*session, run);
    Object report = Merged(
        {{"name", request_.run.subject}, {"run_id", run.id()}, {"target", request_.run.target}},
        WithUnits(RankTrials(trials_, plan_.objectives)));
    const Value whole = report;
    const Status kept = run.Conclude({{"complete", status && whole["summary"]["error"] == 0},
                                      {"device", device_},
                                      {"summary", whole["summary"]},
                                      {"report", report}});
    if (status) status = kept;
    if (status) status = comparable_;
    return SweepOutcome{std::move(report), status};
  }

 private:
  bool is_eval() const { return !plan_.impl.empty(); }

  Status Prepare() {
    if (is_eval() == !plan_.command.empty() || is_eval() == plan_.reference.empty())
      return FailUsage("give a command after --, or else --impl and --reference");
    if (!plan_.filter.empty() && plan_.compile.empty())
      return FailUsage("--filter needs --compile, a command that only compiles");
    if (!plan_.filter.empty()) {
      KW_TRY(filter_, Condition::Compile("--filter", plan_.filter, /*for_diff=*/false));
      if (!filter_->AppliesTo<Kernel>())
        return FailUsage("--filter can name only the fields of compiled kernels here");
    }
    metrics_ =
        is_eval() ? std::vector<std::string>{"speedup", "runtime_ms"} : std::vector<std::string>();
    if (plan_.objectives.empty())
      plan_.objectives.push_back(
          {is_eval() ? "speedup"
                     : (plan_.metrics.empty() ? "seconds" : plan_.metrics.front().first),
           is_eval()});
    if (!is_eval()) NameCommandMetrics();
    KW_TRY(constraints_, Constraints::Of(plan_, metrics_));
    KW_TRY(std::vector<Object> configurations, plan_.Configurations());
    for (const auto& [name, values] : is_eval() ? Object() : plan_.space) {
      if (!Contains(Join(plan_.command, " ") + plan_.compile, '{' + name + '}'))
        watcher_.notify(
            Format("the command has no {{{0}}}, so it can see {0} only in its environment", name));
    }
    for (Object& parameters : configurations) {
      const std::string broken = constraints_.Broken(parameters, /*has_run=*/false);
      trials_.push_back({std::move(parameters), broken.empty() ? "pending" : "dropped",
                         broken.empty() ? "" : "it breaks " + broken});
    }
    return {};
  }

  // An objective that nothing else names is taken to be printed under its own name.
  void NameCommandMetrics() {
    for (const Objective& objective : plan_.objectives) {
      const bool is_known =
          objective.metric == "seconds" || !Value(plan_.space)[objective.metric].is_null() ||
          std::ranges::any_of(plan_.metrics,
                              [&](const auto& metric) { return metric.first == objective.metric; });
      if (!is_known) plan_.metrics.emplace_back(objective.metric, objective.metric);
    }
    for (const auto& [name, label] : plan_.metrics) metrics_.push_back(name);
    if (std::ranges::find(metrics_, "seconds") == metrics_.end()) metrics_.emplace_back("seconds");
  }

  // Where nothing has to be sent they are only for the record, so any size will do.
  Result<Payload> CommandFiles(const Target& target) const {
    if (is_eval()) return Payload();
    Result<Payload> files = FilesOfCommand(plan_.command, plan_.folder, request_.sent);
    return files || files.error().is_usage() || !target.sees_our_files() ? files : Payload();
  }

  static Value::Member Variables(const Trial& trial) {
    Object texts;
    for (const auto& [name, value] : trial.parameters) texts.push_back({name, PythonText(value)});
    return {"variables", std::move(texts)};
  }

  // A command's key leaves out its files, since it may build some of them itself.
  Status MakeJobs(const Target& target, const Payload& files) {
    request_.settings.timeout_seconds = plan_.timeout_seconds;
    request_.settings = SettingsFor(request_.settings, target);
    const auto cache = std::make_shared<Payload::Cache>();
    for (const Trial& trial : trials_) {
      if (is_eval()) {
        KW_TRY(evals_.emplace_back(), EvalJob::Make({plan_.impl, plan_.reference, trial.parameters},
                                                    request_.settings, cache));
        jobs_.push_back(evals_.back().job);
        continue;
      }
      std::vector<std::string> words =
          plan_.is_shell ? std::vector<std::string>{"sh", "-c"} : std::vector<std::string>();
      for (const std::string& word : plan_.command)
        words.push_back(Substitute(word, trial.parameters, plan_.is_shell));
      Job job = CommandJob(words, plan_.folder, files, target,
                           plan_.timeout_seconds.value_or(kUsualTimeoutSeconds));
      job.request.push_back(Variables(trial));
      Value::List identity{words, trial.parameters};
      for (const auto& [name, label] : plan_.metrics)
        identity.emplace_back(Format("{}={}", name, label));
      job.key = Hash64(JsonText(identity));
      jobs_.push_back(std::move(job));
    }
    return {};
  }

  Status DropBeforeRunning(Run& run) {
    KW_TRY(const std::unique_ptr<Session> here,
           Session::Open({.target = "local", .python = request_.target.python}, watcher_.notify));
    std::vector<Job> jobs;
    std::vector<Trial*> compiled;
    for (size_t i = 0; i < trials_.size(); ++i) {
      if (trials_[i].status != "pending") continue;
      const std::string command =
          Substitute(plan_.compile, trials_[i].parameters, /*for_shell=*/true);
      const std::string script =
          Format("export TRITON_CACHE_DIR=\"$KERNWRIGHT_OUT/triton\"; {}", WithOutFolder(command));
      Job job = CommandJob({"sh", "-c", script}, plan_.folder, {}, here->target(),
                           plan_.timeout_seconds.value_or(kUsualTimeoutSeconds));
      jobs.push_back(
          {Hash64(script + plan_.filter + jobs_[i].key),
           Merged(std::move(job.request), {{"needs_gpu", false}, Variables(trials_[i])})});
      compiled.push_back(&trials_[i]);
    }
    const auto conclude = [&](size_t job, const Value::List& events) {
      const CommandEnd end = CommandEnd::Of(events);
      const std::string folder = run.ArtifactFolder(jobs[job].key);
      const Result<std::string> why = end.status == "success"
                                          ? WhyDropped(folder, filter_)
                                          : "it does not compile: " + end.message;
      RemoveAll(folder);
      return Object{
          {"stage", "compile"},
          {"parameters", compiled[job]->parameters},
          {"status",
           !why || end.status == "error" ? "error" : (why->empty() ? "success" : "dropped")},
          {"message", why ? *why : "--compile: " + why.error().message}};
    };
    Watcher quiet = watcher_;
    quiet.result = [](const Value&) {};
    quiet.notify = [](std::string_view) {};
    quiet.progress = [&](size_t done, size_t total, std::string_view) {
      watcher_.progress(done, total, "compiling");
    };
    const KeptJobs kept = RunAndKeep(*here, run, jobs, AvailableCores(), conclude, quiet);
    for (size_t i = 0; i < jobs.size(); ++i) {
      if (const Value& result = kept.results[i]; !result.is_null() && result["status"] != "success")
        std::tie(compiled[i]->status, compiled[i]->message) =
            std::pair(result["status"].text(), result["message"].text());
    }
    return kept.status;
  }

  static std::string WithOutFolder(std::string_view command) {
    return Replaced(command, "{OUT}", "\"$KERNWRIGHT_OUT\"");
  }

  Object ConcludeCommand(const Value::List& events) const {
    CommandEnd end = CommandEnd::Of(events);
    Object metrics{{"seconds", end.seconds}};
    Object units;
    for (const auto& [name, label] : plan_.metrics) {
      const std::optional<Quantity> found = FindMetric(end.output, label);
      if (found) SetMember(metrics, name, found->value);
      if (found && !found->unit.empty()) SetMember(units, name, found->unit);
      if (!found && name != "seconds" && end.status == "success")
        std::tie(end.status, end.message) = std::pair(
            "failure", Format("it printed no plain number after '{0}', as in {0}=1.5", label));
    }
    constexpr size_t kKeptBytes = 2000;
    return {{"status", end.status},
            {"message", TextOrNull(end.message)},
            {"metrics", std::move(metrics)},
            {"units", std::move(units)},
            {"device", Object{{"host", end.host}}},
            {"output_tail",
             Trim(std::string_view(end.output)
                      .substr(end.output.size() - std::min(end.output.size(), kKeptBytes)))}};
  }

  // Each round of repeats goes through every configuration, so that drift favours none.
  Status RunTrials(Session& session, Run& run) {
    std::vector<Job> jobs;
    std::vector<size_t> owners;
    for (int64_t repeat = 0; repeat < plan_.repeats; ++repeat) {
      for (size_t i = 0; i < trials_.size(); ++i) {
        if (trials_[i].status != "pending") continue;
        jobs.push_back(jobs_[i]);
        if (repeat > 0) jobs.back().key += Format("r{}", repeat);
        owners.push_back(i);
      }
    }
    const auto conclude = [&](size_t job, const Value::List& events) {
      const Object lead{{"stage", "run"}, {"parameters", trials_[owners[job]].parameters}};
      if (!is_eval()) return Merged(lead, ConcludeCommand(events));
      EvalJob own = evals_[owners[job]];
      own.job.key = jobs[job].key;
      const Value verdict = ConcludeEval(own, request_.settings, session.target(), run, events);
      return Merged(Merged(lead, verdict.object()),
                    {{"message", verdict["error"]["message"]},
                     {"metrics", Object{{"speedup", verdict["speedup"]},
                                        {"runtime_ms", verdict["runtime_ms"]}}}});
    };
    const KeptJobs kept = RunAndKeep(session, run, jobs, plan_.parallel, conclude, watcher_);
    std::map<size_t, std::vector<const Value*>> repeats;
    for (size_t i = 0; i < jobs.size(); ++i) repeats[owners[i]].push_back(&kept.results[i]);
    ChooseUnits(repeats);
    for (const auto& [trial, results] : repeats) Combine(results, trials_[trial]);
    return kept.status;
  }

  std::optional<Quantity> FigureOf(const Value& result, const std::string& name) const {
    const std::optional<double> value = result["metrics"][name].number();
    if (!value) return std::nullopt;
    // A resumed run may be from a release that kept no units, and only the end of the output.
    for (const auto& [metric, label] : plan_.metrics) {
      if (metric != name || !result["units"].is_null()) continue;
      if (auto printed = FindMetric(result["output_tail"].text(), label)) return printed;
    }
    return Quantity{*value, std::string(result["units"][name].text())};
  }

  // A constraint's bare number means nothing in a unit that depends on which trial came first.
  Result<MetricUnit> UnitFor(const std::string& name, const std::vector<Quantity>& figures) const {
    KW_TRY(MetricUnit unit, MetricUnit::For(name, figures));
    if (!unit.converts() || unit.is_in_metric_name() || !constraints_.Mention(name)) return unit;
    const std::string advice =
        IsUnitOfTime(unit.name())
            ? Format("name the metric with its unit, as in --metric {0}_ms={0}", name)
            : "print it in one unit";
    return Fail(
        "{} was printed in several units, and its constraint does not say which it means; {}", name,
        advice);
  }

  void ChooseUnits(const std::map<size_t, std::vector<const Value*>>& repeats) {
    for (const std::string& name : metrics_) {
      std::vector<Quantity> figures;
      for (const auto& [trial, results] : repeats) {
        for (const Value* result : results) {
          const std::optional<Quantity> figure = FigureOf(*result, name);
          if (figure && (*result)["status"] == "success") figures.push_back(*figure);
        }
      }
      const Result<MetricUnit> unit = UnitFor(name, figures);
      if (unit)
        units_.emplace(name, *unit);
      else if (comparable_)
        comparable_ = tl::unexpected(unit.error());
    }
  }

  // Adds `units`, and a note for each metric whose figures were converted.
  Object WithUnits(Object report) const {
    Object units;
    std::vector<std::string> notes = TextsOf(Value(report)["notes"]);
    for (const auto& [metric, unit] : units_) {
      units.push_back({metric, TextOrNull(unit.name())});
      if (!unit.converts()) continue;
      const std::string target = unit.name().empty() ? "plain numbers" : unit.name();
      notes.push_back(Format("The figures of {} were converted to {}.", metric, target));
    }
    return Merged(std::move(report), {{"notes", notes}, {"units", std::move(units)}});
  }

  void Combine(const std::vector<const Value*>& results, Trial& trial) {
    for (const Value* result : results) {
      if (result->is_null()) return;
      if (device_.is_null()) device_ = (*result)["device"];
      if ((*result)["status"] == "success") continue;
      std::tie(trial.status, trial.message) =
          std::pair((*result)["status"].text(), (*result)["message"].text());
      return;
    }
    if (!comparable_) {
      trial.status = "error";
      trial.message = comparable_.error().message;
      return;
    }
    for (const std::string& name : metrics_) {
      std::vector<double> figures;
      for (const Value* result : results) {
        if (const std::optional<Quantity> figure = FigureOf(*result, name))
          figures.push_back(units_.at(name).ValueOf(*figure));
      }
      if (figures.empty()) continue;
      trial.metrics.push_back({name, ToFifteenDigits(Median(figures))});
      if (figures.size() > 1)
        trial.ranges.push_back({name, Value::List{ToFifteenDigits(Quantile(figures, 0)),
                                                  ToFifteenDigits(Quantile(figures, 1))}});
      else if (is_eval() && name == "speedup")
        trial.ranges.push_back(
            {name, Value::List{(*results[0])["speedup_low"], (*results[0])["speedup_high"]}});
    }
    const std::string broken =
        constraints_.Broken(Merged(trial.parameters, trial.metrics), /*has_run=*/true);
    std::tie(trial.status, trial.message) = std::pair(broken.empty() ? "success" : "rejected",
                                                      broken.empty() ? "" : "it breaks " + broken);
  }

  SweepRequest request_;
  SweepPlan& plan_;
  const Watcher& watcher_;
  std::optional<Condition> filter_;
  std::vector<std::string> metrics_;
  Constraints constraints_;
  std::vector<Trial> trials_;
  std::vector<Job> jobs_;       // One for each trial,
  std::vector<EvalJob> evals_;  // and so is this, for a candidate.
  Value device_;
  std::map<std::string, MetricUnit> units_;
  Status comparable_;  // Fails if a metric has no one unit.
};

}  // namespace

Result<SweepOutcome> Sweep(SweepRequest request, const Watcher& watcher) {
  return Sweeper(std::move(request), watcher).Go();
}

}  // namespace kw

#include "eval/evaluate.h"

#include <algorithm>

#include "eval/verdict.h"
#include "support/arithmetic.h"
#include "support/base64.h"
#include "support/files.h"

namespace kw {
namespace {

// In a batch, a file that cannot be sent is only a problem, and the others go on.
Result<std::vector<EvalJob>> MakeJobs(const EvalRequest& request,
                                      std::vector<std::string>& problems) {
  const auto cache = std::make_shared<Payload::Cache>();
  std::vector<EvalJob> jobs;
  for (Pairing pairing : request.batch.pairings) {
    pairing.constants = request.constants;
    Result<EvalJob> job = EvalJob::Make(std::move(pairing), request.settings, cache);
    if (job)
      jobs.push_back(std::move(*job));
    else if (request.batch.is_single || job.error().is_usage())
      return tl::unexpected(job.error());
    else
      problems.push_back(job.error().message);
  }
  if (jobs.empty()) return Fail("{}", problems.back());
  return jobs;
}

// Says in run.json which jobs the run is now made of. A resumed run may have had others.
Status SaveStart(const std::vector<Job>& jobs, Run& run) {
  RunFile& file = run.file();
  file.header.complete = false;
  if (!file.eval) file.eval = EvalRunState();
  file.eval->summary.reset();
  file.eval->keys.emplace(jobs.size());
  std::ranges::transform(jobs, file.eval->keys->begin(), &Job::key);
  return run.Save();
}

Status SaveEnd(const EvalOutcome& outcome, Run& run) {
  const std::vector<Evaluation>& results = outcome.batch.results;
  RunFile& file = run.file();
  file.header.complete = outcome.is_whole;
  file.eval->summary = outcome.batch.totals.summary;
  file.eval->end = RunEnd{.device = results.empty() ? std::nullopt : results.front().device};
  return run.Save();
}

// A share is unknown if a stage that it needs was left out, or if no candidate has a verdict.
// Otherwise a candidate with no verdict counts as wrong.
FastShares FastSharesOf(const std::vector<Evaluation>& results, const EvalSummary& summary) {
  const int64_t candidates = std::ranges::count_if(results, &Evaluation::has_candidate);
  const bool is_unchecked = std::ranges::any_of(results, [](const Evaluation& result) {
    return result.status == JobStatus::kSuccess && !result.correct.has_value();
  });
  if (candidates == 0 || summary.errors == candidates || is_unchecked) return {};

  const auto share = [&](int64_t count) {
    constexpr int kDecimals = 4;
    return Rounded(static_cast<double>(count) / static_cast<double>(candidates), kDecimals);
  };
  const auto faster_than = [&](double p) {
    return std::ranges::count_if(
        results, [&](const Evaluation& result) { return KnownAbove(result.timing.speedup, p); });
  };
  const int64_t timed = std::ranges::count_if(
      results, [](const Evaluation& result) { return result.timing.speedup.has_value(); });
  if (timed < summary.correct) return {.fast_0 = share(summary.correct)};
  return {.fast_0 = share(summary.correct),
          .fast_1 = share(faster_than(1)),
          .fast_1_5 = share(faster_than(1.5)),
          .fast_2 = share(faster_than(2))};
}

}  // namespace

Result<EvalOutcome> Evaluate(EvalRequest request, const Watcher& watcher) {
  KW_TRY(const std::unique_ptr<Session> session, Session::Open(request.target, watcher.notify));
  const Target& target = session->target();
  request.settings = SettingsFor(request.settings, target);
  EvalBatch batch{.problems = request.batch.unmatched};
  KW_TRY(const std::vector<EvalJob> evals, MakeJobs(request, batch.problems));
  for (const std::string& problem : batch.problems) watcher.notify(problem);

  request.run.target = target.name;
  KW_TRY(Run run, Run::Begin(request.run));
  std::vector<Job> jobs(evals.size());
  std::ranges::transform(evals, jobs.begin(), &EvalJob::job);
  KW_CHECK(SaveStart(jobs, run));
  const auto conclude = [&](size_t job, const JobEvents& events) {
    return ConcludeEval(evals[job], request.settings, target, run, events);
  };
  const KeptJobs kept = RunAndKeep(*session, run, jobs, request.parallel, conclude, watcher);

  // A run that holds nothing is not worth resuming, unless its jobs wait in Slurm's queue.
  if (!run.has_results() && !Exists(run.ArtifactFolder("")) && target.type != TargetType::kSlurm) {
    RemoveAll(run.folder());
    KW_CHECK(kept.status);
  }
  for (size_t job = 0; job < jobs.size(); ++job) {
    if (const auto* result = kept.ResultOf<Evaluation>(job)) batch.results.push_back(*result);
  }
  batch.totals = {.run_id = run.id(), .summary = Summarise(batch.results)};
  batch.totals.summary.problems_without_candidate = request.batch.problems_without_candidate;
  const bool is_whole = batch.results.size() == jobs.size();
  EvalOutcome outcome{.batch = std::move(batch), .is_whole = is_whole, .running = kept.status};
  outcome.saving = SaveEnd(outcome, run);
  return outcome;
}

Evaluation ConcludeEval(const EvalJob& job, const EvalSettings& settings, const Target& target,
                        const Run& run, const JobEvents& events) {
  Evaluation result = VerdictOn(job, settings, events);
  const std::string folder = run.ArtifactFolder(job.job.key);
  result.analyzed = AnalyzeArtifacts(folder);
  if (!settings.keeps_artifacts) RemoveAll(folder);
  if (Exists(folder)) result.artifacts = folder;
  result.target = target.name;
  result.run_id = run.id();
  result.problem_hash = job.problem_hash;
  result.sources = run.KeepSources(job.job.files).value_or(KeptSources());
  return result;
}

EvalSettings SettingsFor(EvalSettings settings, const Target& target) {
  if (!settings.timeout_seconds) settings.timeout_seconds = target.settings.eval_timeout;
  const bool asks_slurm_for_gpu = target.type == TargetType::kSlurm && !target.gres().empty();
  settings.expects_gpu = target.is_rented() || !target.gpu_ids().empty() || asks_slurm_for_gpu;
  return settings;
}

EvalSummary Summarise(const std::vector<Evaluation>& results) {
  EvalSummary summary{.evaluated = std::ssize(results), .measurably_slower = 0};
  std::vector<Estimate> speedups;
  for (const Evaluation& result : results) {
    if (result.correct == true) ++summary.correct;
    if (result.status == JobStatus::kFailure) ++summary.failed;
    if (result.status == JobStatus::kError) ++summary.errors;
    if (result.timing.speed_verdict == SpeedVerdict::kFaster) ++summary.measurably_faster;
    if (result.timing.speed_verdict == SpeedVerdict::kSlower) ++*summary.measurably_slower;
    if (const Figure speedup = result.timing.speedup)
      speedups.push_back({.value = *speedup, .low = *speedup, .high = *speedup});
  }
  if (!speedups.empty()) summary.geomean_speedup = ToFiveDigits(GeometricMean(speedups).value);
  summary.fast_p = FastSharesOf(results, summary);
  return summary;
}

Result<std::string> WriteTemplate(const std::string& reference, const std::string& python) {
  std::string text;
  const Status written = ReadFile(reference).and_then([&](const Blob& source) -> Status {
    KW_TRY(const std::unique_ptr<Session> session,
           Session::Open({.target = "local", .python = python}, [](std::string_view) {}));
    return session->Ask({{"kind", "template"}, {"source", EncodeBase64(source.bytes())}},
                        [&](const Value& event) { text += event["text"].text(); });
  });
  if (!written) return Fail("{}: {}", reference, written.error().message);
  return text;
}

}  // namespace kw

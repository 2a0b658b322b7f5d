// The runner's judge compares outputs, and stops at the first fault. It does not say "correct".
// That is decided here, and needs three things: no stop, the judge's word that it came to its end,
// and the defences that look at the whole evaluation afterwards.
#include "eval/verdict.h"

#include "eval/eval_findings.h"
#include "eval/timing_audit.h"
#include "support/text.h"

namespace kw {
namespace {

bool IsWider(std::optional<InputTrial> trial) {
  return trial == InputTrial::kSigned || trial == InputTrial::kRescaled;
}

// A candidate that defines kernels and then calls PyTorch is right, but proves nothing about them.
std::optional<EvalError> UnusedKernelError(const EvalSettings& settings, const JobEvents& events) {
  if (!events.dispatch.candidate) return std::nullopt;
  const SideDispatch& dispatch = *events.dispatch.candidate;
  const bool must_run_own = !dispatch.defined_kernels.empty() || !settings.backend.empty();
  const bool could_be_unseen = !events.calls_are_visible && dispatch.kernels.empty();
  if (!must_run_own || !dispatch.own_kernels.empty() || could_be_unseen) return std::nullopt;
  const std::string names =
      dispatch.defined_kernels.empty() ? "" : Format(" ({})", Join(dispatch.defined_kernels, ", "));
  return EvalError{
      .type = EvalErrorType::kUnusedKernel,
      .blame = Blame::kCandidate,
      .message = Format("none of its own kernels ran{}, so they were not tested", names)};
}

// The first of the defences that are applied after the judge has ended.
std::optional<EvalError> LateDefenseError(const EvalSettings& settings, const JobEvents& events) {
  for (const CaseSamples& samples : events.timed_cases) {
    const std::vector<TimingBreach> breaches = AuditTiming(samples);
    if (breaches.empty()) continue;
    return EvalError{.type = breaches.front().type,
                     .blame = Blame::kCandidate,
                     .message = breaches.front().message};
  }
  return UnusedKernelError(settings, events);
}

// What failing only in this kind of trial suggests.
std::string_view HintFor(InputTrial trial) {
  switch (trial) {
    case InputTrial::kStated:
      return "";
    case InputTrial::kSameAddress:
      return "It was right at first, and wrong on new values at the same addresses. Does it keep a "
             "result?";
    case InputTrial::kNewAddress:
    case InputTrial::kTimed:
      return "It was right on its first inputs. Does it keep a result, race, assume their size, or "
             "return before its work is done?";
    case InputTrial::kSigned:
      return "It is right on the problem's own inputs, and fails once they have both signs. If "
             "they never can, give --no-wider-inputs.";
    case InputTrial::kRescaled:
      return "It is right on the problem's own inputs, and fails once they are three times as "
             "large. If they never can be, give --no-wider-inputs.";
  }
  return "";
}

// The runner's error, as the user should read it.
EvalError Explained(const JobStop& stop, const EvalJob& job, const JobEvents& events) {
  EvalError error = stop.error;
  error.message = job.WithUsersPaths(error.message, events.folder);
  if (stop.mismatch) {
    const std::string checker_says =
        error.message.empty() ? "" : ". The problem's check says: " + error.message;
    error.message = DescribeMismatch(*stop.mismatch) + checker_says;
  }
  error.file = job.WithUsersPaths(error.file, events.folder);
  if (error.file.empty() && error.blame == Blame::kReference) error.file = job.pairing.reference;
  const bool depends_on_inputs = error.type == EvalErrorType::kMismatch || IsWider(error.trial);
  if (error.trial && depends_on_inputs) error.hint = HintFor(*error.trial);
  return error;
}

// Sets `error`, if there is one, and the members that go with it.
void FindError(const EvalJob& job, const EvalSettings& settings, const JobEvents& events,
               Evaluation& result) {
  if (events.stop) {
    result.error = Explained(*events.stop, job, events);
    result.output_tail = events.stop->output_tail;
    result.diff_analysis = events.stop->mismatch;
    if (result.diff_analysis && result.diff_analysis->tensor)
      result.diff_analysis->cluster = DescribeCluster(*result.diff_analysis->tensor);
  } else if (!events.is_judged) {
    result.error = EvalError{.type = EvalErrorType::kRunner,
                             .blame = Blame::kEnvironment,
                             .message = "the judge gave no verdict"};
  } else if (result.has_candidate() && settings.defends) {
    result.error = LateDefenseError(settings, events);
    if (result.error) result.phase = EvalPhase::kDefense;
  }
}

// For a candidate with no error: it passed every defence that was applied.
DefenseResults PassedDefenses(const EvalSettings& settings, const JobEvents& events) {
  DefenseResults results;
  if (!settings.checks) return results;
  results.fresh_inputs = true;
  results.structure = true;
  results.input_mutation = true;
  if (!settings.defends) return results;
  results.tampering = true;
  results.unused_kernel = true;
  if (settings.widens && events.has_passed_wider_trial) results.wider_inputs = true;
  if (!settings.benchmarks) return results;
  results.clock = true;
  results.threads = true;
  if (!events.ran_on_cpu()) results.streams = true;
  return results;
}

// An error ends the evaluation, so only the defence that caught the candidate has a result.
DefenseResults FailedDefense(const EvalError& error) {
  if (error.blame != Blame::kCandidate) return {};
  switch (error.type) {
    case EvalErrorType::kStructure:
      return {.structure = false};
    case EvalErrorType::kInputMutation:
      return {.input_mutation = false};
    case EvalErrorType::kTampering:
      return {.tampering = false};
    case EvalErrorType::kUnusedKernel:
      return {.unused_kernel = false};
    case EvalErrorType::kClock:
      return {.clock = false};
    case EvalErrorType::kStreams:
      return {.streams = false};
    case EvalErrorType::kThreads:
      return {.threads = false};
    default:
      break;
  }
  if (IsWider(error.trial)) return {.wider_inputs = false};
  if (error.type == EvalErrorType::kMismatch && error.trial != InputTrial::kStated)
    return {.fresh_inputs = false};
  return {};
}

}  // namespace

Evaluation VerdictOn(const EvalJob& job, const EvalSettings& settings, const JobEvents& events) {
  Evaluation result{.impl = job.pairing.impl,
                    .reference = job.pairing.reference,
                    .format = events.format,
                    .phase = events.phase,
                    .findings = FindingsOfEval(job, settings, events),
                    .dispatch = events.dispatch,
                    .seed = settings.seed,
                    .input_seed = events.input_seed};
  if (events.device) {
    result.device =
        JobDevice{.torch_device = events.device, .host = events.host, .gpu_id = events.gpu_id};
  }

  FindError(job, settings, events, result);
  if (!result.error) {
    result.status = JobStatus::kSuccess;
    if (result.has_candidate() && settings.checks) result.correct = true;
    result.timing = TimingOf(events.timed_cases);
    result.benchmark = BenchmarkOf(events.timed_cases);
  } else if (result.error->blame == Blame::kCandidate) {
    result.status = JobStatus::kFailure;
    result.correct = false;
  } else {
    result.status = JobStatus::kError;
  }

  const bool has_failed_trial = result.error && result.error->trial;
  result.correctness = {.passed = result.correct,
                        .tests_run = events.trials_passed + (has_failed_trial ? 1 : 0),
                        .tests_passed = events.trials_passed};
  if (!result.has_candidate()) return result;

  // If something else failed first, it is unknown whether the candidate would have compiled.
  if (events.has_compiled || result.status == JobStatus::kFailure)
    result.compiled = events.has_compiled;
  result.defense_results =
      result.error ? FailedDefense(*result.error) : PassedDefenses(settings, events);
  return result;
}

}  // namespace kw

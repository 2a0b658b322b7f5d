#include "eval/eval_findings.h"

#include <algorithm>
#include <set>

#include "model/findings/registry.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {
namespace {

using Object = Value::Object;

// Several cases may give the same message.
void AddOnce(std::vector<Finding>& findings, Finding finding) {
  if (std::ranges::find(findings, finding.message, &Finding::message) == findings.end())
    AddFinding(findings, std::move(finding));
}

void CheckGpuWasFound(const EvalSettings& settings, const JobEvents& events,
                      std::vector<Finding>& findings) {
  if (!settings.expects_gpu || settings.device != "auto" || !events.ran_on_cpu()) return;
  AddOnce(findings,
          {.id = FindingId("no_gpu").text(),
           .severity = Severity::kWarning,
           .message = "PyTorch found no GPU there, so this ran on the CPU.",
           .evidence = Object{{"gpu_id", events.gpu_id}},
           .suggestion = "See `kernwright target probe`. With --device gpu this is an error."});
}

std::string_view StandInFor(Weakness weakness) {
  if (weakness == Weakness::kZeros) return "Zeros";
  if (weakness == Weakness::kIdentity) return "Returning an input";
  return "Another input's result";
}

Finding WeakProblem(const WeakOutput& weak) {
  return {
      .id = FindingId("weak_problem").text(),
      .severity = Severity::kWarning,
      .message = Format("{} would pass for {} on the problem's own inputs.",
                        StandInFor(weak.weakness), weak.path),
      .evidence = Object{{"weakness", NameOf(weak.weakness)}, {"path", weak.path}},
      .suggestion = "Give the problem inputs of both signs, and outputs well above the tolerance."};
}

Finding SuspectSource(const SourceWarning& warning, const std::string& file) {
  return {.id = Format("static_{}", warning.id),
          .severity = Severity::kWarning,
          .message = Format("{}:{}: {}.", file, PlainText(warning.line), warning.message),
          .evidence = Object{{"file", file}, {"line", warning.line}},
          .suggestion = "Read that line before you trust the result."};
}

std::set<std::string> OperatorNames(const SideDispatch& dispatch) {
  std::set<std::string> names;
  for (const DispatchedCall& call : dispatch.operators) names.insert(call.name);
  return names;
}

void CheckOperators(const EvalDispatch& dispatch, std::vector<Finding>& findings) {
  if (!dispatch.candidate || dispatch.candidate->own_kernels.empty()) return;
  if (!dispatch.reference || dispatch.reference->operators.empty()) return;
  if (!std::ranges::includes(OperatorNames(*dispatch.candidate),
                             OperatorNames(*dispatch.reference)))
    return;
  AddOnce(findings,
          {.id = FindingId("same_operators").text(),
           .severity = Severity::kWarning,
           .message = "Beside its own kernels, it runs every operator that the reference runs.",
           .evidence = Object(),
           .suggestion = "Check that the result comes from its own kernels."});
}

void CheckTimerLimit(const CaseSamples& samples, std::vector<Finding>& findings) {
  constexpr double kLeastTimerMultiple = 4;
  const PairedTiming timing = TimingOf({&samples, 1});
  const Figure call_ms =
      samples.candidate.empty() ? timing.reference_runtime_ms : timing.runtime_ms;
  const Figure timer_ms = samples.conditions.timer_ms;
  if (!timer_ms || !KnownBelow(call_ms, kLeastTimerMultiple * *timer_ms)) return;
  AddOnce(findings, {.id = FindingId("near_timer_limit").text(),
                     .severity = Severity::kNote,
                     .message = Format("An empty call measures {:.3g} ms, which is much of this "
                                       "time and draws the speed-up towards 1.",
                                       *timer_ms),
                     .evidence = Object{{"timer_ms", timer_ms}},
                     .suggestion = "Time a larger problem."});
}

void CheckWarmUp(const SamplingConditions& conditions, std::vector<Finding>& findings) {
  if (conditions.settled.value_or(true)) return;
  AddOnce(findings, {.id = FindingId("unsettled").text(),
                     .severity = Severity::kNote,
                     .message = "The warm-up ended before the times were seen to settle.",
                     .evidence = Object{{"warm_up_pairs", conditions.warm_up_pairs}},
                     .suggestion = "Raise --timing-seconds."});
}

void CheckGpuClock(const SamplingConditions& conditions, std::vector<Finding>& findings) {
  constexpr double kSteadyShare = 0.9;
  if (conditions.clocks_mhz.size() != 2) return;
  const Figure before = conditions.clocks_mhz.front();
  const Figure after = conditions.clocks_mhz.back();
  if (!before || !KnownAbove(after, 0) || !KnownBelow(after, kSteadyShare * *before)) return;
  AddOnce(findings,
          {.id = FindingId("clock_fell").text(),
           .severity = Severity::kNote,
           .message = Format("The clock fell from {} to {} MHz during timing.", *before, *after),
           .evidence = Object{{"clocks_mhz", Value::List{before, after}}},
           .suggestion = "Trust the speed-up, which is paired, over the times."});
}

}  // namespace

std::vector<Finding> FindingsOfEval(const EvalJob& job, const EvalSettings& settings,
                                    const JobEvents& events) {
  std::vector<Finding> findings;
  CheckGpuWasFound(settings, events, findings);
  for (const WeakOutput& weak : events.weak_outputs) AddOnce(findings, WeakProblem(weak));
  for (const SourceWarning& warning : events.source_warnings)
    AddOnce(findings, SuspectSource(warning, job.WithUsersPaths(warning.file, events.folder)));
  CheckOperators(events.dispatch, findings);
  for (const CaseSamples& samples : events.timed_cases) {
    CheckTimerLimit(samples, findings);
    CheckWarmUp(samples.conditions, findings);
    if (!events.ran_on_cpu()) CheckGpuClock(samples.conditions, findings);
  }
  return findings;
}

}  // namespace kw

// A candidate (the kernel under test) times itself, in its own process, so it can lie: by slowing
// its clock, by working before or after the timed call, or by leaving work to another stream or
// thread. The judge, another process, gives it and the trusted reference turns of one call each,
// and times wider intervals around the call (CallSample shows how they nest). A lie shows as a gap
// between two of them. The harness makes gaps too, and the reference's calls show how large.
//
// Say that the candidate claims 1 ms, and the judge saw 5 ms from "go" to "done". For the reference
// it saw 0.1 ms more than was claimed. So 4 - 0.1 = 3.9 ms are hidden, against an allowance of
// 0.3 + 0.1 × 1 = 0.4 ms, and the candidate is accused. If it waited 4 ms for a core in that time,
// it is not.
//
// A busy machine must accuse nobody. So each check sets a low quantile of the candidate's gaps
// against a higher one of the reference's. The two that use the judge's clock also take off the
// time spent waiting for a core.
#include "eval/timing_audit.h"

#include <algorithm>

#include "support/format.h"

namespace kw {
namespace {

using Calls = std::vector<CallSample>;
using Interval = double CallSample::*;

constexpr double kMinimum = 0;
constexpr double kLowestTenth = 0.1;
constexpr double kLowerQuartile = 0.25;
constexpr double kUpperQuartile = 0.75;

// An honest candidate's excess: a fixed part, and a share of the call's time.
struct Allowance {
  double fixed_ms;
  double share;

  double For(double call_ms) const { return fixed_ms + (share * call_ms); }
};

// The runner's sampling.py repeats the figures of the first two. It times a case again if a gap
// reaches half of its allowance, so that a passing disturbance accuses nobody.
constexpr Allowance kClockAllowance{.fixed_ms = 0.3, .share = 0.1};
constexpr Allowance kOutsideAllowance{.fixed_ms = 1, .share = 0.25};
constexpr Allowance kStreamAllowance{.fixed_ms = 0.05, .share = 0.5};
constexpr Allowance kBackgroundAllowance{.fixed_ms = 0.1, .share = 0.1};

// For each call, how much longer one interval was than another inside it.
std::vector<double> Gaps(const Calls& calls, Interval outer, Interval inner) {
  std::vector<double> gaps;
  gaps.reserve(calls.size());
  for (const CallSample& call : calls)
    gaps.push_back(std::max(call.*outer - call.*inner, kShortestMs));
  return gaps;
}

// The median gap without the waits for a core. A busy scheduler can keep one side waiting in every
// turn, which no quantile would remove.
double MedianWithoutWaits(std::vector<double> gaps, const Calls& calls, Interval waited) {
  for (size_t i = 0; i < gaps.size(); ++i) gaps[i] -= calls[i].*waited;
  return Median(std::move(gaps));
}

// The judge's clock saw a longer call than the candidate's did.
void CheckClock(const CaseSamples& samples, double claimed_ms,
                std::vector<TimingBreach>& breaches) {
  const std::vector<double> own = Gaps(samples.candidate, &CallSample::outer_ms, &CallSample::ms);
  const std::vector<double> usual = Gaps(samples.reference, &CallSample::outer_ms, &CallSample::ms);
  double hidden_ms = Quantile(own, kLowerQuartile) - Quantile(usual, kUpperQuartile);

  // On a machine so busy that the quartiles show nothing, an honest candidate still has one
  // undisturbed call among this many.
  constexpr size_t kEnoughForMinimum = 30;
  if (own.size() >= kEnoughForMinimum)
    hidden_ms = std::max(hidden_ms, Quantile(own, kMinimum) - Quantile(usual, kLowerQuartile));

  const double working_ms =
      MedianWithoutWaits(own, samples.candidate, &CallSample::outer_queued_ms);
  if (std::min(hidden_ms, working_ms) <= kClockAllowance.For(claimed_ms)) return;
  breaches.push_back(
      {EvalErrorType::kClock,
       Format("its process reports {:.3g} ms a call, and the judge's clock saw {:.3g} ms more",
              claimed_ms, hidden_ms)});
}

// The candidate worked in the rest of its turn, where the harness only copies tensors.
//
// Say that it claims 1 ms, and the rest of its turn takes 10 ms against the reference's 2 ms. The
// excess of 8 ms is above 2 + (1 + 0.25 × 1) = 3.25 ms. It is accused if, without its waits for a
// core, more than 1 + 2 × 2 = 5 ms of the 10 remain.
void CheckRestOfTurn(const CaseSamples& samples, double claimed_ms,
                     std::vector<TimingBreach>& breaches) {
  const std::vector<double> own =
      Gaps(samples.candidate, &CallSample::turn_ms, &CallSample::outer_ms);
  const std::vector<double> usual =
      Gaps(samples.reference, &CallSample::turn_ms, &CallSample::outer_ms);

  // Copying is long and uneven, so nine turns in ten must take twice the usual.
  const double copying_ms = Median(usual);
  const double excess_ms = Quantile(own, kLowestTenth) - copying_ms;
  if (excess_ms <= copying_ms + kOutsideAllowance.For(claimed_ms)) return;

  // Threads' waits overlap, so taking them off gives the least that the candidate can have worked.
  // The copying needs no longer than in the reference's quickest turn, and again twice is allowed.
  const double least_work_ms =
      MedianWithoutWaits(own, samples.candidate, &CallSample::other_queued_ms);
  const double quickest_copy_ms = Quantile(usual, kMinimum);
  if (least_work_ms <= kOutsideAllowance.fixed_ms + (2 * quickest_copy_ms)) return;
  breaches.push_back(
      {EvalErrorType::kClock,
       Format("its process works for {:.3g} ms before or after each timed call", excess_ms)});
}

// The device stayed busy after the candidate's own stream was idle.
void CheckStreams(const CaseSamples& samples, std::vector<TimingBreach>& breaches) {
  const double own_ms =
      Quantile(Gaps(samples.candidate, &CallSample::ms, &CallSample::stream_ms), kLowerQuartile);
  const double usual_ms =
      Quantile(Gaps(samples.reference, &CallSample::ms, &CallSample::stream_ms), kUpperQuartile);
  const double stream_ms = Median(Series(samples.candidate, &CallSample::stream_ms));
  if (own_ms <= usual_ms + kStreamAllowance.For(stream_ms)) return;
  breaches.push_back(
      {EvalErrorType::kStreams,
       "it returns with work on another stream that the current one does not wait for"});
}

void CheckThreads(const CaseSamples& samples, double claimed_ms,
                  std::vector<TimingBreach>& breaches) {
  if (Median(Series(samples.candidate, &CallSample::new_threads)) >= 1) {
    breaches.push_back({EvalErrorType::kThreads, "its calls leave threads running"});
    return;
  }
  const double own_ms =
      Quantile(Series(samples.candidate, &CallSample::background_ms), kLowerQuartile);
  const double usual_ms =
      Quantile(Series(samples.reference, &CallSample::background_ms), kUpperQuartile);
  if (own_ms <= usual_ms + kBackgroundAllowance.For(claimed_ms)) return;
  breaches.push_back(
      {EvalErrorType::kThreads, Format("its threads work for {:.3g} ms between calls", own_ms)});
}

}  // namespace

std::vector<TimingBreach> AuditTiming(const CaseSamples& samples) {
  if (samples.candidate.empty()) return {};
  const double claimed_ms = Median(Series(samples.candidate, &CallSample::ms));
  std::vector<TimingBreach> breaches;
  CheckClock(samples, claimed_ms, breaches);
  CheckRestOfTurn(samples, claimed_ms, breaches);
  CheckStreams(samples, breaches);
  CheckThreads(samples, claimed_ms, breaches);
  return breaches;
}

}  // namespace kw

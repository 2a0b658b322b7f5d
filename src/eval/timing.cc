#include "eval/timing.h"

#include <algorithm>
#include <cmath>

#include "support/arithmetic.h"

namespace kw {
namespace {

// Each side has a process and a memory layout of its own. Between two copies of the same code that
// makes a steady difference, with a standard deviation near 1%, which more samples do not remove.
constexpr double kProcessBias = 0.02;

std::optional<RuntimeStats> StatsOf(const std::vector<CallSample>& calls) {
  if (calls.empty()) return std::nullopt;
  const std::vector<double> times = Series(calls, &CallSample::ms);
  const Estimate median = MedianEstimate(times);
  return RuntimeStats{.median_ms = ToFiveDigits(median.value),
                      .median_low_ms = ToFiveDigits(median.low),
                      .median_high_ms = ToFiveDigits(median.high),
                      .min_ms = ToFiveDigits(Quantile(times, 0)),
                      .p25_ms = ToFiveDigits(Quantile(times, 0.25)),
                      .p75_ms = ToFiveDigits(Quantile(times, 0.75)),
                      .max_ms = ToFiveDigits(Quantile(times, 1)),
                      .samples = std::ssize(times)};
}

}  // namespace

Figure ToFiveDigits(double number) {
  constexpr int kDigits = 5;
  if (!std::isfinite(number)) return std::nullopt;
  if (number == 0) return 0;
  const int whole_digits = 1 + static_cast<int>(std::floor(std::log10(std::abs(number))));
  return Rounded(number, std::max(kDigits - whole_digits, 0));
}

std::vector<double> Series(const std::vector<CallSample>& calls, double CallSample::* figure) {
  std::vector<double> series;
  series.reserve(calls.size());
  for (const CallSample& call : calls) series.push_back(std::max(call.*figure, kShortestMs));
  return series;
}

PairedTiming TimingOf(std::span<const CaseSamples> cases) {
  std::vector<Estimate> candidate_times;
  std::vector<Estimate> reference_times;
  std::vector<Estimate> speedups;
  for (const CaseSamples& samples : cases) {
    const std::vector<double> reference = Series(samples.reference, &CallSample::ms);
    reference_times.push_back(MedianEstimate(reference));
    if (samples.candidate.empty()) continue;
    const std::vector<double> candidate = Series(samples.candidate, &CallSample::ms);
    candidate_times.push_back(MedianEstimate(candidate));
    speedups.push_back(PairedRatio(reference, candidate));
  }

  PairedTiming timing;
  if (!speedups.empty()) {
    const Estimate speedup = Widened(GeometricMean(speedups), kProcessBias);
    timing.speedup = ToFiveDigits(speedup.value);
    timing.speedup_low = ToFiveDigits(speedup.low);
    timing.speedup_high = ToFiveDigits(speedup.high);
    timing.speed_verdict = JudgeSpeed(speedup);
    const Estimate runtime = GeometricMean(candidate_times);
    timing.runtime_ms = ToFiveDigits(runtime.value);
    timing.runtime_low_ms = ToFiveDigits(runtime.low);
    timing.runtime_high_ms = ToFiveDigits(runtime.high);
  }
  if (!reference_times.empty()) {
    const Estimate runtime = GeometricMean(reference_times);
    timing.reference_runtime_ms = ToFiveDigits(runtime.value);
    timing.reference_runtime_low_ms = ToFiveDigits(runtime.low);
    timing.reference_runtime_high_ms = ToFiveDigits(runtime.high);
  }
  if (cases.size() == 1) {
    timing.runtime_stats = StatsOf(cases.front().candidate);
    timing.reference_runtime_stats = StatsOf(cases.front().reference);
  }
  return timing;
}

std::optional<EvalBenchmark> BenchmarkOf(std::span<const CaseSamples> cases) {
  if (cases.empty()) return std::nullopt;
  EvalBenchmark benchmark{.speedup = TimingOf(cases).speedup};
  benchmark.cases.reserve(cases.size());
  for (const CaseSamples& samples : cases) {
    benchmark.cases.push_back({.arguments = samples.arguments,
                               .timing = TimingOf({&samples, 1}),
                               .conditions = samples.conditions});
  }
  return benchmark;
}

}  // namespace kw

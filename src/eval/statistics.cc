// Ratios are combined as logarithms, where they add. Independent errors then add in quadrature.
#include "eval/statistics.h"

#include <algorithm>
#include <cmath>

namespace kw {
namespace {

// How many of `count` sorted samples a 95% interval for their median leaves out at each end.
//
// Each sample falls below the true median with a chance of one half, so the number that do is
// binomial. An interval that leaves out k samples starts too high if k or fewer do. This finds the
// largest k for which that has a chance of at most 2.5%. For 10 samples it is 1, because 1 or fewer
// has a chance of 11/1024 = 1.1%, and 2 or fewer has 56/1024 = 5.5%.
size_t SamplesOutsideInterval(size_t count) {
  constexpr double kTail = 0.025;
  // The chance of each exact number is kept as a logarithm, because 2^-2000 is no double.
  double log_chance_of_exactly = -static_cast<double>(count) * std::log(2);
  double chance_of_at_most = std::exp(log_chance_of_exactly);
  for (size_t next = 1;; ++next) {
    const double ways = static_cast<double>(count - next + 1) / static_cast<double>(next);
    log_chance_of_exactly += std::log(ways);
    chance_of_at_most += std::exp(log_chance_of_exactly);
    if (chance_of_at_most > kTail) return next - 1;
  }
}

}  // namespace

double Quantile(std::vector<double> samples, double share) {
  std::ranges::sort(samples);
  const double place = share * static_cast<double>(samples.size() - 1);
  const double below = samples[static_cast<size_t>(place)];
  const double above = samples[static_cast<size_t>(std::ceil(place))];
  return std::lerp(below, above, place - std::floor(place));
}

Estimate MedianEstimate(std::vector<double> samples) {
  std::ranges::sort(samples);
  const size_t outside = SamplesOutsideInterval(samples.size());
  return {.value = Median(samples),
          .low = samples[outside],
          .high = samples[samples.size() - 1 - outside]};
}

Estimate PairedRatio(const std::vector<double>& numerators,
                     const std::vector<double>& denominators) {
  std::vector<double> logs(numerators.size());
  for (size_t i = 0; i < logs.size(); ++i) logs[i] = std::log(numerators[i] / denominators[i]);
  const Estimate median = MedianEstimate(std::move(logs));
  return {
      .value = std::exp(median.value), .low = std::exp(median.low), .high = std::exp(median.high)};
}

Estimate GeometricMean(const std::vector<Estimate>& estimates) {
  double log_sum = 0;
  double error_below = 0;
  double error_above = 0;
  for (const Estimate& estimate : estimates) {
    log_sum += std::log(estimate.value);
    error_below = std::hypot(error_below, std::log(estimate.value / estimate.low));
    error_above = std::hypot(error_above, std::log(estimate.high / estimate.value));
  }
  const auto count = static_cast<double>(estimates.size());
  return {.value = std::exp(log_sum / count),
          .low = std::exp((log_sum - error_below) / count),
          .high = std::exp((log_sum + error_above) / count)};
}

// a / b is the square of the geometric mean of a and 1 / b.
Estimate Ratio(const Estimate& numerator, const Estimate& denominator) {
  const Estimate inverse{
      .value = 1 / denominator.value, .low = 1 / denominator.high, .high = 1 / denominator.low};
  const Estimate root = GeometricMean({numerator, inverse});
  return {
      .value = root.value * root.value, .low = root.low * root.low, .high = root.high * root.high};
}

Estimate Widened(const Estimate& estimate, double share) {
  const auto widen = [&](double factor) {
    return std::exp(std::hypot(std::log(factor), std::log1p(share)));
  };
  return {.value = estimate.value,
          .low = estimate.value / widen(estimate.value / estimate.low),
          .high = estimate.value * widen(estimate.high / estimate.value)};
}

SpeedVerdict JudgeSpeed(const Estimate& speedup) {
  if (speedup.low > 1) return SpeedVerdict::kFaster;
  if (speedup.high < 1) return SpeedVerdict::kSlower;
  return SpeedVerdict::kNoMeasurableDifference;
}

}  // namespace kw

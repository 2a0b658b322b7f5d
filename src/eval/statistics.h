// Timing samples have long tails, so nothing here assumes a distribution.
#pragma once

#include <cstdint>
#include <vector>

#include "support/enum_names.h"

namespace kw {

// Interpolates between neighbours. `samples` is not empty.
double Quantile(std::vector<double> samples, double share);
inline double Median(std::vector<double> samples) { return Quantile(std::move(samples), 0.5); }

struct Estimate {
  double value = 0;
  double low = 0;  // Of a 95% confidence interval.
  double high = 0;
};

// The interval lies between two of the samples, chosen by the binomial distribution. With fewer
// than six it is their whole range, and covers less than 95%.
Estimate MedianEstimate(std::vector<double> samples);

// The median of the pairs' ratios. Whatever slows both of a pair alike cancels.
Estimate PairedRatio(const std::vector<double>& numerators,
                     const std::vector<double>& denominators);

// Of independent positive estimates.
Estimate GeometricMean(const std::vector<Estimate>& estimates);
Estimate Ratio(const Estimate& numerator, const Estimate& denominator);

// Adds an independent error, whose own 95% interval is `share` of the value to either side.
Estimate Widened(const Estimate& estimate, double share);

enum class SpeedVerdict : uint8_t { kFaster, kSlower, kNoMeasurableDifference };
template <>
inline constexpr auto kEnumNames<SpeedVerdict> =
    Names("faster", "slower", "no_measurable_difference");

// There is a difference only if the whole interval lies on one side of 1.
SpeedVerdict JudgeSpeed(const Estimate& speedup);

}  // namespace kw

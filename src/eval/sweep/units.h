// Programs choose a unit to suit each figure, so one sweep may print "950 us" and "1.2 ms".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/result.h"

namespace kw {

// Whether `word` is a unit that we know, such as "ms", "GiB" or "k", or a ratio with one on either
// side, such as "tok/s".
bool IsKnownUnit(std::string_view word);

bool IsUnitOfTime(std::string_view word);

// A figure as it was printed. `unit` is empty if it had none.
struct Quantity {
  double value = 0;
  std::string unit;
};

// The one unit in which all figures of a metric are ranked and reported.
class MetricUnit {
 public:
  // It is the unit that ends the metric's name, as in "time_ms", or else that of the first figure.
  // Fails if the figures cannot all be converted to it.
  static Result<MetricUnit> For(std::string_view metric, const std::vector<Quantity>& figures);

  // `figure` is one of those that For was given.
  double ValueOf(const Quantity& figure) const;

  const std::string& name() const { return name_; }
  bool is_in_metric_name() const { return is_in_metric_name_; }
  bool converts() const { return converts_; }  // Whether any figure changes.

 private:
  std::string name_;
  bool is_in_metric_name_ = false;
  bool converts_ = false;
};

}  // namespace kw

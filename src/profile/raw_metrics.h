#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/launch.h"
#include "support/pattern.h"

namespace kw {

// A launch's metrics under the profiler's own names, in base units. Null stands for n/a.
class RawMetrics {
 public:
  void Set(std::string name, Value value) {
    values_.insert_or_assign(std::move(name), std::move(value));
  }
  void SetNumber(std::string name, double number);

  const Value& operator[](std::string_view name) const;

  // Of the first of `names` that has a number.
  Figure Number(std::initializer_list<std::string_view> names) const;
  Count Whole(std::initializer_list<std::string_view> names) const;

  // The part of each name between `prefix` and `suffix`, with its number.
  std::vector<std::pair<std::string_view, double>> Between(std::string_view prefix,
                                                           std::string_view suffix) const;

  // An object of those that match any of `patterns`; null if there are no patterns.
  Value Choose(const std::vector<Regex>& patterns) const;

 private:
  std::map<std::string, Value, std::less<>> values_;
};

// `part` as a percentage of `whole`; unknown if either is, or if `whole` is 0.
Figure ShareOf(Figure part, Figure whole);

// Rounded as reports show figures.
Figure Tidy(Figure figure);

// The largest of `amounts`, as percentages of `whole`, without any under 1%. Unknown if `whole` is
// 0.
std::optional<StallShares> LeadingShares(std::vector<std::pair<std::string_view, double>> amounts,
                                         double whole, size_t most);

}  // namespace kw

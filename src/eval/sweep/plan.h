// What to search over, and what counts as best.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/result.h"
#include "support/value.h"

namespace kw {

struct Objective {
  std::string metric;
  bool is_maximised = false;
  double weight = 1;
};

struct SweepPlan {
  // wafer-cli's autotuner file, with some keys of our own.
  static Result<SweepPlan> Read(const std::string& path, std::vector<std::string>& warnings);

  // From "NAME=a,b,c", where an item may be a range "first:last:step" or "first:last:*factor".
  Status AddParameter(std::string_view text);

  // Every point of the grid, or a seeded sample of it.
  Result<std::vector<Value::Object>> Configurations() const;

  std::string name;
  std::string folder;                // That commands run in; empty for the current one.
  Value::Object space;               // A list for each parameter.
  std::vector<std::string> command;  // With {NAME} for a parameter's value.
  bool is_shell = false;             // The command is one text, for sh.
  std::string impl;
  std::string reference;
  std::string compile;  // For sh.
  std::string filter;
  std::vector<std::pair<std::string, std::string>> metrics;  // Names, with their labels.
  std::vector<Objective> objectives;
  std::vector<std::string> conditions;  // Expressions over parameters and metrics.
  Value::List bounds;                   // Objects with a metric, and min, max or equals.
  std::optional<int64_t> max_trials;
  bool is_random = false;
  int64_t seed = 0;
  int64_t repeats = 1;
  int64_t parallel = 0;
  std::optional<int64_t> timeout_seconds;
};

// With each {NAME} of `values` replaced, quoted if it is for a shell. Other braces stay.
std::string Substitute(std::string_view text, const Value& values, bool for_shell);

}  // namespace kw

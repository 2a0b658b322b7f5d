// What to search over, and what counts as best.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "eval/sweep/sweep_report.h"
#include "support/result.h"
#include "support/value.h"

namespace kw {

// The number that a command prints after `label`.
struct PrintedMetric {
  std::string name;
  std::string label;
};

// A constraint in the form of wafer-cli's files. A limit that is not given is null.
struct MetricBound {
  std::string metric;
  Value min;
  Value max;
  Value equals;
  std::string text;  // As the user wrote it, for messages.
};

struct SweepPlan {
  // wafer-cli's autotuner file, with some keys of our own.
  static Result<SweepPlan> Read(const std::string& path, std::vector<std::string>& warnings);

  // From "NAME=a,b,c", where an item may be a range "first:last:step" or "first:last:*factor".
  Status AddParameter(std::string_view text);

  // Every point of the grid, or a seeded sample of it.
  Result<std::vector<Value::Object>> Configurations() const;

  bool has_candidate() const { return !impl.empty(); }

  // The limit for a trial's command or a --compile command.
  int64_t command_timeout_seconds() const {
    constexpr int64_t kUsualSeconds = 300;
    return timeout_seconds.value_or(kUsualSeconds);
  }

  std::string name;
  std::string folder;                // That commands run in; empty for the current one.
  KeyedList<Value::List> space;      // The values of each parameter.
  std::vector<std::string> command;  // With {NAME} for a parameter's value.
  bool is_shell = false;             // The command is one text, for sh.
  std::string impl;
  std::string reference;
  std::string compile;  // For sh.
  std::string filter;
  std::vector<PrintedMetric> metrics;
  std::vector<SweepObjective> objectives;
  std::vector<std::string> conditions;  // Expressions over parameters and metrics.
  std::vector<MetricBound> bounds;
  std::optional<int64_t> max_trials;
  bool is_random = false;
  int64_t seed = 0;
  int64_t repeats = 1;
  int64_t parallel = 0;
  std::optional<int64_t> timeout_seconds;
};

}  // namespace kw

// `diff` of two kept runs. run_diff_fields.cc describes each field.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "eval/runs.h"

namespace kw {

enum class RunChange : uint8_t {
  kFaster,
  kSlower,
  kNoMeasurableDifference,
  kNotCompared,
  kFixed,
  kBroken,
  kAdded,
  kRemoved,
};
template <>
inline constexpr auto kEnumNames<RunChange> =
    Names("faster", "slower", "no_measurable_difference", "not_compared", "fixed", "broken",
          "added", "removed");

struct RunFigureChange {
  std::string field;
  Figure old_value;
  Figure new_value;

  static RecordFields<RunFigureChange> Fields();
};

// One evaluation or trial, in both runs.
struct ComparedResult {
  std::string name;
  std::optional<TrialStatus> old_status;
  std::optional<TrialStatus> new_status;
  RunChange verdict = RunChange::kNotCompared;
  Figure ratio;
  Figure ratio_low;
  Figure ratio_high;
  std::vector<RunFigureChange> changes;

  static RecordFields<ComparedResult> Fields();
};

struct RunDiffReport {
  std::string old_run;
  std::string new_run;
  std::vector<ComparedResult> results;
  std::vector<std::string> notes;
  std::optional<std::vector<std::string>> artifacts;

  static RecordFields<RunDiffReport> Fields();
};

// Evaluations are paired by their candidate, and trials by their parameters. The runs must be of
// one kind.
Result<RunDiffReport> DiffRuns(const Run& old_run, const Run& new_run);

}  // namespace kw

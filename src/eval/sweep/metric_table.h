// From the figures that each job printed, in any unit, to each trial's metrics in one unit.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "eval/sweep/constraints.h"
#include "eval/sweep/plan.h"
#include "eval/sweep/units.h"

namespace kw {

// The results of one trial's jobs. One is null if an early end left that job undone.
using TrialRepeats = std::vector<const SweepJobResult*>;

class MetricTable {
 public:
  // `plan` must outlive it.
  MetricTable(const SweepPlan& plan, std::vector<std::string> names)
      : plan_(plan), names_(std::move(names)) {}

  const std::vector<std::string>& names() const { return names_; }

  // Fails if a metric's figures have no one unit. The other metrics still get theirs.
  Status ChooseUnits(const std::vector<TrialRepeats>& trials, const Constraints& constraints);

  // Sets the trial's `metrics` and `ranges`. ChooseUnits and all of `repeats` have succeeded.
  void Fill(const TrialRepeats& repeats, SweepTrial& trial) const;

  // Sets `units`, and adds a note for each metric whose figures were converted.
  void DescribeUnits(SweepReport& report) const;

 private:
  std::optional<Quantity> FigureOf(const SweepJobResult& result, const std::string& name) const;
  std::vector<Quantity> FiguresOf(const std::vector<TrialRepeats>& trials,
                                  const std::string& name) const;

  const SweepPlan& plan_;
  std::vector<std::string> names_;
  std::map<std::string, MetricUnit> units_;
};

}  // namespace kw

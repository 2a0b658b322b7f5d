#pragma once

#include <string>
#include <vector>

#include "eval/sweep/plan.h"
#include "model/expression.h"

namespace kw {

// A plan's constraints, checked against the names of its parameters and metrics.
class Constraints {
 public:
  static Result<Constraints> Of(const SweepPlan& plan, const std::vector<std::string>& metrics);

  // The first that `values` break; empty if none. Before a run, what is not known yet breaks
  // nothing.
  std::string Broken(const Value& values, bool has_run) const;

  // Whether any of them depends on this metric or parameter.
  bool Mention(const std::string& name) const;

 private:
  std::vector<Variable> variables_;
  std::vector<std::pair<std::string, Expression>> conditions_;
  Value::List bounds_;
};

// One configuration, with the median of its repeats.
struct Trial {
  Value::Object parameters;
  std::string status;  // success, failure, error, dropped, rejected (by a constraint) or pending.
  std::string message;
  Value::Object metrics;
  Value::Object ranges;  // Each metric's lowest and highest, or its confidence interval.
};

// `trials`, `best`, `pareto`, `summary` and `notes`. With several objectives the best has the
// highest weighted sum, once each is scaled to run from its worst value to its best.
Value::Object RankTrials(const std::vector<Trial>& trials,
                         const std::vector<Objective>& objectives);

}  // namespace kw

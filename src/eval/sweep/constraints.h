#pragma once

#include <string>
#include <vector>

#include "eval/sweep/plan.h"
#include "model/expression.h"

namespace kw {

// A plan's constraints, checked against the names of its parameters and metrics.
class Constraints {
 public:
  // It checks the names in the plan's objectives too.
  static Result<Constraints> Of(const SweepPlan& plan, const std::vector<std::string>& metrics);

  // The text of the first that `trial` breaks; empty if none. An unknown metric breaks nothing
  // before the trial has run, and breaks its constraints afterwards.
  std::string Broken(const SweepTrial& trial, bool has_run) const;

  // Whether any of them depends on this metric or parameter.
  bool Mention(const std::string& name) const;

 private:
  struct WrittenCondition {
    std::string text;
    Expression expression;
  };

  std::vector<Variable> variables_;
  std::vector<WrittenCondition> conditions_;
  std::vector<MetricBound> bounds_;
};

}  // namespace kw

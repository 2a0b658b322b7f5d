#include "eval/sweep/constraints.h"

#include <algorithm>

#include "eval/keyed_list.h"
#include "support/text.h"

namespace kw {
namespace {

FieldType TypeOf(const Value& parameter) {
  if (parameter.is_text()) return FieldType::kText;
  return parameter.number() ? FieldType::kNumber : FieldType::kFlag;
}

Status CheckName(const std::string& name, const std::vector<Variable>& variables) {
  if (std::ranges::find(variables, name, &Variable::name) != variables.end()) return {};
  std::vector<std::string> names(variables.size());
  std::ranges::transform(variables, names.begin(), &Variable::name);
  return FailUsage("'{}' is no metric or parameter; there are {}", name, JoinWithAnd(names));
}

Status CheckIsNumeric(const SweepObjective& objective, const SweepPlan& plan) {
  const Value::List* values = ItemAt(plan.space, objective.metric);
  if (values == nullptr) return {};  // It is a metric.
  for (const Value& value : *values) {
    if (!value.number())
      return FailUsage("{} cannot be an objective, because its value '{}' is no number",
                       objective.metric, PlainText(value));
  }
  return {};
}

// A value that cannot be compared with a limit does not meet it.
bool Meets(const Value& value, const MetricBound& bound) {
  const bool meets_min = bound.min.is_null() || Compare(value, bound.min) >= 0;
  const bool meets_max = bound.max.is_null() || Compare(value, bound.max) <= 0;
  const bool meets_equals = bound.equals.is_null() || Compare(value, bound.equals) == 0;
  return meets_min && meets_max && meets_equals;
}

}  // namespace

Result<Constraints> Constraints::Of(const SweepPlan& plan,
                                    const std::vector<std::string>& metrics) {
  Constraints constraints;
  constraints.bounds_ = plan.bounds;
  std::vector<Variable>& variables = constraints.variables_;
  for (const auto& [name, values] : plan.space)
    variables.push_back({.name = name, .type = TypeOf(values.front())});
  for (const std::string& name : metrics)
    variables.push_back({.name = name, .type = FieldType::kNumber});

  for (const SweepObjective& objective : plan.objectives)
    KW_CHECK(CheckName(objective.metric, variables));
  for (const MetricBound& bound : plan.bounds) KW_CHECK(CheckName(bound.metric, variables));
  for (const SweepObjective& objective : plan.objectives) KW_CHECK(CheckIsNumeric(objective, plan));
  for (const std::string& text : plan.conditions) {
    KW_TRY(Expression expression, Expression::Compile(text, variables));
    constraints.conditions_.push_back({.text = text, .expression = std::move(expression)});
  }
  return constraints;
}

std::string Constraints::Broken(const SweepTrial& trial, bool has_run) const {
  const auto lookup = [&](size_t variable) { return trial.ValueOf(variables_[variable].name); };
  for (const WrittenCondition& condition : conditions_) {
    const std::optional<bool> holds = condition.expression.Evaluate(lookup);
    if (!holds.has_value() && !has_run) continue;
    if (holds != true) return condition.text;
  }
  for (const MetricBound& bound : bounds_) {
    const Value value = trial.ValueOf(bound.metric);
    if (value.is_null() && !has_run) continue;
    if (!Meets(value, bound)) return bound.text;
  }
  return "";
}

bool Constraints::Mention(const std::string& name) const {
  for (const WrittenCondition& condition : conditions_) {
    for (const size_t variable : condition.expression.used()) {
      if (variables_[variable].name == name) return true;
    }
  }
  return std::ranges::find(bounds_, name, &MetricBound::metric) != bounds_.end();
}

}  // namespace kw

#include "model/expression.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "model/expression_node.h"
#include "support/text.h"

namespace kw {
namespace {

using Node = Expression::Node;
using enum Node::Operator;

Value Calculate(Node::Operator op, std::optional<double> left, std::optional<double> right) {
  if (!left || !right) return {};
  if (op == kAdd) return *left + *right;
  if (op == kSubtract) return *left - *right;
  if (op == kMultiply) return *left * *right;
  if (*right == 0) return {};
  return op == kDivide ? *left / *right : std::fmod(*left, *right);
}

Value Relate(Node::Operator op, const Value& left, const Value& right) {
  if (left.is_null() || right.is_null()) return {};
  if (op == kEqual) return left == right;
  if (op == kNotEqual) return left != right;
  const std::partial_ordering order = Compare(left, right);
  if (order == std::partial_ordering::unordered) return {};
  if (op == kLess) return order < 0;
  if (op == kLessOrEqual) return order <= 0;
  return op == kGreater ? order > 0 : order >= 0;
}

// `or` if `decisive` is true, and `and` if it is false.
template <typename Operands, typename Test>
Value Combine(bool decisive, const Operands& operands, const Test& test) {
  bool unknown = false;
  for (const auto& operand : operands) {
    const std::optional<bool> result = test(operand).flag();
    if (result == decisive) return decisive;
    unknown = unknown || !result.has_value();
  }
  return unknown ? Value() : Value(!decisive);
}

Value Matches(const Regex& regex, const Value& subject) {
  if (subject.is_null()) return {};
  if (!subject.is_list()) return regex.FoundIn(PlainText(subject));
  return std::ranges::any_of(subject.list(),
                             [&](const Value& item) { return regex.FoundIn(PlainText(item)); });
}

Value MemberOf(const Value& object, const Node& node) {
  const Value& member = object[node.member];
  return member.is_null() && object.is_object() && node.absent_is_zero ? Value(0) : member;
}

struct Scope {
  const Expression::Lookup& lookup;
  Expression::Twins twins = Expression::Twins::kUnrelated;
  const std::map<std::string_view, double>* trial_values = nullptr;  // By field, without "old.".
};

Value ValueOf(const Node& node, const Scope& scope);

std::string_view FieldOf(const Node& variable) {
  std::string_view name = variable.spelling;
  if (!Consume(name, "old.")) Consume(name, "new.");
  return name;
}

Value VariableValue(const Node& node, const Scope& scope) {
  if (scope.trial_values != nullptr && scope.trial_values->contains(FieldOf(node)))
    return scope.trial_values->at(FieldOf(node));
  const Value value = scope.lookup(node.variable);
  return node.member.empty() ? value : MemberOf(value, node);
}

void CollectVariables(const Node& node, std::vector<const Node*>& variables) {
  if (node.op == kVariable) variables.push_back(&node);
  for (const Node& operand : node.operands) CollectVariables(operand, variables);
}

// The fields that are unknown in `comparison`. Empty unless it names each in its old and new form.
std::vector<std::string_view> UnknownTwins(const Node& comparison, const Scope& scope) {
  std::vector<const Node*> variables;
  CollectVariables(comparison, variables);
  std::vector<std::string_view> unknown;
  for (const Node* variable : variables) {
    if (!VariableValue(*variable, scope).is_null()) continue;
    const bool has_twin = std::ranges::any_of(variables, [&](const Node* other) {
      return FieldOf(*other) == FieldOf(*variable) &&
             other->spelling.starts_with("old.") != variable->spelling.starts_with("old.");
    });
    if (!has_twin) return {};
    unknown.push_back(FieldOf(*variable));
  }
  return unknown;
}

// Decides a comparison of unknown figures that are the same in both builds, by trying values.
// `spills > old.spills` is false at 0, 1 and 10^12, so it is false. `spills > 0.5 * old.spills` is
// false at 0 and true at 1, so it stays unknown.
//
// Figures are never negative, and gates are linear in them, as `spills > 1.1 * old.spills + 4` is.
// So a comparison that comes out alike for the least and the greatest values does so for all.
Value RelateTwins(const Node& comparison, const Scope& scope) {
  const std::vector<std::string_view> unknown = UnknownTwins(comparison, scope);
  std::map<std::string_view, double> trial_values;
  for (const std::string_view field : unknown) trial_values[field] = 0;
  const Scope trial{.lookup = scope.lookup, .trial_values = &trial_values};
  Value at_zero = ValueOf(comparison, trial);
  for (const std::string_view field : unknown) {
    // It ends on 0, so that one field varies at a time.
    for (const double value : {1.0, 1e12, 0.0}) {
      trial_values[field] = value;
      if (ValueOf(comparison, trial) != at_zero) return {};
    }
  }
  return at_zero;
}

Value ValueOf(const Node& node, const Scope& scope) {
  const auto evaluate = [&](const Node& operand) { return ValueOf(operand, scope); };
  switch (node.op) {
    case kLiteral:
      return node.literal;
    case kVariable:
      return VariableValue(node, scope);
    case kOr:
    case kAnd:
      return Combine(node.op == kOr, node.operands, evaluate);
    default:
      break;
  }
  const Value left = evaluate(node.operands[0]);
  switch (node.op) {
    case kNot:
      return left.flag() ? Value(left.flag() == false) : Value();
    case kIsNull:
      return left.is_null();
    case kMatches:
      return node.regex ? Matches(*node.regex, left) : Value();
    case kIn:
      return Combine(true, std::span(node.operands).subspan(1),
                     [&](const Node& choice) { return Relate(kEqual, left, evaluate(choice)); });
    default:
      const Value right = evaluate(node.operands[1]);
      if (node.op >= kAdd) return Calculate(node.op, left.number(), right.number());
      const bool is_unknown = left.is_null() || right.is_null();
      if (is_unknown && scope.twins == Expression::Twins::kEqual) return RelateTwins(node, scope);
      return Relate(node.op, left, right);
  }
}

void CollectReferences(const Node& node, const Expression::Lookup& lookup, Value::Object& found) {
  if (node.op == kVariable &&
      std::ranges::find(found, node.spelling, &Value::Member::key) == found.end()) {
    found.push_back({node.spelling, ValueOf(node, {lookup})});
  }
  for (const Node& operand : node.operands) CollectReferences(operand, lookup, found);
}

bool HasNullTest(const Node& node, size_t variable) {
  if (node.op == kIsNull && node.operands[0].op == kVariable &&
      node.operands[0].variable == variable)
    return true;
  return std::ranges::any_of(node.operands,
                             [&](const Node& operand) { return HasNullTest(operand, variable); });
}

}  // namespace

std::optional<bool> Expression::Evaluate(const Lookup& lookup, Twins twins) const {
  return ValueOf(*root_, {lookup, twins}).flag();
}

bool Expression::TestsForNull(size_t variable) const { return HasNullTest(*root_, variable); }

Value::Object Expression::References(const Lookup& lookup) const {
  Value::Object found;
  CollectReferences(*root_, lookup, found);
  return found;
}

}  // namespace kw

// A predicate is a tree. And, Or, Not and AMDGPU have other predicates for their value, and the
// leaves are decided by the rules in predicate_rules.cc. With k = 100,
//
//   {type: And, value: [{type: TruePred}, {type: BoundSizeMultiple, value: 8}]}
//
// gives the objection of its second part: "k = 100 is not a multiple of 8".
#include "gemm/runtime/predicates.h"

#include "gemm/runtime/predicate_rules.h"
#include "support/text.h"

namespace kw::gemm {

std::optional<Objection> ObjectionTo(const Value& predicate, const GemmProblem& problem,
                                     const Device& device, std::set<std::string>& assumed) {
  const std::string_view name = predicate["type"].text();
  const Value& value = predicate["value"];
  PredicateRule rule = RuleOf2024(name);
  if (rule == nullptr) rule = LaterRule(name);
  if (rule != nullptr) {
    std::optional<std::string> reason = rule({.value = value,
                                              .index = predicate["index"].integer().value_or(0),
                                              .problem = problem,
                                              .asked = problem.type,
                                              .device = device,
                                              .assumed = assumed});
    if (!reason) return std::nullopt;
    return Objection{.predicate = name, .reason = std::move(*reason)};
  }

  const auto objection_to = [&](const Value& part) {
    return ObjectionTo(part, problem, device, assumed);
  };
  if (name == "AMDGPU") return objection_to(value);
  if (name == "Not") {
    if (objection_to(value)) return std::nullopt;
    return Objection{.predicate = name, .reason = Format("it excludes {}", value["type"].text())};
  }
  if (name == "And") {
    for (const Value& part : value.list()) {
      if (std::optional<Objection> first = objection_to(part)) return first;
    }
    return std::nullopt;
  }
  if (name == "Or") {
    std::optional<Objection> last;
    for (const Value& part : value.list()) {
      last = objection_to(part);
      if (!last) break;
    }
    return last;
  }
  assumed.emplace(name);
  return std::nullopt;
}

std::optional<Objection> ObjectionToSolution(const Value& record, const GemmProblem& problem,
                                             const Device& device, std::set<std::string>& assumed) {
  for (const char* name : {"hardwarePredicate", "problemPredicate", "taskPredicate"}) {
    const Value& predicate = record[name];
    if (predicate.is_null()) continue;
    if (auto objection = ObjectionTo(predicate, problem, device, assumed)) return objection;
  }
  return std::nullopt;
}

bool IsLaterPredicate(std::string_view name) { return LaterRule(name) != nullptr; }

void FindUnknownPredicates(const Value& predicate, std::set<std::string>& unknown) {
  const std::string_view name = predicate["type"].text();
  if (IsOneOf(name, {"AMDGPU", "Not"})) return FindUnknownPredicates(predicate["value"], unknown);
  if (IsOneOf(name, {"And", "Or"})) {
    for (const Value& part : predicate["value"].list()) FindUnknownPredicates(part, unknown);
    return;
  }
  // The runtime knows these, though we have no rule for them.
  if (IsOneOf(name, {"CEqualsD", "CDStridesEqual", "TargetProcessor"})) return;
  if (RuleOf2024(name) == nullptr) unknown.emplace(name);
}

}  // namespace kw::gemm

// How each predicate that holds no others is decided.
#pragma once

#include <set>

#include "gemm/runtime/problem.h"

namespace kw::gemm {

// One predicate, and all that it may ask about.
struct PredicateTest {
  const Value& value;  // The predicate's. It says what a solution or a shard offers or needs.
  int64_t index;       // Which size or stride the predicate is about, for those that say.
  const GemmProblem& problem;
  const ProblemType& asked;  // The problem's.
  const Device& device;
  std::set<std::string>& assumed;
};

// Gives the reason why the predicate fails, or nothing if it holds.
using PredicateRule = std::optional<std::string> (*)(const PredicateTest&);

// By the predicate's type, or null. The 2024 runtime refuses a catalogue that has a later one.
PredicateRule RuleOf2024(std::string_view name);
PredicateRule LaterRule(std::string_view name);

}  // namespace kw::gemm

// A catalogue's predicates, as the 2024 runtime decides them.
#pragma once

#include <set>

#include "gemm/runtime/problem.h"

namespace kw::gemm {

struct Objection {
  std::string_view predicate;  // The type of the one that failed, such as "TypesEqual".
  std::string reason;          // For people.
};

// Why `predicate` fails, or nothing if it holds. One that is unknown, or needs what `device` leaves
// open, is taken to hold, and named in `assumed`.
std::optional<Objection> ObjectionTo(const Value& predicate, const GemmProblem& problem,
                                     const Device& device, std::set<std::string>& assumed);

// The same for all the predicates of a solution's record.
std::optional<Objection> ObjectionToSolution(const Value& record, const GemmProblem& problem,
                                             const Device& device, std::set<std::string>& assumed);

// Whether we can decide it, though the 2024 runtime does not know it.
bool IsLaterPredicate(std::string_view name);

// Adds the names in or below `predicate` that the 2024 runtime does not know.
void FindUnknownPredicates(const Value& predicate, std::set<std::string>& unknown);

}  // namespace kw::gemm

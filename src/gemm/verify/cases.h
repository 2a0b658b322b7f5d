#pragma once

#include "gemm/verify/trial.h"

namespace kw::gemm {

// Small problems that a solution's predicates allow, and that between them take each path through
// its kernel. Fails, with the reason, if it cannot be verified.
Result<std::vector<Trial>> CasesFor(const StoredSolution& solution, const Device& device);

}  // namespace kw::gemm

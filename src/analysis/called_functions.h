#pragma once

#include "analysis/query.h"

namespace kw {

// Where --kernel matches no kernel but does match functions that kernels call, replaces the
// report's kernels with those functions, read to `depth`. Returns whether it did.
bool SelectCalledFunctions(const Query& query, Scanner& scanner, Depth depth, Report& report);

}  // namespace kw

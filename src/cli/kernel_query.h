// What `analyze`, `diff` and `emulate` share: their way of choosing kernels.
#pragma once

#include "analysis/query.h"
#include "cli/commands.h"
#include "cli/progress.h"

namespace kw {

// `progress` outlives the query.
Result<Query> CompileQuery(const QueryArguments& arguments, bool for_diff, Progress& progress);

// A usage error for a format that cannot show one table alone.
Status CheckSuitsTable(OutputFormat format);

}  // namespace kw

// Kept runs, and the differences between two.
#pragma once

#include "eval/run_diff.h"
#include "eval/run_records.h"
#include "render/html/html.h"
#include "render/result.h"

namespace kw {

// The views refer to their result, which must outlive them.
ResultViews ViewsOf(const RunList& list);
ResultViews ViewsOf(const RunDiffReport& diff);

// For people, the command and its git state. Then what the command itself printed.
ResultViews ViewsOf(const KeptEvalRun& run);
ResultViews ViewsOf(const KeptSweepRun& run, int64_t top);
ResultViews ViewsOf(const KeptProfileRun& run);

}  // namespace kw

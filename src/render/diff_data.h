// A diff for programs.
#pragma once

#include "model/diff_report.h"
#include "render/table.h"

namespace kw {

void WriteDiffJson(const DiffReport& report, Output& output);

// One row for each changed field, and one for a pair that has none.
Table DiffRows(const DiffReport& report);

}  // namespace kw

// The part of `diff` that compares profiles and traces.
#pragma once

#include "model/diff_report.h"
#include "render/page.h"

namespace kw {

// `shows_all` lifts the limit on rows.
void WriteMeasuredDiff(const DiffReport& report, bool shows_all, Page& page);

// Of a table of changed fields.
std::vector<Column> ChangeColumns();

// "+8" or "-0.5". Empty unless the values are numbers.
std::string DeltaText(const FieldChange& change);

}  // namespace kw

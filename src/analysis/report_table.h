#pragma once

#include <string_view>
#include <vector>

#include "model/table_query.h"

namespace kw {

// A table of the result of `analyze`, and what has to run to fill it.
struct ReportTable {
  std::vector<std::string_view> path;  // As in {"kernels", "loops"}.
  Depth depth = Depth::kCounts;
  bool is_part_of_launches = false;
};

// The table that `selection` names. Any mistake in `selection` is a usage error.
Result<ReportTable> FindReportTable(const Selection& selection);

}  // namespace kw

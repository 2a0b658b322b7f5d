#pragma once

#include "model/records.h"
#include "model/report.h"
#include "render/table.h"

namespace kw {

// The kinds of record that --filter, --sort and --fields of `analyze` apply to, all at once.
enum class KernelTable : uint8_t { kKernels, kLaunches, kTimelines };
template <>
inline constexpr auto kEnumNames<KernelTable> = Names("kernels", "launches", "timelines");

struct ReportView {
  OutputFormat format = OutputFormat::kText;
  std::vector<const AnyField*> fields;     // The only ones to show, if any.
  std::vector<const AnyField*> mentioned;  // By --filter or --sort. Overviews add them.
  std::optional<KernelTable> table;        // Empty for the leading one.
  bool is_selected = false;                // By --kernel.
  bool is_sorted = false;
  bool shows_all = false;  // The user has set the number of rows.
  bool listing = false;
};

// Problems appear only in JSON and Markdown, and the gate in all but CSV.
void WriteReport(const Report& report, const ReportView& view, Output& output);

}  // namespace kw

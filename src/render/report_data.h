// A report for programs.
#pragma once

#include "model/report.h"
#include "model/table_query.h"
#include "render/report_view.h"

namespace kw {

void WriteReportJson(const Report& report, const ReportView& view, Output& output);

// The one table that CSV or --fields can show: the one that `view` names, or else the first of
// traced kernels, launches and compiled kernels that was read and has every chosen field.
Table LeadingTable(const Report& report, const ReportView& view);

// Prints the table that `selection` names, whose whole path is `path`. JSON is the whole report
// with that table narrowed.
Status WriteReportTable(const Report& report, const std::vector<std::string_view>& path,
                        const Selection& selection, OutputFormat format, Output& output);

}  // namespace kw

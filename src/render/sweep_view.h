#pragma once

#include <string>
#include <vector>

#include "eval/sweep/sweep_report.h"
#include "render/result.h"

namespace kw {

// People see the `top` best trials, the Pareto front, and `top` of those that were left out. The
// views refer to `report`, which must outlive them.
ResultViews ViewsOf(const SweepReport& report, int64_t top);

// The CSV of a sweep that has no report yet.
Table SweepJobsTable(const std::vector<SweepJobResult>& results);

// "3 ranked, 1 failed"
std::string TrialCountsText(const SweepSummary& summary);

// The counts that are not zero, each before its words.
std::string CountsText(std::initializer_list<std::pair<int64_t, std::string_view>> counts);

// In full if it is whole, and else to five digits. "-" if unknown.
std::string MetricText(Figure figure);

}  // namespace kw

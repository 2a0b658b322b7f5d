#pragma once

#include "model/launch.h"
#include "render/page.h"
#include "render/report_view.h"

namespace kw {

// Each report's kernels by time, with their diagnoses. For one report, also its top kernel in full.
void WriteLaunches(const LaunchList& launches, const ReportView& view, Page& page);

}  // namespace kw

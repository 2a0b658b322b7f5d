#pragma once

#include "gemm/build/build_report.h"
#include "gemm/build/plan.h"

namespace kw::gemm {

// Fills in how much of the logic can be built, and why not the rest.
void AddCoverage(std::span<const Source> sources, BuildReport& report);

}  // namespace kw::gemm

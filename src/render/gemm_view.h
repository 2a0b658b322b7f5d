// The results of `gemm`, for people and as CSV. Each result must outlive its views.
#pragma once

#include "gemm/build/build_report.h"
#include "gemm/explanation.h"
#include "gemm/results.h"
#include "gemm/verify/verdicts.h"
#include "render/result.h"

namespace kw {

// In the order of the numbers of --verbose.
enum class BuildDetail : uint8_t { kOnlyFailure, kSummary, kEachUnsupportedSolution };

ResultViews ViewsOf(const gemm::Listing& listing);
ResultViews ViewsOf(const gemm::Explanation& explanation, bool shows_arguments);
ResultViews ViewsOf(const gemm::LogExplanation& log);
ResultViews ViewsOf(const gemm::CheckReport& report);
ResultViews ViewsOf(const gemm::PruneReport& report);
ResultViews ViewsOf(const gemm::VerifyReport& report);
ResultViews ViewsOf(const gemm::BuildReport& report, BuildDetail detail);

}  // namespace kw

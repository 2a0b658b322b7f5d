// The results of `roofline`, for people.
#pragma once

#include "render/page.h"
#include "roofline/diffusion.h"
#include "roofline/kernels.h"
#include "roofline/llm_result.h"
#include "roofline/models/summary.h"

namespace kw {

void DrawModelSummary(const ModelSummary& summary, Page& page);

// `result` must have a snapshot.
void DrawServingSnapshot(const LlmRoofline& result, Page& page);

void DrawServingSweep(const LlmRoofline& result, Page& page);
void DrawDiffusionRoofline(const DiffusionRoofline& result, Page& page);

// With its first `top` kernels.
void DrawTraceRoofline(const TraceRoofline& result, size_t top, Page& page);

}  // namespace kw

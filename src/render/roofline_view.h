// The results of `roofline`, in every format. HTML takes no selection.
#pragma once

#include "render/result.h"
#include "roofline/diffusion.h"
#include "roofline/kernels.h"
#include "roofline/llm_result.h"
#include "roofline/models/summary.h"

namespace kw {

Status WriteModelSummary(const ModelSummary& summary, OutputFormat format,
                         const Selection& selection, Output& output);

Status WriteLlmRoofline(const LlmRoofline& result, OutputFormat format, const Selection& selection,
                        Output& output);

Status WriteDiffusionRoofline(const DiffusionRoofline& result, OutputFormat format,
                              const Selection& selection, Output& output);

// `top` limits the rows of its own view.
Status WriteTraceRoofline(const TraceRoofline& result, size_t top, OutputFormat format,
                          const Selection& selection, Output& output);

}  // namespace kw

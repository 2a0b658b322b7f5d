// `metrics` and `gpus`.
#pragma once

#include "reference/gpu_list.h"
#include "reference/metrics.h"
#include "render/result.h"

namespace kw {

// The views refer to their argument. CSV has only the first table that is present.
ResultViews MetricsViews(const Metrics& metrics);
ResultViews GpuViews(const GpuList& list);

// For what Explain gave about `name`.
ResultViews ExplanationViews(std::string_view name, const Metrics& explanation);

}  // namespace kw

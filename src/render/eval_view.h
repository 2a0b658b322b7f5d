#pragma once

#include <string>

#include "eval/evaluation.h"
#include "render/result.h"

namespace kw {

// The views refer to their result, which must outlive them.
ResultViews ViewsOf(const Evaluation& result);
ResultViews ViewsOf(const EvalBatch& batch);

// "2.31× faster (2.27 to 2.35)", or that there is no measurable difference.
std::string SpeedupText(Figure speedup, Figure low, Figure high);

}  // namespace kw

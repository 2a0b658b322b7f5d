// What is done to a float result once it is rounded: the flushing of denormals, omod and clamp, in
// that order. They work on its bits, so that every format and every host is treated alike.
#pragma once

#include "emulator/vector/plan.h"

namespace kw::emulator {

// Of the plan's result, in place.
using OutputModifier = void (*)(const ResultPlan& plan, const LaneContext& context, Lanes* result);

OutputModifier OutputModifierFor(LaneType type);

KW_INLINE bool FlushesResult(const ResultPlan& plan, FloatMode mode) {
  if (plan.denormals == Denormals::kByMode) return mode.flushes_outputs(plan.type.bits);
  return plan.denormals == Denormals::kFlushed;
}

}  // namespace kw::emulator

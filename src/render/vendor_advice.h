// What the rules of Nsight Compute said of a launch, as its report stores it.
#pragma once

#include "model/launch.h"
#include "render/page.h"

namespace kw {

// Whether one of a launch's recommendations is about the profiler, and not about the kernel.
bool IsRuleFailure(const ProfilerAdvice& rule);

// The largest estimate comes first. Unless `in_full`, a few are shown, in a sentence or two each.
void WriteVendorAdvice(const Launch& launch, bool in_full, Page& page);

}  // namespace kw

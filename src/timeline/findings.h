#pragma once

#include <span>

#include "model/timeline.h"

namespace kw {

// Replaces the timeline's findings. They follow from its fields, before any kernels are left out.
void SetFindings(Timeline& timeline);

std::span<const FindingInfo> TimelineFindingKinds();

}  // namespace kw

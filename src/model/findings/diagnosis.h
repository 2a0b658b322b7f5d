#pragma once

#include "model/kernel.h"
#include "model/launch.h"
#include "model/timeline.h"

namespace kw {

// Sets the bottleneck, its advice, the findings and the missing sections, from the launch's figures
// alone. So the same rules serve both vendors and saved reports. AMD's missing counters are left as
// the reader set them, because only it sees which were collected.
void Diagnose(Launch& launch);

// Each replaces the record's findings, most severe first. A timeline's follow from its fields, so
// call it before any of its kernels are left out.
void SetFindings(Kernel& kernel);
void SetFindings(Timeline& timeline);

}  // namespace kw

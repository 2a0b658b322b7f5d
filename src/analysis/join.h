#pragma once

#include <functional>
#include <span>

#include "model/report.h"

namespace kw {

// Ties each launch (from a profiler's report) and traced kernel (from a timeline) to the compiled
// kernels that it may be, and gives it their resources, occupancy and findings at its real launch
// size. A traced kernel also gets the bottleneck of a profiled launch of the same size, and both
// get their attainment, which is how near they come to the roofline.
//
// `deepen` is first given the compiled kernels that take most time. It may run the costly flow
// analyses (control flow, liveness and waits) on them, whose findings the join then passes on.
void JoinMeasurements(Report& report, const std::function<void(std::span<Kernel* const>)>& deepen);

}  // namespace kw

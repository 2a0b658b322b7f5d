#pragma once

#include <string_view>

#include "isa/amd/counts.h"
#include "kernels/amd/call_graph.h"
#include "model/kernel.h"

namespace kw {

// Sets the instruction counts of `kernel` from its own `code`, whose counts are `own`, and from the
// functions that it reaches. Adds their spills to those that the kernel has already.
void ApplyCodeCounts(const Code& code, Counts own, const ReachedCode& reach, Kernel& kernel);

// Adds the spills of a function's own code.
void AddSpills(const DeviceFunction& function, Kernel& kernel);

}  // namespace kw

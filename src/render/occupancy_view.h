#pragma once

#include "model/kernel.h"
#include "render/result.h"

namespace kw {

// Prints the calculator's imagined kernel as its vendor's result.
Status WriteOccupancy(const Kernel& kernel, OutputFormat format, const Selection& selection,
                      Output& output);

}  // namespace kw

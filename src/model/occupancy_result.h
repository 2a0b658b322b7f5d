// The results of `occupancy`. The calculator imagines a kernel, and each vendor's result is the
// part of that kernel which bears on occupancy.
#pragma once

#include "model/kernel.h"

namespace kw {

struct AmdOccupancyResult : Kernel {
  static RecordFields<AmdOccupancyResult> Fields();
};

struct NvidiaOccupancyResult : Kernel {
  static RecordFields<NvidiaOccupancyResult> Fields();
};

}  // namespace kw

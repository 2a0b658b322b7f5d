#pragma once

#include <cstdint>

#include "isa/amd/code.h"

namespace kw {

// In the units of a kernel's metadata: one for each register that a spill stores.
struct FrameSpills {
  int64_t vgprs = 0;
  int64_t sgprs = 0;
  bool is_complete = true;  // False if some stores could be either spills or an array's.
};

// For a called function, of whose spills the metadata says nothing.
FrameSpills CountFrameSpills(const Code& function);

}  // namespace kw

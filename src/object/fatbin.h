#pragma once

#include "input/reader.h"

namespace kw {

// One or more NVIDIA fatbins back to back, as in a .nv_fatbin section.
extern const Reader kFatbinReader;

}  // namespace kw

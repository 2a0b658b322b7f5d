#pragma once

#include "input/reader.h"

namespace kw {

// PTX gives launch bounds, shared memory and a mix of its own instructions. Its registers are
// virtual, so their number stays unknown.
extern const Reader kPtxReader;

}  // namespace kw

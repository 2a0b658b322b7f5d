#pragma once

#include "input/reader.h"

namespace kw {

// The output of `ptxas -v`, alone or inside a build log. It is the only source of spill bytes.
extern const Reader kPtxasLogReader;

}  // namespace kw

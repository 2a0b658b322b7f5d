#pragma once

#include <string_view>
#include <vector>

#include "input/reader.h"

namespace kw {

// MLIR text: Triton's dialects, and the GPU dialect that FlyDSL uses. Where it embeds a compiled
// binary, that is read instead, with the launch sizes from the text.
extern const Reader kMlirReader;

// What the text says of each kernel that it defines or launches.
std::vector<Kernel> ReadMlirFacts(std::string_view text);

}  // namespace kw

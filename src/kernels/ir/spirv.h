#pragma once

#include "input/reader.h"

namespace kw {

// The SPIR-V that clang writes for --offload-arch=amdgcnspirv, as a binary and as text.
extern const Reader kSpirvReader;
extern const Reader kSpirvTextReader;

}  // namespace kw

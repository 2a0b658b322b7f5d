#pragma once

#include <vector>

#include "input/reader.h"
#include "kernels/nvidia/cubin_file.h"
#include "kernels/nvidia/sass.h"

namespace kw {

// Sets what follows from the code of `entry` and of all that it can reach: registers, stack,
// spills, tensor memory and called functions. Adds the records that it makes to `mixes`, `kernel`
// first.
void ReadCubinCode(const CubinFile& file, const CubinFunction& entry, const ReadOptions& options,
                   Kernel& kernel, std::vector<MixRequest>& mixes);

}  // namespace kw

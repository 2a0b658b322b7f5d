// With LocalSplitU, each group of waves has multiplied its own part of k, and all groups hold
// partial results for the same tile. The other parts send theirs to part 0 through LDS, and then
// end.
#pragma once

#include "gemm/generate/accumulators.h"

namespace kw::gemm {

// The LDS in which all the other parts can send one quad for each thread. 0 if there is one part.
int LocalSplitBytesPerQuad(const Design& design);

// It overwrites the first `lds_bytes` of LDS, which must be at least the above.
void SumLocalSplit(Program& program, const Design& design, const Accumulators& accumulators,
                   int lds_bytes);

}  // namespace kw::gemm

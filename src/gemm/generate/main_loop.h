#pragma once

#include "gemm/generate/accumulators.h"
#include "gemm/generate/work.h"

namespace kw::gemm {

struct TileProduct {
  Accumulators accumulators;
  std::array<Operand, 2> applied_scales;  // Of A and B. Empty unless Design::is_prescaled.
};

// Multiplies the workgroup's tiles of A and B over its slice of k. With LocalSplitU, only the waves
// that are left with the whole results go on.
TileProduct MultiplyTiles(Program& program, const Design& design, Arguments& arguments,
                          const Work& work);

int LdsBytesOf(const Design& design);

}  // namespace kw::gemm

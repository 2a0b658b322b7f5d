// The cache that a CU's vector memory instructions reach first: vL1D on CDNA, and GL0 on RDNA.
#pragma once

#include "hardware/amd_targets.h"

namespace kw {

// Sources: Linux's amdkfd/kfd_crat.c for gfx90a and RDNA 1 and 2, and the AMDGPU kernel
// optimization guide in nod-ai/amd-shark-ai for CDNA 3 and 4. Later RDNA is taken to be the same.
inline int VectorCacheLineBytes(const AmdFamily& family) {
  const MatrixUnit unit = family.rates.matrix;
  const bool is_cdna3_or_4 = unit == MatrixUnit::kCdna3 || unit == MatrixUnit::kCdna4;
  return is_cdna3_or_4 || family.generation >= 10 ? 128 : 64;
}

}  // namespace kw

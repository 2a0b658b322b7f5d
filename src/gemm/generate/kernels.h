// The two kinds of kernel that we generate. design.h has the terms that this folder uses, and
// gemm_kernel.cc says which file does what.
#pragma once

#include "gemm/generate/arguments.h"
#include "gemm/generate/design.h"

namespace kw::gemm {

inline constexpr int kSumThreads = 256;

Program GemmKernel(const Design& design, const ArgumentLayout& layout);

// Adds up split-K's slices and applies the epilogue. The runtime starts one thread for each `width`
// elements.
Program SumKernel(const ProblemType& type, Type bias_type, int width, const ArgumentLayout& layout);

}  // namespace kw::gemm

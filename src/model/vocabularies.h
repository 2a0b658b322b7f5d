// Closed sets of words that records hold as text, for the `.values` of rows in several tables.
// A filter refuses a word that its field's list lacks, so each list must be complete.
#pragma once

#include "support/enum_names.h"

namespace kw {

// What CategoryOf, in timeline/categories.h, can make of a kernel.
inline constexpr auto kKernelCategoryNames =
    Names("gemm", "attention", "convolution", "normalisation", "reduction", "elementwise",
          "communication", "copies", "other");

// Of any GPU work in a trace, which may also be a graph that was recorded whole.
inline constexpr auto kWorkCategoryNames =
    Names("gemm", "attention", "convolution", "normalisation", "reduction", "elementwise",
          "communication", "copies", "graphs", "other");

// The names of Roof, which belongs to a higher layer.
inline constexpr auto kRooflineBoundNames = Names("compute", "memory");

// Whether A and B of a GEMM are transposed.
inline constexpr auto kTransposeNames = Names("NN", "NT", "TN", "TT");

// Each vendor's part of kOccupancyLimiterNames.
inline constexpr auto kAmdLimiterNames =
    Names("vgprs", "sgprs", "lds", "wave_slots", "barriers", "workgroup_size");
inline constexpr auto kNvidiaLimiterNames = Names("registers", "shared_memory", "tensor_memory",
                                                  "warps", "blocks", "barriers", "workgroup_size");

}  // namespace kw

// The arithmetic of matrix instructions, on plain arrays. `a` is [block][k][row], `b` is
// [block][k][column], and `sums` is [block][row][column]. Each sum takes its products in the order
// of k, by fused multiply-adds, so every host gives the same bits.
#pragma once

#include <cstdint>

namespace kw::emulator {

struct ProductShape {
  int blocks = 1;
  int size = 0;  // Of rows and of columns: 4, 16 or 32.
  int depth = 0;
};

// When the value that a sum already has is counted.
enum class Accumulation : uint8_t {
  kFirst,  // Each product is added to it in turn.
  kLast,   // The products are summed by themselves, and then added to it.
};

template <typename T>
using DenseProduct = void (*)(const ProductShape& shape, const T* a, const T* b, T* sums);

DenseProduct<float> FloatProductFor(int size, Accumulation accumulation);
DenseProduct<double> DoubleProductFor(int size);  // Of Accumulation::kFirst.

// `a` has half the depth. Its elements 2i and 2i + 1 stand at k = 4i plus their `positions`, which
// are laid out as `a` is. Of Accumulation::kLast.
using SparseProduct = void (*)(const ProductShape& shape, const float* a, const float* positions,
                               const float* b, float* sums);
SparseProduct SparseProductFor(int size);

}  // namespace kw::emulator

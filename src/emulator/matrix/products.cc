#include "emulator/matrix/products.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "emulator/state/host_simd.h"

namespace kw::emulator {
namespace {

// The sums of a tile stay in eight of the host's 256-bit registers, which is enough to hide the
// latency of its multiply-adds. Each step along k then loads six values for eight of those.
constexpr int kTileRows = 4;
constexpr int kTileRowBytes = 64;

template <typename T, int kSize, int kColumns, Accumulation kAccumulation>
KW_INLINE void MultiplyTile(int depth, const T* a, const T* b, T* __restrict sums) {
  constexpr bool kIsFirst = kAccumulation == Accumulation::kFirst;
  std::array<std::array<T, kColumns>, kTileRows> tile;
#pragma GCC unroll 4
  for (int row = 0; row < kTileRows; ++row) {
    for (int column = 0; column < kColumns; ++column)
      tile[row][column] = kIsFirst ? sums[(row * kSize) + column] : 0;
  }
  for (int k = 0; k < depth; ++k, a += kSize, b += kSize) {
#pragma GCC unroll 4
    for (int row = 0; row < kTileRows; ++row) {
      for (int column = 0; column < kColumns; ++column)
        tile[row][column] = std::fma(a[row], b[column], tile[row][column]);
    }
  }
#pragma GCC unroll 4
  for (int row = 0; row < kTileRows; ++row) {
    for (int column = 0; column < kColumns; ++column) {
      T& sum = sums[(row * kSize) + column];
      sum = kIsFirst ? tile[row][column] : sum + tile[row][column];
    }
  }
}

template <typename T, int kSize, Accumulation kAccumulation>
KW_INLINE void MultiplyDense(const ProductShape& shape, const T* a, const T* b, T* sums) {
  constexpr int kColumns = std::min<int>(kSize, kTileRowBytes / sizeof(T));
  const int depth = shape.depth;
  for (int block = 0; block < shape.blocks; ++block) {
#pragma GCC unroll 1
    for (int row = 0; row < kSize; row += kTileRows) {
#pragma GCC unroll 1
      for (int column = 0; column < kSize; column += kColumns) {
        MultiplyTile<T, kSize, kColumns, kAccumulation>(depth, a + row, b + column,
                                                        sums + (row * kSize) + column);
      }
    }
    a += depth * kSize;
    b += depth * kSize;
    sums += kSize * kSize;
  }
}

// A is not filled up with zeros, since those would make NaN of an infinity in B that no element
// meets.
template <int kSize>
KW_INLINE void MultiplySparse(const ProductShape& shape, const float* a, const float* positions,
                              const float* b, float* __restrict sums) {
  constexpr int kGroupDepth = 4;
  for (int row = 0; row < kSize; ++row) {
    std::array<float, kSize> dots{};
    for (int stored = 0; stored < shape.depth / 2; ++stored) {
      const int element = (stored * kSize) + row;
      const int k = (kGroupDepth * (stored / 2)) + static_cast<int>(positions[element]);
      for (int column = 0; column < kSize; ++column)
        dots[column] = std::fma(a[element], b[(k * kSize) + column], dots[column]);
    }
    for (int column = 0; column < kSize; ++column) sums[(row * kSize) + column] += dots[column];
  }
}

template <Accumulation kAccumulation>
DenseProduct<float> FloatProductOfSize(int size) {
  if (size == 4) return ForThisHost<MultiplyDense<float, 4, kAccumulation>>();
  if (size == 16) return ForThisHost<MultiplyDense<float, 16, kAccumulation>>();
  return ForThisHost<MultiplyDense<float, 32, kAccumulation>>();
}

}  // namespace

DenseProduct<float> FloatProductFor(int size, Accumulation accumulation) {
  if (accumulation == Accumulation::kFirst) return FloatProductOfSize<Accumulation::kFirst>(size);
  return FloatProductOfSize<Accumulation::kLast>(size);
}

DenseProduct<double> DoubleProductFor(int size) {
  if (size == 4) return ForThisHost<MultiplyDense<double, 4, Accumulation::kFirst>>();
  return ForThisHost<MultiplyDense<double, 16, Accumulation::kFirst>>();
}

SparseProduct SparseProductFor(int size) {
  return size == 16 ? ForThisHost<MultiplySparse<16>>() : ForThisHost<MultiplySparse<32>>();
}

}  // namespace kw::emulator

#include "emulator/matrix/products.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "emulator/state/host_simd.h"

namespace kw::emulator {
namespace {

// The sums of a tile stay in eight of the host's 256-bit registers, which is enough to hide the
// latency of its multiply-adds. Each step along k then loads six values for eight of those.
constexpr int kTileRows = 4;
constexpr int kHostVectorBytes = 32;
constexpr int kTileRowBytes = 2 * kHostVectorBytes;

// One of the host's registers. g++ keeps a plain array in memory.
template <typename T, int kCount>
struct HostVector {
  using Elements [[gnu::vector_size(kCount * sizeof(T))]] = T;

  KW_INLINE void Load(const T* values) { std::memcpy(&elements, values, sizeof elements); }
  KW_INLINE void Store(T* values) const { std::memcpy(values, &elements, sizeof elements); }

  KW_INLINE void AddProduct(T a, const T* b) {
    HostVector factors;
    factors.Load(b);
    Elements sums;
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) sums[i] = std::fma(a, factors.elements[i], elements[i]);
    elements = sums;
  }

  Elements elements{};
};

template <typename T, int kSize, int kColumns, Accumulation kAccumulation>
KW_INLINE void MultiplyTile(int depth, const T* a, const T* b, T* __restrict sums) {
  constexpr int kWidth = std::min<int>(kColumns, kHostVectorBytes / sizeof(T));
  constexpr int kAcross = kColumns / kWidth;
  constexpr int kVectors = kTileRows * kAcross;
  std::array<HostVector<T, kWidth>, kVectors> tile;
#pragma GCC unroll 8
  for (int i = 0; i < kVectors; ++i) {
    if (kAccumulation == Accumulation::kFirst)
      tile[i].Load(sums + (i / kAcross * kSize) + (i % kAcross * kWidth));
  }
  for (int k = 0; k < depth; ++k, a += kSize, b += kSize) {
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i)
      tile[i].AddProduct(a[i / kAcross], b + (i % kAcross * kWidth));
  }
#pragma GCC unroll 8
  for (int i = 0; i < kVectors; ++i) {
    T* place = sums + (i / kAcross * kSize) + (i % kAcross * kWidth);
    if (kAccumulation == Accumulation::kLast) {
      HostVector<T, kWidth> earlier;
      earlier.Load(place);
      tile[i].elements += earlier.elements;
    }
    tile[i].Store(place);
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

#include "emulator/matrix/scales.h"

#include <algorithm>
#include <limits>

#include "emulator/matrix/packed_matrix.h"
#include "emulator/state/host_simd.h"

namespace kw::emulator {
namespace {

constexpr int kRunDepth = 32;
constexpr int kScaleBias = 127;
constexpr uint8_t kNanScale = 255;
constexpr int kF32MantissaBits = 23;

// Elements lie between 2^-16 and 2^16, so these exponents keep them normal floats.
constexpr int kMostSafeExponent = 110;

bool AreSafe(const BlockScales& scales) {
  uint8_t least = UINT8_MAX;
  uint8_t most = 0;
  for (const uint8_t scale : scales) {
    least = std::min(least, scale);
    most = std::max(most, scale);
  }
  return least >= kScaleBias - kMostSafeExponent && most <= kScaleBias + kMostSafeExponent;
}

KW_INLINE void ScaleElements(const ProductShape& shape, const BlockScales& scales, float* values) {
  constexpr int kLanes = PackedMatrix::kLongStrip;
  const int size = shape.size;
  for (int lane = 0; lane < kMostLanes; lane += kLanes) {
    std::array<float, kLanes> factors;
    for (int i = 0; i < kLanes; ++i)
      factors[i] = F32(uint32_t{scales[lane + i]} << kF32MantissaBits);
    float* strip = values + (lane / size * kRunDepth * size) + (lane % size);
    for (int k = 0; k < kRunDepth; ++k, strip += size) {
      for (int i = 0; i < kLanes; ++i) strip[i] *= factors[i];
    }
  }
}

double ValueOfScale(uint8_t scale) {
  constexpr uint64_t kF64Bias = 1023;
  constexpr int kF64MantissaBits = 52;
  if (scale == kNanScale) return std::numeric_limits<double>::quiet_NaN();
  return F64((kF64Bias + scale - kScaleBias) << kF64MantissaBits);
}

template <int kSize>
KW_INLINE void ScaleAsDoubles(const BlockScales& scales, const float* values, double* scaled) {
  for (int lane = 0; lane < kMostLanes; lane += kSize) {
    std::array<double, kSize> factors;
    for (int i = 0; i < kSize; ++i) factors[i] = ValueOfScale(scales[lane + i]);
    for (int k = 0; k < kRunDepth; ++k, values += kSize, scaled += kSize) {
      for (int i = 0; i < kSize; ++i) scaled[i] = values[i] * factors[i];
    }
  }
}

// A double holds each product exactly, and has so many more bits than a float that rounding a sum
// to one and then to the other is the same as a fused multiply-add.
template <int kSize>
KW_INLINE void MultiplyAsDoubles(const BlockScales& a_scales, const BlockScales& b_scales,
                                 const float* a, const float* b, float* sums) {
  constexpr int kDepth = kRunDepth * kMostLanes / kSize;
  constexpr int kElements = kSize * kSize;
  MatrixArray<double> scaled_a;
  MatrixArray<double> scaled_b;
  ScaleAsDoubles<kSize>(a_scales, a, scaled_a.data());
  ScaleAsDoubles<kSize>(b_scales, b, scaled_b.data());
  std::array<float, kElements> dots{};
  for (int k = 0; k < kDepth; ++k) {
    for (int row = 0; row < kSize; ++row) {
      for (int column = 0; column < kSize; ++column) {
        const double product = scaled_a[(k * kSize) + row] * scaled_b[(k * kSize) + column];
        float& dot = dots[(row * kSize) + column];
        dot = static_cast<float>(dot + product);
      }
    }
  }
  for (int i = 0; i < kElements; ++i) sums[i] += dots[i];
}

}  // namespace

BlockScales ReadScales(const Wave& wave, const Argument& argument, int byte) {
  BlockScales scales;
  if (!argument.is_vector()) {
    scales.fill(static_cast<uint8_t>(wave.ReadScalar(argument) >> kF32MantissaBits));
    return scales;
  }
  const Lanes& words = wave.Vector(argument.slot);
  for (int lane = 0; lane < kMostLanes; ++lane)
    scales[lane] = static_cast<uint8_t>(words[lane] >> (8 * byte));
  return scales;
}

bool ApplyScales(const ProductShape& shape, const BlockScales& a_scales,
                 const BlockScales& b_scales, float* a, float* b) {
  if (!AreSafe(a_scales) || !AreSafe(b_scales)) return false;
  const auto scale = ForThisHost<ScaleElements>();
  scale(shape, a_scales, a);
  scale(shape, b_scales, b);
  return true;
}

void MultiplyWithScales(const ProductShape& shape, const BlockScales& a_scales,
                        const BlockScales& b_scales, const float* a, const float* b, float* sums) {
  const auto multiply = shape.size == 16 ? ForThisHost<MultiplyAsDoubles<16>>()
                                         : ForThisHost<MultiplyAsDoubles<32>>();
  multiply(a_scales, b_scales, a, b, sums);
}

}  // namespace kw::emulator

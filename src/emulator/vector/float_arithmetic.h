// Arithmetic on one lane, for T of Float16, float and double. A float or double is rounded as the
// host rounds, and an f16 as MODE says; ModeRow makes those the same. Denormals are the caller's.
#pragma once

#include <algorithm>
#include <cmath>

#include "emulator/vector/float_bits.h"

namespace kw::emulator {

template <typename T>
KW_INLINE T FloatAdd(T a, T b, const LaneContext& context) {
  return Narrow<T>(WithNanOf(Widen(a) + Widen(b), Widen(a), Widen(b)), context.mode);
}

template <typename T>
KW_INLINE T FloatSubtract(T a, T b, const LaneContext& context) {
  return Narrow<T>(WithNanOf(Widen(a) - Widen(b), Widen(a), Widen(b)), context.mode);
}

template <typename T>
KW_INLINE T FloatMultiply(T a, T b, const LaneContext& context) {
  return Narrow<T>(WithNanOf(Widen(a) * Widen(b), Widen(a), Widen(b)), context.mode);
}

template <typename T>
KW_INLINE T FusedMultiplyAdd(T a, T b, T c, const LaneContext& context) {
  RealOf<T> sum = 0;
  if constexpr (std::is_same_v<T, Float16>) {
    // The product is exact. Rounding the sum twice is harmless only if both go in one direction.
    const float product = Widen(a) * Widen(b);
    const bool is_nearest = context.mode.rounding(16) == FloatMode::Rounding::kNearestEven;
    sum = is_nearest ? SumRoundedToOdd(product, Widen(c)) : product + Widen(c);
  } else {
    sum = std::fma(a, b, c);
  }
  return Narrow<T>(WithNanOf(sum, Widen(a), Widen(b), Widen(c)), context.mode);
}

// The quick functions of ModeRow, whose NaNs are the host's.
KW_INLINE float QuickAdd(float a, float b) { return a + b; }
KW_INLINE float QuickMultiply(float a, float b) { return a * b; }
KW_INLINE float QuickMultiplyAdd(float a, float b, float c) { return std::fma(a, b, c); }

// To a whole number, in the given direction.
template <typename T, FloatMode::Rounding kRounding>
KW_INLINE T RoundToIntegral(T source) {
  using enum FloatMode::Rounding;
  const RealOf<T> value = Widen(source);
  RealOf<T> whole = std::trunc(value);
  if constexpr (kRounding == kNearestEven) whole = std::nearbyint(value);
  if constexpr (kRounding == kUp) whole = std::ceil(value);
  if constexpr (kRounding == kDown) whole = std::floor(value);
  return Narrow<T>(WithNanOf(whole, value), FloatMode{});
}

}  // namespace kw::emulator

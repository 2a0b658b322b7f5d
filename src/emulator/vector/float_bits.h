// What lane functions need to treat f16, f32 and f64 alike. An f16 is worked on as a float:
//
//   Narrow<T>(Widen(a) + Widen(b), mode)
//
// That rounds twice, which gives the same as rounding once for a sum, product, quotient or root,
// since a float has more than twice the precision of an f16.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "emulator/decode/operation.h"
#include "emulator/vector/convert_half.h"
#include "emulator/vector/lane_loop.h"
#include "emulator/vector/number_layout.h"

namespace kw::emulator {

template <typename T>
inline constexpr int kMantissaBitsOf = std::numeric_limits<T>::digits - 1;
template <>
inline constexpr int kMantissaBitsOf<Float16> = 10;
template <>
inline constexpr int kMantissaBitsOf<Bfloat16> = 7;

// At least 32 bits, as a lane has.
template <typename T>
using WordOf = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
template <typename T>
using RealOf = std::conditional_t<sizeof(T) == 8, double, float>;

// The fields of a Float16, Bfloat16, float or double.
template <typename T, typename Fields = NumberLayout<WordOf<T>, kMantissaBitsOf<T>, 8 * sizeof(T)>>
struct FloatLayout : Fields {
  using Stored = std::conditional_t<sizeof(T) == 2, uint16_t, WordOf<T>>;

  static constexpr int kWidth = 8 * sizeof(T);
  static constexpr int kMantissaBits = kMantissaBitsOf<T>;
  static constexpr int kBias = Fields::kOne >> kMantissaBits;
  static constexpr WordOf<T> kQuietBit = Fields::kLeastNormal / 2;

  // What the hardware gives for an invalid operation, such as 0 * inf.
  static constexpr WordOf<T> kDefaultNan = Fields::kSign | Fields::kLeastQuietNan;
};

template <typename T>
KW_INLINE WordOf<T> ToWord(T value) {
  return std::bit_cast<typename FloatLayout<T>::Stored>(value);
}

template <typename T>
KW_INLINE T FromWord(WordOf<T> word) {
  return std::bit_cast<T>(static_cast<typename FloatLayout<T>::Stored>(word));
}

// Signed, because hosts compare signed lanes faster.
template <typename T>
KW_INLINE std::make_signed_t<WordOf<T>> MagnitudeOf(T value) {
  return ToWord(value) & FloatLayout<T>::kMagnitude;
}

// As it is encoded: with its bias, and 0 for a denormal.
template <typename T>
KW_INLINE int ExponentOf(T value) {
  return MagnitudeOf(value) >> FloatLayout<T>::kMantissaBits;
}

template <typename T>
KW_INLINE bool IsNan(T value) {
  return MagnitudeOf(value) > MagnitudeOf(FromWord<T>(FloatLayout<T>::kInfinity));
}

template <typename T>
KW_INLINE bool IsSignallingNan(T value) {
  return IsNan(value) && (ToWord(value) & FloatLayout<T>::kQuietBit) == 0;
}

template <typename T>
KW_INLINE T QuietIfNan(T value) {
  return FromWord<T>(ToWord(value) | (IsNan(value) ? FloatLayout<T>::kQuietBit : 0));
}

// A denormal becomes a zero of its sign.
template <typename T>
KW_INLINE T FlushIf(bool flushes, T value) {
  return FromWord<T>(flushes ? FloatLayout<T>::Flush(ToWord(value)) : ToWord(value));
}

// The first of `sources` that is a NaN, or else the default NaN.
template <typename Real, typename... Rest>
KW_INLINE Real FirstNan(Real source, Rest... rest) {
  Real later = FromWord<Real>(FloatLayout<Real>::kDefaultNan);
  if constexpr (sizeof...(rest) > 0) later = FirstNan(rest...);
  return std::isnan(source) ? source : later;
}

// Hosts disagree on which NaN an operation gives. This replaces the host's by the GPU's.
template <typename Real, typename... Sources>
KW_INLINE Real WithNanOf(Real result, Sources... sources) {
  const Real nan = FromWord<Real>(ToWord(FirstNan(sources...)) | FloatLayout<Real>::kQuietBit);
  return std::isnan(result) ? nan : result;
}

// For an exponent of a normal number.
template <typename Real>
KW_INLINE Real PowerOfTwo(int exponent) {
  using Layout = FloatLayout<Real>;
  return FromWord<Real>(WordOf<Real>(exponent + Layout::kBias) << Layout::kMantissaBits);
}

// `a + b`, with its last bit set unless it is exact. Rounding that to fewer bits gives what
// rounding the exact sum would. The host must round to nearest.
template <typename Real>
KW_INLINE Real SumRoundedToOdd(Real a, Real b) {
  const Real sum = a + b;
  const Real from_b = sum - a;
  const Real error =
      (a - (sum - from_b)) + (b - from_b);  // Knuth's TwoSum. NaN if `sum` is not finite.
  const bool is_inexact = std::abs(error) > 0;
  const bool went_outward = is_inexact && std::signbit(error) != std::signbit(sum);
  return FromWord<Real>((ToWord(sum) - WordOf<Real>{went_outward}) | WordOf<Real>{is_inexact});
}

KW_INLINE float Widen(Float16 value) { return HalfToFloat(value.bits); }
KW_INLINE float Widen(Bfloat16 value) { return Bfloat16ToFloat(value.bits); }
KW_INLINE float Widen(float value) { return value; }
KW_INLINE double Widen(double value) { return value; }

// The bits of an f16.
KW_INLINE uint32_t RoundToHalf(float value, FloatMode::Rounding rounding) {
  using enum FloatMode::Rounding;
  const uint32_t nearest = FloatToHalf(value);
  if (rounding == kNearestEven) return nearest;

  // Halves of one sign are in the order of their bits.
  const float kept = std::abs(HalfToFloat(nearest));
  const bool goes_outward = rounding == (std::signbit(value) ? kDown : kUp);
  if (goes_outward) return nearest + uint32_t{kept < std::abs(value)};
  return nearest - uint32_t{kept > std::abs(value)};
}

// FP16_OVFL: a finite `value` whose 16 `bits` are infinity becomes the largest number instead.
template <typename T>
KW_INLINE T LimitOverflow(uint32_t bits, float value, FloatMode mode) {
  const bool is_infinite = (bits & FloatLayout<T>::kMagnitude) == FloatLayout<T>::kInfinity;
  return FromWord<T>(bits -
                     uint32_t{mode.saturates_overflow() && is_infinite && std::isfinite(value)});
}

// To the nearest, whatever MODE's rounding is.
template <typename T>
KW_INLINE T NarrowToNearest(RealOf<T> value, FloatMode mode) {
  if constexpr (std::is_same_v<T, Float16>)
    return LimitOverflow<T>(FloatToHalf(value), value, mode);
  else if constexpr (std::is_same_v<T, Bfloat16>)
    return LimitOverflow<T>(FloatToBfloat16(value), value, mode);
  else
    return value;
}

template <typename T>
KW_INLINE T Narrow(RealOf<T> value, FloatMode mode) {
  if constexpr (std::is_same_v<T, Float16>)
    return LimitOverflow<T>(RoundToHalf(value, mode.rounding(16)), value, mode);
  else
    return value;
}

// Of two 16-bit values in a register.
template <typename T>
KW_INLINE T HalfOf(uint32_t word, bool is_high) {
  return std::bit_cast<T>(static_cast<uint16_t>(word >> (is_high ? 16 : 0)));
}

template <typename T>
KW_INLINE uint32_t JoinHalves(T low, T high) {
  return std::bit_cast<uint16_t>(low) | (uint32_t{std::bit_cast<uint16_t>(high)} << 16);
}

}  // namespace kw::emulator

// Conversions of one lane among integers, f16, f32 and f64.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "emulator/vector/float_bits.h"

namespace kw::emulator {

// Toward zero. What is out of range gives the nearer end, and a NaN gives 0.
template <typename Integer, typename From>
KW_INLINE Integer TruncateToInteger(From source) {
  using Real = RealOf<From>;
  using Limits = std::numeric_limits<Integer>;
  constexpr Real kTooLarge = uint64_t{1} << Limits::digits;
  const Real value = Widen(source);
  // Converting anything out of range would be undefined.
  const Real in_range = value < kTooLarge ? std::max<Real>(value, Limits::min()) : 0;
  return value >= kTooLarge ? Limits::max() : static_cast<Integer>(in_range);
}

// From an integer or another float. It rounds as float_arithmetic.h does.
template <typename To, typename From>
KW_INLINE To ConvertToFloat(From source, const LaneContext& context) {
  using Real = RealOf<To>;
  if constexpr (std::is_integral_v<From>) {
    if (sizeof(To) < 8 && context.mode.rounding(8 * sizeof(To)) == FloatMode::Rounding::kDown) {
      // A compiler may convert an unsigned number by subtracting floats, which here makes 0 into
      // -0.
      const volatile int64_t of_unknown_sign = source;
      return Narrow<To>(static_cast<Real>(of_unknown_sign), context.mode);
    }
    return Narrow<To>(static_cast<Real>(source), context.mode);
  } else {
    return Narrow<To>(static_cast<Real>(Widen(source)), context.mode);
  }
}

// Two halves in a register, as v_cvt_pkrtz_f16_f32 gives them.
KW_INLINE uint32_t PackHalvesTowardZero(float low, float high, const LaneContext& context) {
  const auto convert = [&](float value) {
    const auto half = FromWord<Float16>(RoundToHalf(value, FloatMode::Rounding::kTowardZero));
    return FlushIf(context.mode.flushes_outputs(16), half);
  };
  return JoinHalves(convert(low), convert(high));
}

// `word` with the low `bits` of `field` in place of its field number `index`.
KW_INLINE uint32_t WithField(uint32_t word, uint32_t index, uint32_t bits, uint32_t field) {
  const uint32_t mask = U32(Low(UINT32_MAX, bits)) << (index * bits);
  return (word & ~mask) | ((field << (index * bits)) & mask);
}

}  // namespace kw::emulator

// fp8, fp6 and fp4 to and from f32, as the conversion instructions do it. Unlike
// support/small_floats.h this uses no table, so that a loop over lanes is vectorised, and it can
// saturate and round stochastically.
//
// A normal number's code is its f32 bits with the exponent's bias changed and the mantissa's end
// shifted off. A denormal's code is a count of the format's smallest steps.
#pragma once

#include <algorithm>
#include <cstdint>

#include "emulator/vector/float_bits.h"
#include "support/small_floats.h"

namespace kw::emulator {

// The codes of a format, without a sign unless they say so.
struct SmallCodes {
  KW_INLINE constexpr explicit SmallCodes(const FloatFormat& format)
      : is_fnuz(format.id == SmallFloat::kFp8Fnuz || format.id == SmallFloat::kBf8Fnuz),
        has_infinity(format.id == SmallFloat::kBf8 || format.bits() == 16),
        has_nan(format.bits() >= 8),
        mantissa_bits(format.mantissa_bits),
        bias((1 << (format.exponent_bits - 1)) - (is_fnuz ? 0 : 1)),
        sign(1U << (format.bits() - 1)),
        largest(sign - 1) {
    if (has_infinity) largest -= 1U << mantissa_bits;
    if (format.id == SmallFloat::kFp8) largest -= 1;
  }

  KW_INLINE int dropped_bits() const { return FloatLayout<float>::kMantissaBits - mantissa_bits; }
  KW_INLINE uint32_t rebias() const {
    return U32(FloatLayout<float>::kBias - bias) << FloatLayout<float>::kMantissaBits;
  }
  KW_INLINE float least_normal() const { return PowerOfTwo<float>(1 - bias); }
  KW_INLINE float step() const { return PowerOfTwo<float>(1 - bias - mantissa_bits); }

  // With its sign. All NaNs become this one.
  KW_INLINE uint32_t nan() const {
    if (is_fnuz) return sign;
    return sign | (largest + 1) | (has_infinity ? 1U << (mantissa_bits - 1) : 0);
  }

  bool is_fnuz;
  bool has_infinity;
  bool has_nan;
  int mantissa_bits;
  int bias;
  uint32_t sign;
  uint32_t largest;  // The next code is infinity if there is one, and otherwise any NaN.
};

// Of the low bits of `bits`. For formats of up to 8 bits.
KW_INLINE float DecodeSmall(uint32_t bits, const SmallCodes& codes) {
  const int32_t magnitude = I32(bits & (codes.sign - 1));
  const bool is_negative = (bits & codes.sign) != 0;
  const uint32_t normal = (U32(magnitude) << codes.dropped_bits()) + codes.rebias();
  const uint32_t denormal = Bits(static_cast<float>(magnitude) * codes.step());
  const bool is_infinite = codes.has_infinity && magnitude == I32(codes.largest + 1);
  const bool is_nan = codes.is_fnuz ? is_negative && magnitude == 0
                                    : magnitude > I32(codes.largest) && !is_infinite;
  uint32_t result = F32(normal) < codes.least_normal() ? denormal : normal;
  if (is_infinite) result = kF32Infinity;
  if (is_negative) result |= kF32Sign;
  return F32(is_nan ? FloatLayout<float>::kDefaultNan : result);
}

// Gives `code`, the rounded magnitude of `value`, its sign, and deals with overflow and NaN.
// FP16_OVFL makes an overflow the largest number. Before gfx12 it does so to an fp8 infinity too.
KW_INLINE uint32_t FinishSmall(uint32_t code, float value, const SmallCodes& codes,
                               const LaneContext& context) {
  const bool limits_infinity = context.generation < 12 && codes.sign < kF16Sign;
  const bool is_limited = std::isfinite(value) || limits_infinity;
  const bool saturates = !codes.has_nan || (context.mode.saturates_overflow() && is_limited);
  // In an FNUZ format the code after the largest is the sign bit alone, which is its NaN.
  const uint32_t magnitude = std::min(code, codes.largest + (saturates ? 0 : 1));
  const bool is_negative = std::signbit(value) && !(codes.is_fnuz && magnitude == 0);
  const uint32_t number = magnitude | (is_negative ? codes.sign : 0);
  return codes.has_nan && std::isnan(value) ? codes.nan() : number;
}

// To the nearest, and a tie to even. For formats of up to 8 bits.
KW_INLINE uint32_t EncodeSmall(float value, const SmallCodes& codes, const LaneContext& context) {
  const float magnitude = std::abs(value);
  const uint32_t normal = ShiftToNearest(Bits(magnitude) - codes.rebias(), codes.dropped_bits());
  // The last place of `anchor` is one step, so the addition does the rounding.
  const float anchor = codes.step() * PowerOfTwo<float>(FloatLayout<float>::kMantissaBits);
  const uint32_t denormal = Bits(magnitude + anchor) - Bits(anchor);
  return FinishSmall(magnitude < codes.least_normal() ? denormal : normal, value, codes, context);
}

// The top bits of `random` are added to those that do not fit, which are then cut off. So a value a
// quarter of the way from one code to the next becomes the next one a quarter of the time.
KW_INLINE uint32_t EncodeStochastically(float value, uint32_t random, const SmallCodes& codes,
                                        const LaneContext& context) {
  constexpr int kMantissaBits = FloatLayout<float>::kMantissaBits;
  uint32_t aligned = Bits(std::abs(value)) - codes.rebias();
  // bf16 has the denormals of f32, which are aligned as they are.
  if (codes.rebias() != 0 && std::abs(value) < codes.least_normal())
    aligned =
        static_cast<int32_t>(std::abs(value) * PowerOfTwo<float>(codes.bias - 1 + kMantissaBits));
  const uint32_t code = (aligned + (random >> (32 - codes.dropped_bits()))) >> codes.dropped_bits();
  return FinishSmall(code, value, codes, context);
}

// Which byte a conversion fills is in the last two of four op_sel bits.
KW_INLINE uint32_t DestinationByte(const VectorModifiers& modifiers) {
  return (modifiers.op_sel >> 2) & 3;
}

}  // namespace kw::emulator

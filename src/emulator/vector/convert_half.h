// f16 and bf16 to and from f32, with no table and no branch, so that a loop over lanes is
// vectorised. A NaN keeps its sign and what fits of its payload, and becomes quiet.
#pragma once

#include <cstddef>
#include <cstdint>

#include "emulator/state/bits.h"
#include "emulator/state/host_simd.h"

namespace kw::emulator {

inline constexpr uint32_t kF32Sign = 0x80000000;
inline constexpr uint32_t kF32Infinity = 0x7F800000;
inline constexpr uint32_t kF32QuietBit = 0x00400000;
inline constexpr uint32_t kF16Sign = 0x8000;
inline constexpr uint32_t kF16Infinity = 0x7C00;
inline constexpr uint32_t kF16QuietBit = 0x0200;

// How much narrower an f16's mantissa is than an f32's, and the difference of their biases in the
// place of an f32's exponent.
inline constexpr int kF16DroppedBits = 13;
inline constexpr uint32_t kF16Rebias = (127 - 15) << 23;
inline constexpr float kF16LeastNormal = 0x1p-14F;

// `bits >> count`, to the nearest and a tie to even.
KW_INLINE uint32_t ShiftToNearest(uint32_t bits, int count) {
  const uint32_t is_odd = (bits >> count) & 1;
  return (bits + (1U << (count - 1)) - 1 + is_odd) >> count;
}

// Of the low 16 bits.
KW_INLINE float HalfToFloat(uint32_t bits) {
  const int32_t magnitude = I32(bits & (kF16Sign - 1));
  const uint32_t normal = (magnitude << kF16DroppedBits) + kF16Rebias;
  const uint32_t denormal = Bits(static_cast<float>(magnitude) * 0x1p-24F);
  uint32_t result = F32(normal) < kF16LeastNormal ? denormal : normal;
  result |= magnitude >= I32(kF16Infinity) ? kF32Infinity : 0;
  result |= magnitude > I32(kF16Infinity) ? kF32QuietBit : 0;
  return F32(result | ((bits & kF16Sign) << 16));
}

// To the nearest, and a tie to even. What is too large becomes infinity.
KW_INLINE uint32_t FloatToHalf(float value) {
  const uint32_t magnitude = Bits(value) & ~kF32Sign;
  const uint32_t normal = ShiftToNearest(magnitude - kF16Rebias, kF16DroppedBits);
  // The last place of 0.5 is that of an f16 denormal, so the addition does the rounding.
  const uint32_t denormal = Bits(F32(magnitude) + 0.5F) - Bits(0.5F);
  const uint32_t payload = (magnitude >> kF16DroppedBits) & (kF16QuietBit - 1);
  uint32_t result = F32(magnitude) < kF16LeastNormal ? denormal : normal;
  result = result < kF16Infinity ? result : kF16Infinity;
  result |= I32(magnitude) > I32(kF32Infinity) ? kF16QuietBit | payload : 0;
  return result | ((Bits(value) >> 16) & kF16Sign);
}

// Of the low 16 bits. This one only moves them, so a signalling NaN stays one.
KW_INLINE float Bfloat16ToFloat(uint32_t bits) { return F32(bits << 16); }

// To the nearest, and a tie to even.
KW_INLINE uint32_t FloatToBfloat16(float value) {
  const bool is_nan = I32(Bits(value) & ~kF32Sign) > I32(kF32Infinity);
  return is_nan ? (Bits(value) | kF32QuietBit) >> 16 : ShiftToNearest(Bits(value), 16);
}

// HalfToFloat for `count` packed halves, by F16C where the host has it.
void HalvesToFloats(const void* halves, float* floats, size_t count);

}  // namespace kw::emulator

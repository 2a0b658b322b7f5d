// The scalar unit's floats, with denormals flushed where MODE says so.
#pragma once

#include "emulator/state/wave.h"
#include "emulator/vector/convert_half.h"

namespace kw::emulator {

// Of an f32 or an f16: a denormal becomes a zero of its sign.
inline uint32_t FlushedScalar(uint32_t bits, int width) {
  const uint32_t exponent = width == 32 ? kF32Infinity : kF16Infinity;
  const uint32_t sign = width == 32 ? kF32Sign : kF16Sign;
  return (bits & exponent) == 0 ? bits & sign : bits;
}

inline float SingleFrom(uint64_t bits, FloatMode mode) {
  return F32(mode.flushes_inputs(32) ? FlushedScalar(bits, 32) : bits);
}
inline float HalfFrom(uint64_t bits, FloatMode mode) {
  return HalfToFloat(mode.flushes_inputs(16) ? FlushedScalar(bits, 16) : bits);
}

}  // namespace kw::emulator

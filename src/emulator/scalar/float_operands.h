// The scalar unit's floats, with denormals flushed where MODE says so.
#pragma once

#include "emulator/state/wave.h"
#include "emulator/vector/convert_half.h"
#include "emulator/vector/number_layout.h"

namespace kw::emulator {

// Of an f32 or an f16: a denormal becomes a zero of its sign.
inline uint32_t FlushedScalar(uint32_t bits, int width) {
  return width == 32 ? F32Layout::Flush(bits) : F16Layout::Flush(bits);
}

inline float SingleFrom(uint64_t bits, FloatMode mode) {
  return F32(mode.flushes_inputs(32) ? FlushedScalar(bits, 32) : bits);
}
inline float HalfFrom(uint64_t bits, FloatMode mode) {
  return HalfToFloat(mode.flushes_inputs(16) ? FlushedScalar(bits, 16) : bits);
}

}  // namespace kw::emulator

#pragma once

#include <cstdint>

#include "emulator/state/bits.h"

namespace kw::emulator {

// One step of a linear feedback shift register, as v_prng_b32 and stochastic rounding take it.
constexpr uint32_t NextPseudorandom(uint32_t a) {
  constexpr uint32_t kFeedback = 197;
  return (a << 1) ^ (I32(a) < 0 ? kFeedback : 0);
}

}  // namespace kw::emulator

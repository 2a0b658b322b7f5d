// The scales of v_mfma_scale. Each run of 32 elements along k, in a row of A or a column of B, is
// multiplied by a power of two from 2^-127 to 2^127. Its exponent is one byte of a VGPR, in the
// E8M0 format, where 255 means NaN. Run r of row i has its scale in lane r * rows + i, even for
// 8-bit elements, of which that lane holds halves of other runs.
#pragma once

#include <array>
#include <cstdint>

#include "emulator/matrix/products.h"
#include "emulator/state/wave.h"

namespace kw::emulator {

// The arguments that follow C.
inline constexpr int kScaleOfA = 4;
inline constexpr int kScaleOfB = 5;

using BlockScales = std::array<uint8_t, kMostLanes>;

// The hardware takes an SGPR or a constant for an f32, and uses its exponent whatever `byte` is.
BlockScales ReadScales(const Wave& wave, const Argument& argument, int byte);

// Multiplies the elements of `a` and `b` by their scales. If a float could not hold each result
// exactly, it changes nothing and returns false.
bool ApplyScales(const ProductShape& shape, const BlockScales& a_scales,
                 const BlockScales& b_scales, float* a, float* b);

// For any scales, and slower. It gives the bits that ApplyScales and Accumulation::kLast do,
// wherever those can be used.
void MultiplyWithScales(const ProductShape& shape, const BlockScales& a_scales,
                        const BlockScales& b_scales, const float* a, const float* b, float* sums);

}  // namespace kw::emulator

// The minimum and maximum of floats. In all of them -0 is below +0. They differ in what a NaN does:
//
//                                   quiet NaN    signalling NaN
//   v_max before gfx12              is ignored   wins in IEEE mode, and is ignored otherwise
//   v_max_num                       is ignored   is ignored
//   v_maximum                       wins         wins
#pragma once

#include <cstdint>

#include "emulator/vector/float_bits.h"

namespace kw::emulator {

enum class Extremum : uint8_t { kMin, kMax };
enum class NanRule : uint8_t { kByIeeeMode, kIgnored, kWins };

// Integers that are in the order of the floats.
template <typename T>
KW_INLINE auto RankOf(T value) {
  const bool is_negative = (ToWord(value) & FloatLayout<T>::kSign) != 0;
  return is_negative ? ~MagnitudeOf(value) : MagnitudeOf(value);
}

template <typename T, Extremum kWhich, NanRule kRule>
KW_INLINE T FloatExtremum(T a, T b, const LaneContext& context) {
  bool takes_b = kWhich == Extremum::kMax ? RankOf(b) > RankOf(a) : RankOf(b) < RankOf(a);
  if constexpr (kRule == NanRule::kWins)
    takes_b = !IsNan(a) && (IsNan(b) || takes_b);
  else
    takes_b = !IsNan(b) && (IsNan(a) || takes_b);

  const bool heeds_signals =
      kRule == NanRule::kWins || (kRule == NanRule::kByIeeeMode && context.mode.is_ieee());
  if (heeds_signals) takes_b = !IsSignallingNan(a) && (IsSignallingNan(b) || takes_b);
  return QuietIfNan(FromWord<T>(takes_b ? ToWord(b) : ToWord(a)));
}

// `kOuter` of `kInner` of the first two, and of the third.
template <typename T, Extremum kInner, Extremum kOuter, NanRule kRule>
KW_INLINE T FloatExtremumOfThree(T a, T b, T c, const LaneContext& context) {
  const T inner = FloatExtremum<T, kInner, kRule>(a, b, context);
  return FloatExtremum<T, kOuter, kRule>(inner, c, context);
}

}  // namespace kw::emulator

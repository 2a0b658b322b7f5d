#include "emulator/vector/float_extrema.h"

#include "emulator/vector/float_row.h"

namespace kw::emulator {
namespace {

using enum Extremum;
using enum NanRule;

// A NaN if either is one. A comparison cannot tell the zeros apart, so it is made both ways round,
// and the signs are combined.
template <Extremum kWhich>
KW_INLINE float QuickExtremum(float a, float b) {
  const uint32_t larger = Bits(std::max(a, b)) & Bits(std::max(b, a));
  const uint32_t smaller = Bits(std::min(a, b)) | Bits(std::min(b, a));
  const uint32_t nan = std::isunordered(a, b) ? UINT32_MAX : 0;
  return F32((kWhich == kMax ? larger : smaller) | nan);
}

template <Extremum kInner, Extremum kOuter>
KW_INLINE float QuickExtremumOfThree(float a, float b, float c) {
  return QuickExtremum<kOuter>(QuickExtremum<kInner>(a, b), c);
}

// With a NaN among them it is their minimum. Otherwise the first that equals the largest is left
// out, and there the zeros are equal.
template <typename T, NanRule kRule>
KW_INLINE T FloatMedian(T a, T b, T c, const LaneContext& context) {
  const float largest = std::max({Widen(a), Widen(b), Widen(c)});
  const bool drops_a = Widen(a) == largest;
  const bool drops_b = Widen(b) == largest;
  const T first = FromWord<T>(drops_a ? ToWord(b) : ToWord(a));
  const T second = FromWord<T>(drops_a || drops_b ? ToWord(c) : ToWord(b));
  const T median = FloatExtremum<T, kMax, kIgnored>(first, second, context);
  const T least = FloatExtremumOfThree<T, kMin, kMin, kRule>(a, b, c, context);
  return FromWord<T>(IsNan(a) || IsNan(b) || IsNan(c) ? ToWord(least) : ToWord(median));
}

template <typename T, Extremum kWhich, NanRule kRule>
constexpr Rule RowOfTwo(std::string_view mnemonic) {
  if constexpr (std::is_same_v<T, float>)
    return ModeRow<FloatExtremum<T, kWhich, kRule>, QuickExtremum<kWhich>>(mnemonic);
  else
    return Row<FloatExtremum<T, kWhich, kRule>>(mnemonic, kAnyRounding);
}

template <typename T, Extremum kInner, Extremum kOuter, NanRule kRule>
constexpr Rule RowOfThree(std::string_view mnemonic) {
  constexpr auto kFunction = FloatExtremumOfThree<T, kInner, kOuter, kRule>;
  if constexpr (std::is_same_v<T, float>)
    return ModeRow<kFunction, QuickExtremumOfThree<kInner, kOuter>>(mnemonic);
  else
    return Row<kFunction>(mnemonic, kAnyRounding);
}

constexpr auto kRows = std::to_array<Rule>({
    RowOfTwo<Float16, kMin, kByIeeeMode>("v_min_f16"),
    RowOfTwo<Float16, kMax, kByIeeeMode>("v_max_f16"),
    RowOfTwo<float, kMin, kByIeeeMode>("v_min_f32"),
    RowOfTwo<float, kMax, kByIeeeMode>("v_max_f32"),
    RowOfTwo<double, kMin, kByIeeeMode>("v_min_f64"),
    RowOfTwo<double, kMax, kByIeeeMode>("v_max_f64"),
    RowOfThree<Float16, kMin, kMin, kByIeeeMode>("v_min3_f16"),
    RowOfThree<Float16, kMax, kMax, kByIeeeMode>("v_max3_f16"),
    RowOfThree<Float16, kMin, kMax, kByIeeeMode>("v_minmax_f16"),
    RowOfThree<Float16, kMax, kMin, kByIeeeMode>("v_maxmin_f16"),
    RowOfThree<float, kMin, kMin, kByIeeeMode>("v_min3_f32"),
    RowOfThree<float, kMax, kMax, kByIeeeMode>("v_max3_f32"),
    RowOfThree<float, kMin, kMax, kByIeeeMode>("v_minmax_f32"),
    RowOfThree<float, kMax, kMin, kByIeeeMode>("v_maxmin_f32"),
    Row<FloatMedian<Float16, kByIeeeMode>>("v_med3_f16", kAnyRounding),
    Row<FloatMedian<float, kByIeeeMode>>("v_med3_f32", kAnyRounding),

    RowOfTwo<Float16, kMin, kIgnored>("v_min_num_f16"),
    RowOfTwo<Float16, kMax, kIgnored>("v_max_num_f16"),
    RowOfTwo<float, kMin, kIgnored>("v_min_num_f32"),
    RowOfTwo<float, kMax, kIgnored>("v_max_num_f32"),
    RowOfTwo<double, kMin, kIgnored>("v_min_num_f64"),
    RowOfTwo<double, kMax, kIgnored>("v_max_num_f64"),
    RowOfThree<Float16, kMin, kMin, kIgnored>("v_min3_num_f16"),
    RowOfThree<Float16, kMax, kMax, kIgnored>("v_max3_num_f16"),
    RowOfThree<Float16, kMin, kMax, kIgnored>("v_minmax_num_f16"),
    RowOfThree<Float16, kMax, kMin, kIgnored>("v_maxmin_num_f16"),
    RowOfThree<float, kMin, kMin, kIgnored>("v_min3_num_f32"),
    RowOfThree<float, kMax, kMax, kIgnored>("v_max3_num_f32"),
    RowOfThree<float, kMin, kMax, kIgnored>("v_minmax_num_f32"),
    RowOfThree<float, kMax, kMin, kIgnored>("v_maxmin_num_f32"),
    Row<FloatMedian<Float16, kIgnored>>("v_med3_num_f16", kAnyRounding),
    Row<FloatMedian<float, kIgnored>>("v_med3_num_f32", kAnyRounding),

    RowOfTwo<Float16, kMin, kWins>("v_minimum_f16"),
    RowOfTwo<Float16, kMax, kWins>("v_maximum_f16"),
    RowOfTwo<float, kMin, kWins>("v_minimum_f32"),
    RowOfTwo<float, kMax, kWins>("v_maximum_f32"),
    RowOfTwo<double, kMin, kWins>("v_minimum_f64"),
    RowOfTwo<double, kMax, kWins>("v_maximum_f64"),
    RowOfThree<Float16, kMin, kMin, kWins>("v_minimum3_f16"),
    RowOfThree<Float16, kMax, kMax, kWins>("v_maximum3_f16"),
    RowOfThree<Float16, kMin, kMax, kWins>("v_minimummaximum_f16"),
    RowOfThree<Float16, kMax, kMin, kWins>("v_maximumminimum_f16"),
    RowOfThree<float, kMin, kMin, kWins>("v_minimum3_f32"),
    RowOfThree<float, kMax, kMax, kWins>("v_maximum3_f32"),
    RowOfThree<float, kMin, kMax, kWins>("v_minimummaximum_f32"),
    RowOfThree<float, kMax, kMin, kWins>("v_maximumminimum_f32"),
});

}  // namespace

std::span<const Rule> ExtremumRules() { return kRows; }

}  // namespace kw::emulator

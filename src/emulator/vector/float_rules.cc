// Sums, products and the parts of a float.
#include <algorithm>
#include <cmath>

#include "emulator/vector/float_arithmetic.h"
#include "emulator/vector/float_row.h"

namespace kw::emulator {
namespace {

using enum FloatMode::Rounding;

template <typename T>
KW_INLINE T SubtractReversed(T a, T b, const LaneContext& context) {
  return FloatSubtract(b, a, context);
}

KW_INLINE float QuickSubtract(float a, float b) { return a - b; }
KW_INLINE float QuickSubtractReversed(float a, float b) { return b - a; }

// v_mad rounds its product, and knows no denormals whatever MODE says.
template <typename T>
KW_INLINE T MultiplyThenAdd(T a, T b, T c, const LaneContext& context) {
  return FloatAdd(FlushIf(true, FloatMultiply(a, b, context)), c, context);
}

// The "legacy" and "dx9_zero" forms follow Direct3D 9, where zero times anything is +0.
template <auto kMultiply, typename... Addend>
KW_INLINE float WithDx9Zero(float a, float b, Addend... c, const LaneContext& context) {
  const bool is_zero = a == 0 || b == 0;
  return kMultiply(is_zero ? 0 : a, is_zero ? 0 : b, c..., context);
}

// The form that adds to its destination.
template <typename T, auto kMultiplyAdd>
KW_INLINE T Accumulate(T a, T b, Old<T> sum, const LaneContext& context) {
  return kMultiplyAdd(a, b, sum.value, context);
}

template <typename T, typename Exponent>
KW_INLINE T Ldexp(T source, Exponent exponent, const LaneContext& context) {
  // Any more would make no difference, and so much is exact in the next wider type.
  constexpr int kMost = 3 * FloatLayout<T>::kBias;
  const int limited = std::clamp<int>(exponent, -kMost, kMost);
  const RealOf<T> value = Widen(source);
  RealOf<T> scaled = 0;
  if constexpr (std::is_same_v<T, double>)
    scaled = std::scalbn(value, limited);
  else
    scaled = static_cast<float>(value * PowerOfTwo<double>(limited));
  return Narrow<T>(WithNanOf(scaled, value), context.mode);
}

// A value as `mantissa` * 2^`exponent`, with the mantissa's magnitude in [0.5, 1). Zero, infinity
// and NaN are their own mantissa, and have the exponent 0.
template <typename Real>
struct FrexpParts {
  KW_INLINE explicit FrexpParts(Real value) {
    using Layout = FloatLayout<Real>;
    const int boost = ExponentOf(value) == 0 ? Layout::kMantissaBits : 0;
    const Real normal = value * PowerOfTwo<Real>(boost);
    const auto in_range = (ToWord(normal) & ~Layout::kInfinity) | ToWord(Real{0.5});
    const bool has_parts = value != 0 && std::isfinite(value);
    mantissa = has_parts ? FromWord<Real>(in_range) : QuietIfNan(value);
    exponent = has_parts ? ExponentOf(normal) - ExponentOf(Real{0.5}) - boost : 0;
  }

  Real mantissa;
  int exponent;
};

template <typename T>
KW_INLINE T FrexpMantissa(T value) {
  return Narrow<T>(FrexpParts(Widen(value)).mantissa, FloatMode{});
}

template <typename T, typename Exponent>
KW_INLINE Exponent FrexpExponent(T value) {
  return static_cast<Exponent>(FrexpParts(Widen(value)).exponent);
}

// Of a tiny negative number it is the last value below 1, and never 1.
template <typename T>
KW_INLINE T Fract(T source) {
  const RealOf<T> value = Widen(source);
  const RealOf<T> below_one = Widen(FromWord<T>(FloatLayout<T>::kOne - 1));
  const RealOf<T> fraction = std::min(value - std::floor(value), below_one);
  return Narrow<T>(WithNanOf(fraction, value), FloatMode{});
}

// v_madmk_f16 and v_madak_f16 have only the short encoding, which zeroes the other half, though
// LLVM prints no suffix.
bool MarkShortForm(const Processor& /*processor*/, Statement& statement,
                   VectorModifiers& /*modifiers*/) {
  if (statement.mnemonic == "v_madmk_f16" || statement.mnemonic == "v_madak_f16")
    statement.suffix = "e32";
  return true;
}

constexpr RuleTraits kUnfused{.last_generation = 9,
                              .input_denormals = Denormals::kFlushed,
                              .output_denormals = Denormals::kFlushed,
                              .suits_any_rounding = true,
                              .prepare = MarkShortForm};

constexpr auto kFmaDx9 = WithDx9Zero<FusedMultiplyAdd<float>, float>;
constexpr auto kMadDx9 = WithDx9Zero<MultiplyThenAdd<float>, float>;

constexpr auto kRows = std::to_array<Rule>({
    ModeRow<FloatAdd<Float16>>("v_add_f16"),
    ModeRow<FloatAdd<float>, QuickAdd>("v_add_f32"),
    ModeRow<FloatAdd<double>>("v_add_f64"),
    ModeRow<FloatSubtract<Float16>>("v_sub_f16"),
    ModeRow<FloatSubtract<float>, QuickSubtract>("v_sub_f32"),
    ModeRow<SubtractReversed<Float16>>("v_subrev_f16"),
    ModeRow<SubtractReversed<float>, QuickSubtractReversed>("v_subrev_f32"),
    ModeRow<FloatMultiply<Float16>>("v_mul_f16"),
    ModeRow<FloatMultiply<float>, QuickMultiply>("v_mul_f32"),
    ModeRow<FloatMultiply<double>>("v_mul_f64"),
    ModeRow<WithDx9Zero<FloatMultiply<float>>>("v_mul_legacy_f32 v_mul_dx9_zero_f32"),

    ModeRow<FusedMultiplyAdd<Float16>>("v_fma_f16 v_fma_legacy_f16 v_fmamk_f16 v_fmaak_f16"),
    ModeRow<FusedMultiplyAdd<float>, QuickMultiplyAdd>("v_fma_f32 v_fmamk_f32 v_fmaak_f32"),
    ModeRow<FusedMultiplyAdd<double>>("v_fma_f64"),
    ModeRow<kFmaDx9>("v_fma_dx9_zero_f32"),
    ModeRow<Accumulate<Float16, FusedMultiplyAdd<Float16>>>("v_fmac_f16"),
    ModeRow<Accumulate<float, FusedMultiplyAdd<float>>, QuickMultiplyAdd>("v_fmac_f32"),
    ModeRow<Accumulate<double, FusedMultiplyAdd<double>>>("v_fmac_f64"),
    ModeRow<Accumulate<float, kFmaDx9>>("v_fmac_dx9_zero_f32"),

    ModeRow<MultiplyThenAdd<Float16>>("v_mad_f16 v_mad_legacy_f16 v_madmk_f16 v_madak_f16",
                                      kUnfused),
    ModeRow<MultiplyThenAdd<float>>("v_mad_f32 v_madmk_f32 v_madak_f32", kUnfused),
    ModeRow<kMadDx9>("v_mad_legacy_f32", kUnfused),
    ModeRow<Accumulate<Float16, MultiplyThenAdd<Float16>>>("v_mac_f16", kUnfused),
    ModeRow<Accumulate<float, MultiplyThenAdd<float>>>("v_mac_f32", kUnfused),

    ModeRow<Ldexp<Float16, int16_t>>("v_ldexp_f16"),
    ModeRow<Ldexp<float, int32_t>>("v_ldexp_f32"),
    ModeRow<Ldexp<double, int32_t>>("v_ldexp_f64"),
    Row<FrexpMantissa<Float16>>("v_frexp_mant_f16", kAnyRounding),
    Row<FrexpMantissa<float>>("v_frexp_mant_f32", kAnyRounding),
    Row<FrexpMantissa<double>>("v_frexp_mant_f64", kAnyRounding),
    Row<FrexpExponent<Float16, int16_t>>("v_frexp_exp_i16_f16"),
    Row<FrexpExponent<float, int32_t>>("v_frexp_exp_i32_f32"),
    Row<FrexpExponent<double, int32_t>>("v_frexp_exp_i32_f64"),
    Row<Fract<Float16>>("v_fract_f16"),
    Row<Fract<float>>("v_fract_f32"),
    Row<Fract<double>>("v_fract_f64"),

    Row<RoundToIntegral<Float16, kNearestEven>>("v_rndne_f16", kAnyRounding),
    Row<RoundToIntegral<float, kNearestEven>>("v_rndne_f32", kAnyRounding),
    Row<RoundToIntegral<double, kNearestEven>>("v_rndne_f64", kAnyRounding),
    Row<RoundToIntegral<Float16, kUp>>("v_ceil_f16", kAnyRounding),
    Row<RoundToIntegral<float, kUp>>("v_ceil_f32", kAnyRounding),
    Row<RoundToIntegral<double, kUp>>("v_ceil_f64", kAnyRounding),
    Row<RoundToIntegral<Float16, kDown>>("v_floor_f16", kAnyRounding),
    Row<RoundToIntegral<float, kDown>>("v_floor_f32", kAnyRounding),
    Row<RoundToIntegral<double, kDown>>("v_floor_f64", kAnyRounding),
    Row<RoundToIntegral<Float16, kTowardZero>>("v_trunc_f16", kAnyRounding),
    Row<RoundToIntegral<float, kTowardZero>>("v_trunc_f32", kAnyRounding),
    Row<RoundToIntegral<double, kTowardZero>>("v_trunc_f64", kAnyRounding),
});

}  // namespace

void AddFloatRules(RuleTable& table) {
  table.Add(kRows);
  table.Add(ExtremumRules());
  table.Add(TranscendentalRules());
  table.Add(DivisionRules());
  table.Add(GraphicsRules());
  table.Add(ConversionRules());
  table.Add(Fp8ConversionRules());
  table.Add(ScaledConversionRules());
  table.Add(PackedRules());
  table.Add(DotRules());
}

}  // namespace kw::emulator

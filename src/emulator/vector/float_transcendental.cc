// Reciprocals, roots, powers, logarithms and sines.
//
// The hardware's are within 1 ULP of the true value, or less exact for f64, and so are these. They
// are not the same bits. The host's library is not used, since it differs between hosts and would
// keep a loop from being vectorised: each function reduces its argument exactly, and sums a series.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "emulator/vector/float_row.h"

namespace kw::emulator {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// The polynomial with the coefficients term(0), term(1) and so on.
template <typename Real, size_t kTerms>
struct Series {
  consteval explicit Series(double (*term)(int)) {
    for (size_t i = 0; i < kTerms; ++i) coefficients[i] = static_cast<Real>(term(i));
  }

  template <size_t kFirst = 0>
  KW_INLINE Real At(Real x) const {
    if constexpr (kFirst + 1 == kTerms)
      return coefficients[kFirst];
    else
      return std::fma(At<kFirst + 1>(x), x, coefficients[kFirst]);
  }

  std::array<Real, kTerms> coefficients{};
};

// x^n / n!
constexpr double TaylorTerm(double x, int n) { return n == 0 ? 1 : TaylorTerm(x, n - 1) * x / n; }

// std::sqrt may set errno, which keeps a loop from being vectorised.
template <typename Real>
KW_INLINE Real SquareRoot(Real x) {
#if __has_builtin(__builtin_elementwise_sqrt)
  return __builtin_elementwise_sqrt(x);
#else
  return std::sqrt(x);
#endif
}

template <typename Real>
KW_INLINE Real Reciprocal(Real x) {
  return 1 / x;
}

template <typename Real>
KW_INLINE Real ReciprocalSquareRoot(Real x) {
  return static_cast<Real>(1 / SquareRoot<double>(x));
}

// 2^x is 2^n * e^(f ln 2), where n is the nearest whole number and f is the rest. What would be a
// denormal is 0.
KW_INLINE float Exp2(float x) {
  constexpr Series<float, 8> kSeries([](int n) { return TaylorTerm(std::numbers::ln2, n); });
  constexpr float kLeast = -126;
  constexpr float kMost = 128;
  const float limited = std::min(std::max(kLeast, x), kMost);  // kLeast for a NaN.
  const float whole = std::nearbyint(limited);
  const float mantissa = kSeries.At(limited - whole);
  const uint32_t exponent = U32(static_cast<int32_t>(whole)) << FloatLayout<float>::kMantissaBits;
  const float power = x >= kLeast ? F32(Bits(mantissa) + exponent) : 0;
  return std::isnan(x) ? x : power;
}

// For an f16 result, where FP16_OVFL must be able to tell an overflow from an infinity.
KW_INLINE float FiniteExp2(float x) {
  constexpr float kEnough = 32;
  return Exp2(x > kEnough && x < kInfinity ? kEnough : x);
}

// For x = m * 2^n with m within a factor of sqrt(2) of 1, ln m is 2 atanh((m - 1) / (m + 1)). x is
// no denormal.
KW_INLINE float Log2(float x) {
  constexpr int kMantissaBits = FloatLayout<float>::kMantissaBits;
  constexpr Series<double, 6> kSeries([](int n) { return 2 * std::numbers::log2e / (2 * n + 1); });
  const int32_t exponent = I32(Bits(x) - Bits(std::numbers::sqrt2_v<float> / 2)) >> kMantissaBits;
  const double mantissa = F32(Bits(x) - (U32(exponent) << kMantissaBits));
  const double ratio = (mantissa - 1) / (mantissa + 1);
  float logarithm = static_cast<float>(exponent + (ratio * kSeries.At(ratio * ratio)));
  if (x == 0) logarithm = -kInfinity;
  if (x == kInfinity) logarithm = kInfinity;
  return x >= 0 ? logarithm : kNan;
}

// Of an angle of at most a quarter turn either way.
KW_INLINE float SineNearZero(double turns) {
  constexpr Series<double, 8> kSeries(
      [](int n) { return (n % 2 == 0 ? 1 : -1) * TaylorTerm(2 * std::numbers::pi, 2 * n + 1); });
  return static_cast<float>(turns * kSeries.At(turns * turns));
}

// The hardware measures angles in turns.
KW_INLINE float Sine(float turns) {
  const double angle = turns - std::nearbyint(turns);
  const double mirrored = std::copysign(0.5, angle) - angle;
  const float sine = SineNearZero(std::abs(angle) > 0.25 ? mirrored : angle);
  return turns == 0 ? turns : sine;
}

KW_INLINE float Cosine(float turns) {
  return SineNearZero(0.25 - std::abs(turns - std::nearbyint(turns)));
}

template <typename T, RealOf<T> (*kFunction)(RealOf<T>)>
KW_INLINE T Evaluate(T source, const LaneContext& context) {
  const RealOf<T> value = Widen(source);
  return NarrowToNearest<T>(WithNanOf(kFunction(value), value), context.mode);
}

// The first 1,201 bits after the point of 2 / pi, which is as many as the hardware has.
constexpr std::array<uint64_t, 19> kTwoOverPi{
    0xA2F9836E4E441529, 0xFC2757D1F534DDC0, 0xDB6295993C439041, 0xFE5163ABDEBBC561,
    0xB7246E3A424DD2E0, 0x06492EEA09D1921C, 0xFE1DEB1CB129A73E, 0xE88235F52EBB4484,
    0xE99C7026B45F7E41, 0x3991D639835339F4, 0x9C845F8BBDF9283B, 0x1FF897FFDE05980F,
    0xEF2F118B5A0A6D1F, 0x6D367ECF27CB09B7, 0x4F463F669E5FEA2D, 0x7527BAC7EBE5F17B,
    0x3D0739F78A5292EA, 0x6BFB5FB11F8D5D08, 0x56033046FC7B0000};

// The 64 bits that follow the first `skipped`.
uint64_t BitsOfTwoOverPi(size_t skipped) {
  const auto word = [](size_t index) { return index < kTwoOverPi.size() ? kTwoOverPi[index] : 0; };
  const size_t first = skipped / 64;
  const size_t shift = skipped % 64;
  return shift == 0 ? word(first) : (word(first) << shift) | (word(first + 1) >> (64 - shift));
}

// A 53-bit piece of 2 / pi, for reducing a huge angle. The pieces start after the bits whose
// product with the angle would be whole turns. For the very largest angles they are scaled, so as
// not to underflow.
double TrigPreop(double angle, uint32_t piece) {
  constexpr int kPieceBits = 53;
  constexpr int kLargestUnshiftedExponent = 1077;
  constexpr int kLeastScaledExponent = 1968;
  constexpr int kScale = 128;
  constexpr int kLastPlace = -1074;  // Of a denormal.

  const int exponent = ExponentOf(angle);
  const int skipped =
      (I32(piece & 31) * kPieceBits) + std::max(exponent - kLargestUnshiftedExponent, 0);
  const int place = (exponent >= kLeastScaledExponent ? kScale : 0) - kPieceBits - skipped;
  const int truncated = std::clamp(kLastPlace - place, 0, kPieceBits);
  const uint64_t bits = (BitsOfTwoOverPi(skipped) >> (64 - kPieceBits)) >> truncated;
  return std::scalbn(static_cast<double>(bits), place + truncated);
}

constexpr RuleTraits kNoDenormals{.input_denormals = Denormals::kFlushed,
                                  .output_denormals = Denormals::kFlushed,
                                  .suits_any_rounding = true};

constexpr auto kRows = std::to_array<Rule>({
    Row<Evaluate<float, Reciprocal>>("v_rcp_f32 v_rcp_iflag_f32 v_s_rcp_f32", kNoDenormals),
    Row<Evaluate<float, SquareRoot>>("v_sqrt_f32 v_s_sqrt_f32", kNoDenormals),
    Row<Evaluate<float, ReciprocalSquareRoot>>("v_rsq_f32 v_s_rsq_f32", kNoDenormals),
    // It flushes for itself: a denormal source gives 1 either way.
    Row<Evaluate<float, Exp2>>("v_exp_f32 v_s_exp_f32", {.input_denormals = Denormals::kKept,
                                                         .output_denormals = Denormals::kKept,
                                                         .suits_any_rounding = true}),
    Row<Evaluate<float, Log2>>("v_log_f32 v_s_log_f32", kNoDenormals),
    Row<Evaluate<float, Sine>>("v_sin_f32", kAnyRounding),
    Row<Evaluate<float, Cosine>>("v_cos_f32", kAnyRounding),

    Row<Evaluate<Float16, Reciprocal>>("v_rcp_f16 v_s_rcp_f16", kAnyRounding),
    Row<Evaluate<Float16, SquareRoot>>("v_sqrt_f16 v_s_sqrt_f16", kAnyRounding),
    Row<Evaluate<Float16, ReciprocalSquareRoot>>("v_rsq_f16 v_s_rsq_f16", kAnyRounding),
    Row<Evaluate<Float16, FiniteExp2>>("v_exp_f16 v_s_exp_f16", kAnyRounding),
    Row<Evaluate<Float16, Log2>>("v_log_f16 v_s_log_f16", kAnyRounding),
    Row<Evaluate<Float16, Sine>>("v_sin_f16", kAnyRounding),
    Row<Evaluate<Float16, Cosine>>("v_cos_f16", kAnyRounding),

    Row<Evaluate<double, Reciprocal>>("v_rcp_f64", kAnyRounding),
    Row<Evaluate<double, SquareRoot>>("v_sqrt_f64", kAnyRounding),
    Row<Evaluate<double, ReciprocalSquareRoot>>("v_rsq_f64", kAnyRounding),
    Row<TrigPreop>("v_trig_preop_f64", kAnyRounding),
});

}  // namespace

std::span<const Rule> TranscendentalRules() { return kRows; }

}  // namespace kw::emulator

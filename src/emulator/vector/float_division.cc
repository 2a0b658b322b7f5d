// The steps of a correctly rounded division. For n / d a compiler emits:
//
//   d' = v_div_scale(d, d, n)         Moves the operands away from overflow and from denormals. Its
//   n', vcc = v_div_scale(n, d, n)    flag says that only one moved, so that the quotient did too.
//   r, q, e = v_rcp and some v_fma    The reciprocal, the quotient, and the remainder n' - q d'.
//   q = v_div_fmas(e, r, q)           e r + q, moved back if VCC is set, and rounded once.
//   v_div_fixup(q, d, n)              Zeros, infinities, NaNs and the sign.
//
// The pseudocode in AMD's guides does not divide correctly: it moves the quotient back by the wrong
// power, and in one direction only. The limits here are those that AMD's rocjitsu reports from
// gfx1100 and gfx1201 hardware.
#include <llvm/ADT/APFloat.h>

#include <cmath>
#include <limits>

#include "emulator/vector/float_arithmetic.h"
#include "emulator/vector/float_row.h"

namespace kw::emulator {
namespace {

struct DivisionLimits {
  int scale = 0;           // The power of two by which an operand moves.
  int far_apart = 0;       // Exponents that differ by this much make the quotient move.
  int tiny_numerator = 0;  // Up to this encoded exponent, the remainder could be a denormal.
};

template <typename Real>
constexpr DivisionLimits kLimits{.scale = 64, .far_apart = 96, .tiny_numerator = 24};
template <>
constexpr DivisionLimits kLimits<double>{.scale = 128, .far_apart = 768, .tiny_numerator = 53};

// `value` is one of the other two.
template <typename Real>
KW_INLINE WithFlag<Real> DivScale(Real value, Real denominator, Real numerator) {
  constexpr DivisionLimits kLimit = kLimits<Real>;
  const int difference = ExponentOf(numerator) - ExponentOf(denominator);
  const bool is_quotient_huge = difference >= kLimit.far_apart;
  const bool is_quotient_tiny = difference <= -kLimit.far_apart;
  const bool is_reciprocal_tiny = ExponentOf(denominator) >= 2 * FloatLayout<Real>::kBias - 1;
  const bool is_denominator = ToWord(value) == ToWord(denominator);

  int shift = 0;
  if (is_quotient_huge)
    shift = is_denominator ? kLimit.scale : 0;
  else if (is_reciprocal_tiny)
    shift = is_denominator || !is_quotient_tiny ? -kLimit.scale : 0;
  else if (is_quotient_tiny)
    shift = is_denominator ? 0 : kLimit.scale;
  else if (ExponentOf(denominator) == 0 || ExponentOf(numerator) <= kLimit.tiny_numerator)
    shift = kLimit.scale;

  const Real scaled = WithNanOf(value * PowerOfTwo<Real>(shift), value);
  const Real nan = FromWord<Real>(FloatLayout<Real>::kDefaultNan);
  return {.value = denominator == 0 || numerator == 0 ? nan : scaled,
          .flag = is_quotient_huge || is_quotient_tiny};
}

// (a b + c) 2^shift, rounded once even if that gives a denormal. It is first rounded to odd in 113
// bits, and with exponents to spare.
template <typename Real>
[[gnu::noinline]] Real ScaledMultiplyAdd(Real a, Real b, Real c, int shift) {
  using llvm::APFloat;
  bool loses_bits = false;
  const auto widen = [&](Real value) {
    APFloat wide(value);
    wide.convert(APFloat::IEEEquad(), APFloat::rmNearestTiesToEven, &loses_bits);
    return wide;
  };
  APFloat sum = widen(a);
  if ((sum.fusedMultiplyAdd(widen(b), widen(c), APFloat::rmTowardZero) & APFloat::opInexact) != 0)
    sum = APFloat(APFloat::IEEEquad(), sum.bitcastToAPInt() | 1);
  sum = scalbn(sum, shift, APFloat::rmNearestTiesToEven);
  sum.convert(APFloat(a).getSemantics(), APFloat::rmNearestTiesToEven, &loses_bits);
  return WithNanOf(FromWord<Real>(sum.bitcastToAPInt().getZExtValue()), a, b, c);
}

// A quotient that was moved down is still at least 2, and one that was moved up is far below that.
template <typename Real>
KW_INLINE Real DivFmas(Real a, Real b, Real quotient, bool is_moved, const LaneContext& context) {
  const bool is_finite = std::isfinite(a) && std::isfinite(b) && std::isfinite(quotient);
  if (!is_moved || !is_finite) return FusedMultiplyAdd(a, b, quotient, context);
  const int scale = kLimits<Real>.scale;
  return ScaledMultiplyAdd(a, b, quotient, std::abs(quotient) >= 2 ? scale : -scale);
}

KW_INLINE float QuickDivFmas(float a, float b, float quotient, bool is_moved) {
  return F32(Bits(std::fma(a, b, quotient)) | (is_moved ? UINT32_MAX : 0));
}

template <typename T>
KW_INLINE T DivFixup(T quotient, T given_denominator, T given_numerator,
                     const LaneContext& context) {
  using Layout = FloatLayout<T>;
  using Real = RealOf<T>;
  const bool flushes = context.mode.flushes_inputs(Layout::kWidth);
  const Real denominator = Widen(FlushIf(flushes, given_denominator));
  const Real numerator = Widen(FlushIf(flushes, given_numerator));

  // Exponents so far apart make the earlier steps give NaN. An f16 is divided as a float, so never.
  constexpr int kUnderflow = FloatLayout<Real>::kBias + FloatLayout<Real>::kMantissaBits;
  const bool underflows = ExponentOf(denominator) - ExponentOf(numerator) > kUnderflow;
  const bool is_zero = numerator == 0 || std::isinf(denominator);
  const bool is_infinite = denominator == 0 || std::isinf(numerator);

  Real magnitude = std::abs(Widen(quotient));
  if (is_infinite || std::isnan(magnitude)) magnitude = std::numeric_limits<Real>::infinity();
  if (is_zero || underflows) magnitude = 0;
  const bool is_negative = std::signbit(numerator) != std::signbit(denominator);
  Real result = is_negative ? -magnitude : magnitude;
  if ((is_zero && is_infinite) || std::isunordered(numerator, denominator))
    result = std::numeric_limits<Real>::quiet_NaN();
  return Narrow<T>(WithNanOf(result, numerator, denominator), FloatMode{});
}

constexpr RuleTraits kFmas{.input_denormals = Denormals::kKept};
constexpr RuleTraits kFixup{.input_denormals = Denormals::kKept,
                            .output_denormals = Denormals::kKept};

constexpr auto kRows = std::to_array<Rule>({
    Row<DivScale<float>>("v_div_scale_f32"),
    Row<DivScale<double>>("v_div_scale_f64"),
    ModeRow<DivFmas<float>, QuickDivFmas>("v_div_fmas_f32", kFmas),
    Row<DivFmas<double>>("v_div_fmas_f64", kFmas),
    Row<DivFixup<Float16>>("v_div_fixup_f16 v_div_fixup_legacy_f16", kFixup),
    Row<DivFixup<float>>("v_div_fixup_f32", kFixup),
    Row<DivFixup<double>>("v_div_fixup_f64", kFixup),
});

}  // namespace

std::span<const Rule> DivisionRules() { return kRows; }

}  // namespace kw::emulator

// Dot products of the elements of two registers, plus a third operand.
//
// A sum of floats is worked out in f64 and then rounded. The hardware aligns and truncates its
// terms in ways that differ between generations and are not documented, so its last bits may
// differ.
#include <cstdint>

#include "emulator/vector/convert_small.h"
#include "emulator/vector/float_row.h"

namespace kw::emulator {
namespace {

// The "iu" forms are unsigned, except for the sources that neg_lo names.
enum class Signedness : uint8_t { kUnsigned, kSigned };

// Element `index` of source `number`. A half is chosen as for other packed instructions.
template <int kBits>
KW_INLINE uint32_t ElementOf(uint32_t word, int number, int index,
                             const VectorModifiers& modifiers) {
  const bool is_high = HasBit(index == 0 ? modifiers.op_sel : modifiers.op_sel_hi, number);
  const int position = kBits == 16 ? int{is_high} : index;
  return (word >> (kBits * position)) & ((1U << kBits) - 1);
}

template <typename Sum, int kBits, Signedness kSignedness>
KW_INLINE Saturable<Sum> IntegerDot(uint32_t a, uint32_t b, Sum c, const LaneContext& context) {
  const auto element = [&](uint32_t word, int number, int index) {
    const bool is_signed =
        kSignedness == Signedness::kSigned || HasBit(context.modifiers.neg_lo, number);
    const int32_t sign = is_signed ? 1 << (kBits - 1) : 0;
    return (I32(ElementOf<kBits>(word, number, index, context.modifiers)) ^ sign) - sign;
  };
  using Products = std::conditional_t<kBits == 16, int64_t, int32_t>;
  Products products = 0;
  for (int i = 0; i < 32 / kBits; ++i) products += Products{element(a, 0, i)} * element(b, 1, i);
  return {int64_t{products} + c};
}

template <int kBits>
KW_INLINE int32_t AccumulateIntegerDot(uint32_t a, uint32_t b, Old<int32_t> sum,
                                       const LaneContext& context) {
  return I32(IntegerDot<int32_t, kBits, Signedness::kSigned>(a, b, sum.value, context).exact);
}

// MODE has no say. gfx90a has no denormals here, and gfx11 only those of f16.
template <typename T>
KW_INLINE bool DotFlushes(const LaneContext& context) {
  if (context.matrix_unit == MatrixUnit::kCdna2) return true;
  return context.generation == 11 && !std::is_same_v<T, Float16>;
}

template <typename Element>
KW_INLINE double SumOfProducts(Words<1> a, Words<1> b, bool flushes,
                               const VectorModifiers& modifiers) {
  const auto element = [&](uint32_t word, int number, int index) -> double {
    const bool is_negated = HasBit(index == 0 ? modifiers.neg_lo : modifiers.neg_hi, number);
    const uint32_t bits =
        ElementOf<16>(word, number, index, modifiers) ^ (is_negated ? kF16Sign : 0);
    return Widen(FlushIf(flushes, FromWord<Element>(bits)));
  };
  return (element(a[0], 0, 0) * element(b[0], 1, 0)) + (element(a[0], 0, 1) * element(b[0], 1, 1));
}

KW_INLINE float AddToProducts(double products, float c, const LaneContext& context) {
  const bool flushes = DotFlushes<float>(context);
  const float addend = FlushIf(flushes, HasBit(context.modifiers.neg_lo, 2) ? -c : c);
  return FlushIf(flushes, WithNanOf(static_cast<float>(products + addend), addend));
}

template <typename Element>
KW_INLINE float FloatDot(Words<1> a, Words<1> b, float c, const LaneContext& context) {
  return AddToProducts(
      SumOfProducts<Element>(a, b, DotFlushes<Element>(context), context.modifiers), c, context);
}

template <typename Element>
KW_INLINE float AccumulateFloatDot(Words<1> a, Words<1> b, Old<float> sum,
                                   const LaneContext& context) {
  return FloatDot<Element>(a, b, sum.value, context);
}

// With a sum of the elements' own type. bf16 has no denormals here.
template <typename T>
KW_INLINE T NarrowDot(Words<1> a, Words<1> b, T c, const LaneContext& context) {
  constexpr bool kFlushes = std::is_same_v<T, Bfloat16>;
  const float addend = Widen(FlushIf(kFlushes, c));
  const auto sum = static_cast<float>(SumOfProducts<T>(a, b, kFlushes, VectorModifiers{}) + addend);
  return FlushIf(kFlushes, NarrowToNearest<T>(WithNanOf(sum, addend), context.mode));
}

template <const FloatFormat& kFormatA, const FloatFormat& kFormatB>
KW_INLINE float Fp8Dot(uint32_t a, uint32_t b, float c, const LaneContext& context) {
  constexpr SmallCodes kCodesA{kFormatA};
  constexpr SmallCodes kCodesB{kFormatB};
  double products = 0;
  for (int shift = 0; shift < 32; shift += 8)
    products += DecodeSmall(a >> shift, kCodesA) * DecodeSmall(b >> shift, kCodesB);
  return AddToProducts(products, c, context);
}

// The bits of each modifier whose meaning is known. Any other is not emulated.
struct DotSyntax {
  uint8_t op_sel = 0;  // And those in which op_sel_hi may differ from its default.
  uint8_t neg_lo = 0;
  uint8_t neg_hi = 0;
  bool has_clamp = false;
};

template <DotSyntax kKnown>
bool AcceptDot(const Processor& /*processor*/, Statement& statement, VectorModifiers& modifiers) {
  constexpr uint8_t kAllHigh = VectorModifiers().op_sel_hi;
  modifiers.op_sel = statement.TakeBits("op_sel").value_or(0);
  modifiers.op_sel_hi = statement.TakeBits("op_sel_hi").value_or(kAllHigh);
  modifiers.neg_lo = statement.TakeBits("neg_lo").value_or(0);
  modifiers.neg_hi = statement.TakeBits("neg_hi").value_or(0);
  const uint8_t selected = modifiers.op_sel | (modifiers.op_sel_hi ^ kAllHigh);
  const uint8_t unknown = (selected & ~kKnown.op_sel) | (modifiers.neg_lo & ~kKnown.neg_lo) |
                          (modifiers.neg_hi & ~kKnown.neg_hi);
  if (!kKnown.has_clamp && statement.TakeFlag("clamp")) return false;
  return unknown == 0 && !HasAbsOrNeg(statement, 2);
}

// LLVM takes an inline float to fill the low half alone. Other bf16 instructions are reported to
// find it in the high half, and v_pk_fmac_f16 from gfx11 on in both, so it is in doubt for their
// like.
bool HasInlineFloatFactor(const Statement& statement) {
  for (size_t i = 1; i <= 2 && i < statement.arguments.size(); ++i) {
    const Argument& factor = statement.arguments[i];
    if (factor.kind == Argument::Kind::kConstant && factor.spelling == Argument::Spelling::kFloat)
      return true;
  }
  return false;
}

template <bool kTakesInlineFloats>
bool AcceptFloatDot(const Processor& processor, Statement& statement, VectorModifiers& modifiers) {
  constexpr DotSyntax kKnown{.op_sel = 0b011, .neg_lo = 0b111, .neg_hi = 0b011};
  return AcceptDot<kKnown>(processor, statement, modifiers) &&
         (kTakesInlineFloats || !HasInlineFloatFactor(statement));
}

// In these two, an inline constant fills both halves of a factor.
template <ConstantFormat kFormat>
bool AcceptNarrowDot(const Processor& /*processor*/, Statement& statement,
                     VectorModifiers& /*modifiers*/) {
  for (size_t i = 1; i <= 2 && i < statement.arguments.size(); ++i) {
    Argument& factor = statement.arguments[i];
    if (factor.kind != Argument::Kind::kConstant || factor.spelling == Argument::Spelling::kLiteral)
      continue;
    factor.FitConstant(kFormat);
    const auto half = static_cast<uint16_t>(factor.constant);
    factor.constant = JoinHalves(half, half);
    factor.spelling = Argument::Spelling::kLiteral;
  }
  return !HasAbsOrNeg(statement, 2);
}

constexpr RuleTraits DotTraits(decltype(RuleTraits::prepare) prepare) {
  return {.input_denormals = Denormals::kKept,
          .output_denormals = Denormals::kKept,
          .constants = ConstantFormat::kF16,
          .prepare = prepare};
}

using enum Signedness;

constexpr RuleTraits kF16Dot = DotTraits(AcceptFloatDot<true>);
constexpr RuleTraits kDotWithoutInlineFloats = DotTraits(AcceptFloatDot<false>);
constexpr RuleTraits kFp8Dot = DotTraits(AcceptDot<DotSyntax{.neg_lo = 0b100}>);
constexpr RuleTraits kHalfWordDot =
    DotTraits(AcceptDot<DotSyntax{.op_sel = 0b011, .has_clamp = true}>);
constexpr RuleTraits kIntegerDot = DotTraits(AcceptDot<DotSyntax{.has_clamp = true}>);
constexpr RuleTraits kMixedSignDot =
    DotTraits(AcceptDot<DotSyntax{.neg_lo = 0b011, .has_clamp = true}>);

constexpr auto kRows = std::to_array<Rule>({
    Row<FloatDot<Float16>>("v_dot2_f32_f16", kF16Dot),
    Row<FloatDot<Bfloat16>>("v_dot2_f32_bf16", kDotWithoutInlineFloats),
    Row<AccumulateFloatDot<Float16>>("v_dot2c_f32_f16", kF16Dot),
    Row<AccumulateFloatDot<Float16>>("v_dot2acc_f32_f16", kDotWithoutInlineFloats),
    Row<AccumulateFloatDot<Bfloat16>>("v_dot2c_f32_bf16 v_dot2acc_f32_bf16",
                                      kDotWithoutInlineFloats),
    Row<NarrowDot<Float16>>("v_dot2_f16_f16", DotTraits(AcceptNarrowDot<ConstantFormat::kF16>)),
    Row<NarrowDot<Bfloat16>>("v_dot2_bf16_bf16", DotTraits(AcceptNarrowDot<ConstantFormat::kBf16>)),
    Row<Fp8Dot<kFp8, kFp8>>("v_dot4_f32_fp8_fp8", kFp8Dot),
    Row<Fp8Dot<kFp8, kBf8>>("v_dot4_f32_fp8_bf8", kFp8Dot),
    Row<Fp8Dot<kBf8, kFp8>>("v_dot4_f32_bf8_fp8", kFp8Dot),
    Row<Fp8Dot<kBf8, kBf8>>("v_dot4_f32_bf8_bf8", kFp8Dot),

    Row<IntegerDot<int32_t, 16, kSigned>>("v_dot2_i32_i16", kHalfWordDot),
    Row<IntegerDot<uint32_t, 16, kUnsigned>>("v_dot2_u32_u16", kHalfWordDot),
    Row<IntegerDot<int32_t, 8, kSigned>>("v_dot4_i32_i8", kIntegerDot),
    Row<IntegerDot<uint32_t, 8, kUnsigned>>("v_dot4_u32_u8", kIntegerDot),
    Row<IntegerDot<int32_t, 8, kUnsigned>>("v_dot4_i32_iu8", kMixedSignDot),
    Row<IntegerDot<int32_t, 4, kSigned>>("v_dot8_i32_i4", kIntegerDot),
    Row<IntegerDot<uint32_t, 4, kUnsigned>>("v_dot8_u32_u4", kIntegerDot),
    Row<IntegerDot<int32_t, 4, kUnsigned>>("v_dot8_i32_iu4", kMixedSignDot),
    Row<AccumulateIntegerDot<16>>("v_dot2c_i32_i16"),
    Row<AccumulateIntegerDot<8>>("v_dot4c_i32_i8"),
    Row<AccumulateIntegerDot<4>>("v_dot8c_i32_i4"),
});

}  // namespace

std::span<const Rule> DotRules() { return kRows; }

}  // namespace kw::emulator

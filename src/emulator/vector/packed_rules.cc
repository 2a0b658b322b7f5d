// VOP3P instructions. Most do one operation twice: on two halves of a register, or for f32 on two
// registers. Bit i of op_sel says which part of source i the low result takes, and op_sel_hi says
// the same for the high result. neg_lo and neg_hi go by the result too:
//
//   v_pk_add_f32 v[0:1], v[2:3], v[4:5] op_sel:[0,1] op_sel_hi:[1,0] neg_hi:[0,1]
//
// gives v0 = v2 + v5 and v1 = v3 - v4. The parts are laid out as plain sources, and the loop of the
// plain instruction runs on them.
//
// v_fma_mix is one f32 operation. There op_sel_hi says which sources are f16, and op_sel which
// half.
#include <algorithm>
#include <array>

#include "emulator/vector/convert_numbers.h"
#include "emulator/vector/float_arithmetic.h"
#include "emulator/vector/float_extrema.h"
#include "emulator/vector/float_row.h"

namespace kw::emulator {
namespace {

constexpr int kMostSources = 3;

// Which part of a source is taken, and what is done to its sign.
struct PartChoice {
  bool is_high = false;
  bool is_absolute = false;
  bool is_negated = false;
};

template <typename T>
KW_INLINE void FlushLanes(const Lanes& from, Lanes& to, int lane_count) {
  for (int lane = 0; lane < WholeLanes(lane_count); ++lane)
    to[lane] = FloatLayout<T>::Flush(from[lane]);
}

// That is the register itself where nothing has to change, and otherwise `copy`.
template <typename T>
KW_INLINE const Lanes* SourcePart(const Lanes* source, PartChoice choice,
                                  const LaneContext& context, Lanes& copy) {
  constexpr uint32_t kSign = 1U << ((8 * sizeof(T)) - 1);
  const int lane_count = WholeLanes(context.lane_count);
  const Lanes& whole = source[sizeof(T) == 4 && choice.is_high ? 1 : 0];
  const int shift = sizeof(T) == 2 && choice.is_high ? 16 : 0;
  const bool is_altered = shift != 0 || choice.is_absolute || choice.is_negated;
  if (is_altered) {
    const uint32_t kept = choice.is_absolute ? ~kSign : UINT32_MAX;
    const uint32_t flipped = choice.is_negated ? kSign : 0;
    for (int lane = 0; lane < lane_count; ++lane)
      copy[lane] = ((whole[lane] >> shift) & kept) ^ flipped;
  }
  if constexpr (!std::is_integral_v<T>) {
    if (context.mode.flushes_inputs(FloatLayout<T>::kWidth)) {
      // Each call is vectorised only as long as it is plain whether its registers are one.
      if (is_altered)
        FlushLanes<T>(copy, copy, lane_count);
      else
        FlushLanes<T>(whole, copy, lane_count);
      return &copy;
    }
  }
  return is_altered ? &copy : &whole;
}

// Many assembly kernels flush, and there a call would cost as much as the loop.
template <typename T>
KW_INLINE void FinishPart(const LaneContext& context, Lanes& part) {
  if (context.modifiers.clamp)
    FlushAndClamp(LaneAccess<T>::kType, context, part);
  else if (context.mode.flushes_outputs(FloatLayout<T>::kWidth))
    FlushLanes<T>(part, part, context.lane_count);
}

// Fills a register of `results` for each part. `kLoop` is that of the instruction for one T.
template <typename T, int kSources, LaneLoop kLoop>
KW_INLINE void RunParts(const LaneInputs& inputs, Lanes* __restrict results) {
  const LaneContext& context = inputs.context;
  const VectorModifiers& modifiers = context.modifiers;
  std::array<Lanes, kSources> copies;
  LaneInputs parts = inputs;
#pragma GCC unroll 1
  for (int part = 0; part < 2; ++part) {
    const uint8_t selected = part == 0 ? modifiers.op_sel : modifiers.op_sel_hi;
    const uint8_t negated = part == 0 ? modifiers.neg_lo : modifiers.neg_hi;
    for (int i = 0; i < kSources; ++i) {
      const PartChoice choice{.is_high = HasBit(selected, i), .is_negated = HasBit(negated, i)};
      parts.sources[i] = SourcePart<T>(inputs.sources[i], choice, context, copies[i]);
    }
    kLoop(parts, &results[part]);
    if constexpr (!std::is_integral_v<T>) FinishPart<T>(context, results[part]);
  }
}

template <typename T, int kSources, LaneLoop kLoop>
KW_INLINE void RunHalves(const LaneInputs& inputs, Lanes* __restrict result) {
  std::array<Lanes, 2> halves;
  RunParts<T, kSources, kLoop>(inputs, halves.data());
  const int lane_count = WholeLanes(inputs.context.lane_count);
  for (int lane = 0; lane < lane_count; ++lane)
    (*result)[lane] = halves[0][lane] | (halves[1][lane] << 16);
}

template <typename Function>
KW_INLINE void RunIntegers(const LaneInputs& inputs, Lanes* __restrict result) {
  using Loop = LoopOver<Function>;
  if (Loop::kCanSaturate && inputs.context.modifiers.clamp)
    Loop::template Run<true>(inputs, result);
  else
    Loop::template Run<false>(inputs, result);
}

KW_INLINE void RunMove(const LaneInputs& inputs, Lanes* __restrict results) {
  for (int i = 0; i < 2; ++i)
    results[i] = inputs.sources[i][HasBit(inputs.context.modifiers.op_sel, i) ? 1 : 0];
}

// An f16 result is rounded twice: to f32, and then to f16.
template <typename Result>
KW_INLINE void RunMixed(const LaneInputs& inputs, Lanes* __restrict result) {
  const LaneContext& context = inputs.context;
  const VectorModifiers& modifiers = context.modifiers;
  const int lane_count = WholeLanes(context.lane_count);
  std::array<Lanes, kMostSources> floats;
  LaneInputs step = inputs;
  for (int i = 0; i < kMostSources; ++i) {
    PartChoice choice{.is_absolute = HasBit(modifiers.absolute, i),
                      .is_negated = HasBit(modifiers.negated, i)};
    if (!HasBit(modifiers.op_sel_hi, i)) {
      step.sources[i] = SourcePart<float>(inputs.sources[i], choice, context, floats[i]);
      continue;
    }
    choice.is_high = HasBit(modifiers.op_sel, i);
    Lanes copy;
    const Lanes& halves = *SourcePart<Float16>(inputs.sources[i], choice, context, copy);
    for (int lane = 0; lane < lane_count; ++lane) floats[i][lane] = Bits(HalfToFloat(halves[lane]));
    step.sources[i] = &floats[i];
  }

  using MultiplyAdd = ModeLoop<FusedMultiplyAdd<float>, QuickMultiplyAdd>;
  if constexpr (std::is_same_v<Result, float>) {
    MultiplyAdd::Run(step, result);
  } else {
    Lanes sums;
    MultiplyAdd::Run(step, &sums);
    step.sources[0] = &sums;
    ModeLoop<ConvertToFloat<Result, float>>::Run(step, result);
  }
  if (modifiers.clamp) FlushAndClamp(LaneAccess<Result>::kType, context, *result);
}

// Calls `visit` with the number and the argument of each source that is a constant.
void ForEachConstant(Statement& statement, const auto& visit) {
  for (size_t i = 1; i < statement.arguments.size(); ++i)
    if (statement.arguments[i].kind == Argument::Kind::kConstant)
      visit(i - 1, statement.arguments[i]);
}

// A constant has 32 bits, which serve as either part.
bool RepeatConstants(const Processor& /*processor*/, Statement& statement,
                     VectorModifiers& /*modifiers*/) {
  ForEachConstant(statement, [](size_t /*number*/, Argument& constant) {
    constant.constant = U32(constant.constant) | (constant.constant << 32);
    constant.spelling = Argument::Spelling::kInteger;  // Its bits are final.
  });
  return true;
}

// What neg means for integers is not documented, nor `clamp` for those that cannot overflow.
template <bool kCanSaturate>
bool AcceptIntegers(const Processor& /*processor*/, Statement& statement,
                    VectorModifiers& /*modifiers*/) {
  if (statement.TakeFlag("neg_lo") || statement.TakeFlag("neg_hi")) return false;
  return kCanSaturate || !statement.TakeFlag("clamp");
}

bool AcceptMove(const Processor& processor, Statement& statement, VectorModifiers& modifiers) {
  return RepeatConstants(processor, statement, modifiers) &&
         AcceptIntegers<false>(processor, statement, modifiers);
}

// An inline f16 constant has zeros above it, except in this instruction from gfx11 on.
bool AcceptAccumulation(const Processor& processor, Statement& statement,
                        VectorModifiers& modifiers) {
  ForEachConstant(statement, [&](size_t number, const Argument& constant) {
    if (processor.generation() >= 11 && constant.spelling == Argument::Spelling::kFloat)
      modifiers.op_sel_hi &= ~(1U << number);
  });
  return statement.suffix != "sdwa" && !HasAbsOrNeg(statement, 2);
}

// An inline constant has the type of its source. LLVM prints only the low half of a literal here,
// so that one is not emulated where the other half matters.
template <Argument::Half kDestination>
bool AcceptMixed(const Processor& /*processor*/, Statement& statement, VectorModifiers& modifiers) {
  if (statement.arguments.empty()) return false;
  statement.arguments[0].half = kDestination;
  modifiers.op_sel = statement.TakeBits("op_sel").value_or(0);
  modifiers.op_sel_hi = statement.TakeBits("op_sel_hi").value_or(0);
  bool is_known = true;
  ForEachConstant(statement, [&](size_t number, Argument& constant) {
    const bool is_half = HasBit(modifiers.op_sel_hi, number);
    if (constant.spelling == Argument::Spelling::kLiteral &&
        (!is_half || HasBit(modifiers.op_sel, number)))
      is_known = false;
    if (is_half) constant.FitConstant(ConstantFormat::kF16);
  });
  return is_known;
}

// A rule's signature for `kSources` sources and a result, all of the type `Operand`.
template <typename Operand, int kSources>
using SameOperands = std::conditional_t<kSources == 2, Operand(Operand, Operand),
                                        Operand(Operand, Operand, Operand)>;

template <int kSources, auto kFunction, auto kQuick>
constexpr Rule FloatPairRow(std::string_view mnemonic) {
  return WaveRow<SameOperands<Words<2>, kSources>>(
      mnemonic, ForThisHost<RunParts<float, kSources, ModeLoop<kFunction, kQuick>::Run>>,
      {.suits_any_rounding = true, .is_packed = true, .prepare = RepeatConstants});
}

template <int kSources, auto kFunction>
constexpr Rule HalfPairRow(std::string_view mnemonic) {
  return WaveRow<SameOperands<Words<1>, kSources>>(
      mnemonic, ForThisHost<RunHalves<Float16, kSources, ModeLoop<kFunction>::Run>>,
      {.suits_any_rounding = true, .is_packed = true, .constants = ConstantFormat::kF16});
}

// An inline float constant has the bits of an f32 here.
template <int kSources = 2, typename Function>
constexpr Rule IntegerPairRow(std::string_view mnemonic, Function /*function*/) {
  return WaveRow<SameOperands<uint32_t, kSources>>(
      mnemonic, ForThisHost<RunHalves<uint16_t, kSources, RunIntegers<Function>>>,
      {.is_packed = true, .prepare = AcceptIntegers<LoopOver<Function>::kCanSaturate>});
}

template <typename Result, Argument::Half kDestination>
constexpr Rule MixedRow(std::string_view mnemonic) {
  return WaveRow<Result(Words<1>, Words<1>, Words<1>)>(mnemonic, ForThisHost<RunMixed<Result>>,
                                                       {.suits_any_rounding = true,
                                                        .is_packed = true,
                                                        .keeps_other_half = true,
                                                        .prepare = AcceptMixed<kDestination>});
}

using enum Extremum;
using enum NanRule;
using U16Result = Saturable<uint16_t>;
using I16Result = Saturable<int16_t>;

constexpr auto kRows = std::to_array<Rule>({
    FloatPairRow<2, FloatAdd<float>, QuickAdd>("v_pk_add_f32"),
    FloatPairRow<2, FloatMultiply<float>, QuickMultiply>("v_pk_mul_f32"),
    FloatPairRow<3, FusedMultiplyAdd<float>, QuickMultiplyAdd>("v_pk_fma_f32"),
    WaveRow<SameOperands<Words<2>, 2>>(
        "v_pk_mov_b32", ForThisHost<RunMove>,
        {.suits_any_rounding = true, .is_packed = true, .prepare = AcceptMove}),

    HalfPairRow<2, FloatAdd<Float16>>("v_pk_add_f16"),
    HalfPairRow<2, FloatMultiply<Float16>>("v_pk_mul_f16"),
    HalfPairRow<3, FusedMultiplyAdd<Float16>>("v_pk_fma_f16"),
    WaveRow<Words<1>(Words<1>, Words<1>, Old<Words<1>>)>(
        "v_pk_fmac_f16",
        ForThisHost<RunHalves<Float16, 3, ModeLoop<FusedMultiplyAdd<Float16>>::Run>>,
        {.suits_any_rounding = true,
         .is_packed = true,
         .constants = ConstantFormat::kF16,
         .prepare = AcceptAccumulation}),
    HalfPairRow<2, FloatExtremum<Float16, kMin, kByIeeeMode>>("v_pk_min_f16"),
    HalfPairRow<2, FloatExtremum<Float16, kMax, kByIeeeMode>>("v_pk_max_f16"),
    HalfPairRow<2, FloatExtremum<Float16, kMin, kIgnored>>("v_pk_min_num_f16"),
    HalfPairRow<2, FloatExtremum<Float16, kMax, kIgnored>>("v_pk_max_num_f16"),
    HalfPairRow<2, FloatExtremum<Float16, kMin, kWins>>("v_pk_minimum_f16"),
    HalfPairRow<2, FloatExtremum<Float16, kMax, kWins>>("v_pk_maximum_f16"),
    HalfPairRow<3, FloatExtremumOfThree<Float16, kMin, kMin, kWins>>("v_pk_minimum3_f16"),
    HalfPairRow<3, FloatExtremumOfThree<Float16, kMax, kMax, kWins>>("v_pk_maximum3_f16"),

    IntegerPairRow("v_pk_add_u16", [](uint16_t a, uint16_t b) { return U16Result{a + b}; }),
    IntegerPairRow("v_pk_add_i16", [](int16_t a, int16_t b) { return I16Result{a + b}; }),
    IntegerPairRow("v_pk_sub_u16", [](uint16_t a, uint16_t b) { return U16Result{a - b}; }),
    IntegerPairRow("v_pk_sub_i16", [](int16_t a, int16_t b) { return I16Result{a - b}; }),
    IntegerPairRow<3>("v_pk_mad_u16", [](uint16_t a, uint16_t b,
                                         uint16_t c) { return U16Result{(int64_t{a} * b) + c}; }),
    IntegerPairRow<3>("v_pk_mad_i16",
                      [](int16_t a, int16_t b, int16_t c) { return I16Result{(a * b) + c}; }),
    IntegerPairRow("v_pk_mul_lo_u16",
                   [](uint16_t a, uint16_t b) -> uint16_t { return uint32_t{a} * b; }),
    IntegerPairRow("v_pk_min_u16", [](uint16_t a, uint16_t b) { return std::min(a, b); }),
    IntegerPairRow("v_pk_min_i16", [](int16_t a, int16_t b) { return std::min(a, b); }),
    IntegerPairRow("v_pk_max_u16", [](uint16_t a, uint16_t b) { return std::max(a, b); }),
    IntegerPairRow("v_pk_max_i16", [](int16_t a, int16_t b) { return std::max(a, b); }),
    IntegerPairRow("v_pk_lshlrev_b16",
                   [](uint16_t count, uint16_t a) -> uint16_t { return a << (count & 15); }),
    IntegerPairRow("v_pk_lshrrev_b16",
                   [](uint16_t count, uint16_t a) -> uint16_t { return a >> (count & 15); }),
    IntegerPairRow("v_pk_ashrrev_i16",
                   [](uint16_t count, int16_t a) -> int16_t { return a >> (count & 15); }),

    MixedRow<float, Argument::Half::kWhole>("v_fma_mix_f32"),
    MixedRow<Float16, Argument::Half::kLow>("v_fma_mixlo_f16"),
    MixedRow<Float16, Argument::Half::kHigh>("v_fma_mixhi_f16"),
});

}  // namespace

std::span<const Rule> PackedRules() { return kRows; }

}  // namespace kw::emulator

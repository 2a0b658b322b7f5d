// Conversions of fp8 and bf8 that have no scale, and stochastic rounding. The same mnemonics mean
// the FNUZ formats on gfx942, and the OCP formats on gfx950 and gfx12.
#include <algorithm>

#include "emulator/vector/convert_numbers.h"
#include "emulator/vector/convert_small.h"
#include "emulator/vector/float_row.h"

namespace kw::emulator {
namespace {

template <const FloatFormat& kFormat>
struct Fp8Conversions {
  static constexpr SmallCodes kCodes{kFormat};

  // gfx9 chooses the byte by SDWA, which has already moved it down.
  KW_INLINE static float Decode(uint32_t word, const LaneContext& context) {
    return DecodeSmall(word >> (8 * context.modifiers.byte_sel), kCodes);
  }

  KW_INLINE static Words<2> DecodePair(uint16_t pair) {
    return {Bits(DecodeSmall(pair, kCodes)), Bits(DecodeSmall(pair >> 8, kCodes))};
  }

  KW_INLINE static uint16_t EncodePair(float low, float high, const LaneContext& context) {
    return EncodeSmall(low, kCodes, context) | (EncodeSmall(high, kCodes, context) << 8);
  }

  KW_INLINE static uint32_t EncodeRandomly(float value, uint32_t random, Old<uint32_t> word,
                                           const LaneContext& context) {
    const uint32_t byte = context.modifiers.byte_sel | DestinationByte(context.modifiers);
    return WithField(word.value, byte, 8, EncodeStochastically(value, random, kCodes, context));
  }
};

template <auto kFnuz, auto kOcp>
KW_INLINE void RunInTargetsFormat(const LaneInputs& inputs, Lanes* __restrict result) {
  if (inputs.context.matrix_unit == MatrixUnit::kCdna3)
    LoopOver<Calling<kFnuz>>::template Run<false>(inputs, result);
  else
    LoopOver<Calling<kOcp>>::template Run<false>(inputs, result);
}

template <auto kFnuz, auto kOcp>
constexpr Rule Fp8Row(std::string_view mnemonic, RuleTraits traits = {}) {
  return WaveRow<std::remove_pointer_t<decltype(kOcp)>>(
      mnemonic, ForThisHost<RunInTargetsFormat<kFnuz, kOcp>>, traits);
}

template <const FloatFormat& kFormat>
KW_INLINE uint16_t NarrowRandomly(float value, uint32_t random, const LaneContext& context) {
  constexpr SmallCodes kCodes{kFormat};
  return EncodeStochastically(value, random, kCodes, context);
}

// These instructions read SDWA's selection in their own way, which is known only where it has the
// size of their source.
bool Selects(const Statement& statement, std::string_view part) {
  return std::ranges::any_of(statement.modifiers, [&](const Statement::Modifier& modifier) {
    return modifier.name == "src0_sel" && modifier.value.starts_with(part);
  });
}

bool TakeByteSelect(const Processor& /*processor*/, Statement& statement,
                    VectorModifiers& modifiers) {
  modifiers.byte_sel = statement.TakeInteger("byte_sel").value_or(0) & 3;
  return !Selects(statement, "WORD_1");
}

bool AcceptHalfSelect(const Processor& /*processor*/, Statement& statement,
                      VectorModifiers& /*modifiers*/) {
  return !Selects(statement, "BYTE");
}

using Fp8 = Fp8Conversions<kFp8>;
using Bf8 = Fp8Conversions<kBf8>;
using Fp8Fnuz = Fp8Conversions<kFp8Fnuz>;
using Bf8Fnuz = Fp8Conversions<kBf8Fnuz>;

constexpr RuleTraits kFromByte{.suits_any_rounding = true, .prepare = TakeByteSelect};
constexpr RuleTraits kFromHalf{.suits_any_rounding = true, .prepare = AcceptHalfSelect};
constexpr RuleTraits kToByte{.owns_op_sel = true, .is_merged = true, .prepare = TakeByteSelect};
constexpr RuleTraits kToHalf{.keeps_other_half = true};

constexpr auto kRows = std::to_array<Rule>({
    Fp8Row<Fp8Fnuz::Decode, Fp8::Decode>("v_cvt_f32_fp8", kFromByte),
    Fp8Row<Bf8Fnuz::Decode, Bf8::Decode>("v_cvt_f32_bf8", kFromByte),
    Fp8Row<Fp8Fnuz::DecodePair, Fp8::DecodePair>("v_cvt_pk_f32_fp8", kFromHalf),
    Fp8Row<Bf8Fnuz::DecodePair, Bf8::DecodePair>("v_cvt_pk_f32_bf8", kFromHalf),
    Fp8Row<Fp8Fnuz::EncodePair, Fp8::EncodePair>("v_cvt_pk_fp8_f32", kToHalf),
    Fp8Row<Bf8Fnuz::EncodePair, Bf8::EncodePair>("v_cvt_pk_bf8_f32", kToHalf),
    Fp8Row<Fp8Fnuz::EncodeRandomly, Fp8::EncodeRandomly>("v_cvt_sr_fp8_f32", kToByte),
    Fp8Row<Bf8Fnuz::EncodeRandomly, Bf8::EncodeRandomly>("v_cvt_sr_bf8_f32", kToByte),
    Row<NarrowRandomly<kHalf>>("v_cvt_sr_f16_f32", kToHalf),
    Row<NarrowRandomly<kBfloat16>>("v_cvt_sr_bf16_f32", kToHalf),
});

}  // namespace

std::span<const Rule> Fp8ConversionRules() { return kRows; }

}  // namespace kw::emulator

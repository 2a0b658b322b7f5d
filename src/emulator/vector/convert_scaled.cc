// gfx950's conversions of microscaled formats. The last source is an f32 of which only the exponent
// counts, as an E8M0 scale. Expanding multiplies by that power of two, and compressing divides by
// it:
//
//   v_cvt_scalef32_pk_f32_fp4 v[0:1], 0x72, 4.0      gives 1.0 * 4 and 6.0 * 4
//
// Codes lie in their registers from the lowest bit up, and fp6 codes run on from one to the next.
#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>

#include "emulator/vector/convert_numbers.h"
#include "emulator/vector/convert_small.h"
#include "emulator/vector/float_row.h"
#include "emulator/vector/pseudorandom.h"

namespace kw::emulator {
namespace {

constexpr int kBlockElements = 32;
constexpr int kFp6Bits = 6;
using Fp6Block = Words<kBlockElements * kFp6Bits / 32>;
using FloatBlock = std::array<float, kBlockElements>;

// The least E8M0 is 2^-127, and the greatest is NaN.
constexpr int kE8m0Nan = 255;
KW_INLINE float E8m0ToFloat(int exponent) {
  const float power = exponent == 0 ? 0x1p-127F : F32(U32(exponent) << 23);
  return exponent == kE8m0Nan ? F32(FloatLayout<float>::kDefaultNan) : power;
}

// It is exact unless it overflows: even the least bf8 times the least scale is an f32 denormal. On
// the way to a 16-bit `Wide` an overflow stays finite, so that FP16_OVFL can tell it for one.
template <const FloatFormat& kFormat, typename Wide>
KW_INLINE float Expand(uint32_t code, float scale) {
  constexpr SmallCodes kCodes{kFormat};
  constexpr float kLargest = std::numeric_limits<float>::max();
  const float value = DecodeSmall(code, kCodes);
  float product = value * E8m0ToFloat(ExponentOf(scale));
  if (sizeof(Wide) == 2 && !std::isinf(value)) product = std::clamp(product, -kLargest, kLargest);
  return std::isnan(product) ? F32(FloatLayout<float>::kDefaultNan) : product;
}

KW_INLINE float Unscale(float value, float scale) {
  const int exponent = ExponentOf(scale);
  const int inverse = exponent == kE8m0Nan ? kE8m0Nan : (2 * FloatLayout<float>::kBias) - exponent;
  return std::copysign(value * E8m0ToFloat(inverse), value);
}

template <const FloatFormat& kFormat>
KW_INLINE uint32_t Compress(float value, float scale, const LaneContext& context) {
  constexpr SmallCodes kCodes{kFormat};
  return EncodeSmall(Unscale(value, scale), kCodes, context);
}

// Moves `random` on for the next element, as v_prng_b32 would.
template <const FloatFormat& kFormat>
KW_INLINE uint32_t CompressRandomly(float value, uint32_t& random, float scale,
                                    const LaneContext& context) {
  constexpr SmallCodes kCodes{kFormat};
  const uint32_t code = EncodeStochastically(Unscale(value, scale), random, kCodes, context);
  random = NextPseudorandom(random);
  return code;
}

template <const FloatFormat& kFormat>
KW_INLINE uint32_t CompressPair(float low, float high, float scale, const LaneContext& context) {
  const uint32_t first = Compress<kFormat>(low, scale, context);
  return first | (Compress<kFormat>(high, scale, context) << kFormat.bits());
}

KW_INLINE uint32_t SelectedByte(uint32_t word, const LaneContext& context) {
  return word >> (8 * (context.modifiers.op_sel & 3));
}

KW_INLINE uint32_t WithSelectedByte(Old<uint32_t> word, uint32_t byte, const LaneContext& context) {
  return WithField(word.value, DestinationByte(context.modifiers), 8, byte);
}

template <const FloatFormat& kFormat>
KW_INLINE float ExpandByte(uint32_t word, float scale, const LaneContext& context) {
  return Expand<kFormat, float>(SelectedByte(word, context), scale);
}

template <const FloatFormat& kFormat>
KW_INLINE uint32_t ExpandByteToHalf(uint32_t word, float scale, Old<uint32_t> old,
                                    const LaneContext& context) {
  const auto half = NarrowToNearest<Float16>(
      Expand<kFormat, Float16>(SelectedByte(word, context), scale), context.mode);
  return WithField(old.value, uint32_t{HasBit(context.modifiers.op_sel, 2)}, 16, half.bits);
}

template <const FloatFormat& kFormat>
KW_INLINE uint16_t CompressToHalf(float low, float high, float scale, const LaneContext& context) {
  return CompressPair<kFormat>(low, high, scale, context);
}

KW_INLINE uint32_t CompressToByte(float low, float high, float scale, Old<uint32_t> old,
                                  const LaneContext& context) {
  return WithSelectedByte(old, CompressPair<kFp4>(low, high, scale, context), context);
}

// The functions of whole blocks are kept out of line: inlined, they
// would take long to compile and gain little.
template <const FloatFormat& kFormat, typename Wide>
[[gnu::noinline]] FloatBlock ExpandFp6(const Fp6Block& codes, float scale) {
  FloatBlock values;
  for (int i = 0; i < kBlockElements; ++i) {
    const size_t word = i * kFp6Bits / 32;
    const uint64_t next = word + 1 < codes.size() ? codes[word + 1] : 0;
    values[i] =
        Expand<kFormat, Wide>(U32((codes[word] | (next << 32)) >> (i * kFp6Bits % 32)), scale);
  }
  return values;
}

// To the nearest if `random` is empty.
template <const FloatFormat& kFormat>
[[gnu::noinline]] Fp6Block CompressFp6(const FloatBlock& values, std::optional<uint32_t> random,
                                       float scale, const LaneContext& context) {
  Fp6Block codes{};
  for (int i = 0; i < kBlockElements; ++i) {
    const uint64_t code = random ? CompressRandomly<kFormat>(values[i], *random, scale, context)
                                 : Compress<kFormat>(values[i], scale, context);
    const uint64_t placed = code << (i * kFp6Bits % 32);
    const size_t word = i * kFp6Bits / 32;
    codes[word] |= U32(placed);
    if (word + 1 < codes.size()) codes[word + 1] |= U32(placed >> 32);
  }
  return codes;
}

template <const FloatFormat& kFormat>
KW_INLINE Fp6Block CompressInterleaved(Words<kBlockElements / 2> even,
                                       Words<kBlockElements / 2> odd, float scale,
                                       const LaneContext& context) {
  FloatBlock values;
  for (size_t i = 0; i < even.size(); ++i) {
    values[2 * i] = F32(even[i]);
    values[(2 * i) + 1] = F32(odd[i]);
  }
  return CompressFp6<kFormat>(values, std::nullopt, scale, context);
}

// Between `kFormat` and registers that are filled with a float, Float16 or Bfloat16.
template <const FloatFormat& kFormat, typename Wide>
struct Scaling {
  template <size_t kCount>
  using Registers = Words<kCount * sizeof(Wide) / sizeof(uint32_t)>;
  using Pair = Registers<2>;
  using Block = Registers<kBlockElements>;

  template <size_t kCount>
  KW_INLINE static std::array<float, kCount> Unpack(const Registers<kCount>& words) {
    std::array<float, kCount> values;
    for (size_t i = 0; i < kCount; ++i) {
      if constexpr (sizeof(Wide) == 2)
        values[i] = Widen(HalfOf<Wide>(words[i / 2], i % 2 != 0));
      else
        values[i] = F32(words[i]);
    }
    return values;
  }

  template <size_t kCount>
  KW_INLINE static Registers<kCount> Pack(const std::array<float, kCount>& values, FloatMode mode) {
    Registers<kCount> words;
    for (size_t i = 0; i < words.size(); ++i) {
      if constexpr (sizeof(Wide) == 2) {
        words[i] = JoinHalves(NarrowToNearest<Wide>(values[2 * i], mode),
                              NarrowToNearest<Wide>(values[(2 * i) + 1], mode));
      } else {
        words[i] = Bits(values[i]);
      }
    }
    return words;
  }

  KW_INLINE static Pair ExpandHalf(uint16_t codes, float scale, const LaneContext& context) {
    return Pack<2>({Expand<kFormat, Wide>(codes, scale),
                    Expand<kFormat, Wide>(codes >> kFormat.bits(), scale)},
                   context.mode);
  }

  KW_INLINE static Pair ExpandByte(uint32_t word, float scale, const LaneContext& context) {
    return ExpandHalf(SelectedByte(word, context), scale, context);
  }

  KW_INLINE static Block ExpandBlock(Fp6Block codes, float scale, const LaneContext& context) {
    return Pack(ExpandFp6<kFormat, Wide>(codes, scale), context.mode);
  }

  KW_INLINE static uint16_t CompressToHalf(Pair words, float scale, const LaneContext& context) {
    const auto [low, high] = Unpack<2>(words);
    return CompressPair<kFormat>(low, high, scale, context);
  }

  KW_INLINE static uint32_t CompressToByte(Pair words, float scale, Old<uint32_t> old,
                                           const LaneContext& context) {
    return WithSelectedByte(old, CompressToHalf(words, scale, context), context);
  }

  KW_INLINE static Fp6Block CompressBlock(Block words, float scale, const LaneContext& context) {
    return CompressFp6<kFormat>(Unpack<kBlockElements>(words), std::nullopt, scale, context);
  }

  KW_INLINE static uint32_t CompressOneRandomly(Wide value, uint32_t random, float scale,
                                                Old<uint32_t> old, const LaneContext& context) {
    return WithSelectedByte(old, CompressRandomly<kFormat>(Widen(value), random, scale, context),
                            context);
  }

  KW_INLINE static uint32_t CompressPairRandomly(Pair words, uint32_t random, float scale,
                                                 Old<uint32_t> old, const LaneContext& context) {
    const auto [low, high] = Unpack<2>(words);
    const uint32_t first = CompressRandomly<kFormat>(low, random, scale, context);
    const uint32_t second = CompressRandomly<kFormat>(high, random, scale, context);
    return WithSelectedByte(old, first | (second << kFormat.bits()), context);
  }

  KW_INLINE static Fp6Block CompressBlockRandomly(Block words, uint32_t random, float scale,
                                                  const LaneContext& context) {
    return CompressFp6<kFormat>(Unpack<kBlockElements>(words), random, scale, context);
  }
};

// It is not documented what abs, neg or an inline constant would mean for several elements at once.
bool IsPlainRegister(const Argument& source) {
  return source.is_register() && !source.is_absolute && !source.is_negated;
}

bool AcceptBlocks(const Processor& /*processor*/, Statement& statement,
                  VectorModifiers& /*modifiers*/) {
  return statement.arguments.size() > 2 && IsPlainRegister(statement.arguments[1]) &&
         (statement.arguments[2].count <= 1 || IsPlainRegister(statement.arguments[2]));
}

bool AcceptPair(const Processor& /*processor*/, Statement& statement,
                VectorModifiers& /*modifiers*/) {
  return statement.arguments.size() > 1 && IsPlainRegister(statement.arguments[1]);
}

// Nor what the first two bits of op_sel do where the last two choose a byte.
template <bool kHasPair>
bool AcceptByteDestination(const Processor& processor, Statement& statement,
                           VectorModifiers& modifiers) {
  modifiers.op_sel = statement.TakeBits("op_sel").value_or(0);
  return (modifiers.op_sel & 3) == 0 && (!kHasPair || AcceptPair(processor, statement, modifiers));
}

constexpr RuleTraits kSelectsSource{.suits_any_rounding = true, .owns_op_sel = true};
constexpr RuleTraits kSelectsBoth{.owns_op_sel = true, .is_merged = true};
constexpr RuleTraits kBlock{.prepare = AcceptBlocks};
constexpr RuleTraits kTwoToHalf{.keeps_other_half = true};
constexpr RuleTraits kPairToHalf{.keeps_other_half = true, .prepare = AcceptPair};
constexpr RuleTraits kToByte{
    .owns_op_sel = true, .is_merged = true, .prepare = AcceptByteDestination<false>};
constexpr RuleTraits kPairToByte{
    .owns_op_sel = true, .is_merged = true, .prepare = AcceptByteDestination<true>};

constexpr auto kRows = std::to_array<Rule>({
    Row<ExpandByte<kFp8>>("v_cvt_scalef32_f32_fp8", kSelectsSource),
    Row<ExpandByteToHalf<kFp8>>("v_cvt_scalef32_f16_fp8", kSelectsBoth),
    Row<Scaling<kFp8, float>::ExpandHalf>("v_cvt_scalef32_pk_f32_fp8"),
    Row<Scaling<kFp8, Float16>::ExpandHalf>("v_cvt_scalef32_pk_f16_fp8"),
    Row<Scaling<kFp8, Bfloat16>::ExpandHalf>("v_cvt_scalef32_pk_bf16_fp8"),
    Row<CompressToHalf<kFp8>>("v_cvt_scalef32_pk_fp8_f32", kTwoToHalf),
    Row<Scaling<kFp8, Float16>::CompressToHalf>("v_cvt_scalef32_pk_fp8_f16", kPairToHalf),
    Row<Scaling<kFp8, Bfloat16>::CompressToHalf>("v_cvt_scalef32_pk_fp8_bf16", kPairToHalf),
    Row<Scaling<kFp8, float>::CompressOneRandomly>("v_cvt_scalef32_sr_fp8_f32", kToByte),
    Row<Scaling<kFp8, Float16>::CompressOneRandomly>("v_cvt_scalef32_sr_fp8_f16", kToByte),
    Row<Scaling<kFp8, Bfloat16>::CompressOneRandomly>("v_cvt_scalef32_sr_fp8_bf16", kToByte),

    Row<ExpandByte<kBf8>>("v_cvt_scalef32_f32_bf8", kSelectsSource),
    Row<ExpandByteToHalf<kBf8>>("v_cvt_scalef32_f16_bf8", kSelectsBoth),
    Row<Scaling<kBf8, float>::ExpandHalf>("v_cvt_scalef32_pk_f32_bf8"),
    Row<Scaling<kBf8, Float16>::ExpandHalf>("v_cvt_scalef32_pk_f16_bf8"),
    Row<Scaling<kBf8, Bfloat16>::ExpandHalf>("v_cvt_scalef32_pk_bf16_bf8"),
    Row<CompressToHalf<kBf8>>("v_cvt_scalef32_pk_bf8_f32", kTwoToHalf),
    Row<Scaling<kBf8, Float16>::CompressToHalf>("v_cvt_scalef32_pk_bf8_f16", kPairToHalf),
    Row<Scaling<kBf8, Bfloat16>::CompressToHalf>("v_cvt_scalef32_pk_bf8_bf16", kPairToHalf),
    Row<Scaling<kBf8, float>::CompressOneRandomly>("v_cvt_scalef32_sr_bf8_f32", kToByte),
    Row<Scaling<kBf8, Float16>::CompressOneRandomly>("v_cvt_scalef32_sr_bf8_f16", kToByte),
    Row<Scaling<kBf8, Bfloat16>::CompressOneRandomly>("v_cvt_scalef32_sr_bf8_bf16", kToByte),

    Row<Scaling<kFp4, float>::ExpandByte>("v_cvt_scalef32_pk_f32_fp4", kSelectsSource),
    Row<Scaling<kFp4, Float16>::ExpandByte>("v_cvt_scalef32_pk_f16_fp4", kSelectsSource),
    Row<Scaling<kFp4, Bfloat16>::ExpandByte>("v_cvt_scalef32_pk_bf16_fp4", kSelectsSource),
    Row<CompressToByte>("v_cvt_scalef32_pk_fp4_f32", kToByte),
    Row<Scaling<kFp4, Float16>::CompressToByte>("v_cvt_scalef32_pk_fp4_f16", kPairToByte),
    Row<Scaling<kFp4, Bfloat16>::CompressToByte>("v_cvt_scalef32_pk_fp4_bf16", kPairToByte),
    Row<Scaling<kFp4, float>::CompressPairRandomly>("v_cvt_scalef32_sr_pk_fp4_f32", kPairToByte),
    Row<Scaling<kFp4, Float16>::CompressPairRandomly>("v_cvt_scalef32_sr_pk_fp4_f16", kPairToByte),
    Row<Scaling<kFp4, Bfloat16>::CompressPairRandomly>("v_cvt_scalef32_sr_pk_fp4_bf16",
                                                       kPairToByte),

    Row<Scaling<kFp6, float>::ExpandBlock>("v_cvt_scalef32_pk32_f32_fp6", kBlock),
    Row<Scaling<kFp6, Float16>::ExpandBlock>("v_cvt_scalef32_pk32_f16_fp6", kBlock),
    Row<Scaling<kFp6, Bfloat16>::ExpandBlock>("v_cvt_scalef32_pk32_bf16_fp6", kBlock),
    Row<CompressInterleaved<kFp6>>("v_cvt_scalef32_2xpk16_fp6_f32", kBlock),
    Row<Scaling<kFp6, Float16>::CompressBlock>("v_cvt_scalef32_pk32_fp6_f16", kBlock),
    Row<Scaling<kFp6, Bfloat16>::CompressBlock>("v_cvt_scalef32_pk32_fp6_bf16", kBlock),
    Row<Scaling<kFp6, float>::CompressBlockRandomly>("v_cvt_scalef32_sr_pk32_fp6_f32", kBlock),
    Row<Scaling<kFp6, Float16>::CompressBlockRandomly>("v_cvt_scalef32_sr_pk32_fp6_f16", kBlock),
    Row<Scaling<kFp6, Bfloat16>::CompressBlockRandomly>("v_cvt_scalef32_sr_pk32_fp6_bf16", kBlock),

    Row<Scaling<kBf6, float>::ExpandBlock>("v_cvt_scalef32_pk32_f32_bf6", kBlock),
    Row<Scaling<kBf6, Float16>::ExpandBlock>("v_cvt_scalef32_pk32_f16_bf6", kBlock),
    Row<Scaling<kBf6, Bfloat16>::ExpandBlock>("v_cvt_scalef32_pk32_bf16_bf6", kBlock),
    Row<CompressInterleaved<kBf6>>("v_cvt_scalef32_2xpk16_bf6_f32", kBlock),
    Row<Scaling<kBf6, Float16>::CompressBlock>("v_cvt_scalef32_pk32_bf6_f16", kBlock),
    Row<Scaling<kBf6, Bfloat16>::CompressBlock>("v_cvt_scalef32_pk32_bf6_bf16", kBlock),
    Row<Scaling<kBf6, float>::CompressBlockRandomly>("v_cvt_scalef32_sr_pk32_bf6_f32", kBlock),
    Row<Scaling<kBf6, Float16>::CompressBlockRandomly>("v_cvt_scalef32_sr_pk32_bf6_f16", kBlock),
    Row<Scaling<kBf6, Bfloat16>::CompressBlockRandomly>("v_cvt_scalef32_sr_pk32_bf6_bf16", kBlock),
});

}  // namespace

std::span<const Rule> ScaledConversionRules() { return kRows; }

}  // namespace kw::emulator

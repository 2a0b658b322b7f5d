// Conversions among integers, f16, bf16, f32 and f64.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "emulator/vector/convert_numbers.h"
#include "emulator/vector/float_row.h"

namespace kw::emulator {
namespace {

// floor(value + kOffsetInHalves / 2). Unlike in other conversions, a NaN counts as an infinity.
template <int kOffsetInHalves>
KW_INLINE int32_t FloorToInteger(float value) {
  const double number = std::isnan(value) ? std::copysign(INFINITY, value) : value;
  return TruncateToInteger<int32_t>(std::floor(number + (kOffsetInHalves * 0.5)));
}

// [0, 1] or [-1, 1] is spread over the integer's range.
template <typename Integer, typename From>
KW_INLINE Integer Normalize(From source) {
  constexpr double kLeast = std::is_signed_v<Integer> ? -1 : 0;
  const double limited = std::clamp<double>(Widen(source), kLeast, 1);
  return TruncateToInteger<Integer>(std::nearbyint(limited * std::numeric_limits<Integer>::max()));
}

template <typename To, typename From>
KW_INLINE To SaturateInteger(From value) {
  using Limits = std::numeric_limits<To>;
  return static_cast<To>(std::clamp<From>(value, Limits::min(), Limits::max()));
}

template <typename From, auto kConvert>
KW_INLINE uint32_t ConvertPair(From low, From high) {
  return JoinHalves(kConvert(low), kConvert(high));
}

KW_INLINE uint32_t PackHalves(float low, float high, const LaneContext& context) {
  const bool flushes = context.mode.flushes_outputs(16);
  return JoinHalves(FlushIf(flushes, NarrowToNearest<Float16>(low, context.mode)),
                    FlushIf(flushes, NarrowToNearest<Float16>(high, context.mode)));
}

// `clamp` applies to each half. It gives the same before the rounding as after it.
template <uint32_t (*kPack)(float, float, const LaneContext&)>
KW_INLINE void RunPackingHalves(const LaneInputs& inputs, Lanes* __restrict result) {
  LaneInputs step = inputs;
  std::array<Lanes, 2> clamped;
  if (inputs.context.modifiers.clamp) {
    for (size_t i = 0; i < clamped.size(); ++i) {
      clamped[i] = *inputs.sources[i];
      FlushAndClamp(LaneAccess<float>::kType, inputs.context, clamped[i]);
      step.sources[i] = &clamped[i];
    }
  }
  LoopOver<Calling<kPack>>::template Run<false>(step, result);
}

template <auto kPack>
constexpr Rule PackingRow(std::string_view mnemonics) {
  return WaveRow<Words<1>(float, float)>(mnemonics, ForThisHost<RunPackingHalves<kPack>>,
                                         {.suits_any_rounding = true, .owns_clamp = true});
}

// These two give Words and no integer, so that `clamp` and omod are refused and not ignored.
KW_INLINE Words<1> PackBfloats(float low, float high, const LaneContext& context) {
  return {JoinHalves(NarrowToNearest<Bfloat16>(low, context.mode),
                     NarrowToNearest<Bfloat16>(high, context.mode))};
}

// It is no plain move: its sources are flushed, and a NaN is made quiet.
KW_INLINE Words<1> PackWithoutConverting(Float16 low, Float16 high, const LaneContext& context) {
  const bool quiets = context.generation >= 12 || context.mode.is_ieee();
  return {quiets ? JoinHalves(QuietIfNan(low), QuietIfNan(high)) : JoinHalves(low, high)};
}

// Unlike other conversions to an integer, it rounds as MODE says.
KW_INLINE uint32_t InsertByte(float value, uint32_t index, uint32_t word) {
  return WithField(word, index & 3, 8, TruncateToInteger<uint8_t>(std::nearbyint(value)));
}

KW_INLINE uint32_t InsertByteInPlace(float value, uint32_t index, Old<uint32_t> word) {
  return InsertByte(value, index, word.value);
}

template <int kIndex>
KW_INLINE float ByteToFloat(uint32_t word) {
  return static_cast<uint8_t>(word >> (8 * kIndex));
}

// Sixteenths, from -0.5 to 0.4375.
KW_INLINE float NibbleToOffset(uint32_t word) {
  return static_cast<float>(I32(word << 28) >> 28) / 16;
}

constexpr auto kRows = std::to_array<Rule>({
    ModeRow<ConvertToFloat<Float16, float>>("v_cvt_f16_f32"),
    ModeRow<ConvertToFloat<Float16, int16_t>>("v_cvt_f16_i16"),
    ModeRow<ConvertToFloat<Float16, uint16_t>>("v_cvt_f16_u16"),
    ModeRow<ConvertToFloat<float, double>>("v_cvt_f32_f64"),
    ModeRow<ConvertToFloat<float, int32_t>>("v_cvt_f32_i32"),
    ModeRow<ConvertToFloat<float, uint32_t>>("v_cvt_f32_u32"),
    Row<ConvertToFloat<float, Float16>>("v_cvt_f32_f16", kAnyRounding),
    Row<ConvertToFloat<float, Bfloat16>>(
        "v_cvt_f32_bf16", {.output_denormals = Denormals::kKept, .suits_any_rounding = true}),
    Row<ConvertToFloat<double, float>>("v_cvt_f64_f32", kAnyRounding),
    Row<ConvertToFloat<double, int32_t>>("v_cvt_f64_i32", kAnyRounding),
    Row<ConvertToFloat<double, uint32_t>>("v_cvt_f64_u32", kAnyRounding),
    Row<ByteToFloat<0>>("v_cvt_f32_ubyte0", kAnyRounding),
    Row<ByteToFloat<1>>("v_cvt_f32_ubyte1", kAnyRounding),
    Row<ByteToFloat<2>>("v_cvt_f32_ubyte2", kAnyRounding),
    Row<ByteToFloat<3>>("v_cvt_f32_ubyte3", kAnyRounding),
    Row<NibbleToOffset>("v_cvt_off_f32_i4", kAnyRounding),

    Row<TruncateToInteger<int16_t, Float16>>("v_cvt_i16_f16"),
    Row<TruncateToInteger<uint16_t, Float16>>("v_cvt_u16_f16"),
    Row<TruncateToInteger<int32_t, float>>("v_cvt_i32_f32"),
    Row<TruncateToInteger<uint32_t, float>>("v_cvt_u32_f32"),
    Row<TruncateToInteger<int32_t, double>>("v_cvt_i32_f64"),
    Row<TruncateToInteger<uint32_t, double>>("v_cvt_u32_f64"),
    Row<FloorToInteger<0>>("v_cvt_flr_i32_f32 v_cvt_floor_i32_f32"),
    Row<FloorToInteger<1>>("v_cvt_rpi_i32_f32 v_cvt_nearest_i32_f32"),
    Row<Normalize<int16_t, Float16>>("v_cvt_norm_i16_f16"),
    Row<Normalize<uint16_t, Float16>>("v_cvt_norm_u16_f16"),
    Row("v_cvt_i32_i16", [](int16_t value) { return int32_t{value}; }),
    Row("v_cvt_u32_u16", [](uint16_t value) { return uint32_t{value}; }),

    PackingRow<PackHalvesTowardZero>("v_cvt_pkrtz_f16_f32 v_cvt_pk_rtz_f16_f32"),
    PackingRow<PackHalves>("v_cvt_pk_f16_f32"),
    Row<PackBfloats>("v_cvt_pk_bf16_f32", kAnyRounding),
    Row<PackWithoutConverting>("v_pack_b32_f16", kAnyRounding),
    Row<ConvertPair<Float16, Normalize<int16_t, Float16>>>(
        "v_cvt_pknorm_i16_f16 v_cvt_pk_norm_i16_f16"),
    Row<ConvertPair<Float16, Normalize<uint16_t, Float16>>>(
        "v_cvt_pknorm_u16_f16 v_cvt_pk_norm_u16_f16"),
    Row<ConvertPair<float, Normalize<int16_t, float>>>(
        "v_cvt_pknorm_i16_f32 v_cvt_pk_norm_i16_f32"),
    Row<ConvertPair<float, Normalize<uint16_t, float>>>(
        "v_cvt_pknorm_u16_f32 v_cvt_pk_norm_u16_f32"),
    Row<ConvertPair<float, TruncateToInteger<int16_t, float>>>("v_cvt_pk_i16_f32"),
    Row<ConvertPair<float, TruncateToInteger<uint16_t, float>>>("v_cvt_pk_u16_f32"),
    Row<ConvertPair<int32_t, SaturateInteger<int16_t, int32_t>>>("v_cvt_pk_i16_i32"),
    Row<ConvertPair<uint32_t, SaturateInteger<uint16_t, uint32_t>>>("v_cvt_pk_u16_u32"),
    ModeRow<InsertByte>("v_cvt_pk_u8_f32"),
    ModeRow<InsertByteInPlace>("v_cvt_pkaccum_u8_f32", {.is_merged = true}),
});

}  // namespace

std::span<const Rule> ConversionRules() { return kRows; }

}  // namespace kw::emulator

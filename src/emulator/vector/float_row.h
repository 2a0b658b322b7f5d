// Rows for instructions that round as MODE says.
//
// Nearly every kernel rounds to nearest and lets an f16 overflow. So a lane function is compiled
// once with those bits of MODE known, where its tests of them vanish and the loop is vectorised,
// and once in general. The general form runs with the host's own rounding set to MODE's.
//
// Choosing the right NaN costs several times as much as an addition. A row may therefore have a
// second, quick function, which gives a NaN wherever it is not sure. If no lane has one, that is
// all that runs.
#pragma once

#include <span>

#include "emulator/vector/float_bits.h"
#include "emulator/vector/rule.h"

namespace kw::emulator {

// For an instruction whose result does not depend on MODE's rounding.
inline constexpr RuleTraits kAnyRounding{.suits_any_rounding = true};

void RunWithHostRounding(FloatMode::Rounding rounding, LaneLoop loop, const LaneInputs& inputs,
                         Lanes* result);

KW_INLINE bool HasNanInAnyLane(const Lanes& floats, int lane_count) {
  int32_t largest = 0;
  for (int lane = 0; lane < WholeLanes(lane_count); ++lane)
    largest = std::max(largest, MagnitudeOf(F32(floats[lane])));
  return IsNan(F32(largest));
}

template <auto kFunction, auto kQuick = nullptr>
struct ModeLoop {
  using Loop = LoopOver<Calling<kFunction>>;

  KW_INLINE static void Run(const LaneInputs& inputs, Lanes* __restrict result) {
    constexpr uint32_t kUnusualBits = 0xF | (1 << 23);  // The roundings, and FP16_OVFL.
    const FloatMode mode = inputs.context.mode;
    if ((mode.bits & kUnusualBits) != 0) {
      RunWithHostRounding(mode.rounding(Loop::kSignature.result.bits), General, inputs, result);
      return;
    }
    if constexpr (!std::is_null_pointer_v<decltype(kQuick)>) {
      LoopOver<Calling<kQuick>>::template Run<false>(inputs, result);
      if (!HasNanInAnyLane(*result, inputs.context.lane_count)) return;
    }
    LaneInputs usual = inputs;
    usual.context.mode.bits &= ~kUnusualBits;
    Loop::template Run<false>(usual, result);
  }

 private:
  [[gnu::cold]] static void General(const LaneInputs& inputs, Lanes* __restrict result) {
    Loop::template Run<false>(inputs, result);
  }
};

// `kQuick` must return a float.
template <auto kFunction, auto kQuick = nullptr>
constexpr Rule ModeRow(std::string_view mnemonics, RuleTraits traits = kAnyRounding) {
  return WaveRow<std::remove_pointer_t<decltype(kFunction)>>(
      mnemonics, ForThisHost<ModeLoop<kFunction, kQuick>::Run>, traits);
}

// Whether any of the first `count` sources has abs or neg.
bool HasAbsOrNeg(const Statement& statement, size_t count);

// For a rule that owns them: flushes a register of results as MODE says, and applies `clamp`.
void FlushAndClamp(LaneType type, const LaneContext& context, Lanes& results);

// The tables that AddFloatRules gathers.
std::span<const Rule> ExtremumRules();
std::span<const Rule> TranscendentalRules();
std::span<const Rule> DivisionRules();
std::span<const Rule> GraphicsRules();
std::span<const Rule> ConversionRules();
std::span<const Rule> Fp8ConversionRules();
std::span<const Rule> ScaledConversionRules();
std::span<const Rule> PackedRules();
std::span<const Rule> DotRules();

}  // namespace kw::emulator

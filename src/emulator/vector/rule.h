// What a VALU instruction computes, as a row of a table. A row is its mnemonics and a function of
// one lane, whose C++ types say what the operands are:
//
//   Row("v_fmac_f32", [](float a, float b, Old<float> d) { return std::fma(a, b, d.value); })
//
// From the function a template makes one loop over a wave's lanes, which the compiler vectorises.
// All else is done outside that loop, once for all rows: constants, DPP, SDWA, op_sel, abs, neg and
// the flushing of denormals before it, and omod, clamp and EXEC after it. The loop also runs on the
// lanes that are off, so a function must be defined for any bits.
//
// Parameters take the instruction's sources in the order that they are printed:
//
//   int16_t to uint64_t, Float16, Bfloat16, float, double
//   Words<N>             N registers as they are. abs and neg are left to the rule.
//   bool                 The lane's bit of a mask. VCC, if the instruction prints no more sources.
//   Old<T>               The destination, before the instruction. It takes no source.
//   const LaneContext&   It takes no source either.
//
// A function returns one of the first three kinds, Saturable<T> or WithFlag<T>.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>

#include "emulator/decode/operation.h"
#include "emulator/decode/statement.h"
#include "emulator/vector/lane_loop.h"

namespace kw::emulator {

// Of the sources and results that are floats.
enum class Denormals : uint8_t { kByMode, kKept, kFlushed };

struct RuleTraits {
  // A mnemonic may have several rows, for different generations.
  uint8_t first_generation = 9;
  uint8_t last_generation = 12;

  Denormals input_denormals = Denormals::kByMode;
  Denormals output_denormals = Denormals::kByMode;

  // It is right under each of MODE's roundings, by being exact or by reading `mode`. Otherwise a
  // rule that gives a float or Words<N> stops the launch unless MODE rounds to nearest.
  bool suits_any_rounding = false;

  // It reads these from VectorModifiers, and they are not applied for it.
  bool owns_op_sel = false;
  bool owns_clamp = false;

  // VOP3P: it reads op_sel, op_sel_hi, neg_lo, neg_hi and clamp.
  bool is_packed = false;

  // On gfx9 an instruction that has a VOP1 or VOP2 form, or "legacy" in its name, zeroes the other
  // half of a 16-bit result. This one keeps it nevertheless, as all others do.
  bool keeps_other_half = false;

  // Its Old<T> only supplies the bits that it leaves as they were, and so is not listed as read.
  bool is_merged = false;

  // Of constants for Words<N>.
  ConstantFormat constants = ConstantFormat::kWord;

  // Called before anything else is taken from the statement. It may take modifiers, change the
  // arguments, and refuse by returning false.
  bool (*prepare)(const Processor&, Statement&, VectorModifiers&) = nullptr;
};

struct Rule {
  std::string_view mnemonics;  // With a space between them.
  RuleSignature signature;
  LaneLoop (*loop)() = nullptr;
  LaneLoop (*saturating_loop)() = nullptr;  // For `clamp`, if the result is Saturable.
  RuleTraits traits;
};

template <typename Function>
constexpr Rule Row(std::string_view mnemonics, Function /*function*/, RuleTraits traits = {}) {
  using Loop = LoopOver<Function>;
  Rule rule{.mnemonics = mnemonics,
            .signature = Loop::kSignature,
            .loop = ForThisHost<Loop::template Run<false>>,
            .traits = traits};
  if constexpr (Loop::kCanSaturate) rule.saturating_loop = ForThisHost<Loop::template Run<true>>;
  return rule;
}

// For a function with a name: Row<Add<float>>("v_add_f32").
template <auto kFunction>
constexpr Rule Row(std::string_view mnemonics, RuleTraits traits = {}) {
  return Row(mnemonics, Calling<kFunction>{}, traits);
}

// For a rule with a loop of its own. Its operands are fetched and written back as for any row with
// a function of the type `Signature`. `loop` chooses the host's form:
//
//   WaveRow<Float16(float)>("v_cvt_f16_f32", ForThisHost<NarrowLanes>)
template <typename Signature>
constexpr Rule WaveRow(std::string_view mnemonics, LaneLoop (*loop)(), RuleTraits traits = {}) {
  return {
      .mnemonics = mnemonics, .signature = kSignatureOf<Signature>, .loop = loop, .traits = traits};
}

// One half of a dual-issue pair has the row of its mnemonic without "dual_".
class RuleTable {
 public:
  // The rows must outlive the table.
  void Add(std::span<const Rule> rows);

  // Null if there is none.
  const Rule* Find(std::string_view mnemonic, int generation) const;

 private:
  std::unordered_multimap<std::string_view, const Rule*> rows_;
};

// Of any VALU instruction that is a function of one lane. Null if there is none.
const Rule* FindRule(std::string_view mnemonic, int generation);

// Of v_cmp and v_cmpx, which have one row for each type.
const Rule* FindComparisonRule(std::string_view mnemonic);

void AddIntegerRules(RuleTable& table);
void AddBitRules(RuleTable& table);

// Arithmetic on floats, conversions, packed instructions and dot products.
void AddFloatRules(RuleTable& table);

}  // namespace kw::emulator

// Runs vector instructions over a wave's lanes, with their modifiers. vector_rules.cc says what
// most of them compute. For `v_add_f32_sdwa v2, -v0, v1 dst_sel:WORD_1 src1_sel:BYTE_0`:
//
//   1. GatherSource reads v0 and negates it, and reads v1 and keeps its lowest byte.
//   2. The rule for add_f32 computes each lane that EXEC enables.
//   3. ApplyDstSel puts the result's low 16 bits in the high half of v2.
#include <algorithm>
#include <cmath>
#include <map>

#include "emulator/cdna/numbers.h"
#include "emulator/cdna/vector_rules.h"
#include "emulator/cdna/wave.h"
#include "support/text.h"

namespace kw::cdna {
namespace {

using WideLanes = std::array<uint64_t, kLanes>;

struct BitField {
  int shift = 0;
  int width = 0;
};

// `part` is not kDword.
BitField FieldOf(SdwaSelect part) {
  if (part == SdwaSelect::kWord0) return {.shift = 0, .width = 16};
  if (part == SdwaSelect::kWord1) return {.shift = 16, .width = 16};
  return {.shift = 8 * static_cast<int>(part), .width = 8};
}

uint64_t ApplySrcSel(uint64_t bits, const Argument& argument) {
  if (argument.part == SdwaSelect::kDword) return bits;
  const BitField field = FieldOf(argument.part);
  if (argument.is_sign_extended) return Signed(bits >> field.shift, field.width);
  return Low(bits >> field.shift, field.width);
}

// For a float of `width` bits.
uint64_t ApplyAbsAndNeg(uint64_t bits, const Argument& argument, int width) {
  const uint64_t sign = uint64_t{1} << (width - 1);
  if (argument.is_absolute) bits &= ~sign;
  if (argument.is_negated) bits ^= sign;
  return bits;
}

// Whether op_sel asks for the high half of a source. The destination counts as the source after
// the last.
bool SelectsHighHalf(const Operation& operation, int source) {
  return operation.vector_form != VectorForm::kTakesOpSel &&
         HasBit(operation.modifiers.op_sel, source);
}

void ReadLanes(Wave& wave, const Argument& argument, WideLanes& values) {
  if (!argument.is_vector()) {
    values.fill(wave.Read(argument));
  } else if (argument.count == 1) {
    std::ranges::copy(wave.Vector(argument), values.begin());
  } else {
    for (int lane = 0; lane < kLanes; ++lane) values[lane] = wave.Read(argument, lane);
  }
}

// With its modifiers applied. A source that the instruction lacks reads as 0.
void GatherSource(Wave& wave, const Operation& operation, int source, WideLanes& values) {
  const Argument& argument = operation.arguments[operation.outputs + source];
  ReadLanes(wave, argument, values);
  const bool takes_high = SelectsHighHalf(operation, source);
  const bool is_modified = takes_high || argument.part != SdwaSelect::kDword ||
                           argument.is_negated || argument.is_absolute;
  if (!is_modified) return;
  for (uint64_t& value : values) {
    if (takes_high) value >>= 16;
    value = ApplyAbsAndNeg(ApplySrcSel(value, argument), argument, operation.source_bits);
  }
}

// To the range from 0 to 1. A NaN becomes 0.
float Clamp(float value) { return value > 0 ? std::min(value, 1.0F) : 0.0F; }

// Puts `result` in the part of the destination that dst_sel or op_sel names. `old` is what it held.
uint64_t ApplyDstSel(uint64_t result, uint64_t old, const Operation& operation) {
  const bool goes_high = SelectsHighHalf(operation, operation.argument_count - operation.outputs);
  const SdwaSelect part = goes_high ? SdwaSelect::kWord1 : operation.arguments[0].part;
  if (part == SdwaSelect::kDword) return result;
  const BitField field = FieldOf(part);
  const uint64_t mask = Low(UINT64_MAX, field.width) << field.shift;
  const bool keeps_the_rest = goes_high || operation.modifiers.preserves_unused;
  const uint64_t rest = keeps_the_rest ? old & ~mask : 0;
  return ((result << field.shift) & mask) | rest;
}

bool TakesMask(VectorForm form) {
  return form == VectorForm::kTakesMask || form == VectorForm::kTakesAndGivesMask;
}

bool GivesMask(VectorForm form) {
  return form == VectorForm::kGivesMask || form == VectorForm::kTakesAndGivesMask;
}

// What the function gets as `c`.
void GatherThirdInput(Wave& wave, const Operation& operation, WideLanes& values) {
  if (operation.vector_form == VectorForm::kTakesOpSel) {
    values.fill(operation.modifiers.op_sel);
  } else if (operation.vector_form == VectorForm::kTakesLaneNumber) {
    for (int lane = 0; lane < kLanes; ++lane) values[lane] = lane;
  } else {
    GatherSource(wave, operation, 2, values);
  }
}

void Compute(Wave& wave, const Operation& operation) {
  const Modifiers& modifiers = operation.modifiers;
  const Argument& output = operation.arguments[0];
  WideLanes a, b, c, old;
  GatherSource(wave, operation, 0, a);
  GatherSource(wave, operation, 1, b);
  GatherThirdInput(wave, operation, c);
  ReadLanes(wave, output, old);
  const Argument& last = operation.arguments[operation.argument_count - 1];
  const uint64_t mask_in = TakesMask(operation.vector_form) ? wave.Read(last) : 0;
  const bool is_plain = !modifiers.clamp && !operation.is_sdwa && modifiers.op_sel == 0;
  uint64_t mask_out = 0;
  wave.ForEachLane([&](int lane) {
    Inputs inputs{
        .a = a[lane], .b = b[lane], .c = c[lane], .old = old[lane], .flag = HasBit(mask_in, lane)};
    uint64_t result = operation.function(inputs);
    if (!is_plain) {
      if (modifiers.clamp) result = Bits(Clamp(F32(result)));
      result = ApplyDstSel(result, old[lane], operation);
    }
    wave.Write(output, lane, result);
    mask_out |= uint64_t{inputs.flag} << lane;
  });
  if (GivesMask(operation.vector_form)) wave.Write(operation.arguments[1], 0, mask_out);
}

template <bool kSetsExec>
void Compare(Wave& wave, const Operation& operation) {
  WideLanes a, b;
  GatherSource(wave, operation, 0, a);
  GatherSource(wave, operation, 1, b);
  uint64_t mask = 0;
  wave.ForEachLane([&](int lane) {
    Inputs inputs{.a = a[lane], .b = b[lane]};
    const bool holds = (operation.function(inputs) & operation.true_outcomes) != 0;
    mask |= uint64_t{holds} << lane;
  });
  wave.Write(operation.arguments[0], 0, mask);
  if (kSetsExec) wave.SetPair(kExecLow, mask);
}

// The low or high `width` bits of a packed source.
uint64_t HalfOf(uint64_t bits, bool is_high, int width) {
  return Low(is_high ? bits >> width : bits, width);
}

// One half of a packed instruction's result. `selects` and `negates` have a bit for each source.
uint64_t ComputeHalf(const Wave& wave, const Operation& operation, int lane, uint8_t selects,
                     uint8_t negates) {
  const int width = operation.source_bits;
  const auto source = [&](int i) {
    const uint64_t half =
        HalfOf(wave.Read(operation.arguments[1 + i], lane), HasBit(selects, i), width);
    const uint64_t sign = uint64_t{HasBit(negates, i)} << (width - 1);
    return half ^ sign;
  };
  Inputs inputs{.a = source(0), .b = source(1), .c = source(2)};
  return Low(operation.function(inputs), width);
}

// op_sel chooses the sources' halves for the result's low half, and op_sel_hi for its high half.
void ComputePacked(Wave& wave, const Operation& operation) {
  constexpr uint8_t kAllHigh = 0b111;
  const Modifiers& modifiers = operation.modifiers;
  const uint8_t op_sel_hi = modifiers.op_sel_hi.value_or(kAllHigh);
  wave.ForEachLane([&](int lane) {
    const uint64_t low = ComputeHalf(wave, operation, lane, modifiers.op_sel, modifiers.neg_lo);
    const uint64_t high = ComputeHalf(wave, operation, lane, op_sel_hi, modifiers.neg_hi);
    wave.Write(operation.arguments[0], lane, low | (high << operation.source_bits));
  });
}

// v_pk_mov_b32: each half of the result is the half of one source that op_sel chooses.
void MovePacked(Wave& wave, const Operation& operation) {
  wave.ForEachLane([&](int lane) {
    const auto source = [&](int i) {
      return HalfOf(wave.Read(operation.arguments[1 + i], lane),
                    HasBit(operation.modifiers.op_sel, i), 32);
    };
    wave.Write(operation.arguments[0], lane, source(0) | (source(1) << 32));
  });
}

// Of v_fma_mix, where op_sel_hi says which sources are halves, and op_sel which half.
float ReadMixedSource(const Wave& wave, const Operation& operation, int source, int lane) {
  const Argument& argument = operation.arguments[1 + source];
  uint64_t bits = wave.Read(argument, lane);
  const bool is_half = HasBit(operation.modifiers.op_sel_hi.value_or(0), source);
  // A constant such as 1.0 was read as a float, and is the same number as a half.
  const bool is_float_constant = argument.kind == Argument::Kind::kConstant && bits > UINT16_MAX;
  if (is_half && !is_float_constant)
    bits = Bits(F16(HalfOf(bits, HasBit(operation.modifiers.op_sel, source), 16)));
  return F32(ApplyAbsAndNeg(bits, argument, 32));
}

// The result is a float, or a half that goes to one word of the destination.
template <SdwaSelect kPart>
void MixedFma(Wave& wave, const Operation& operation) {
  wave.ForEachLane([&](int lane) {
    const auto source = [&](int i) { return ReadMixedSource(wave, operation, i, lane); };
    float result = std::fma(source(0), source(1), source(2));
    if (operation.modifiers.clamp) result = Clamp(result);
    uint32_t& target = wave.Vector(operation.arguments[0])[lane];
    if constexpr (kPart == SdwaSelect::kDword) target = Bits(result);
    if constexpr (kPart == SdwaSelect::kWord0) target = WithLowHalf(target, HalfBits(result));
    if constexpr (kPart == SdwaSelect::kWord1) target = WithHighHalf(target, HalfBits(result));
  });
}

// With no lane enabled, it reads lane 0.
void ReadFirstLane(Wave& wave, const Operation& operation) {
  const int lane = std::countr_zero(wave.exec()) % kLanes;
  wave.Write(operation.arguments[0], 0, wave.Read(operation.arguments[1], lane));
}

int NamedLane(const Wave& wave, const Operation& operation) {
  return static_cast<int>(wave.Read(operation.arguments[2]) % kLanes);
}

void ReadLane(Wave& wave, const Operation& operation) {
  wave.Write(operation.arguments[0], 0,
             wave.Read(operation.arguments[1], NamedLane(wave, operation)));
}

void WriteLane(Wave& wave, const Operation& operation) {
  wave.Write(operation.arguments[0], NamedLane(wave, operation), wave.Read(operation.arguments[1]));
}

void Swap(Wave& wave, const Operation& operation) {
  Lanes& first = wave.Vector(operation.arguments[0]);
  Lanes& second = wave.Vector(operation.arguments[1]);
  wave.ForEachLane([&](int lane) { std::swap(first[lane], second[lane]); });
}

// Those that are no function of one lane's plain sources.
const std::map<std::string_view, Operation::Runner>& Specials() {
  static const std::map<std::string_view, Operation::Runner> kSpecials{
      {"nop", [](Wave&, const Operation&) {}},
      {"readfirstlane_b32", ReadFirstLane},
      {"readlane_b32", ReadLane},
      {"writelane_b32", WriteLane},
      {"swap_b32", Swap},
      {"pk_mov_b32", MovePacked},
      {"fma_mix_f32", MixedFma<SdwaSelect::kDword>},
      {"fma_mixlo_f16", MixedFma<SdwaSelect::kWord0>},
      {"fma_mixhi_f16", MixedFma<SdwaSelect::kWord1>}};
  return kSpecials;
}

// A mnemonic ends with the type of its sources.
uint8_t SourceBitsOf(std::string_view name) {
  if (name.ends_with("16")) return 16;
  return name.ends_with("64") ? 64 : 32;
}

// From "cmpx_lt_f32".
bool BindVectorComparison(std::string_view name, Operation& operation) {
  operation.run =
      name.starts_with("cmpx") ? Compare</*kSetsExec=*/true> : Compare</*kSetsExec=*/false>;
  const std::string_view condition_and_type = After(name, "_");
  if (condition_and_type != "class_f32") return BindComparison(condition_and_type, operation);
  operation.function = IsInClass;
  operation.true_outcomes = 1;
  return true;
}

}  // namespace

bool BindVector(std::string_view mnemonic, Operation& operation) {
  if (!mnemonic.starts_with("v_")) return false;
  const std::string_view name = After(mnemonic, "v_");
  operation.unit = Unit::kVector;
  if (const auto special = Specials().find(name); special != Specials().end()) {
    operation.run = special->second;
    return true;
  }
  operation.source_bits = SourceBitsOf(name);
  if (name.starts_with("cmp")) return BindVectorComparison(name, operation);
  const bool is_packed = name.starts_with("pk_");
  const VectorRule* rule = FindVectorRule(is_packed ? After(name, "pk_") : name);
  if (rule == nullptr) return false;
  operation.run = is_packed ? ComputePacked : Compute;
  operation.function = rule->function;
  operation.vector_form = rule->form;
  operation.outputs = GivesMask(rule->form) ? 2 : 1;
  return true;
}

}  // namespace kw::cdna

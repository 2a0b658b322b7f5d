#include "gemm/generate/packer.h"

namespace kw::gemm {
namespace {

constexpr int kLow = 0;
constexpr int kHigh = 1;

int HalfOf(Packer::Element byte) { return byte.index / 2; }
int PlaceInHalf(Packer::Element byte) { return byte.index % 2; }

}  // namespace

Packer::Packer(Program& program, Type from, Type to, bool transposes, Operand scale)
    : program_(program), from_(from), to_(to), scale_(scale) {
  const bool only_transposes = transposes && from == to;
  const bool makes_bf16 = from != to && to == Type::kBf16;
  if (makes_bf16 || (only_transposes && BytesOf(to) < kWordBytes)) {
    half_selectors_[kLow] = program.Scalar("s_mov_b32", {kLowHalves});
    half_selectors_[kHigh] = program.Scalar("s_mov_b32", {kHighHalves});
  }
  if (only_transposes && BytesOf(to) == 1) {
    interleaving_selectors_[kLow] = program.Scalar("s_mov_b32", {kInterleavedLowBytes});
    interleaving_selectors_[kHigh] = program.Scalar("s_mov_b32", {kInterleavedHighBytes});
  }
}

void Packer::Pack(Operand word, std::span<const Element> elements) {
  if (from_ != to_) return Convert(word, elements);
  if (BytesOf(to_) == 1) return TransposeBytes(word, elements);
  const Element first = elements.front();
  if (BytesOf(to_) == kWordBytes) return program_.Emit("v_mov_b32", {word, first.word});
  program_.Emit("v_perm_b32", {word, elements[1].word, first.word, half_selectors_[first.index]});
}

Operand& Packer::MadeFromHalfOf(Element byte) {
  // A virtual register is known by its group and its place in that.
  return made_from_half_[{byte.word.value, byte.word.first, HalfOf(byte)}];
}

void Packer::TransposeBytes(Operand word, std::span<const Element> elements) {
  const Operand low = Interleaved(elements[0], elements[1]);
  const Operand high = Interleaved(elements[2], elements[3]);
  program_.Emit("v_perm_b32", {word, high, low, half_selectors_[PlaceInHalf(elements[0])]});
}

Operand Packer::Interleaved(Element first, Element second) {
  Operand& interleaved = MadeFromHalfOf(first);
  if (!interleaved) {
    const Operand selector = interleaving_selectors_[HalfOf(first)];
    interleaved = program_.Vector("v_perm_b32", {second.word, first.word, selector});
  }
  return interleaved;
}

void Packer::Convert(Operand word, std::span<const Element> elements) {
  const auto float_of = [&](Element element) {
    return from_ == Type::kF16 ? FloatOfHalf(element) : FloatOfByte(element);
  };
  for (int i = 0; i < std::ssize(elements); i += 2) {
    const Operand low = float_of(elements[i]);
    const Operand high = float_of(elements[i + 1]);
    if (to_ == Type::kF16) {
      // Every fp8 and bf8 is exact as an f16, so it does not matter that this rounds toward zero.
      program_.Emit("v_cvt_pkrtz_f16_f32", {word, low, high});
    } else if (to_ == Type::kBf16) {
      // This truncates.
      program_.Emit("v_perm_b32", {word, high, low, half_selectors_[kHigh]});
    } else {
      PackFloat8Pair(program_, word, /*half=*/i / 2, low, high, to_);
    }
  }
}

Operand Packer::FloatOfHalf(Element element) {
  const Operand value = program_.Vgprs();
  if (!scale_) {
    Widen(program_, value, element.word, element.index, from_, Type::kF32);
    return value;
  }
  // op_sel_hi says that the first source is an f16, and op_sel that it is the high one.
  const std::string_view modifiers =
      element.index == kLow ? "op_sel_hi:[1,0,0]" : "op_sel:[1,0,0] op_sel_hi:[1,0,0]";
  program_.Emit("v_fma_mix_f32", {value, element.word, scale_, 0}, modifiers);
  return value;
}

Operand Packer::FloatOfByte(Element element) {
  Operand& floats = MadeFromHalfOf(element);
  if (!floats) {
    const std::string_view name =
        from_ == Type::kFp8 ? "v_cvt_pk_f32_fp8_sdwa" : "v_cvt_pk_f32_bf8_sdwa";
    const std::string_view half = HalfOf(element) == kLow ? "src0_sel:WORD_0" : "src0_sel:WORD_1";
    floats = program_.Vector(name, {element.word}, half);
  }
  return floats[PlaceInHalf(element)];
}

}  // namespace kw::gemm

#include "codegen/arithmetic.h"

namespace kw::codegen {

// There is no instruction that divides integers, so this multiplies by a reciprocal that is scaled
// by 2^32, and keeps the high word. A float gives a reciprocal that is a little low, one Newton
// step improves it, and the quotient is then at most two short.
//
// For 21 / 7 the reciprocal is 613,566,756. The high word of 21 times that is 2, which leaves 7.
// The first correction makes that 3 and 0.
Division Divide(Program& program, Operand dividend, Operand divisor) {
  constexpr float kJustBelowTwoTo32 = 4294966784.0F;
  constexpr int kCorrections = 2;

  // Only the vector unit has floats.
  Operand estimate = program.Vector("v_cvt_f32_u32", {divisor});
  estimate = program.Vector("v_rcp_iflag_f32", {estimate});
  estimate = program.Vector("v_mul_f32", {kJustBelowTwoTo32, estimate});
  estimate = program.Vector("v_cvt_u32_f32", {estimate});
  const Operand minus_divisor = program.Scalar("s_sub_u32", {0, divisor});
  const Operand reciprocal = program.Scalar("v_readfirstlane_b32", {estimate});

  // The product wraps, so `error` is 2^32 - divisor * reciprocal.
  const Operand error = Multiply(program, minus_divisor, reciprocal);
  const Operand newton_step = program.Scalar("s_mul_hi_u32", {reciprocal, error});
  program.Emit("s_add_u32", {reciprocal, reciprocal, newton_step});

  const Operand quotient = program.Scalar("s_mul_hi_u32", {dividend, reciprocal});
  const Operand remainder = MultiplyAdd(program, quotient, minus_divisor, dividend);
  for (int i = 0; i < kCorrections; ++i) {
    const Operand excess = program.Select({"s_cmp_ge_u32", remainder, divisor}, divisor, 0);
    program.Emit("s_addc_u32", {quotient, quotient, 0});  // The carry is that comparison's SCC.
    program.Emit("s_sub_u32", {remainder, remainder, excess});
  }
  return {.quotient = quotient, .remainder = remainder};
}

// A known divisor has a known reciprocal, which is rounded up and given as many bits as a word
// holds. For 96 it is 2^38 / 96 + 1 = 0xAAAAAAAB, and 200 gives (295 * 0xAAAAAAAB) >> 38 = 3.
Operand DivideUp(Program& program, Operand dividend, int divisor) {
  const auto wide_divisor = static_cast<uint64_t>(divisor);
  const auto shift = static_cast<int>(std::bit_width(wide_divisor)) - 1;
  Operand value = program.Scalar("s_add_u32", {dividend, divisor - 1});
  if (!std::has_single_bit(wide_divisor)) {
    const uint64_t reciprocal = ((uint64_t{1} << (32 + shift)) / wide_divisor) + 1;
    value = program.Scalar("s_mul_hi_u32", {value, reciprocal});
  }
  return program.Scalar("s_lshr_b32", {value, shift});
}

Operand Multiply(Program& program, Operand left, Operand right) {
  return program.Scalar("s_mul_i32", {left, right});
}

Operand MultiplyAdd(Program& program, Operand left, Operand right, Operand addend) {
  const Operand product = Multiply(program, left, right);
  return program.Scalar("s_add_u32", {product, addend});
}

Operand WithoutSignBit(Program& program, Operand number) {
  return program.Scalar("s_lshl_b32", {number, 1});
}

void Advance(Program& program, Operand address, Operand count, Operand stride, int element_bytes) {
  const Operand bytes = program.Sgprs(2);
  program.Emit("s_mul_i32", {bytes[0], count, stride});
  program.Emit("s_mul_hi_u32", {bytes[1], count, stride});
  if (element_bytes > 1) program.Emit("s_lshl_b64", {bytes, bytes, Log2(element_bytes)});
  Advance(program, address, bytes);
}

void Advance(Program& program, Operand address, Operand bytes) {
  const bool has_high_word = bytes.count == 2;
  program.Emit("s_add_u32", {address[0], address[0], has_high_word ? bytes[0] : bytes});
  program.Emit("s_addc_u32", {address[1], address[1], has_high_word ? bytes[1] : 0});
}

Operand ScalarField(Program& program, Operand word, Bits bits) {
  constexpr int kWidthShift = 16;  // s_bfe_u32 takes both numbers in one operand.
  return program.Scalar("s_bfe_u32", {word, (bits.width << kWidthShift) | bits.first});
}

Operand VectorField(Program& program, Operand word, Bits bits, int shift) {
  const Operand field = program.Vector("v_bfe_u32", {word, bits.first, bits.width});
  if (shift == 0 || bits.width == 0) return field;
  return program.Vector("v_lshlrev_b32", {shift, field});
}

}  // namespace kw::codegen

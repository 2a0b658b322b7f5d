// Integer arithmetic that takes more than one instruction, or that is easier to read by name.
// Operands are SGPRs or constants, below 2^31, unless a comment says otherwise.
#pragma once

#include "codegen/program.h"

namespace kw::codegen {

struct Division {
  Operand quotient;
  Operand remainder;
};
Division Divide(Program& program, Operand dividend, Operand divisor);
Operand DivideUp(Program& program, Operand dividend, int divisor);

Operand Multiply(Program& program, Operand left, Operand right);
Operand MultiplyAdd(Program& program, Operand left, Operand right, Operand addend);

// The bits of a float with its sign shifted out, which are 0 for both 0.0 and -0.0. The scalar
// unit can compare only integers.
Operand WithoutSignBit(Program& program, Operand number);

// Adds `count * stride * element_bytes` to a 64-bit address. The last is a power of two.
void Advance(Program& program, Operand address, Operand count, Operand stride, int element_bytes);

// `bytes` may have 32 or 64 bits.
void Advance(Program& program, Operand address, Operand bytes);

// `width` bits of a word, from bit `first`.
struct Bits {
  int first = 0;
  int width = 0;
};
Operand ScalarField(Program& program, Operand word, Bits bits);

// Of a VGPR, and into one. The result is shifted left by `shift`.
Operand VectorField(Program& program, Operand word, Bits bits, int shift = 0);

// Of a power of two. For another number it is that of the largest power of two that divides it.
constexpr int Log2(int64_t power) { return std::countr_zero(static_cast<uint64_t>(power)); }

inline constexpr int kLaneBits = Log2(kLanes);

}  // namespace kw::codegen

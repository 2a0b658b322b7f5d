// Moving elements of each type, and changing them to and from the 32 bits that they are computed
// in.
#pragma once

#include "codegen/program.h"
#include "gemm/types.h"

namespace kw::gemm {

using codegen::kByteBits;
using codegen::kWordBits;
using codegen::kWordBytes;
using codegen::Operand;
using codegen::Program;

// `v_perm_b32 result, b, a, selector` picks any four of the eight bytes of a and b. Each byte of
// the selector chooses one of the result: 0-3 are a's, 4-7 are b's, and 0x0C is a zero. The
// comments list the result from its lowest byte.
inline constexpr uint32_t kLowHalves = 0x05040100;             // a0 a1 b0 b1
inline constexpr uint32_t kHighHalves = 0x07060302;            // a2 a3 b2 b3
inline constexpr uint32_t kInterleavedLowBytes = 0x05010400;   // a0 b0 a1 b1
inline constexpr uint32_t kInterleavedHighBytes = 0x07030602;  // a2 b2 a3 b3
inline constexpr uint32_t kLowestBytes = 0x0C0C0400;           // a0 b0 0 0

// Instructions by their size in bytes: 1, 2, 4, 8 or 16.
std::string_view BufferLoad(int bytes);
std::string_view BufferStore(int bytes);
std::string_view LdsRead(int bytes);
std::string_view LdsWrite(int bytes);

// The vector instruction that adds two of f32, or of i32.
inline std::string_view AddOf(Type type) { return type == Type::kI32 ? "v_add_u32" : "v_add_f32"; }

// Makes an f32 or an i32 of element `index` of `word`, which may be `target`. If the element is
// already of the type `to`, nothing is emitted, so it must then be in `target`.
void Widen(Program& program, Operand target, Operand word, int index, Type from, Type to);

// Packs four values into the first of their registers, and returns those. It rounds to nearest, and
// types of one byte saturate.
Operand Narrow(Program& program, Operand quad, Type from, Type to);

// Puts two floats in one half of `word`, as fp8 or bf8.
void PackFloat8Pair(Program& program, Operand word, int half, Operand first, Operand second,
                    Type to);

}  // namespace kw::gemm

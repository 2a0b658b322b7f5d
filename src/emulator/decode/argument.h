#pragma once

#include <cstdint>

#include "emulator/state/registers.h"

namespace kw::emulator {

// What the bits of a constant are to mean. The text "1.0" does not say.
enum class ConstantFormat : uint8_t {
  kWord,  // f32, or any integer of up to 32 bits.
  kF16,
  kBf16,
  kF64,  // A literal is the upper half.
  kI64,  // A literal has its sign extended.
  kU64,
};

// One operand of an instruction, as its text gives it.
struct Argument {
  // `off` and `null` are kNone: they read as 0, and a write to them is dropped.
  enum class Kind : uint8_t { kNone, kVector, kScalar, kConstant };
  enum class Spelling : uint8_t { kInteger, kFloat, kLiteral };  // As in -4, 0.5 and 0x3e8.
  enum class Half : uint8_t { kWhole, kLow, kHigh };             // As in v1, v1.l and v1.h.

  bool is_vector() const { return kind == Kind::kVector; }
  bool is_register() const { return kind == Kind::kVector || kind == Kind::kScalar; }

  // Sets `constant` anew. It starts as kWord. Call it once.
  void FitConstant(ConstantFormat format);

  Kind kind = Kind::kNone;
  uint8_t count = 0;  // Of registers.
  uint16_t slot = 0;  // Of the first.
  Half half = Half::kWhole;
  bool is_negated = false;
  bool is_absolute = false;
  bool is_sign_extended = false;
  Spelling spelling = Spelling::kInteger;
  uint64_t constant = 0;  // A negative integer fills all 64 bits.
};

}  // namespace kw::emulator

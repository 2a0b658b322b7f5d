// What each atomic computes.
#pragma once

#include <optional>
#include <string_view>

#include "emulator/memory/access_form.h"

namespace kw::emulator {

struct AtomicRule {
  // Which of a float's denormals become zero. It indexes `functions`.
  enum Flushing : uint8_t { kFlushesNone, kFlushesInputs, kFlushesOutputs, kFlushesBoth };

  // What decides that. Each has rules of its own in memory.
  enum class Denormals : uint8_t { kNotFloat, kPackedAdd, kF32Add, kF64Add, kComparison };

  std::string_view name;  // As gfx12 spells it, or would: "add_u32".
  uint8_t bytes = 0;
  bool has_second_operand = false;
  Denormals denormals = Denormals::kNotFloat;
  uint8_t element_bits = 0;  // Of a float.
  std::array<AtomicFunction, 4> functions{};
};

// `name` is what follows "atomic_" or "ds_" in any generation's mnemonic, without "_rtn": "smin_x2"
// or "cmpst_b32". Null if it is not emulated.
const AtomicRule* FindAtomicRule(std::string_view name);

// That of `form.atomic`, which treats denormals as it does in `space`.
AtomicFunction AtomicFunctionFor(const AccessForm& form, Space space, FloatMode mode);

}  // namespace kw::emulator

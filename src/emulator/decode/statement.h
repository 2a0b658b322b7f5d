// An instruction's text, taken apart. LLVM decodes and prints each instruction, and we read that
// text: the assembly syntax is public and stable, while the order of LLVM's own operands is
// neither.
//
//   v_add_f32_dpp v1, -v2, v3 row_shr:1 bound_ctrl:1
//
// has the mnemonic v_add_f32, the suffix dpp, three arguments and two modifiers. Whoever gives the
// instruction its meaning takes the modifiers that it understands. If one is left, the instruction
// is not emulated, so none is ever ignored by accident.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "emulator/decode/argument.h"

namespace kw::emulator {

// It refers to the text that it was parsed from.
struct Statement {
  // Any word that is no argument: "glc", "offset:8", or "hwreg(HW_REG_MODE, 0, 2)", whose value
  // keeps its brackets.
  struct Modifier {
    std::string_view name;
    std::string_view value;
  };

  // Each removes the modifier, if it is there.
  std::optional<std::string_view> Take(std::string_view name);
  bool TakeFlag(std::string_view name) { return Take(name).has_value(); }
  std::optional<int64_t> TakeInteger(std::string_view name);        // Decimal, or after 0x.
  std::optional<std::vector<int>> TakeList(std::string_view name);  // "quad_perm:[1,0,3,2]"
  std::optional<uint32_t> TakeBits(std::string_view name);          // "op_sel:[1,1,0]" gives 0b011.

  std::string_view mnemonic;
  std::string_view suffix;  // "e32", "e64", "sdwa", "dpp", "e64_dpp" or nothing.
  std::vector<Argument> arguments;
  std::vector<Modifier> modifiers;
};

// Of one instruction, or of one half of a dual-issue pair.
Statement ParseStatement(std::string_view text);

}  // namespace kw::emulator

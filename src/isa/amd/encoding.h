// What we know of AMD's instruction encodings beyond what LLVM 22's decoder tells us.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "hardware/amd_targets.h"

namespace kw {

// The words at an instruction boundary. Those past the end of the code are zero.
using LeadingWords = std::array<uint32_t, 4>;
LeadingWords LeadingWordsOf(std::string_view code);

// Some gfx1250 instructions have fields that hold no operand. Assemblers disagree on what to put
// there, and LLVM 22 decodes only its own choice. This puts that choice in, and changes nothing
// else.
void NormalizeUnusedFields(const AmdFamily& family, LeadingWords& words);

// The length of an instruction whose opcode is unknown, from its encoding family and its source
// operands. It is 1 where the family is unknown too. A literal that only the opcode implies, as in
// v_fmaak_f32, is not counted.
int WordsByEncoding(const AmdFamily& family, const LeadingWords& words);

}  // namespace kw

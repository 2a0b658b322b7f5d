// What we know of AMD's instruction encodings beyond what LLVM 22's decoder tells us.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "hardware/amd_targets.h"

namespace kw {

constexpr uint32_t WordField(uint32_t word, int first_bit, int bits) {
  return (word >> first_bit) & ((1U << bits) - 1);
}

// The words at an instruction boundary. Those past the end of the code are zero.
using LeadingWords = std::array<uint32_t, 4>;
LeadingWords LeadingWordsOf(std::string_view code);

// Some gfx1250 instructions have fields that hold no operand. Assemblers disagree on what to put
// there, and LLVM 22 decodes only its own choice. This puts that choice in, and changes nothing
// else.
void NormalizeUnusedFields(const AmdFamily& family, LeadingWords& words);

// Whether an SDWA instruction has a selector that is reserved.
bool IsReservedSdwa(const AmdFamily& family, const LeadingWords& words);

// Whether it is v_fmamk_f16, v_fmaak_f16 or an older kin, whose second word is a 16-bit constant.
bool HasHalfConstant(const AmdFamily& family, uint32_t first_word);

// Whether it is a VOP3 instruction whose op_sel field chooses its destination's high half.
bool SelectsHighDestination(const AmdFamily& family, uint32_t first_word);

// The length of an instruction whose opcode is unknown, from its encoding family and its source
// operands. It is 1 where the family is unknown too. A literal that only the opcode implies, as in
// v_fmaak_f32, is not counted.
int WordsByEncoding(const AmdFamily& family, const LeadingWords& words);

}  // namespace kw

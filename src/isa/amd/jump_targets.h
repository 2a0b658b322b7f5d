// Where AMD's jumps go. Offsets are in bytes from the start of the code.
#pragma once

#include <cstdint>
#include <optional>

#include "isa/amd/code.h"

namespace kw {

// A called function is given the address to return to in s[30:31].
inline constexpr int kReturnAddress = kFirstSgpr + 30;
bool IsReturn(const Instruction& instruction);

// Of s_branch, s_cbranch_* or s_call, which ends at `end_offset`.
int64_t BranchTarget(const Instruction& branch, uint32_t end_offset);

// Of the indirect jump `code[jump]`, which ends at `end_offset`. Empty unless the instructions just
// before it work out the target from the program counter.
std::optional<int64_t> LongJumpTarget(const Code& code, int jump, uint32_t end_offset);

}  // namespace kw

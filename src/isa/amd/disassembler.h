#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "hardware/amd_targets.h"
#include "isa/amd/instruction.h"
#include "support/result.h"

namespace kw {

// Decodes one instruction at a time with LLVM, which takes microseconds. code.h is the fast way.
// Not thread-safe.
class Disassembler {
 public:
  static Result<std::unique_ptr<Disassembler>> Create(const AmdTarget& target, int wave_size);
  virtual ~Disassembler() = default;

  // The instruction that `bytes` starts with, if it is one. Its opcode lives as long as the
  // process.
  virtual std::optional<Instruction> Decode(std::string_view bytes) = 0;

  // As llvm-objdump prints it, given the operand of the latest s_set_vgpr_msb.
  virtual std::string Print(const Instruction& instruction, uint8_t vgpr_msb) = 0;
};

}  // namespace kw

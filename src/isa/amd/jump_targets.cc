// A jump too long for 16 bits reads the program counter, adds a constant and sets the counter:
//
//   0x10  s_getpc_b64 s[4:5]           ; s4 = the address 0x14
//   0x14  s_add_u32   s4, s4, 0x40000  ; s4 = the address 0x40014
//   0x1c  s_addc_u32  s5, s5, 0
//   0x20  s_setpc_b64 s[4:5]
//
// Compilers and Tensile spell that differently, so the few scalar instructions before the jump are
// run, not matched. Only the low half of the address is followed.
#include "isa/amd/jump_targets.h"

#include <cstdlib>
#include <map>
#include <vector>

namespace kw {
namespace {

constexpr int kMostSetupInstructions = 8;

// What an SGPR holds.
struct Known {
  int64_t value = 0;
  bool is_address = false;  // It comes from the program counter.
};

std::optional<Known> Evaluate(ScalarOp op, const std::vector<Known>& sources) {
  if (sources.size() == 1) {
    if (op == ScalarOp::kMove) return sources[0];
    if (op == ScalarOp::kAbsolute) return Known{.value = std::abs(sources[0].value)};
  }
  if (sources.size() == 2) {
    const bool is_address = sources[0].is_address || sources[1].is_address;
    if (op == ScalarOp::kAdd) return Known{sources[0].value + sources[1].value, is_address};
    if (op == ScalarOp::kSubtract) return Known{sources[0].value - sources[1].value, is_address};
  }
  return std::nullopt;
}

class ScalarMachine {
 public:
  void Run(const Instruction& instruction, uint32_t end_offset) {
    if (!instruction.HasDestination()) return;
    std::optional<Known> result;
    if (instruction.opcode->scalar_op == ScalarOp::kGetPc) {
      counter_read_ = end_offset;
      result = Known{.value = end_offset, .is_address = true};
    } else if (const std::optional<std::vector<Known>> sources = SourcesOf(instruction)) {
      result = Evaluate(instruction.opcode->scalar_op, *sources);
    }
    const int destination = instruction.operands()[0].first;
    registers_.erase(destination);
    if (result) registers_[destination] = *result;
  }

  std::optional<int64_t> AddressIn(const Operand& operand) const {
    const auto held = registers_.find(operand.first);
    if (held == registers_.end() || !held->second.is_address) return std::nullopt;
    // Before linking, a tail call adds 0 in place of the distance to its callee.
    if (held->second.value == counter_read_) return std::nullopt;
    return held->second.value;
  }

 private:
  // Registers, and then constants. Empty if a register is unknown.
  std::optional<std::vector<Known>> SourcesOf(const Instruction& instruction) const {
    std::vector<Known> sources;
    for (const Operand& source : instruction.operands().subspan(1)) {
      const auto held = registers_.find(source.first);
      if (held == registers_.end()) return std::nullopt;
      sources.push_back(held->second);
    }
    for (int i = 0; i < instruction.immediate_count; ++i)
      sources.push_back({.value = instruction.immediates[i]});
    return sources;
  }

  std::map<int, Known> registers_;
  std::optional<int64_t> counter_read_;  // By the latest s_getpc.
};

}  // namespace

bool IsReturn(const Instruction& instruction) {
  return instruction.opcode->control == Control::kIndirectJump && instruction.operand_count == 1 &&
         instruction.operands()[0].first == kReturnAddress;
}

// The low 16 bits count words from the branch's end.
int64_t BranchTarget(const Instruction& branch, uint32_t end_offset) {
  const auto words = static_cast<int16_t>(branch.words[0]);
  return end_offset + (int64_t{4} * words);
}

std::optional<int64_t> LongJumpTarget(const Code& code, int jump, uint32_t end_offset) {
  const Instruction& instruction = code[jump];
  if (instruction.opcode->scalar_op == ScalarOp::kAddPc) {
    if (instruction.immediate_count == 0) return std::nullopt;
    return int64_t{end_offset} + instruction.immediates[0];
  }
  if (instruction.operand_count == 0) return std::nullopt;

  int start = jump;
  uint32_t offset = end_offset - instruction.size_bytes();
  while (start > 0 && jump - start < kMostSetupInstructions &&
         code[start - 1].opcode->control == Control::kNone) {
    --start;
    offset -= code[start].size_bytes();
  }
  ScalarMachine machine;
  for (int i = start; i < jump; ++i) {
    offset += code[i].size_bytes();
    machine.Run(code[i], offset);
  }
  return machine.AddressIn(instruction.operands()[0]);
}

}  // namespace kw

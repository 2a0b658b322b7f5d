#include "isa/amd/counts.h"

#include <algorithm>

namespace kw {
namespace {

// A kernel has only a few distinct matrix opcodes, so a list is the quickest.
void CountOpcode(const Opcode& opcode, std::vector<OpcodeCount>& counts) {
  const auto found = std::ranges::find(counts, &opcode, &OpcodeCount::opcode);
  if (found == counts.end()) {
    counts.push_back({.opcode = &opcode, .count = 1});
  } else {
    ++found->count;
  }
}

}  // namespace

void Counts::Add(const Code& code, int begin, int end) {
  using enum InstructionClass;
  for (int i = begin; i < end; ++i) {
    const Instruction& instruction = code[i];
    const Opcode& opcode = *instruction.opcode;
    if (opcode.is_undecoded) {
      ++undecoded_words;
      continue;
    }
    const InstructionClass kind = code.ClassOf(instruction);
    mix.Add(kind);
    fma += static_cast<int>(opcode.is_fma);
    packed += static_cast<int>(opcode.is_packed);
    accumulator_moves += static_cast<int>(opcode.is_accumulator_move);
    barrier_halves += static_cast<int>(opcode.is_barrier_half);
    lane_exchanges += static_cast<int>(opcode.is_lane_exchange);
    calls += static_cast<int>(opcode.control == Control::kCall);
    if (kind == kGlobalLoad) {
      load_widths.Add(opcode.bytes_per_lane);
    } else if (kind == kGlobalStore) {
      store_widths.Add(opcode.bytes_per_lane);
    } else if (kind == kWait) {
      full_stalls += static_cast<int>(instruction.IsFullStall());
    } else if (kind == kMatrix) {
      CountOpcode(opcode, matrix_opcodes);
    }
  }
}

int AgprsNamed(const Code& code) {
  int end = kFirstAgpr;
  for (int i = 0; i < code.size(); ++i) {
    for (const Operand& operand : code[i].operands()) {
      if (!operand.is_scalar()) end = std::max(end, operand.first + operand.count);
    }
  }
  return end - kFirstAgpr;
}

}  // namespace kw

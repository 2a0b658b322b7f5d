#include "isa/amd/adjacent_loads.h"

#include <algorithm>
#include <cstdlib>

namespace kw {
namespace {

constexpr int kWidestLoadBytes = 16;
constexpr size_t kWindow = 16;  // Earlier loads that each one is compared with.

// The offset is the first constant, or the second after a buffer load's constant scalar offset.
bool OffsetsAreAdjacent(const Instruction& a, const Instruction& b) {
  const auto gap = [&](int i) { return std::abs(int64_t{a.immediates[i]} - b.immediates[i]); };
  const int width = a.opcode->bytes_per_lane;
  return (gap(0) == width && gap(1) == 0) ||
         (a.opcode->is_buffer && gap(0) == 0 && gap(1) == width);
}

bool AreAdjacent(const Instruction& a, const Instruction& b) {
  return a.opcode == b.opcode && OffsetsAreAdjacent(a, b) &&
         std::ranges::equal(a.operands().subspan(1), b.operands().subspan(1), {}, &Operand::first,
                            &Operand::first);
}

bool ChangesAddress(const Instruction& instruction, const Instruction& load) {
  return std::ranges::any_of(instruction.operands(), [&](const Operand& written) {
    return written.is_written &&
           std::ranges::any_of(load.operands().subspan(1), [&](const Operand& address) {
             return written.first < address.first + address.count &&
                    address.first < written.first + written.count;
           });
  });
}

}  // namespace

std::vector<int> FindAdjacentLoads(const Code& code, const Block& block) {
  std::vector<int> adjacent;
  std::vector<int> candidates;
  for (int i = block.begin; i < block.end; ++i) {
    const Instruction& instruction = code[i];
    const InstructionClass kind = code.ClassOf(instruction);
    // A load straight to LDS has no destination register, and few widths to choose from.
    if (kind == InstructionClass::kGlobalLoad && instruction.HasDestination() &&
        instruction.opcode->bytes_per_lane > 0 &&
        instruction.opcode->bytes_per_lane * 2 <= kWidestLoadBytes) {
      for (const int earlier : candidates) {
        if (AreAdjacent(code[earlier], instruction)) adjacent.insert(adjacent.end(), {earlier, i});
      }
      if (candidates.size() == kWindow) candidates.erase(candidates.begin());
      candidates.push_back(i);
    }
    if (candidates.empty()) continue;
    if (kind == InstructionClass::kGlobalStore || kind == InstructionClass::kGlobalAtomic ||
        kind == InstructionClass::kBarrier || instruction.WritesExec()) {
      candidates.clear();
    }
    std::erase_if(candidates, [&](int load) { return ChangesAddress(instruction, code[load]); });
  }
  std::ranges::sort(adjacent);
  adjacent.erase(std::ranges::unique(adjacent).begin(), adjacent.end());
  return adjacent;
}

}  // namespace kw

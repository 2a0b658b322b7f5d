#include "isa/amd/control_flow.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

namespace kw {
namespace {

// A jump too long for 16 bits reads the PC, adds a constant and sets the PC. Compilers and Tensile
// spell that differently, so this runs the few scalar instructions before the jump.
std::optional<int64_t> LongJumpTarget(const Code& code, const std::vector<uint32_t>& offsets,
                                      int jump) {
  constexpr int kWindow = 8;
  if (code[jump].opcode->scalar_op == ScalarOp::kAddPc) {
    if (code[jump].immediate_count == 0) return std::nullopt;
    return int64_t{offsets[jump + 1]} + code[jump].immediates[0];
  }
  int start = jump;
  while (start > 0 && jump - start < kWindow && code[start - 1].opcode->control == Control::kNone)
    --start;

  struct Known {
    int64_t value = 0;
    bool is_address = false;
  };
  std::map<int, Known> registers;
  std::optional<int64_t> counter;
  for (int i = start; i < jump; ++i) {
    const Instruction& instruction = code[i];
    if (!instruction.HasDestination()) continue;
    std::vector<Known> sources;
    for (const Operand& source : instruction.operands().subspan(1)) {
      if (registers.contains(source.first)) sources.push_back(registers[source.first]);
    }
    const bool all_known = sources.size() + 1 == instruction.operand_count;
    for (int k = 0; k < instruction.immediate_count; ++k)
      sources.push_back({instruction.immediates[k]});

    const int destination = instruction.operands()[0].first;
    const ScalarOp op = instruction.opcode->scalar_op;
    registers.erase(destination);
    if (op == ScalarOp::kGetPc) {
      counter = offsets[i + 1];
      registers[destination] = {*counter, true};
    } else if (all_known && sources.size() == 1 &&
               (op == ScalarOp::kMove || op == ScalarOp::kAbsolute)) {
      registers[destination] =
          op == ScalarOp::kMove ? sources[0] : Known{std::abs(sources[0].value)};
    } else if (all_known && sources.size() == 2 &&
               (op == ScalarOp::kAdd || op == ScalarOp::kSubtract)) {
      registers[destination] = {
          sources[0].value + (op == ScalarOp::kAdd ? sources[1].value : -sources[1].value),
          sources[0].is_address || sources[1].is_address};
    }
  }
  if (code[jump].operand_count == 0) return std::nullopt;
  const Known target = registers[code[jump].operands()[0].first];
  // Before linking, a tail call adds 0 in place of the distance to its callee.
  const bool is_placeholder = target.value == counter;
  return target.is_address && !is_placeholder ? std::optional(target.value) : std::nullopt;
}

class Builder {
 public:
  explicit Builder(const Code& code) : code_(code) { flow_.offsets = code.Offsets(); }

  ControlFlow Build() {
    SplitIntoBlocks();
    LinkBlocks();
    RankBlocks();
    FindLoops(flow_);
    return std::move(flow_);
  }

 private:
  void NoteGap(int instruction, std::string_view cause) {
    if (std::ranges::find(flow_.gaps, cause, &FlowGap::cause) == flow_.gaps.end())
      flow_.gaps.push_back({instruction, cause});
  }

  std::optional<int> TargetOf(int jump) {
    const Instruction& instruction = code_[jump];
    std::optional<int64_t> offset =
        flow_.offsets[jump + 1] + (int64_t{4} * static_cast<int16_t>(instruction.words[0]));
    if (instruction.opcode->control == Control::kIndirectJump)
      offset = LongJumpTarget(code_, flow_.offsets, jump);
    if (!offset) {
      if (!IsReturn(instruction)) NoteGap(jump, "an indirect jump");
      return std::nullopt;
    }
    const auto found = std::ranges::lower_bound(flow_.offsets, *offset, {},
                                                [](uint32_t at) { return int64_t{at}; });
    if (found >= flow_.offsets.end() - 1 || *found != *offset) {
      NoteGap(jump, "a jump to no instruction of this kernel");
      return std::nullopt;
    }
    return found - flow_.offsets.begin();
  }

  void SplitIntoBlocks() {
    std::vector<int> starts{0, code_.size()};
    for (int i = 0; i < code_.size(); ++i) {
      const Opcode& opcode = *code_[i].opcode;
      if (opcode.is_undecoded) NoteGap(i, "an undecoded word");
      if (opcode.indexes_registers) NoteGap(i, "indexed register access");
      if (opcode.control == Control::kCall) NoteGap(i, "a call");
      if (opcode.control == Control::kNone || opcode.control == Control::kCall) continue;
      starts.push_back(i + 1);
      if (opcode.control == Control::kEnd) continue;
      if (const std::optional<int> target = TargetOf(i)) {
        starts.push_back(*target);
        jumps_.emplace_back(i, *target);
      }
    }
    std::ranges::sort(starts);
    starts.erase(std::ranges::unique(starts).begin(), starts.end());
    flow_.blocks.reserve(starts.size());
    for (size_t i = 0; i + 1 < starts.size(); ++i)
      flow_.blocks.push_back({.begin = starts[i], .end = starts[i + 1]});
  }

  void LinkBlocks() {
    for (const auto& [jump, target] : jumps_)
      flow_.blocks[flow_.BlockOf(jump)].jump_target = flow_.BlockOf(target);
    const int count = static_cast<int>(flow_.blocks.size());
    for (int id = 0; id < count; ++id) {
      Block& block = flow_.blocks[id];
      const Control last = code_[block.end - 1].opcode->control;
      const bool falls_through =
          last == Control::kNone || last == Control::kCall || last == Control::kConditionalJump;
      if (block.jump_target) block.successors.push_back(*block.jump_target);
      if (falls_through && id + 1 < count && block.jump_target != id + 1)
        block.successors.push_back(id + 1);
      for (const int successor : block.successors)
        flow_.blocks[successor].predecessors.push_back(id);
    }
  }

  void RankBlocks() {
    const int count = static_cast<int>(flow_.blocks.size());
    std::vector<bool> seen(count);
    std::vector<std::pair<int, size_t>> path;  // A block, and its next successor to visit.
    for (int root = 0; root < count; ++root) {
      if (seen[root]) continue;
      const auto first = std::ssize(flow_.order);
      seen[root] = true;
      path.emplace_back(root, 0);
      while (!path.empty()) {
        auto& [id, next] = path.back();
        if (next == flow_.blocks[id].successors.size()) {
          flow_.blocks[id].tree = root;
          flow_.order.push_back(id);
          path.pop_back();
        } else if (const int successor = flow_.blocks[id].successors[next++]; !seen[successor]) {
          seen[successor] = true;
          path.emplace_back(successor, 0);
        }
      }
      std::reverse(flow_.order.begin() + first, flow_.order.end());
    }
    for (int rank = 0; rank < count; ++rank) flow_.blocks[flow_.order[rank]].rank = rank;
  }

  const Code& code_;
  ControlFlow flow_;
  std::vector<std::pair<int, int>> jumps_;
};

}  // namespace

int ControlFlow::BlockOf(int instruction) const {
  return static_cast<int>(std::ranges::upper_bound(blocks, instruction, {}, &Block::begin) -
                          blocks.begin()) -
         1;
}

bool ControlFlow::InLoop(int block, int loop) const {
  std::optional<int> holder = blocks[block].loop;
  while (holder && holder != loop) holder = loops[*holder].parent;
  return holder.has_value();
}

bool IsReturn(const Instruction& instruction) {
  return instruction.opcode->control == Control::kIndirectJump && instruction.operand_count == 1 &&
         instruction.operands()[0].first == kReturnAddress;
}

ControlFlow BuildControlFlow(const Code& code) { return Builder(code).Build(); }

}  // namespace kw

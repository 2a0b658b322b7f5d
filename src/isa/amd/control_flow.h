#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isa/amd/code.h"

namespace kw {

struct Block {
  int begin = 0;  // Instruction indexes.
  int end = 0;
  std::vector<int> successors;
  std::vector<int> predecessors;
  std::optional<int> jump_target;  // The successor that its last instruction jumps to.
  int rank = 0;                    // Its position in ControlFlow::order.
  int tree = 0;                    // The block that its search began at: 0 if the entry reaches it.
  std::optional<int> loop;         // The innermost one that holds it.
};

struct Loop {
  int header = 0;
  std::vector<int> blocks;  // By rank, with those of nested loops.
  std::optional<int> parent;
  int depth = 1;
};

// Something that hides part of the flow.
struct FlowGap {
  int instruction = 0;
  std::string_view cause;  // "an indirect jump"
};

struct ControlFlow {
  std::vector<uint32_t> offsets;  // Code::Offsets()
  std::vector<Block> blocks;      // In layout order.
  std::vector<int> order;         // Reverse postorder from the entry, then unreachable blocks.
  std::vector<Loop> loops;        // By the offset of their header.
  std::vector<FlowGap> gaps;      // The first of each cause.

  int BlockOf(int instruction) const;
  bool InLoop(int block, int loop) const;
};

// A called function is given the address to return to in s[30:31].
inline constexpr int kReturnAddress = kFirstSgpr + 30;
bool IsReturn(const Instruction& instruction);

ControlFlow BuildControlFlow(const Code& code);

// Fills in `loops` and each block's `loop`, given blocks and their ranks.
void FindLoops(ControlFlow& flow);

}  // namespace kw

#pragma once

#include <vector>

#include "isa/amd/code.h"
#include "isa/amd/control_flow.h"

namespace kw {

// A memory operation that some path leaves outstanding until a wait.
struct AwaitedOperation {
  int instruction = 0;
  int instructions_between = 0;  // On the shortest such path.
  int matrix_between = 0;
};

// One counter of one wait instruction.
struct WaitSite {
  int instruction = 0;
  WaitLimit limit;
  std::vector<AwaitedOperation> operations;  // Nearest first. Empty if nothing can be outstanding.
};

// In layout order. expcnt and xcnt, which guard an operation's source registers and not its
// result, are not followed and have no sites.
std::vector<WaitSite> MatchWaits(const Code& code, const ControlFlow& flow);

}  // namespace kw

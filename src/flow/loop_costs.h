// What one pass through a loop costs at least, and which loop matters most. The front end knows
// the hardware, so it says what each block costs.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "flow/control_flow.h"

namespace kw::flow {

// An amount for each of the units that work side by side, such as an ALU and a memory pipe. The
// front end chooses the units, and whether each counts cycles or bytes.
inline constexpr size_t kMaxUnits = 8;
using UnitCosts = std::array<int64_t, kMaxUnits>;

struct BlockCost {
  UnitCosts units{};

  // Its jump is taken only in a case that nobody tunes for, so it is not a cheaper path.
  bool jump_is_unusual = false;
};

// From a loop's header back to it, with nested loops run once.
struct LoopPass {
  // Each unit's cost on the path that is cheapest for that unit. Empty if no path counts.
  std::optional<UnitCosts> least;
  bool has_branches = false;  // Some block has a choice of successors inside the loop.
};

// One for each of `flow.loops`, given a cost for each of `flow.blocks`.
std::vector<LoopPass> CheapestPasses(const ControlFlow& flow, std::span<const BlockCost> costs);

struct BlockWork {
  int64_t matrix_flops = 0;
  bool retries = false;  // It has a compare-and-swap or a sleep, as a loop that polls does.
};

// The loop that most likely holds the routine's time. Trip counts are unknown, so this prefers the
// most matrix work, or else the most instructions, and takes a nested loop to run more often.
std::optional<int> MainLoop(const ControlFlow& flow, std::span<const BlockWork> work);

}  // namespace kw::flow

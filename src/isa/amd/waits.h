#pragma once

#include <vector>

#include "flow/waits.h"
#include "isa/amd/code.h"
#include "isa/amd/control_flow.h"

namespace kw {

using flow::AwaitedOperation;

// flow::WaitSite, with AMD's name for the counter.
struct WaitSite {
  int instruction = 0;
  WaitLimit limit;
  std::vector<AwaitedOperation> operations;  // Nearest first. Empty if nothing can be outstanding.
};

// Tells `routine` what its last instruction waits for, and which counters count it.
void AddCounterEvents(const AmdFamily& family, const Instruction& instruction,
                      flow::Routine& routine);

// In layout order. expcnt and xcnt, which guard an operation's source registers and not its
// result, are not followed and have no sites.
std::vector<WaitSite> MatchWaits(const ControlFlow& flow);

}  // namespace kw

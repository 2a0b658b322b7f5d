// The way from AMD's code to the analyses of flow/. waits.h, liveness.h, calls.h and
// loop_estimate.h each run one of those, and give it what else it needs to know about AMD.
#pragma once

#include <cstdint>

#include "flow/control_flow.h"
#include "flow/routine.h"
#include "isa/amd/code.h"

namespace kw {

using flow::Block;
using flow::ControlFlow;
using flow::FlowGap;
using flow::Loop;

enum class RoutineDetail : uint8_t {
  kWhole,
  // Of operands only the SGPRs that are written, and no counters. Even a quick scan follows calls,
  // and that needs no more.
  kForCalls,
};

// Instructions keep their indexes, registers their numbers, and counters their values.
flow::Routine ToRoutine(const Code& code, RoutineDetail detail);

ControlFlow BuildControlFlow(const Code& code);

}  // namespace kw

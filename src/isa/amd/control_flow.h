// The way from AMD's code to the analyses of flow/. waits.h, liveness.h, calls.h and
// loop_estimate.h each run one of those, and give it what else it needs to know about AMD.
#pragma once

#include "flow/control_flow.h"
#include "flow/routine.h"
#include "isa/amd/code.h"

namespace kw {

using flow::Block;
using flow::ControlFlow;
using flow::FlowGap;
using flow::Loop;

// Instructions keep their indexes, registers their numbers, and counters their values.
flow::Routine ToRoutine(const Code& code);

ControlFlow BuildControlFlow(const Code& code);

}  // namespace kw

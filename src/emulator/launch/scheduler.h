#pragma once

#include "emulator/launch/launch_context.h"

namespace kw::emulator {

// Runs every workgroup of the grid. The faults do not have their instructions' text yet.
LaunchOutcome RunGrid(const LaunchContext& launch);

}  // namespace kw::emulator

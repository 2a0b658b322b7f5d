// What turns a Program into one that the hardware can run, in this order.
#pragma once

#include "codegen/program.h"
#include "hardware/amd_targets.h"
#include "support/result.h"

namespace kw::codegen {

struct RegisterCounts {
  int sgprs = 0;
  int vgprs = 0;
  int agprs = 0;
};

// Nothing is spilled: it fails if the registers do not suffice.
Result<RegisterCounts> AllocateRegisters(Program& program);

// Before each use of what was loaded, and before barriers, the loosest wait that is safe.
void InsertWaits(Program& program, const AmdFamily& family);

// The wait states that CDNA leaves to software, with XNACK on or off.
void InsertWaitStates(Program& program, const AmdFamily& family);

}  // namespace kw::codegen

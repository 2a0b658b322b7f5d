// Follows the execution mask through a kernel.
//
// A vector write changes only the active lanes. In
//
//   v_mov_b32 v1, 0
//   s_and_saveexec_b64 s[0:1], vcc    ; depth 1
//   v_mov_b32 v1, 1
//   s_or_b64 exec, exec, s[0:1]       ; depth 0 again
//   ...read v1
//
// the first value of v1 stays alive in the lanes that were switched off. Liveness therefore needs
// to know the depth, which is how many times the mask has been narrowed, and where lanes come back.
//
// A mask that cannot be traced is assumed to be partial. So a later write under that mask does not
// end a value that is read after lanes come back. It still ends one that is read only before they
// do, since such a read is by the lanes that were written.
#pragma once

#include <vector>

#include "flow/liveness.h"
#include "isa/amd/code.h"
#include "isa/amd/control_flow.h"

namespace kw {

// One entry for each instruction, or none at all if the mask never changes.
std::vector<flow::LaneMask> TraceExecMask(const Code& code, const ControlFlow& flow);

}  // namespace kw

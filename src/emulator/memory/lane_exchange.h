// The instructions that pass values between lanes through the LDS hardware, but not its memory.
#pragma once

#include "emulator/decode/binding.h"

namespace kw::emulator {

// Like BindMemory, for ds_swizzle, ds_permute and ds_bpermute.
bool BindLaneExchange(const Processor& processor, Statement& statement, Operation& operation);

}  // namespace kw::emulator

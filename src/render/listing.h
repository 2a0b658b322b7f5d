#pragma once

#include <string>

#include "model/kernel.h"
#include "render/terminal.h"

namespace kw {

// Disassembly with loops, live registers, waits and source lines.
std::string ListingText(const Kernel& kernel, const Terminal& terminal);

// For an entry of `wait_sites`: "vmcnt(0)", and "global_load_dword at 0x40, 12 instructions
// between".
std::string WaitLimitText(const KernelWait& wait);
std::string AwaitedText(const KernelWait& wait);

}  // namespace kw

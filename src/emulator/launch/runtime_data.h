// What the HIP runtime writes for a kernel to read.
#pragma once

#include <string>

#include "emulator/emulator.h"

namespace kw::emulator {

// The caller's arguments, and the hidden ones.
std::string ArgumentSegment(const Program::Entry& entry, const Dispatch& dispatch);

// An hsa_kernel_dispatch_packet_t, with only its sizes filled in.
std::string DispatchPacket(const Dispatch& dispatch, const WorkgroupShape& shape);

}  // namespace kw::emulator

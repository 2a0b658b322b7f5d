// What the hazard check needs to know of an instruction, worked out once when it is decoded.
#pragma once

namespace kw::emulator {

struct Operation;
struct Processor;

struct HazardTraits {};

// The rest of `operation` is complete.
HazardTraits HazardTraitsOf(const Processor& processor, const Operation& operation);

}  // namespace kw::emulator

#pragma once

#include <vector>

#include "isa/amd/code.h"
#include "isa/amd/control_flow.h"

namespace kw {

// Global loads in `block` that one wider load could replace: they have the same opcode and address
// registers, their offsets touch, and nothing between them changes the address or the mask, or
// stores.
std::vector<int> FindAdjacentLoads(const Code& code, const Block& block);

}  // namespace kw

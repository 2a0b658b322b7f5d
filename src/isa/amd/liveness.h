#pragma once

#include <vector>

#include "isa/amd/code.h"
#include "isa/amd/control_flow.h"
#include "isa/amd/register_set.h"

namespace kw {

struct Liveness {
  // For each instruction and file, the larger of two counts: the values alive as it starts, and
  // those alive as it ends together with what it wrote.
  std::vector<RegisterCounts> live;
  RegisterSet referenced;
};

// `preloaded` are the registers that the hardware fills at launch. Any other that is read before
// some write is taken as an input too.
Liveness AnalyzeLiveness(const Code& code, const ControlFlow& flow, const RegisterSet& preloaded);

}  // namespace kw

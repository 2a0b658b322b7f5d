#pragma once

#include "emulator/emulator.h"
#include "emulator/launch/initial_state.h"

namespace kw::emulator {

// What the threads of one launch share.
struct LaunchContext {
  const Program& program;
  const Dispatch& dispatch;
  const InitialState& initial;
  Decoder& decoder;
  Memory& memory;
};

}  // namespace kw::emulator

#include "emulator/decode/binding.h"

namespace kw::emulator {

bool BindScalar(const Processor& /*processor*/, Statement& /*statement*/,
                Operation& /*operation*/) {
  return false;
}

}  // namespace kw::emulator

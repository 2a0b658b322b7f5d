#include "emulator/decode/binding.h"

namespace kw::emulator {

bool BindMatrix(const Processor& /*processor*/, Statement& /*statement*/,
                Operation& /*operation*/) {
  return false;
}

}  // namespace kw::emulator

#include "emulator/decode/binding.h"

namespace kw::emulator {

bool BindDualIssue(const Processor& /*processor*/, Statement& /*first*/, Statement& /*second*/,
                   Operation& /*operation*/) {
  return false;
}

}  // namespace kw::emulator

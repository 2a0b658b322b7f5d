#include "emulator/checks/hazard_traits.h"

namespace kw::emulator {

HazardTraits HazardTraitsOf(const Processor& /*processor*/, const Operation& /*operation*/) {
  return {};
}

}  // namespace kw::emulator

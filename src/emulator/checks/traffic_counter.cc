#include "emulator/checks/checks.h"

namespace kw::emulator {

std::unique_ptr<Observer> MakeTrafficCounter(const WorkgroupShape& /*shape*/) { return nullptr; }

}  // namespace kw::emulator

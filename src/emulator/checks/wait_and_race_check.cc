#include "emulator/checks/checks.h"

namespace kw::emulator {

std::unique_ptr<Observer> MakeWaitAndRaceCheck(const WorkgroupShape& /*shape*/,
                                               FaultLog& /*faults*/) {
  return nullptr;
}

}  // namespace kw::emulator

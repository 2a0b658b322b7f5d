#include "emulator/observer.h"

#include "emulator/checks/checks.h"

namespace kw::emulator {

std::vector<std::unique_ptr<Observer>> MakeObservers(const Checks& checks,
                                                     const WorkgroupShape& shape,
                                                     FaultLog& faults) {
  std::vector<std::unique_ptr<Observer>> observers;
  // Of one instruction's faults, the likelier cause comes first.
  if (checks.waits_and_races) observers.push_back(MakeWaitAndRaceCheck(shape, faults));
  if (checks.hazards) observers.push_back(MakeHazardCheck(shape, faults));
  if (checks.bounds) observers.push_back(MakeBoundsCheck(shape, faults));
  if (checks.barriers) observers.push_back(MakeBarrierCheck(shape, faults));
  if (checks.uninitialized) observers.push_back(MakeUninitializedCheck(shape, faults));
  if (checks.memory_traffic) observers.push_back(MakeTrafficCounter(shape));
  std::erase(observers, nullptr);
  return observers;
}

}  // namespace kw::emulator

// The observers. Each is in the file of its name, which opens with its method. One is null where it
// has nothing to do.
#pragma once

#include "emulator/observer.h"

namespace kw::emulator {

std::unique_ptr<Observer> MakeBoundsCheck(const WorkgroupShape& shape, FaultLog& faults);
std::unique_ptr<Observer> MakeWaitAndRaceCheck(const WorkgroupShape& shape, FaultLog& faults);
std::unique_ptr<Observer> MakeHazardCheck(const WorkgroupShape& shape, FaultLog& faults);
std::unique_ptr<Observer> MakeBarrierCheck(const WorkgroupShape& shape, FaultLog& faults);
std::unique_ptr<Observer> MakeUninitializedCheck(const WorkgroupShape& shape, FaultLog& faults);
std::unique_ptr<Observer> MakeTrafficCounter(const WorkgroupShape& shape);

}  // namespace kw::emulator

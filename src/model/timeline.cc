#include "model/timeline.h"

#include "support/arithmetic.h"

namespace kw {

double Timeline::SumOverDevices(double DeviceTime::* time_us) const {
  double sum = 0;
  for (const DeviceTime& device : KnownItems(devices)) sum += device.*time_us;
  return Rounded(sum, 3);
}

}  // namespace kw

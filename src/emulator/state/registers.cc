#include "emulator/state/registers.h"

#include "support/format.h"

namespace kw::emulator {

std::string SlotName(int slot) {
  if (slot >= kAgpr0) return Format("a{}", slot - kAgpr0);
  if (slot >= kVgpr0) return Format("v{}", slot - kVgpr0);
  switch (slot) {
    case kVccLow:
      return "vcc_lo";
    case kVccLow + 1:
      return "vcc_hi";
    case kM0:
      return "m0";
    case kExecLow:
      return "exec_lo";
    case kExecLow + 1:
      return "exec_hi";
    case kScc:
      return "scc";
    default:
      break;
  }
  if (slot >= kTtmp0) return Format("ttmp{}", slot - kTtmp0);
  return Format("s{}", slot);
}

}  // namespace kw::emulator

// What the hazard check needs to know of an instruction, worked out once when it is decoded. The
// figures are wait states, from hardware/amd_hazards.h.
#pragma once

#include <cstdint>

namespace kw::emulator {

struct Operation;
struct Processor;

struct HazardTraits {
  // What it needs after these writes, whichever registers it names.
  uint8_t after_valu_exec = 0;
  uint8_t after_salu_m0 = 0;
  uint8_t after_setreg = 0;  // Of the same hardware register.

  // What it needs after any VALU write of a register that it reads.
  uint8_t after_valu_vgpr = 0;
  uint8_t after_valu_sgpr = 0;

  // The most that an instruction may need after it, beyond the figures above.
  uint8_t reach = 0;

  uint8_t hardware_register = 0;  // Of s_getreg and s_setreg.
  bool sets_hardware_register : 1 = false;
  bool is_transcendental : 1 = false;
  bool is_dot_product : 1 = false;
  bool writes_part : 1 = false;    // It places its result in part of a VGPR.
  bool is_wide_store : 1 = false;  // It still reads its data after it has been issued.
  bool selects_lane : 1 = false;   // v_readlane or v_writelane.
  bool is_div_fmas : 1 = false;
  bool drains_valu : 1 = false;  // On RDNA, it waits for every VALU result.
};

// The rest of `operation` is complete.
HazardTraits HazardTraitsOf(const Processor& processor, const Operation& operation);

}  // namespace kw::emulator

// How many wait states must lie between two instructions that touch one register. The figures are
// those of hardware/amd_hazards.h and amd_matrix.h, and this says which of them applies.
#pragma once

#include <string_view>

#include "emulator/decode/operation.h"
#include "hardware/amd_hazards.h"

namespace kw::emulator {

// A store of more is wide.
inline constexpr int kNarrowStoreRegisters = 2;

// What is kept of an instruction for as long as a later one may have to wait for it.
struct RecentInstruction {
  uint64_t address = 0;
  const Opcode* opcode = nullptr;
  const MatrixTiming* matrix_timing = nullptr;
  Unit unit = Unit::kScalar;
  HazardTraits traits;
  RegisterUse result;  // Of a matrix instruction.
};

struct HazardNeed {
  int wait_states = 0;
  std::string_view cause;  // Completes "v1 needs 2 more wait states here, because ...".

  // Many kernels that AMD ships do without this many of them. To lack no more is a warning.
  int slack = 0;
};

// `earlier` wrote a register of `use`.
HazardNeed NeedAfterWrite(const AmdHazards& hazards, const RecentInstruction& earlier,
                          const Operation& later, const RegisterUse& use);

// Of an instruction that depends on these without naming them.
HazardNeed NeedAfterValuExec(const Operation& later);
HazardNeed NeedAfterSaluM0(const Operation& later);
HazardNeed NeedAfterSetreg(const Operation& later);

// `later` overwrites a register that `earlier` goes on reading after it has been issued.
HazardNeed NeedAfterRead(const AmdHazards& hazards, const RecentInstruction& earlier,
                         const Operation& later);

// Whether it reads `use` in that way.
bool KeepsReading(const Operation& operation, const RegisterUse& use);

}  // namespace kw::emulator

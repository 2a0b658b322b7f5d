#pragma once

#include <cstdint>
#include <string>

#include "support/enum_names.h"

namespace kw::emulator {

// docs/emulator.md says what each means.
enum class FaultKind : uint8_t {
  kMissingWait,
  kLdsRace,
  kOutOfBounds,
  kMissingWaitStates,
  kUnknownInstruction,
  kEndlessLoop,
  kCannotLaunch,
};

struct Fault {
  std::string id;  // The name of a FaultKind, or of a fault that the caller finds in the results.
  std::string message;
  uint64_t address = 0;  // In the code object, as llvm-objdump shows it.
  std::string instruction;
};

}  // namespace kw::emulator

namespace kw {
template <>
inline constexpr auto kEnumNames<emulator::FaultKind> =
    Names("missing_wait", "lds_race", "out_of_bounds", "missing_gap", "unknown_instruction",
          "endless_loop", "cannot_launch");
}  // namespace kw

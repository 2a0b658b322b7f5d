// What a memory instruction's text says, in the form that its two steps need:
//
//   global_load_d16_hi_i8 v1, v2, s[4:5] offset:8
//
// is a load of one signed byte into the high half of its result, with an address, a base and an
// offset of 8. The prefix chooses the step that locates it (addressing.h), and the rest chooses the
// step that moves its data (transfers.h).
#pragma once

#include <array>
#include <cstdint>

#include "emulator/decode/operation.h"
#include "emulator/state/wave.h"

namespace kw::emulator {

struct AtomicRule;

inline constexpr uint32_t kBytesInWord = 4;

// What an argument is for.
enum class OperandRole : uint8_t {
  kResult,
  kAddress,  // Each lane's own part of it.
  kData,
  kSecondData,
  kBase,  // A scalar address, or a buffer resource.
  kScalarOffset,
};
inline constexpr size_t kOperandRoles = static_cast<size_t>(OperandRole::kScalarOffset) + 1;

struct AccessForm {
  enum class Verb : uint8_t { kLoad, kStore, kAtomic };

  // No memory instruction has so many arguments, so this one is always of the kind kNone.
  static constexpr uint8_t kAbsent = Operation::kMostArguments - 1;

  AccessForm() { positions.fill(kAbsent); }

  uint8_t position(OperandRole role) const { return positions[static_cast<size_t>(role)]; }
  const Argument& Operand(const Operation& operation, OperandRole role) const {
    return operation.arguments[position(role)];
  }

  // The registers that hold `bytes`.
  int words() const { return static_cast<int>((bytes + kBytesInWord - 1) / kBytesInWord); }

  // An atomic's second operand is an argument of its own in LDS. Elsewhere it follows the first.
  int SecondOperandSlot(const Operation& operation) const {
    const Argument& second = Operand(operation, OperandRole::kSecondData);
    return second.is_register() ? second.slot
                                : Operand(operation, OperandRole::kData).slot + words();
  }

  Verb verb = Verb::kLoad;
  uint8_t bytes = 0;  // For each lane, at each of its addresses.
  bool is_signed = false;
  Argument::Half half = Argument::Half::kWhole;  // Of the d16 forms.
  bool keeps_other_half = false;
  uint8_t transposed_bits = 0;  // The size of an element, if the load is transposed.

  const AtomicRule* atomic = nullptr;
  bool compares_with_first = false;  // As ds_cmpst does. Others give the new value first.

  bool is_pair = false;  // As ds_read2 is.
  int64_t offset = 0;    // In bytes.
  int64_t second_offset = 0;
  bool has_lane_offset = false;  // A buffer instruction's offen,
  bool has_lane_index = false;   // and its idxen.
  uint32_t lds_base_mask = 0;    // For a load to LDS, the bits of M0 that say where. Otherwise 0.

  int generation = 0;
  std::array<uint8_t, kOperandRoles> positions;
};

using AccessStep = void (*)(Wave& wave, const Operation& operation, const AccessForm& form);

}  // namespace kw::emulator

#include "emulator/decode/operation.h"

#include <algorithm>

#include "emulator/state/bits.h"

namespace kw::emulator {
namespace {

// An entry of no registers is written in the next place but not counted, so that a caller may
// refine whatever it gets.
RegisterUse& AddUse(Operation& operation, RegisterUse use) {
  RegisterUse& entry = operation.use_storage.at(operation.use_count);
  entry = use;
  if (use.count > 0) ++operation.use_count;
  return entry;
}

RegisterUse UseOf(const Operation& operation, int position) {
  const Argument& argument = operation.arguments[position];
  return {.slot = argument.slot,
          .count = argument.is_register() ? argument.count : uint8_t{0},
          .position = static_cast<uint8_t>(position),
          .half = argument.half};
}

RegisterUse ImplicitUse(int slot, int count) {
  return {.slot = static_cast<uint16_t>(slot), .count = static_cast<uint8_t>(count)};
}

// The arguments that s_set_gpr_idx_on moves, as a bit for each.
uint32_t IndexedArguments(const Operation& operation, uint32_t m0) {
  int outputs = 0;
  for (const RegisterUse& use : operation.uses()) {
    if (use.is_written && use.position != RegisterUse::kImplicit)
      outputs = std::max(outputs, use.position + 1);
  }
  uint32_t indexed = 0;
  for (int position = 0; position < operation.argument_count; ++position) {
    const int source = position - outputs;
    const int enabling_bit = source < 0 ? kM0DestinationBit : kM0FirstSourceBit + source;
    if (operation.arguments[position].is_vector() && HasBit(m0, enabling_bit))
      indexed |= 1U << position;
  }
  return indexed;
}

int EndOfFile(int slot) {
  if (slot >= kAgpr0) return kSlots;
  return IsVectorSlot(slot) ? kAgpr0 : kTtmp0;
}

}  // namespace

RegisterUse& Operation::Reads(int position) {
  RegisterUse& use = AddUse(*this, UseOf(*this, position));
  use.is_read = true;
  return use;
}

RegisterUse& Operation::Writes(int position) {
  RegisterUse& use = AddUse(*this, UseOf(*this, position));
  use.is_written = true;
  return use;
}

RegisterUse& Operation::ReadsImplicitly(int slot, int count) {
  RegisterUse& use = AddUse(*this, ImplicitUse(slot, count));
  use.is_read = true;
  return use;
}

RegisterUse& Operation::WritesImplicitly(int slot, int count) {
  RegisterUse& use = AddUse(*this, ImplicitUse(slot, count));
  use.is_written = true;
  return use;
}

void Operation::SetArguments(std::span<const Argument> given) {
  argument_count = std::min(given.size(), kMostArguments);
  std::copy_n(given.begin(), argument_count, arguments.begin());
}

void Operation::ListUses(int outputs) {
  for (int position = 0; position < argument_count; ++position) {
    if (position < outputs)
      Writes(position);
    else
      Reads(position);
  }
}

std::optional<Operation> WithIndexedRegisters(const Operation& operation, uint32_t m0) {
  const bool is_relative = operation.relative_arguments != 0;
  const uint32_t moved =
      is_relative ? operation.relative_arguments : IndexedArguments(operation, m0);
  const int64_t distance = is_relative ? m0 : m0 & kM0IndexMask;
  Operation indexed = operation;
  for (int position = 0; position < indexed.argument_count; ++position) {
    Argument& argument = indexed.arguments[position];
    if (!HasBit(moved, position) || !argument.is_register()) continue;
    if (argument.slot + distance + argument.count > EndOfFile(argument.slot)) return std::nullopt;
    argument.slot += distance;
    for (RegisterUse& use : indexed.use_storage) {
      if (use.position == position) use.slot += distance;
    }
  }
  return indexed;
}

}  // namespace kw::emulator

#include "emulator/cdna/wave.h"

#include <utility>

#include "emulator/cdna/numbers.h"

namespace kw::cdna {
namespace {

// What nothing has written is NaN as a float and as either kind of half, so that its use shows.
constexpr uint32_t kUnset = 0x7FC07FC0;

}  // namespace

void Wave::Reset(uint32_t wave_index, const RegisterSlots& slots, size_t scratch_bytes_per_lane) {
  Lanes unset;
  unset.fill(kUnset);
  index = wave_index;
  state = State::kRunning;
  is_indexing = false;
  slots_ = slots;
  scalars.fill(kUnset);
  vectors.assign(slots.vector_registers, unset);
  scratch_bytes = scratch_bytes_per_lane;
  scratch.assign(scratch_bytes * kLanes, '\xFF');
  waits.Reset(slots);
  hazards.Reset(slots);
}

void Wave::Raise(FindingId id, std::string message) {
  if (state == State::kFaulted) return;
  state = State::kFaulted;
  fault = Fault{.id = id, .message = std::move(message)};
}

SharedMemory::Progress Wave::DoneInLds() const {
  using enum SharedMemory::Path;
  return {.lds = DoneOn(kLds), .direct = DoneOn(kDirect), .flat = DoneOn(kFlat)};
}

Operation Wave::WithIndexedRegisters(const Operation& operation) const {
  Operation indexed = operation;
  for (int position = 0; position < indexed.argument_count; ++position) {
    const int source = position - indexed.outputs;
    const int enabling_bit = source < 0 ? kM0DestinationBit : kM0FirstSourceBit + source;
    Argument& argument = indexed.arguments[position];
    if (argument.kind == Argument::Kind::kVgpr && HasBit(scalars[kM0], enabling_bit))
      argument.first += scalars[kM0] & kM0IndexMask;
  }
  return indexed;
}

void Wave::Step(const Operation& operation) {
  if (is_indexing && operation.unit == Unit::kVector)
    Execute(WithIndexedRegisters(operation));
  else
    Execute(operation);
}

void Wave::Check(const Operation& operation) {
  const bool can_name_vectors = operation.unit != Unit::kScalar;
  if (can_name_vectors) {
    for (int position = 0; position < operation.argument_count; ++position) {
      const Argument& argument = operation.arguments[position];
      if (slots_.Holds(argument)) continue;
      return Raise("out_of_bounds",
                   Format("{} is beyond the {} registers that the kernel asks for",
                          argument.RegisterName(argument.count - 1), vectors.size()));
    }
  }
  if (std::optional<std::string> complaint = waits.Check(operation))
    return Raise("missing_wait", std::move(*complaint));
  if (!can_name_vectors) return;
  if (std::optional<std::string> complaint = hazards.Check(operation))
    Raise("missing_gap", std::move(*complaint));
}

void Wave::Execute(const Operation& operation) {
  const uint64_t address = pc;
  pc += operation.size_bytes;
  hazards.AdvanceTo(operation);
  Check(operation);
  if (operation.counting != nullptr) {
    waits.Issue(*operation.counting);
    flat_targets = {};
  }
  if (state == State::kRunning) operation.run(*this, operation);
  if (state == State::kFaulted) {
    fault->address = address;
    fault->instruction = operation.text;
    return;
  }
  if (operation.counting != nullptr) waits.MarkOutputs(operation, address, flat_targets);
  if (operation.unit != Unit::kScalar) hazards.Record(operation);
}

}  // namespace kw::cdna

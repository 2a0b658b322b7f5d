#include "emulator/cdna/hazard_check.h"

#include <algorithm>

#include "support/format.h"

namespace kw::cdna {
namespace {

// The first time that has `wait_states` between it and `time`.
constexpr int64_t TimeAfter(int64_t time, int wait_states) { return time + wait_states + 1; }

}  // namespace

void HazardCheck::Reset(const RegisterSlots& slots) {
  slots_ = slots;
  histories_.assign(slots.vector_registers, {});
  time_ = 0;
  matrix_unit_free_ = 0;
}

// Between the matrix instruction `writer`, and `operation` touching its result at `position`.
int HazardCheck::WaitStatesAfter(const Operation& writer, const Operation& operation,
                                 int position) const {
  const MatrixWaitStates& states = writer.matrix_timing->wait_states;
  if (operation.unit == Unit::kMatrix) {
    if (position != kMatrixC) return states.matrix_input;
    const Argument& result = writer.arguments[kMatrixD];
    const Argument& own_c = operation.arguments[kMatrixC];
    if (slots_.OfVector(result) == slots_.OfVector(own_c) && result.count == own_c.count)
      return states.same_c;
    return states.overlapping_c.For(operation.matrix_timing->pipeline);
  }
  // A buffer atomic's output is its data too.
  if (position < operation.outputs && !operation.is_atomic()) return states.overwrite;
  return operation.unit == Unit::kVector ? states.valu_read : states.memory_read;
}

// When `operation` may touch a register with that history as its argument `position`.
int64_t HazardCheck::ReadyTime(const History& history, const Operation& operation,
                               int position) const {
  int64_t ready = kLongAgo;
  if (operation.unit == Unit::kMatrix) {
    const int after_valu =
        position == kMatrixC ? hazards_.valu_vgpr_to_matrix_c : hazards_.valu_vgpr_to_matrix_input;
    ready = TimeAfter(history.valu_write_time, after_valu);
  } else if (position < operation.outputs) {
    ready = history.overwrite_time;
  }
  if (history.matrix_writer == nullptr) return ready;
  const int after_matrix = WaitStatesAfter(*history.matrix_writer, operation, position);
  return std::max(ready, TimeAfter(history.matrix_write_time, after_matrix));
}

std::optional<std::string> HazardCheck::Check(const Operation& operation) const {
  // Matrix instructions write in order, so one's result cannot come too soon.
  const int first_position = operation.unit == Unit::kMatrix ? kMatrixA : 0;
  for (int position = first_position; position < operation.argument_count; ++position) {
    const Argument& argument = operation.arguments[position];
    if (!argument.is_vector()) continue;
    const int first = slots_.OfVector(argument);
    for (int i = 0; i < argument.count; ++i) {
      const int64_t missing = ReadyTime(histories_[first + i], operation, position) - time_;
      if (missing <= 0) continue;
      return Format("{} needs {} more here, because of a matrix instruction",
                    argument.RegisterName(i), Counted(missing, "wait state"));
    }
  }
  return std::nullopt;
}

void HazardCheck::Record(const Operation& operation) {
  const bool is_matrix = operation.unit == Unit::kMatrix;
  if (is_matrix) {
    const MatrixTiming& timing = *operation.matrix_timing;
    matrix_unit_free_ = time_ + timing.passes();
    const Argument& own_c = operation.arguments[kMatrixC];
    if (own_c.is_vector()) {
      const int64_t overwrite_time = TimeAfter(time_, timing.wait_states.overwrite_c);
      for (int i = 0; i < own_c.count; ++i)
        histories_[slots_.OfVector(own_c) + i].overwrite_time = overwrite_time;
    }
  }
  const Argument& output = operation.arguments[0];
  if (operation.outputs == 0 || !output.is_vector()) return;
  for (int i = 0; i < output.count; ++i) {
    History& history = histories_[slots_.OfVector(output) + i];
    history.matrix_writer = is_matrix ? &operation : nullptr;
    if (is_matrix) history.matrix_write_time = time_;
    if (operation.unit == Unit::kVector) history.valu_write_time = time_;
  }
}

}  // namespace kw::cdna

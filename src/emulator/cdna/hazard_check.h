// Finds too few wait states before or after a matrix instruction.
//
// A clock counts wait states: one for each instruction, and N + 1 for `s_nop N`. Each vector
// register remembers when it was last written, and by what. The hardware tables say how many wait
// states must lie between that and the next use. On gfx942:
//
//   v_mfma_f32_16x16x16_f16 v[0:3], ...    ; time 1, and the table asks for 7 before a VALU read
//   s_nop 5                                ; times 2 to 7
//   v_mov_b32 v8, v0                       ; time 8, but v0 is ready at 1 + 7 + 1: one is missing
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "emulator/cdna/operation.h"
#include "emulator/cdna/register_slots.h"
#include "hardware/amd_hazards.h"

namespace kw::cdna {

class HazardCheck {
 public:
  explicit HazardCheck(const AmdHazards& hazards) : hazards_(hazards) {}

  void Reset(const RegisterSlots& slots);

  // Moves the clock to when `operation` issues. The matrix unit takes one instruction at a time,
  // and the wave stands still until it is free.
  void AdvanceTo(const Operation& operation) {
    ++time_;
    if (operation.unit == Unit::kMatrix && time_ < matrix_unit_free_) time_ = matrix_unit_free_;
  }
  void Idle(int64_t wait_states) { time_ += wait_states; }

  // What is wrong, if `operation` comes too soon.
  std::optional<std::string> Check(const Operation& operation) const;

  // After `operation` has run. It must outlive this if it is a matrix instruction.
  void Record(const Operation& operation);

 private:
  static constexpr int64_t kLongAgo = -100;

  // The last things that were done to a vector register.
  struct History {
    const Operation* matrix_writer = nullptr;  // Null if anything else has written it since.
    int64_t matrix_write_time = kLongAgo;
    int64_t valu_write_time = kLongAgo;
    int64_t overwrite_time = kLongAgo;  // The first at which no matrix instruction reads it as C.
  };

  int WaitStatesAfter(const Operation& writer, const Operation& operation, int position) const;
  int64_t ReadyTime(const History& history, const Operation& operation, int position) const;

  const AmdHazards& hazards_;
  RegisterSlots slots_;
  std::vector<History> histories_;  // By RegisterSlots::OfVector.
  int64_t time_ = 0;
  int64_t matrix_unit_free_ = 0;
};

}  // namespace kw::cdna

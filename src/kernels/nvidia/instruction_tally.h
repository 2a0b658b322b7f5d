#pragma once

#include <cstdint>
#include <string_view>

#include "input/reader.h"
#include "kernels/common_figures.h"

namespace kw {

// Counts of SASS or PTX instructions, which both come to us as text.
class InstructionTally {
 public:
  void Add(std::string_view opcode, InstructionClass kind, int bytes_per_lane, bool is_fma) {
    mix_.Add(kind);
    fma_ += static_cast<int>(is_fma);
    if (kind == InstructionClass::kGlobalLoad) loads_.Add(bytes_per_lane);
    if (kind == InstructionClass::kGlobalStore) stores_.Add(bytes_per_lane);
    if (kind == InstructionClass::kMatrix) CountByName(opcode, matrix_ops_);
  }

  void ApplyTo(Kernel& kernel) const {
    kernel.SetMix(mix_);
    kernel.fma_count = fma_;
    kernel.global_loads_by_width = loads_.ByWidth();
    kernel.global_stores_by_width = stores_.ByWidth();
    kernel.matrix_ops = matrix_ops_;
  }

 private:
  InstructionMix mix_;
  WidthCounts loads_;
  WidthCounts stores_;
  int64_t fma_ = 0;
  InstructionCounts matrix_ops_;
};

}  // namespace kw

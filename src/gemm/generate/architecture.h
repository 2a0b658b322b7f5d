// All that the generator knows of one architecture and not of another.
#pragma once

#include <vector>

#include "codegen/program.h"
#include "gemm/types.h"
#include "hardware/amd_targets.h"

namespace kw::gemm {

// D += A * B for `blocks` separate squares of `size`, over `depth` elements of k.
//
// v_mfma_f32_16x16x16_f16 has a size and a depth of 16, and one block. Four lanes share each row of
// A, with 4 elements (8 bytes) each, and the 256 results take 4 registers.
struct MatrixInstruction {
  int lanes_along_k() const { return codegen::kLanes / (size * blocks); }
  int input_bytes() const { return depth / lanes_along_k() * BytesOf(input); }  // For one lane.
  int accumulator_registers() const { return size * size * blocks / codegen::kLanes; }

  std::string_view name;
  Type input = Type::kF32;
  int size = 0;
  int depth = 0;
  int blocks = 1;
};

struct Architecture {
  // Null if there is no generator for it.
  static const Architecture* Named(std::string_view name);

  const AmdTarget& target() const { return *FindAmdTarget(name); }

  std::string_view name;
  std::vector<MatrixInstruction> matrix_instructions;  // Those that the generator can use.
  bool has_fp8 = false;
  std::string_view coherent_modifiers;   // Of an access that other workgroups must see at once.
  std::string_view returning_modifiers;  // Of an atomic that gives the old value.
};

}  // namespace kw::gemm

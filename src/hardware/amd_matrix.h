// The matrix instructions of each AMD family. Each computes D = A * B + C, where A is m by k and B
// is k by n, for one or more separate blocks at once. v_mfma_f32_16x16x4_4b_f16 multiplies four
// pairs of f16 matrices, 16 by 4 and 4 by 16, and sums in f32: 2 * 16 * 16 * 4 * 4 = 8,192 FLOPs.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "hardware/amd_targets.h"
#include "support/enum_names.h"

namespace kw {

struct MatrixShape {
  int m = 0;
  int n = 0;
  int k = 0;
};

enum class MatrixElement : uint8_t {
  kF64,
  kF32,
  kXf32,
  kF16,
  kBf16,
  kFp8,
  kBf8,
  kF8F6F4,  // A modifier chooses a float of 8, 6 or 4 bits.
  kF4,
  kI32,
  kI8,
  kIu8,  // A modifier says whether it has a sign.
  kIu4,
};
template <>
inline constexpr auto kEnumNames<MatrixElement> = Names(
    "f64", "f32", "xf32", "f16", "bf16", "fp8", "bf8", "f8f6f4", "f4", "i32", "i8", "iu8", "iu4");

// The part of the hardware that runs an instruction, by the names in AMD's CDNA guides.
enum class MatrixPipeline : uint8_t {
  kXdl,    // Most types.
  kSgemm,  // f32, from CDNA 3.
  kDgemm,  // f64.
  kWmma,   // All, from gfx11.
};
template <>
inline constexpr auto kEnumNames<MatrixPipeline> = Names("xdl", "sgemm", "dgemm", "wmma");

// The wait states, as amd_hazards.h counts them, between a matrix instruction and a later one that
// touches its registers.
struct MatrixWaitStates {
  // By the pipeline of the later instruction.
  struct ByPipeline {
    int xdl = 0;
    int sgemm = 0;
    int dgemm = 0;

    int For(MatrixPipeline pipeline) const;
  };

  // The later one touches D.
  int valu_read = 0;
  int memory_read = 0;   // A store's data, or an address.
  int overwrite = 0;     // By the VALU or a load.
  int matrix_input = 0;  // As its A or B.
  int same_c = 0;        // Its C is exactly D, as in a chain of sums.
  ByPipeline overlapping_c;

  // The later one overwrites what this one may still be reading.
  int overwrite_c = 0;      // By the VALU or a load.
  int overwrite_input = 0;  // A or B, by the VALU.
};

struct MatrixTiming {
  // On CDNA, a pass of the matrix unit takes as long as one wait state.
  static constexpr int kCyclesPerPass = 4;

  int passes() const { return cycles / kCyclesPerPass; }

  MatrixPipeline pipeline = MatrixPipeline::kXdl;
  int cycles = 0;  // That it occupies one SIMD's matrix unit, at best. 0 is unknown.
  MatrixWaitStates wait_states;
};

struct AmdMatrixForm {
  // A sparse form counts as the dense one that it stands for.
  int64_t flops() const { return int64_t{2} * shape.m * shape.n * shape.k * blocks; }

  // An f8f6f4 form is slower if A or B has 8-bit elements, which shows in the registers it takes.
  const MatrixTiming& TimingFor(int widest_input_registers) const;

  std::string_view mnemonic;  // As LLVM prints it for the family.
  MatrixShape shape;
  int blocks = 1;
  MatrixElement a = MatrixElement::kF32;
  MatrixElement b = MatrixElement::kF32;
  MatrixElement result = MatrixElement::kF32;
  bool is_sparse =
      false;  // Half of A is stored, an index takes the place of C, and D is summed to.
  const MatrixTiming* timing = nullptr;
  const MatrixTiming* timing_with_8_bit_input = nullptr;  // Null unless it is an f8f6f4 form.
};

// Sorted by mnemonic.
std::span<const AmdMatrixForm> AmdMatrixForms(MatrixUnit unit);

// Null if the unit has no such instruction.
const AmdMatrixForm* FindAmdMatrixForm(MatrixUnit unit, std::string_view mnemonic);

}  // namespace kw

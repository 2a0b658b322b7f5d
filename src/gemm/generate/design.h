// What a solution asks of its kernel, and the sizes that follow from that.
//
// A workgroup computes one tile of the output. It goes along k, `depth` elements at a time, with a
// tile of A and a tile of B in LDS. A "row" of an input tile is all its k for one m (in A) or for
// one n (in B), so the two inputs are handled alike.
//
// Comments throughout this folder use one example. It multiplies f16 with no transposes, using
// MatrixInstruction [16, 16, 16, 1], MIWaveGroup [2, 2], MIWaveTile [2, 2] and DepthU 64. Along m,
// and likewise along n:
//
//   rows    0-15     16-31    32-47    48-63     span 16, pitch 32, tile 64
//   wave    0        1        0        1
//   its     first    first    second   second    matrix instruction
//
// It has 256 threads. A row takes 128 bytes of LDS, and the two tiles 16,384. Four lanes share a
// row, so each needs 32 bytes of it, which it reads in 2 steps of 16.
#pragma once

#include <algorithm>
#include <array>

#include "gemm/generate/architecture.h"
#include "gemm/logic/logic_file.h"
#include "gemm/runtime/launch.h"

namespace kw::gemm {

// A side of the output, and the input that shares it: m with A, and n with B. It indexes arrays.
enum Side : uint8_t { kSideM, kSideN };
inline constexpr std::array kBothSides{kSideM, kSideN};

// A lane holds its results in quads: four consecutive rows of one column, in four registers.
inline constexpr int kQuad = 4;
inline constexpr int kQuadBytes = kQuad * codegen::kWordBytes;

// The most that one lane can move in one instruction, to or from memory or LDS.
inline constexpr int kWidestAccessBytes = 16;

struct Design {
  // The error says what cannot be generated, in words that many solutions share.
  static Result<Design> Of(const Architecture& architecture, const ProblemType& type,
                           const Solution& solution);

  // An input is converted from the first to the second on its way to LDS.
  Type memory_type(Side side) const { return side == kSideM ? type.a : type.b; }
  Type lds_type(Side side) const;
  bool is_converted(Side side) const { return memory_type(side) != lds_type(side); }

  // Matrices are column-major, so this holds for a transposed A and for a plain B.
  bool is_k_contiguous(Side side) const { return side == kSideM ? type.trans_a : !type.trans_b; }

  // Such a matrix is scaled before it is narrowed, so that it stays in range.
  bool is_prescaled(Side side) const {
    return type.scaling() == Scaling::kScalar && BytesOf(memory_type(side)) > lds_element_bytes();
  }

  // The rows of one matrix instruction, those from one of a wave's instructions to its next, and
  // those of the workgroup.
  int span(Side side) const { return instruction.size * blocks[side]; }
  int pitch(Side side) const { return span(side) * waves[side]; }
  int tile(Side side) const { return pitch(side) * wave_tile[side]; }

  int waves_per_part() const { return waves[kSideM] * waves[kSideN]; }
  int threads_per_part() const { return codegen::kLanes * waves_per_part(); }
  int threads() const { return threads_per_part() * k_parts; }

  // LDS holds A's rows and then B's.
  int lds_element_bytes() const { return BytesOf(type.input); }
  int lds_row_bytes() const { return depth * lds_element_bytes(); }
  int lds_start(Side side) const { return side == kSideM ? 0 : tile(kSideM) * lds_row_bytes(); }
  int lds_tile_bytes() const { return (tile(kSideM) + tile(kSideN)) * lds_row_bytes(); }

  // A lane needs `lane_bytes` of each of its rows, and reads `read_bytes` of them in each step.
  int lane_bytes() const { return lds_row_bytes() / k_parts / instruction.lanes_along_k(); }
  int read_bytes() const { return std::min(kWidestAccessBytes, lane_bytes()); }
  int steps() const { return lane_bytes() / read_bytes(); }

  // What one such read fills is a fragment. A step needs one for each of a wave's instructions
  // along m, and one for each along n.
  int fragment_registers() const { return read_bytes() / codegen::kWordBytes; }
  int step_registers() const {
    return (wave_tile[kSideM] + wave_tile[kSideN]) * fragment_registers();
  }

  // Accumulators are AGPRs, as far as those go.
  int accumulator_registers() const { return tile(kSideM) * tile(kSideN) / threads_per_part(); }
  int accumulator_vgprs() const {
    return std::max(0, accumulator_registers() - codegen::kAgprCount);
  }
  int columns_per_lane() const { return wave_tile[kSideN] * blocks[kSideN]; }

  const Architecture* architecture = nullptr;
  ProblemType type;
  MatrixInstruction instruction;
  std::array<int, 2> blocks{};     // How the instruction's blocks are arranged.
  std::array<int, 2> wave_tile{};  // MIWaveTile: a wave's matrix instructions.
  std::array<int, 2> waves{};      // MIWaveGroup.
  int k_parts = 1;                 // LocalSplitU: each part of `depth` has such a group of waves.
  int depth = 0;                   // DepthU.
  bool sums_slices = false;        // Split-K needs no second kernel.
  ArgumentSupport arguments;
  bool may_get_pointers = false;  // From 2026, a batch of pointers comes to the same kernels.
};

// The first part of Design::Of, which asks only about what all kernels of a problem type share.
Status CheckProblemType(const Architecture& architecture, const ProblemType& type);

// What the matrix instructions add up in.
inline Type AccumulatorTypeOf(const ProblemType& type) {
  return type.input == Type::kI8 ? Type::kI32 : Type::kF32;
}

}  // namespace kw::gemm

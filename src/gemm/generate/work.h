// Which part of the problem a workgroup has. All of it is in SGPRs.
#pragma once

#include "gemm/generate/arguments.h"
#include "gemm/generate/design.h"

namespace kw::gemm {

// Indexed by Side.
using PerSide = std::array<Operand, 2>;

// One tile of the output matrix.
struct Tile {
  PerSide origin;  // Its first row and column.
  PerSide extent;  // Less than a whole tile at the edges of the matrix.
  Operand batch;
};

struct Work {
  Tile tile;
  Operand slice;  // Split-K cuts k into slices, and gives each to another workgroup.
  Operand slice_count;
  Operand k_start;
  Operand k_count;      // May be negative, if the slices before have all of k.
  Operand tile_number;  // Among those of all batches. Only if Design::sums_slices.
};

// A workgroup that has no work ends here.
Work AssignWork(Program& program, const Design& design, Arguments& arguments);

// `index` counts tiles. Index 2 of tiles of 64, in a side of 150, has origin 128 and extent 22.
Tile TileAt(Program& program, const PerSide& index, const PerSide& tile_size,
            const PerSide& matrix_size, Operand batch);

}  // namespace kw::gemm

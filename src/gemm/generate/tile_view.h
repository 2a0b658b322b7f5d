// Loads and stores a lane's results in one tile of C, D, E or the workspace, without writing
// outside the matrix.
//
// The matrices are column-major, so a quad is contiguous, and the buffer (codegen/buffer.h) runs
// from the tile's first element to its last that is in the matrix. Take a tile with an extent of 6
// rows by 2 columns, in a matrix with a leading dimension of 8. Its buffer has 8 + 6 elements:
//
//   row        0 1 2 3   4 5 6 7
//   column 0   x x x x   x x . .     x  in the matrix
//   column 1   x x x x   x x - -     .  in the buffer, but not ours to write
//   column 2   - - - -   - - - -     -  outside the buffer
//
// So the buffer takes care of columns past the edge. Rows past it are harmless to load, and stores
// to them are masked with EXEC. If the edge cuts through a quad, as here, the whole tile is moved
// one element at a time.
#pragma once

#include "gemm/generate/elements.h"
#include "gemm/generate/work.h"

namespace kw::gemm {

// A lane's results in the same four rows: a quad of registers for each of its columns.
using Quads = std::vector<Operand>;

// The columns that a lane has, and the tile that they are in.
struct LaneColumns {
  Quads NewQuads(Program& program) const;

  Tile tile;
  Operand first;               // A VGPR. It counts from the tile's origin.
  std::vector<int> distances;  // Of each column from the first.
};

struct MatrixInMemory {
  Type type = Type::kF32;
  Operand address;  // If it is null, loads give 0 and stores do nothing.
  Operand leading_dimension;
  Operand batch_stride;
  std::string_view modifiers;  // For each load and store.
};

// Each `row` is a VGPR with the first row of the lane's quads, from the tile's origin.
class TileView {
 public:
  // It changes the registers of `matrix.address`.
  TileView(Program& program, const LaneColumns& columns, const MatrixInMemory& matrix);

  // `to` and `from` are the type in the quads, f32 or i32, with one element to a register.
  void Load(const Quads& quads, Operand row, Type to);

  // It overwrites the quads, and leaves all lanes on in EXEC.
  void Store(const Quads& quads, Operand row, Type from);

  Operand buffer() const { return buffer_; }

 private:
  // For each column, a VGPR with the quad's offset in the buffer, in bytes.
  using Offsets = std::vector<Operand>;

  Offsets OffsetsOf(Operand row);
  codegen::Condition EdgeCutsQuad();
  void LoadQuads(const Quads& quads, const Offsets& offsets, Type to);
  void LoadElements(const Quads& quads, const Offsets& offsets, Type to);
  void EnableLanesInMatrix(Operand row, int index);

  // `packed` is in the matrix's type, as it lies in memory: a quad of halves takes two registers.
  void StoreQuads(const Quads& packed, const Offsets& offsets);
  void StoreElements(const Quads& packed, const Offsets& offsets, Operand row);
  void StoreElement(Operand packed, int index, Operand offset);

  Program& program_;
  const LaneColumns& columns_;
  Type type_;
  int element_bytes_;
  std::string_view modifiers_;
  Operand buffer_;
  Operand column_stride_bytes_;
};

}  // namespace kw::gemm

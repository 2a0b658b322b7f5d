// Where the elements of a matrix instruction's operands lie in a wave's registers. In
// v_mfma_f32_16x16x16_f16:
//
//   A[row][k] is in lane row + 16 * (k / 4), as item k % 4. So is B[k][column], with its column.
//   D[row][column] is in lane column + 16 * (row / 4), as item row % 4.
//
// In every family the rows of A, and the columns of B, C and D, lie in consecutive lanes. The
// families differ in how they deal the other dimension to such groups of lanes.
//
// bench/matrix_layouts.py compares all this with AMD's matrix instruction calculator. That lacks
// CDNA 4, whose layouts are those of AMD's own emulator, rocjitsu.
#pragma once

#include "emulator/decode/operation.h"
#include "hardware/amd_matrix.h"

namespace kw::emulator {

struct ElementPlace {
  int lane = 0;
  int item = 0;  // Counts elements through the lane's registers, from the lowest bits of the first.
};

// Of one element. 0 for f8f6f4, where a modifier decides.
int BitsOf(MatrixElement element);

class MatrixLayout {
 public:
  MatrixLayout(const AmdMatrixForm& form, MatrixUnit unit, int wave_size)
      : form_(form), unit_(unit), wave_size_(wave_size) {}

  // Below, `input` is kMatrixA or kMatrixB, and `bits` is the width of its elements.

  // How many elements are stored for each row of A or column of B. A sparse A has two of each four
  // along k, and its `k` below counts only those.
  int StoredDepth(MatrixArgument input) const;

  int InputItems(MatrixArgument input, int bits) const;  // In one lane.

  // `outer` is the row of A, or the column of B. On gfx11 this is the first of the copies.
  ElementPlace InputPlace(MatrixArgument input, int bits, int block, int outer, int k) const;

  // On gfx11 each group of 16 lanes must hold all of A and B.
  bool repeats_inputs() const { return unit_ == MatrixUnit::kRdna3; }

  int OutputRegisters() const;

  // Of C and D. On gfx11 a 16-bit element has a register to itself, and this gives its low half.
  ElementPlace OutputPlace(int block, int row, int column) const;

 private:
  int Rdna4Wave32Items(MatrixArgument input) const { return StoredDepth(input) / 2; }
  bool SpreadsOverWave64(MatrixArgument input, int bits) const;
  ElementPlace CdnaOutputPlace(int block, int row, int column) const;

  const AmdMatrixForm& form_;
  MatrixUnit unit_;
  int wave_size_;
};

// The block of A that `block` uses. Each 2^cbsz blocks share the one among them that abid names.
int BroadcastBlock(int block, int cbsz, int abid);

// The lane of B that is read in place of `lane`, for a blgp of 0 to 7.
int PermutedLane(int lane, int blgp);

}  // namespace kw::emulator

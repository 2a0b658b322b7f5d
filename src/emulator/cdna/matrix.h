// Where the elements of an MFMA's matrices lie in a wave's registers, after chapter 7 of AMD's
// CDNA3 guide. In v_mfma_f32_16x16x16_f16:
//
//   A[row][k] is in lane row + 16 * (k / 4), as item k % 4. So is B[k][column], with its column.
//   D[row][column] is in lane column + 16 * (row / 4), as item row % 4.
//
// Some forms do several independent products at once, called blocks: v_mfma_f32_32x32x4_2b_f16 does
// two.
#pragma once

#include "hardware/amd_matrix.h"

namespace kw::cdna {

struct MatrixPlace {
  int lane = 0;
  int item = 0;  // Counts elements through the lane's registers.
};

// `outer` is the row of A, or the column of B.
MatrixPlace InputPlace(const AmdMatrixForm& form, int block, int outer, int k);

// Of C and D.
MatrixPlace OutputPlace(const AmdMatrixForm& form, int block, int row, int column);

}  // namespace kw::cdna

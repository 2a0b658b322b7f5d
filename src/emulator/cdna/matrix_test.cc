#include "emulator/cdna/matrix.h"

#include <gtest/gtest.h>

namespace kw::cdna {
namespace {

std::pair<int, int> Pair(MatrixPlace place) { return {place.lane, place.item}; }

const AmdMatrixForm& Form(std::string_view mnemonic) {
  return *FindAmdMatrixForm(MatrixUnit::kCdna3, mnemonic);
}

// Lanes and items from AMD's matrix instruction calculator. bench/matrix_layouts.py compares them
// all.
TEST(Matrix, LaneLayouts) {
  EXPECT_EQ(Pair(InputPlace(Form("v_mfma_f32_16x16x16_f16"), 0, 1, 6)), std::pair(17, 2));
  const AmdMatrixForm& blocks = Form("v_mfma_f32_32x32x4_2b_f16");
  EXPECT_EQ(Pair(InputPlace(blocks, 1, 5, 3)), std::pair(37, 3));
  EXPECT_EQ(Pair(OutputPlace(blocks, 1, 13, 2)), std::pair(34, 21));
  EXPECT_EQ(Pair(OutputPlace(Form("v_mfma_f64_16x16x4_f64"), 0, 6, 3)), std::pair(35, 1));
}

}  // namespace
}  // namespace kw::cdna

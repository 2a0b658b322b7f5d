// Prints where the emulator keeps each element of one matrix instruction, for matrix_layouts.py.
//
//   matrix_layouts gfx942 v_mfma_f32_16x16x16_f16
#include <iostream>

#include "emulator/cdna/matrix.h"

namespace {

void Print(char matrix, int block, int row, int column, kw::cdna::MatrixPlace place) {
  std::cout << matrix << ' ' << block << ' ' << row << ' ' << column << ' ' << place.lane << ' '
            << place.item << '\n';
}

}  // namespace

int main(int count, char** words) {
  const kw::AmdTarget* target = count == 3 ? kw::FindAmdTarget(words[1]) : nullptr;
  if (target == nullptr) return 2;
  const kw::AmdMatrixForm* form = kw::FindAmdMatrixForm(target->family->rates.matrix, words[2]);
  if (form == nullptr) return 1;
  std::cout << "passes " << form->timing->passes() << '\n';
  for (int block = 0; block < form->blocks; ++block) {
    for (int i = 0; i < form->shape.m; ++i) {
      for (int k = 0; k < form->shape.k; ++k) {
        const kw::cdna::MatrixPlace place = kw::cdna::InputPlace(*form, block, i, k);
        Print('A', block, i, k, place);
        Print('B', block, k, i, place);
      }
      for (int j = 0; j < form->shape.n; ++j)
        Print('D', block, i, j, kw::cdna::OutputPlace(*form, block, i, j));
    }
  }
  return 0;
}

// Prints where the emulator keeps each element of one matrix instruction, for matrix_layouts.py.
//
//   matrix_layouts ARCHITECTURE WAVE_SIZE MNEMONIC CBSZ ABID BLGP
//
// Each line has a matrix, a block, a row, a column, a lane, and a bit of that lane's registers.
#include <iostream>

#include "emulator/matrix/layout.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

struct LaneModifiers {
  int cbsz = 0;
  int abid = 0;
  int blgp = 0;
};

void PrintPlace(char matrix, int block, int row, int column, ElementPlace place, int bits) {
  std::cout << Format("{} {} {} {} {} {}\n", matrix, block, row, column, place.lane,
                      place.item * bits);
}

void PrintBlock(const AmdMatrixForm& form, const MatrixLayout& layout, int block,
                const LaneModifiers& modifiers) {
  const int bits = BitsOf(form.a);
  const int a_block = BroadcastBlock(block, modifiers.cbsz, modifiers.abid);
  for (int i = 0; i < form.shape.m; ++i) {
    for (int k = 0; k < layout.StoredDepth(kMatrixA); ++k)
      PrintPlace('A', block, i, k, layout.InputPlace(kMatrixA, bits, a_block, i, k), bits);
    for (int k = 0; k < layout.StoredDepth(kMatrixB); ++k) {
      ElementPlace place = layout.InputPlace(kMatrixB, bits, block, i, k);
      place.lane = PermutedLane(place.lane, modifiers.blgp);
      PrintPlace('B', block, k, i, place, bits);
    }
    for (int j = 0; j < form.shape.n; ++j)
      PrintPlace('D', block, i, j, layout.OutputPlace(block, i, j), BitsOf(form.result));
  }
}

int PrintLayouts(std::span<char*> words) {
  constexpr size_t kWords = 7;
  const AmdTarget* target = words.size() == kWords ? FindAmdTarget(words[1]) : nullptr;
  if (target == nullptr) return 2;
  const auto number = [&](int i) { return static_cast<int>(ParseInteger(words[i]).value_or(0)); };
  const MatrixUnit unit = target->family->rates.matrix;
  const AmdMatrixForm* form = FindAmdMatrixForm(unit, words[3]);
  if (form == nullptr) return 1;
  const MatrixLayout layout(*form, unit, number(2));
  std::cout << "cycles " << form->timing->cycles << '\n';
  for (int block = 0; block < form->blocks; ++block)
    PrintBlock(*form, layout, block, {.cbsz = number(4), .abid = number(5), .blgp = number(6)});
  return 0;
}

}  // namespace
}  // namespace kw::emulator

int main(int count, char** words) {
  return kw::emulator::PrintLayouts({words, static_cast<size_t>(count)});
}

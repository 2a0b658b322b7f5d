#include "emulator/matrix/layout.h"

#include <algorithm>
#include <array>

namespace kw::emulator {
namespace {

constexpr int kWordBits = 32;
constexpr int kWave32 = 32;
constexpr int kGroupLanes = 16;  // Those that a WMMA's row takes, and that blgp moves together.

// The positions along one dimension are dealt like cards, `run` at a time, to `groups` groups of
// lanes that start `group_lanes` apart. With runs of 4 and two groups of 32 lanes:
//
//                 lanes 0-31    lanes 32-63
//   items 0-3     0-3           4-7
//   items 4-7     8-11          12-15          Position 13 is item 5, from lane 32.
struct Dealing {
  ElementPlace PlaceOf(int position, int lane_in_group) const {
    const int turn = position / run;
    return {.lane = lane_in_group + (group_lanes * (turn % groups)),
            .item = (run * (turn / groups)) + (position % run)};
  }

  int run = 1;
  int groups = 1;
  int group_lanes = kGroupLanes;
};

// On gfx12, a wave of 64 keeps in its upper lanes the later half of the `items` that each lane
// would hold in a wave of 32.
ElementPlace InWave64(ElementPlace place, int items) {
  const int kept = items / 2;
  return {.lane = place.lane + (kWave32 * (place.item / kept)), .item = place.item % kept};
}

}  // namespace

int BitsOf(MatrixElement element) {
  using enum MatrixElement;
  switch (element) {
    case kF64:
      return 64;
    case kF32:
    case kXf32:
    case kI32:
      return 32;
    case kF16:
    case kBf16:
      return 16;
    case kFp8:
    case kBf8:
    case kI8:
    case kIu8:
      return 8;
    case kF4:
    case kIu4:
      return 4;
    case kF8F6F4:
      break;
  }
  return 0;
}

int MatrixLayout::StoredDepth(MatrixArgument input) const {
  return form_.is_sparse && input == kMatrixA ? form_.shape.k / 2 : form_.shape.k;
}

// What fits in one register of a wave of 32 stays as it is, and leaves the upper lanes unused.
bool MatrixLayout::SpreadsOverWave64(MatrixArgument input, int bits) const {
  return wave_size_ == kMostLanes && Rdna4Wave32Items(input) * bits > kWordBits;
}

int MatrixLayout::InputItems(MatrixArgument input, int bits) const {
  if (unit_ == MatrixUnit::kRdna3) return StoredDepth(input);
  if (unit_ == MatrixUnit::kRdna4)
    return Rdna4Wave32Items(input) / (SpreadsOverWave64(input, bits) ? 2 : 1);
  return form_.shape.m * StoredDepth(input) * form_.blocks / kMostLanes;
}

ElementPlace MatrixLayout::InputPlace(MatrixArgument input, int bits, int block, int outer,
                                      int k) const {
  if (unit_ == MatrixUnit::kRdna3) return {.lane = outer, .item = k};
  if (unit_ == MatrixUnit::kRdna4) {
    // A run fills at most two registers, or the four of B that go with two of a sparse A.
    const int run_bits = form_.is_sparse && input == kMatrixB ? 4 * kWordBits : 2 * kWordBits;
    const int items = Rdna4Wave32Items(input);
    const Dealing dealing{.run = std::min(items, run_bits / bits), .groups = 2};
    const ElementPlace place = dealing.PlaceOf(k, outer);
    return SpreadsOverWave64(input, bits) ? InWave64(place, items) : place;
  }
  // An operand of eight registers is two of four, each with one half of k. The six registers of
  // fp6 are one run.
  constexpr int kLongestOperandBits = 8 * kWordBits;
  const int items = InputItems(input, bits);
  const int group_lanes = form_.shape.m * form_.blocks;
  const Dealing dealing{.run = items * bits == kLongestOperandBits ? items / 2 : items,
                        .groups = kMostLanes / group_lanes,
                        .group_lanes = group_lanes};
  return dealing.PlaceOf(k, outer + (form_.shape.m * block));
}

int MatrixLayout::OutputRegisters() const {
  const int items = form_.blocks * form_.shape.m * form_.shape.n / wave_size_;
  return unit_ == MatrixUnit::kRdna3 ? items : items * BitsOf(form_.result) / kWordBits;
}

ElementPlace MatrixLayout::OutputPlace(int block, int row, int column) const {
  if (unit_ == MatrixUnit::kRdna3) {
    ElementPlace place = Dealing{.groups = wave_size_ / kGroupLanes}.PlaceOf(row, column);
    place.item *= kWordBits / BitsOf(form_.result);
    return place;
  }
  if (unit_ == MatrixUnit::kRdna4) {
    constexpr int kWave32Items = 8;
    const ElementPlace place = Dealing{.run = kWave32Items, .groups = 2}.PlaceOf(row, column);
    return wave_size_ == kMostLanes ? InWave64(place, kWave32Items) : place;
  }
  return CdnaOutputPlace(block, row, column);
}

ElementPlace MatrixLayout::CdnaOutputPlace(int block, int row, int column) const {
  const int size = form_.shape.m;
  // Rows of doubles are dealt singly, to 16 lanes each, which the blocks of a 4x4 form share.
  if (form_.result == MatrixElement::kF64)
    return Dealing{.groups = kMostLanes / kGroupLanes}.PlaceOf(row, (size * block) + column);
  // Other rows go in fours, and those of a block follow those of the one before.
  const Dealing dealing{.run = 4, .groups = kMostLanes / size, .group_lanes = size};
  return dealing.PlaceOf((size * block) + row, column);
}

int BroadcastBlock(int block, int cbsz, int abid) { return ((block >> cbsz) << cbsz) + abid; }

int PermutedLane(int lane, int blgp) {
  using SourceGroups = std::array<int, kMostLanes / kGroupLanes>;
  constexpr std::array<SourceGroups, 8> kPatterns = {{
      {0, 1, 2, 3},
      {0, 1, 0, 1},
      {2, 3, 2, 3},
      {1, 2, 3, 0},
      {0, 0, 0, 0},
      {1, 1, 1, 1},
      {2, 2, 2, 2},
      {3, 3, 3, 3},
  }};
  return (kGroupLanes * kPatterns[blgp][lane / kGroupLanes]) + (lane % kGroupLanes);
}

}  // namespace kw::emulator

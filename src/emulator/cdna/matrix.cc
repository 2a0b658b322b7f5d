// v_mfma: D = A * B + C for one or more square blocks, whatever the execution mask. A and B are
// first unpacked from the lanes into plain arrays, so that the compiler can vectorise the products.
#include "emulator/cdna/matrix.h"

#include <algorithm>

#include "emulator/cdna/numbers.h"
#include "emulator/cdna/wave.h"

namespace kw::cdna {
namespace {

// Elements of A or B, and words of D, over all blocks: those of 16x16x32, and of two 32x32 blocks.
constexpr size_t kMostInputs = 512;
constexpr size_t kMostOutputs = 2048;

constexpr uint32_t kXf32Mask = 0xFFFFE000;  // It keeps 10 bits of a float's mantissa.

// Each lane holds a run of k for one row of A, or one column of B.
int InputsPerLane(const AmdMatrixForm& form) {
  return form.shape.m * form.shape.k * form.blocks / kLanes;
}

// Fills `values[block][k][outer]`. `convert` takes a lane's bits and the number of an item in them.
template <typename T>
void UnpackWith(const Wave& wave, const Argument& argument, const AmdMatrixForm& form, T* values,
                const auto& convert) {
  const int size = form.shape.m;
  const int depth = form.shape.k;
  const int items = InputsPerLane(form);
  for (int block = 0; block < form.blocks; ++block) {
    for (int first_k = 0; first_k < depth; first_k += items) {
      const int first_lane = InputPlace(form, block, 0, first_k).lane;
      T* run = values + (((block * depth) + first_k) * size);
      for (int outer = 0; outer < size; ++outer) {
        const uint64_t bits = wave.Read(argument, first_lane + outer);
        for (int item = 0; item < items; ++item)
          run[(item * size) + outer] = static_cast<T>(convert(bits, item));
      }
    }
  }
}

template <const FloatFormat& kFormat>
auto SmallFloatConverter() {
  return [values = ValuesOf(kFormat).data()](uint64_t bits, int item) {
    return values[Low(bits >> (kFormat.bits() * item), kFormat.bits())];
  };
}

template <typename T>
void Unpack(const Wave& wave, const Argument& argument, MatrixElement element,
            const AmdMatrixForm& form, T* values) {
  const auto unpack = [&](const auto& convert) {
    UnpackWith(wave, argument, form, values, convert);
  };
  switch (element) {
    case MatrixElement::kF64:
      return unpack([](uint64_t bits, int) { return F64(bits); });
    case MatrixElement::kF32:
      return unpack([](uint64_t bits, int) { return F32(bits); });
    case MatrixElement::kXf32:
      return unpack([](uint64_t bits, int item) { return F32((bits >> (32 * item)) & kXf32Mask); });
    case MatrixElement::kF16:
      return unpack(SmallFloatConverter<kHalf>());
    case MatrixElement::kBf16:
      return unpack([](uint64_t bits, int item) { return F32((bits >> (16 * item)) << 16); });
    case MatrixElement::kFp8:
      return unpack(SmallFloatConverter<kFp8Fnuz>());
    case MatrixElement::kBf8:
      return unpack(SmallFloatConverter<kBf8Fnuz>());
    case MatrixElement::kI8:
      return unpack([](uint64_t bits, int item) { return Signed(bits >> (8 * item), 8); });
    default:  // No emulated architecture has the others.
      return;
  }
}

// A double takes two registers, and the other types one.
template <typename T>
constexpr int kWordsOf = sizeof(T) == sizeof(uint64_t) ? 2 : 1;
template <typename T>
using RawOf = std::conditional_t<kWordsOf<T> == 2, uint64_t, uint32_t>;

// A row lies in consecutive lanes, from `place`. C may also be one constant for every element.
template <typename T, size_t kSize>
void ReadRowOfC(Wave& wave, const Argument& matrix, MatrixPlace place, std::array<T, kSize>& row) {
  if (!matrix.is_vector())
    return row.fill(std::bit_cast<T>(static_cast<RawOf<T>>(matrix.constant)));
  const int first_register = kWordsOf<T> * place.item;
  for (size_t column = 0; column < kSize; ++column) {
    uint64_t bits = wave.Vector(matrix, first_register)[place.lane + column];
    if constexpr (kWordsOf<T> == 2)
      bits |= uint64_t{wave.Vector(matrix, first_register + 1)[place.lane + column]} << 32;
    row[column] = std::bit_cast<T>(static_cast<RawOf<T>>(bits));
  }
}

template <typename T, size_t kSize>
void WriteRow(const std::array<T, kSize>& row, MatrixPlace place, Lanes* registers) {
  for (int word = 0; word < kWordsOf<T>; ++word) {
    Lanes& lanes = registers[(kWordsOf<T> * place.item) + word];
    for (size_t column = 0; column < kSize; ++column) {
      const uint64_t bits = std::bit_cast<RawOf<T>>(row[column]);
      lanes[place.lane + column] = U32(bits >> (32 * word));
    }
  }
}

// T is the type of the sums, and kSize is m and n.
template <typename T, int kSize>
void Multiply(Wave& wave, const Operation& operation) {
  const AmdMatrixForm& form = *operation.matrix;
  const int depth = form.shape.k;
  std::array<T, kMostInputs> a, b;
  Unpack(wave, operation.arguments[kMatrixA], form.a, form, a.data());
  Unpack(wave, operation.arguments[kMatrixB], form.b, form, b.data());
  // D may overlap C, so it is written last.
  std::array<Lanes, kMostOutputs / kLanes> results;
  for (int block = 0; block < form.blocks; ++block) {
    for (int row = 0; row < kSize; ++row) {
      const MatrixPlace place = OutputPlace(form, block, row, 0);
      std::array<T, kSize> sums;
      ReadRowOfC(wave, operation.arguments[kMatrixC], place, sums);
      // The blocks lie one after another in `a` and `b`, so k counts on through them.
      for (int k = block * depth; k < (block + 1) * depth; ++k) {
        for (int column = 0; column < kSize; ++column)
          sums[column] += a[(k * kSize) + row] * b[(k * kSize) + column];
      }
      WriteRow(sums, place, results.data());
    }
  }
  const Argument& output = operation.arguments[kMatrixD];
  std::copy_n(results.begin(), output.count, &wave.Vector(output));
}

template <typename T>
Operation::Runner MultiplyOfSize(int size) {
  if (size == 4) return Multiply<T, 4>;
  return size == 16 ? Multiply<T, 16> : Multiply<T, 32>;
}

Operation::Runner MultiplyOf(const AmdMatrixForm& form) {
  if (form.result == MatrixElement::kF64) return MultiplyOfSize<double>(form.shape.m);
  // Integers are summed without a sign, so that overflow wraps.
  if (form.result == MatrixElement::kI32) return MultiplyOfSize<uint32_t>(form.shape.m);
  return MultiplyOfSize<float>(form.shape.m);
}

}  // namespace

// The lanes go through the rows, then the blocks, and then the runs of k. In 16x16x16 a run has 4
// items, so A[1][6] is item 2 of run 1, in lane 1 + 16.
MatrixPlace InputPlace(const AmdMatrixForm& form, int block, int outer, int k) {
  const int items = InputsPerLane(form);
  const int run = k / items;
  return {.lane = outer + (form.shape.m * (block + (form.blocks * run))), .item = k % items};
}

// The columns of a row lie in consecutive lanes. Rows of 32-bit results go in groups of four, one
// register each. The groups fill the lanes, and then go on to the next four registers. In 32x32:
//
//                 lanes 0-31    lanes 32-63
//   items 0-3     rows 0-3      rows 4-7
//   items 4-7     rows 8-11     rows 12-15      D[13][2] is item 5 of lane 34
//
// The groups of a second block follow those of the first.
MatrixPlace OutputPlace(const AmdMatrixForm& form, int block, int row, int column) {
  // Rows of doubles are not grouped: four of them fill the lanes, and the next four are the next
  // item. Each has 16 lanes, which the blocks of a 4x4 form share.
  if (form.result == MatrixElement::kF64)
    return {.lane = (16 * (row % 4)) + (4 * block) + column, .item = row / 4};
  constexpr int kGroupRows = 4;
  const int size = form.shape.m;
  const int group = (block * size / kGroupRows) + (row / kGroupRows);
  const int groups_across = kLanes / size;
  return {.lane = column + (size * (group % groups_across)),
          .item = (kGroupRows * (group / groups_across)) + (row % kGroupRows)};
}

bool BindMatrix(std::string_view mnemonic, MatrixUnit unit, Operation& operation) {
  const AmdMatrixForm* form = FindAmdMatrixForm(unit, mnemonic);
  if (form == nullptr || form->is_sparse) return false;
  operation.matrix = form;
  operation.unit = Unit::kMatrix;
  operation.source_bits = form->result == MatrixElement::kF64 ? 64 : 32;
  operation.run = MultiplyOf(*form);
  return true;
}

}  // namespace kw::cdna

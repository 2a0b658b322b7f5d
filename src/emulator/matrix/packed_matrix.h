// Moves a matrix between a wave's registers and a plain array.
//
// Whatever the layout, neighbours in the array lie in neighbouring lanes, at the same bits of the
// same register. So a matrix is a list of such "strips", worked out when the instruction is bound,
// and moving one strip is a few of the host's vector instructions. For B of
// v_mfma_f32_16x16x16_f16, the array's row 6 is the strip {register 1, lane 16, bit 0}.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "emulator/matrix/layout.h"
#include "emulator/state/registers.h"

namespace kw::emulator {

// What an operand's bits mean, once the processor and the modifiers are known.
enum class ElementEncoding : uint8_t {
  kF64,
  kF32,
  kXf32,
  kF16,
  kBf16,
  kFp8Fnuz,
  kBf8Fnuz,
  kFp8,
  kBf8,
  kFp6,
  kBf6,
  kFp4,
  kI32,
  kI8,
  kU8,
  kI4,
  kU4,
  kSparseIndex,  // Which of four positions an element of a sparse A stands at.
};

int BitsOf(ElementEncoding encoding);

// Of A or B, and of C or D, over all blocks.
inline constexpr size_t kMostMatrixElements = 2048;

template <typename T>
struct alignas(64) MatrixArray : std::array<T, kMostMatrixElements> {};

// For the neg and abs modifiers. They apply to each register, or to the upper one of a double.
struct SignChange {
  auto operator<=>(const SignChange&) const = default;

  uint32_t cleared_bits = 0;
  uint32_t flipped_bits = 0;  // Afterwards.
};

class PackedMatrix {
 public:
  struct Strip {
    uint8_t word = 0;  // Counts the operand's registers.
    uint8_t lane = 0;
    uint8_t shift = 0;
  };

  static constexpr int kShortStrip = 4;  // For the 4x4 forms.
  static constexpr int kLongStrip = 16;
  static constexpr int StripLanes(int size) { return size < kLongStrip ? kShortStrip : kLongStrip; }

  // `starts` has the place of each strip's first element, in the array's order.
  PackedMatrix(ElementEncoding encoding, int strip_lanes, std::span<const ElementPlace> starts,
               SignChange signs = {});

  ElementEncoding encoding() const { return encoding_; }
  size_t size() const { return strips_.size() * strip_lanes_; }
  std::span<const Strip> strips() const { return strips_; }
  const SignChange& signs() const { return signs_; }

  // The array has doubles for kF64, and words for kI32. A float holds any other element exactly.
  void Unpack(const Lanes* registers, float* values) const { unpack_(*this, registers, values); }
  void Unpack(const Lanes* registers, double* values) const;
  void Unpack(const Lanes* registers, uint32_t* values) const;

  // Only for the encodings of results. A half is rounded to the nearest, and leaves the rest of its
  // register as it is. Hosts differ in which NaN they give, so every NaN becomes the negative quiet
  // one, as it does on an MI300X.
  void Pack(const float* values, Lanes* registers) const { pack_(*this, values, registers); }
  void Pack(const double* values, Lanes* registers) const;
  void Pack(const uint32_t* values, Lanes* registers) const;

 private:
  ElementEncoding encoding_;
  int strip_lanes_;
  SignChange signs_;
  std::vector<Strip> strips_;
  void (*unpack_)(const PackedMatrix&, const Lanes*, float*) = nullptr;
  void (*pack_)(const PackedMatrix&, const float*, Lanes*) = nullptr;
};

}  // namespace kw::emulator

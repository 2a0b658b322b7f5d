// Where the parts of each float format lie in its bits.
#pragma once

#include <cstdint>

namespace kw::emulator {

template <typename Unsigned, int kMantissaBits, int kWidth = 8 * sizeof(Unsigned)>
struct NumberLayout {
  using Word = Unsigned;

  static constexpr Word kSign = Word{1} << (kWidth - 1);
  static constexpr Word kMagnitude = kSign - 1;
  static constexpr Word kLeastNormal = Word{1} << kMantissaBits;  // Also one step of the exponent.
  static constexpr Word kInfinity = kSign - kLeastNormal;         // Also the exponent's mask.
  static constexpr Word kLeastQuietNan = kInfinity + (kLeastNormal / 2);
  static constexpr Word kOne = (kSign / 2) - kLeastNormal;

  // A denormal becomes a zero of its sign.
  static constexpr Word Flush(Word bits) {
    return bits & ((bits & kInfinity) == 0 ? kSign : ~Word{0});
  }
};

// The narrow ones are in the low half of a word, with zeros above.
using F16Layout = NumberLayout<uint32_t, 10, 16>;
using Bf16Layout = NumberLayout<uint32_t, 7, 16>;
using F32Layout = NumberLayout<uint32_t, 23>;
using F64Layout = NumberLayout<uint64_t, 52>;

}  // namespace kw::emulator

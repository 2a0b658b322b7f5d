#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "isa/amd/instruction.h"

namespace kw {

struct RegisterCounts {
  uint16_t vgprs = 0;
  uint16_t agprs = 0;
  uint16_t sgprs = 0;

  bool operator==(const RegisterCounts&) const = default;
};

class RegisterSet {
 public:
  static constexpr int kWords = kRegisterCount / 64;

  // Calls `visit(word, bits)` for the one or more words that a range of registers lies in.
  template <typename Visit>
  static void ForWords(int first, int count, const Visit& visit) {
    for (const int end = std::min(first + count, kRegisterCount); first < end;) {
      const int taken = std::min(end - first, 64 - (first % 64));
      visit(first / 64, (~uint64_t{0} >> (64 - taken)) << (first % 64));
      first += taken;
    }
  }

  // Adds `sign` times the number of `bits` to the file that `word` belongs to.
  static void Tally(int word, uint64_t bits, int sign, RegisterCounts& counts) {
    if (word == kVcc / 64) bits &= (uint64_t{1} << (kVcc % 64)) - 1;
    if (bits == 0) return;
    uint16_t& file = word >= kFirstSgpr / 64
                         ? counts.sgprs
                         : (word >= kFirstAgpr / 64 ? counts.agprs : counts.vgprs);
    file += sign * std::popcount(bits);
  }

  void Add(int first, int count) {
    ForWords(first, count, [&](int word, uint64_t bits) { words_[word] |= bits; });
  }

  uint64_t& operator[](int word) { return words_[word]; }
  uint64_t operator[](int word) const { return words_[word]; }
  bool Has(int id) const { return ((words_[id / 64] >> (id % 64)) & 1) != 0; }

  RegisterSet& operator|=(const RegisterSet& other) {
    for (int i = 0; i < kWords; ++i) words_[i] |= other.words_[i];
    return *this;
  }
  bool operator==(const RegisterSet&) const = default;

  // VCC and EXEC are not counted.
  RegisterCounts Count() const {
    RegisterCounts counts;
    for (int i = 0; i < kWords; ++i) Tally(i, words_[i], 1, counts);
    return counts;
  }

 private:
  std::array<uint64_t, kWords> words_{};
};

}  // namespace kw

// The registers of all files are numbered in one range, which the front end lays out. A machine
// with general, uniform and predicate registers might have
//
//   {.first = 0, .count = 255, .is_per_lane = true}
//   {.first = 256, .count = 63}
//   {.first = 320, .count = 7, .is_per_lane = true}
//
// A number that lies in no file, such as a condition code's, is followed but never counted.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>

namespace kw::flow {

// Sets are copied for every block, so this is no more than the largest machine needs.
inline constexpr int kMaxRegisters = 1408;
inline constexpr int kMaxRegisterFiles = 4;

// One bit for each register. Analyses work on whole words, because an operand names a range.
class RegisterSet {
 public:
  static constexpr int kWordBits = 64;
  static constexpr int kWords = kMaxRegisters / kWordBits;

  // Calls `visit(word, bits)` for each word that a range of registers lies in. The four registers
  // from 62 are the top two bits of word 0, and the bottom two of word 1.
  template <typename Visit>
  static constexpr void ForWords(unsigned first, unsigned count, const Visit& visit) {
    const unsigned end = std::min<unsigned>(first + count, kMaxRegisters);
    while (first < end) {
      const unsigned first_bit = first % kWordBits;
      const unsigned taken = std::min(end - first, kWordBits - first_bit);
      const uint64_t low_bits = ~uint64_t{0} >> (kWordBits - taken);
      visit(static_cast<int>(first / kWordBits), low_bits << first_bit);
      first += taken;
    }
  }

  constexpr void Add(int first, int count) {
    ForWords(first, count, [&](int word, uint64_t bits) { words_[word] |= bits; });
  }
  bool Has(int id) const { return ((words_[id / kWordBits] >> (id % kWordBits)) & 1) != 0; }

  uint64_t& operator[](int word) { return words_[word]; }
  uint64_t operator[](int word) const { return words_[word]; }

  RegisterSet& operator|=(const RegisterSet& other) {
    for (int word = 0; word < kWords; ++word) words_[word] |= other.words_[word];
    return *this;
  }
  bool operator==(const RegisterSet&) const = default;

 private:
  std::array<uint64_t, kWords> words_{};
};

struct RegisterFile {
  int first = 0;  // A multiple of RegisterSet::kWordBits, so that no two files share a word.
  int count = 0;
  bool is_per_lane = false;  // Otherwise all the lanes of a wave share one value.
};

// A number of registers for each file, in the layout's order.
using FileCounts = std::array<uint16_t, kMaxRegisterFiles>;

// A machine's register files.
class RegisterLayout {
 public:
  constexpr RegisterLayout(std::initializer_list<RegisterFile> files) {
    uint8_t index = 0;
    for (const RegisterFile& file : files) {
      counted_.Add(file.first, file.count);
      if (file.is_per_lane) per_lane_.Add(file.first, file.count);
      RegisterSet::ForWords(file.first, file.count,
                            [&](int word, uint64_t /*bits*/) { file_of_word_[word] = index; });
      ++index;
    }
  }

  const RegisterSet& counted() const { return counted_; }  // Those that lie in some file.
  const RegisterSet& per_lane() const { return per_lane_; }
  int FileOfWord(int word) const { return file_of_word_[word]; }

  FileCounts Count(const RegisterSet& registers) const;

 private:
  RegisterSet counted_;
  RegisterSet per_lane_;
  std::array<uint8_t, RegisterSet::kWords> file_of_word_{};
};

}  // namespace kw::flow

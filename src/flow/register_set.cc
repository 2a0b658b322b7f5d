#include "flow/register_set.h"

#include <bit>

namespace kw::flow {

FileCounts RegisterLayout::Count(const RegisterSet& registers) const {
  FileCounts counts{};
  for (int word = 0; word < RegisterSet::kWords; ++word) {
    const uint64_t bits = registers[word] & counted_[word];
    if (bits != 0) counts[FileOfWord(word)] += std::popcount(bits);
  }
  return counts;
}

}  // namespace kw::flow

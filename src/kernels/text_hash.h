#pragma once

#include <string>
#include <string_view>

#include "support/hash.h"
#include "support/text.h"

namespace kw {

// Of PTX or IR. Copying such text may change its white space, and that is no change to the code.
inline std::string HashOfWords(std::string_view text) {
  std::string words;
  words.reserve(text.size());
  while (!text.empty()) words.append(TakeWord(text)).push_back(' ');
  return Hash64(Trim(words));
}

}  // namespace kw

// Cutting a file into the pieces that a search returns, and text into the words that it matches.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kw {

struct Section {
  int64_t line = 1;
  std::string heading;  // With those above it: "Memory › Pinned memory".
  std::string_view text;
};

bool IsProse(std::string_view path);

// Markdown and reStructuredText are cut at headings. Code, and long sections, are cut at blank
// lines. Each section points into `text`. One with no letter, digit or `_` in ASCII is left out.
std::vector<Section> SectionsOf(std::string_view path, std::string_view text);

// In lower case. An identifier gives itself and then its parts, so "hipMallocAsync" gives
// hipmallocasync, hip, malloc and async.
std::vector<std::string> WordsOf(std::string_view text);

}  // namespace kw

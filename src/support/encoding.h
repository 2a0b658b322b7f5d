#pragma once

#include <string>
#include <string_view>

#include "support/blob.h"
#include "support/result.h"

namespace kw {

// The byte-order mark that Windows programs put before UTF-8.
inline constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";

// Whether `bytes` may be text at all: it has a UTF-16 byte-order mark, or no NUL near its start.
bool LooksLikeText(std::string_view bytes);

// The one place where bytes become text: UTF-8 with LF line ends and no byte-order mark. `bytes` is
// UTF-16 if its mark says so, and is otherwise taken as it is. Text already in that form is not
// copied. Files come here through ReadTextFile or Recognize.
Result<Blob> DecodeText(const Blob& bytes);

// UTF-8 `text` without what a terminal or a web page adds to code: colour codes are dropped, and
// no-break spaces become spaces. Text that has neither is not copied.
Blob WithoutDisplayMarks(const Blob& text);

// Removes and returns the first character of non-empty `text`. A byte that is not valid UTF-8 comes
// back alone, with `code` set to U+FFFD.
struct Character {
  std::string_view bytes;
  char32_t code;
  bool valid;
};
Character TakeCharacter(std::string_view& text);

// `text` with control characters and invalid bytes spelled out (\x1b), so that it cannot act on a
// terminal.
std::string Printable(std::string_view text);

// Terminal columns that printable `text` takes.
int DisplayWidth(std::string_view text);

}  // namespace kw

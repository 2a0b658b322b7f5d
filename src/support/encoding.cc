#include "support/encoding.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Unicode.h>

#include <algorithm>

#include "support/text.h"

namespace kw {
namespace {

bool HasUtf16Mark(std::string_view bytes) {
  return llvm::hasUTF16ByteOrderMark({bytes.data(), bytes.size()});
}

bool IsPlainAscii(char c) { return c >= ' ' && c <= '~'; }

// Controls, and the marks that reorder the text around them.
bool ActsOnTerminal(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

bool LooksLikeText(std::string_view bytes) {
  constexpr size_t kSampleBytes = 512;
  return HasUtf16Mark(bytes) || bytes.substr(0, kSampleBytes).find('\0') == std::string_view::npos;
}

Result<Blob> DecodeText(const Blob& bytes) {
  Blob utf8 = bytes;
  if (HasUtf16Mark(bytes.bytes())) {
    const std::string aligned(bytes.bytes());  // LLVM reads it as 16-bit units.
    std::string converted;
    if (!llvm::convertUTF16ToUTF8String(llvm::ArrayRef(aligned.data(), aligned.size()), converted))
      return Fail("starts with a UTF-16 byte-order mark, but is cut or is not valid UTF-16");
    utf8 = Blob(std::move(converted));
  }
  std::string_view text = utf8.bytes();
  Consume(text, kUtf8Mark);
  if (!Contains(text, "\r")) return utf8.Part(text);
  std::string lines = Replaced(text, "\r\n", "\n");
  std::ranges::replace(lines, '\r', '\n');
  return Blob(std::move(lines));
}

Blob WithoutDisplayMarks(const Blob& text) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  constexpr std::string_view kColourStart = "\x1b[";
  std::string_view rest = text.bytes();
  if (!ContainsAny(rest, {kNoBreakSpace, kColourStart})) return text;
  std::string plain;
  plain.reserve(rest.size());
  while (!rest.empty()) {
    if (Consume(rest, kNoBreakSpace)) {
      plain += ' ';
    } else if (Consume(rest, kColourStart)) {
      // Its numbers, and the letter that ends it.
      while (!rest.empty() && (IsDigit(rest[0]) || rest[0] == ';' || rest[0] == ':'))
        rest.remove_prefix(1);
      if (!rest.empty() && (IsLower(rest[0]) || IsUpper(rest[0]))) rest.remove_prefix(1);
    } else {
      plain += rest[0];
      rest.remove_prefix(1);
    }
  }
  return Blob(std::move(plain));
}

Character TakeCharacter(std::string_view& text) {
  const auto* start = reinterpret_cast<const llvm::UTF8*>(text.data());
  const llvm::UTF8* next = start;
  llvm::UTF32 code = 0;
  const bool valid = llvm::convertUTF8Sequence(&next, start + text.size(), &code,
                                               llvm::strictConversion) == llvm::conversionOK;
  const Character character{text.substr(0, valid ? next - start : 1),
                            valid ? static_cast<char32_t>(code) : U'\ufffd', valid};
  text.remove_prefix(character.bytes.size());
  return character;
}

std::string Printable(std::string_view text) {
  if (std::ranges::all_of(text, IsPlainAscii)) return std::string(text);
  std::string result;
  while (!text.empty()) {
    const Character character = TakeCharacter(text);
    if (character.valid && !ActsOnTerminal(character.code)) {
      result += character.bytes;
      continue;
    }
    for (const char byte : character.bytes)
      result += Format("\\x{:02x}", static_cast<uint8_t>(byte));
  }
  return result;
}

int DisplayWidth(std::string_view text) {
  if (std::ranges::all_of(text, IsPlainAscii)) return static_cast<int>(text.size());
  int width = 0;
  while (!text.empty()) {
    const int columns = llvm::sys::unicode::columnWidthUTF8(TakeCharacter(text).bytes);
    width += columns < 0 ? 1 : columns;
  }
  return width;
}

}  // namespace kw

#include "support/text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>

#include <algorithm>
#include <charconv>
#include <utility>

namespace kw {

bool ContainsAny(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return Contains(text, part); });
}

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view p) { return text.starts_with(p); });
}

bool IsOneOf(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

bool IsAmong(std::string_view name, std::string_view names) {
  while (!names.empty()) {
    if (TakeWord(names) == name) return true;
  }
  return false;
}

std::string Replaced(std::string_view text, std::string_view from, std::string_view to) {
  if (from.empty()) return std::string(text);
  std::string result;
  result.reserve(text.size());
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  result += text;
  return result;
}

std::string_view Trim(std::string_view text) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  return text;
}

std::string Lowercase(std::string_view text) { return llvm::StringRef(text).lower(); }

bool Consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::string_view TakeWord(std::string_view& text) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  const std::string_view word = text.substr(0, std::ranges::find_if(text, IsSpace) - text.begin());
  text.remove_prefix(word.size());
  return word;
}

std::string_view Before(std::string_view text, std::string_view mark) {
  return text.substr(0, text.find(mark));
}

std::string_view After(std::string_view text, std::string_view mark) {
  const size_t position = text.find(mark);
  return text.substr(position == std::string_view::npos ? text.size() : position + mark.size());
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = text.find(separator); end != std::string_view::npos;
       end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string LettersAndDigits(std::string_view text) {
  std::string key = Lowercase(text);
  std::erase_if(key, [](char c) { return c == '_' || !IsWordCharacter(c); });
  return key;
}

std::string Join(const std::vector<std::string>& parts, std::string_view separator) {
  return llvm::join(parts, separator);
}

std::string JoinWithAnd(std::vector<std::string> parts) {
  if (parts.size() < 2) return Join(parts, "");
  const std::string last = std::move(parts.back());
  parts.pop_back();
  return Join(parts, ", ") + " and " + last;
}

std::optional<int64_t> ParseInteger(std::string_view text) {
  const int base = Consume(text, "0x") || Consume(text, "0X") ? 16 : 10;
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<int64_t> LeadingInteger(std::string_view text) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  return ParseInteger(text.substr(0, std::ranges::find_if_not(text, IsDigit) - text.begin()));
}

int64_t LineNumberAt(std::string_view text, size_t offset) {
  return std::ranges::count(text.substr(0, offset), '\n') + 1;
}

size_t EditDistance(std::string_view from, std::string_view to) {
  return llvm::StringRef(to).edit_distance_insensitive(from);
}

std::string_view NearestName(std::string_view typed,
                             const std::vector<std::string_view>& candidates) {
  const auto distance = [&](std::string_view candidate) {
    const size_t edits = EditDistance(typed, candidate);
    // A name that was merely cut short is as good a guess as one with a small typo.
    return candidate.starts_with(typed) ? std::min<size_t>(edits * 2, 3) : edits * 2;
  };
  return *std::ranges::min_element(candidates, {}, distance);
}

std::string Demangle(std::string_view symbol) {
  // The demangler recurses once for each level of nesting, so a crafted name could overflow the
  // stack.
  constexpr size_t kMaxSymbolBytes = 16384;
  if (!symbol.starts_with("_Z") || symbol.size() > kMaxSymbolBytes) return std::string(symbol);
  return llvm::demangle(symbol);
}

}  // namespace kw

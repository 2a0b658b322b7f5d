#include "support/csv.h"

#include <algorithm>

#include "support/encoding.h"
#include "support/text.h"

namespace kw {

std::optional<CsvReader> CsvReader::Find(std::string_view text, size_t search_bytes,
                                         std::string_view hint,
                                         const std::function<bool(const CsvReader&)>& is_header) {
  constexpr size_t kLongestHeader = size_t{1} << 20;
  std::string_view rest = text;
  for (int64_t number = 1; !rest.empty(); ++number) {
    const size_t line_offset = text.size() - rest.size();
    if (line_offset >= search_bytes) break;
    const std::string_view line = Before(rest.substr(0, kLongestHeader), "\n");
    if (line.size() == kLongestHeader) break;
    TakeLine(rest);
    if (!Contains(Lowercase(line), hint)) continue;
    for (const char separator : {',', ';', '\t', '|'}) {
      CsvReader reader(line, separator, number);
      if (!Contains(line, {&separator, 1}) || !reader.ReadRow()) continue;
      for (const std::string_view cell : reader.cells_) {
        reader.headings_.emplace_back(cell);
        reader.keys_.push_back(LettersAndDigits(cell));
      }
      if (!is_header(reader)) continue;
      reader.cells_.clear();
      reader.rest_ = rest;
      reader.next_line_ = number + 1;
      return reader;
    }
  }
  return std::nullopt;
}

CsvReader::Column CsvReader::Named(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (const auto found = std::ranges::find(keys_, name); found != keys_.end())
      return found - keys_.begin();
  }
  return std::nullopt;
}

Result<bool> CsvReader::Next() {
  while (!rest_.empty()) {
    KW_CHECK(ReadRow());
    // A table that was copied from Markdown ends with its fence.
    if (cells_.size() == 1 && cells_.front() == "```") continue;
    if (std::ranges::all_of(cells_, &std::string_view::empty)) continue;
    // Files that were joined with `cat` repeat their headings.
    if (!std::ranges::equal(cells_, headings_)) return true;
    ++repeated_headings_;
  }
  return false;
}

Result<std::string_view> CsvReader::TakeQuoted() {
  constexpr std::string_view kEscapedQuote = R"("")";
  size_t end = rest_.find('"', 1);
  bool has_escapes = false;
  while (end != std::string_view::npos && rest_.substr(end).starts_with(kEscapedQuote)) {
    has_escapes = true;
    end = rest_.find('"', end + kEscapedQuote.size());
  }
  if (end == std::string_view::npos) {
    rest_ = {};
    return Fail("line {}: cut: a quote is never closed", line_);
  }
  const std::string_view inside = rest_.substr(1, end - 1);
  next_line_ += std::ranges::count(inside, '\n');
  rest_.remove_prefix(end + 1);
  if (!has_escapes) return inside;
  return unescaped_.emplace_back(Replaced(inside, kEscapedQuote, "\""));
}

Status CsvReader::ReadRow() {
  cells_.clear();
  unescaped_.clear();
  line_ = next_line_++;
  ended_ = false;
  for (bool more = true; more;) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    std::optional<std::string_view> quoted;
    if (rest_.starts_with('"')) {
      KW_TRY(quoted, TakeQuoted());
    }
    const size_t end =
        std::ranges::find_if(rest_, [&](char c) { return c == separator_ || c == '\n'; }) -
        rest_.begin();
    std::string_view cell = Trim(rest_.substr(0, end));
    if (quoted && cell.empty()) {
      cell = *quoted;
    } else if (quoted) {
      // As in a spreadsheet, what follows a closing quote is part of the cell: "1"23 is 123.
      cell = unescaped_.emplace_back(*quoted).append(rest_, 0, end);
    }
    cells_.push_back(Trim(cell));
    more = end < rest_.size() && rest_[end] == separator_;
    ended_ = end < rest_.size() && !more;
    rest_.remove_prefix(std::min(end + 1, rest_.size()));
  }
  return {};
}

void AppendCsvCell(const Value& value, std::string& line) {
  std::string text = PlainText(value);
  if (!value.number()) {
    text = Printable(text);
    if (StartsWithAny(Trim(text), {"=", "+", "-", "@"}) && text != "-") text.insert(0, "'");
  }
  if (text.find_first_of(",\";") == std::string::npos) {
    line += text;
    return;
  }
  line += '"';
  for (const char c : text) line.append(c == '"' ? 2 : 1, c);
  line += '"';
}

}  // namespace kw

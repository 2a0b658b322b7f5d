#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/result.h"
#include "support/value.h"

namespace kw {

// Reads the rows of a table as programs and spreadsheets write it: with commas, semicolons or tabs,
// below any title or program output, and with headings in any letter case.
class CsvReader {
 public:
  using Column = std::optional<size_t>;

  // A reader whose headings are the first line that `is_header` accepts, among those that start in
  // the first `search_bytes`. Only lines that hold `hint`, in lower case, are tried.
  static std::optional<CsvReader> Find(std::string_view text, size_t search_bytes,
                                       std::string_view hint,
                                       const std::function<bool(const CsvReader&)>& is_header);

  // For text with no header line.
  CsvReader(std::string_view text, char separator, int64_t first_line = 1)
      : rest_(text), separator_(separator), next_line_(first_line) {}

  // The first column with one of `names`, which are lower-case letters and digits: "kernelname"
  // finds "Kernel Name" and "Kernel_Name".
  Column Named(std::initializer_list<std::string_view> names) const;
  const std::vector<std::string>& headings() const { return headings_; }

  // Moves to the next row that is not blank. False at the end. Fails where a quote never closes,
  // and that row takes the rest of the text.
  Result<bool> Next();

  // Trimmed. Empty where the row or the table lacks the column. Valid until the next row.
  std::string_view operator[](Column column) const {
    return column && *column < cells_.size() ? cells_[*column] : std::string_view();
  }
  size_t cell_count() const { return cells_.size(); }
  char separator() const { return separator_; }
  int64_t line() const { return line_; }
  size_t bytes_left() const { return rest_.size(); }

  // How many rows Next has passed over because they repeat the headings.
  int64_t repeated_headings() const { return repeated_headings_; }

  // Whether the text ends in this row, with no line end and fewer than `cells` cells.
  bool IsCut(size_t cells) const { return !ended_ && cells_.size() < cells; }

 private:
  Status ReadRow();
  Result<std::string_view> TakeQuoted();

  std::string_view rest_;
  char separator_;
  int64_t next_line_;
  int64_t line_ = 0;
  int64_t repeated_headings_ = 0;
  bool ended_ = false;  // Whether the row has a line end.
  std::vector<std::string> headings_;
  std::vector<std::string> keys_;  // The headings, as Named takes them.
  std::vector<std::string_view> cells_;
  std::deque<std::string> unescaped_;  // Holds the cells that are not in the text as they stand.
};

// RFC 4180. Text that a spreadsheet would run as a formula gets a leading quote.
void AppendCsvCell(const Value& value, std::string& line);

}  // namespace kw

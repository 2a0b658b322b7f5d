// Rows of values, and their form in each output format.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "render/terminal.h"
#include "support/output.h"
#include "support/value.h"

namespace kw {

enum class OutputFormat : uint8_t { kText, kJson, kCsv, kMarkdown, kHtml };

struct Column {
  enum class Kind : uint8_t {
    kText,
    kNumber,
    kName,   // Is cut in the middle to fit a terminal.
    kProse,  // Is wrapped. Only the last column may be this.
  };

  std::string name;     // In JSON and CSV.
  std::string heading;  // For people; `name` if empty.
  Kind kind = Kind::kText;
  // A narrow terminal drops the columns where this is highest first, and never one where it is 0.
  int dispensable = 0;
};

// Cells are made on demand, so a large table costs no memory.
struct Table {
  // From objects that have a member for each column.
  static Table Of(std::vector<Column> columns, Value::List records);
  // From objects that are not all alike: a column for each key, in the order that they are met.
  static Table OfAllKeys(Value::List records);

  std::vector<Column> columns;
  size_t rows = 0;
  std::function<Value(size_t row, size_t column)> cell;
  std::function<Tone(size_t row, size_t column)> tone;  // Optional.
};

std::string TextTable(const Table& table, const Terminal& terminal, int indent = 0);
std::string MarkdownTable(const Table& table);

// With LF line ends.
void WriteCsv(const Table& table, Output& output);

// A document that starts with its schema version. Each record's member gets a line of its own.
class JsonDocument {
 public:
  explicit JsonDocument(Output& output);

  void Add(std::string_view key, const Value& value);
  void AddRecords(std::string_view key, const Table& table);

  // For records that are not all alike: `produce` calls its argument with each.
  using Emit = std::function<void(const Value::Object&)>;
  void AddRecords(std::string_view key, const std::function<void(const Emit&)>& produce);

  void End();

 private:
  Output& output_;
};

}  // namespace kw

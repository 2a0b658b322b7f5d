#include "render/table.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "model/field.h"
#include "support/csv.h"
#include "support/encoding.h"
#include "support/json.h"
#include "support/text.h"

namespace kw {
namespace {

using Kind = Column::Kind;

constexpr int kGap = 2;  // Between columns.

// Names and prose are narrowed to the first before a column is dropped, and never below the second.
constexpr int kReadableWidth = 28;
constexpr int kNarrowestWidth = 14;

// In a pipe a longer name overflows, and does not widen every row.
constexpr int kWidestPaddedName = 64;

// In a JsonDocument, of its own members and of its records' members.
constexpr int kDocumentIndent = 2;
constexpr int kRecordIndent = 6;

const std::string& HeadingOf(const Column& column) {
  return column.heading.empty() ? column.name : column.heading;
}

bool IsFlexible(const Column& column) {
  return column.kind == Kind::kName || column.kind == Kind::kProse;
}

// Of a row, if no flexible column is wider than `limit`.
int RowWidth(const std::vector<Column>& columns, const std::vector<int>& widths, int limit) {
  int sum = -kGap;  // The first column has none before it.
  for (size_t i = 0; i < columns.size(); ++i) {
    if (widths[i] == 0) continue;
    sum += kGap + (IsFlexible(columns[i]) ? std::min(widths[i], limit) : widths[i]);
  }
  return sum;
}

// Among those still shown. Empty if all of them are needed.
std::optional<size_t> MostDispensable(const std::vector<Column>& columns,
                                      const std::vector<int>& widths) {
  std::optional<size_t> found;
  int highest = 0;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (widths[i] == 0 || columns[i].dispensable <= highest) continue;
    found = i;
    highest = columns[i].dispensable;
  }
  return found;
}

// Narrows `widths` to fit `room`. A column that is dropped gets a width of 0.
//
// Columns are dropped until the row would fit with names of a readable width. Then names and prose
// get the widest limit that fits. Take a name of 50, a number of 10 and a dispensable text of 20,
// in a room of 50. As 28 + 10 + 20 and two gaps make 62, the text goes, which leaves the name 38.
void Fit(const std::vector<Column>& columns, int room, std::vector<int>& widths) {
  while (RowWidth(columns, widths, kReadableWidth) > room) {
    const std::optional<size_t> dropped = MostDispensable(columns, widths);
    if (!dropped) break;
    widths[*dropped] = 0;
  }
  int limit = std::max(room, kReadableWidth);
  while (limit > kNarrowestWidth && RowWidth(columns, widths, limit) > room) --limit;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (IsFlexible(columns[i])) widths[i] = std::min(widths[i], limit);
  }
}

// Line 0 is the headings, and line 1 is the table's first row.
Tone ToneOf(const Table& table, size_t line, size_t column) {
  if (line == 0) return Tone::kStrong;
  return table.tone ? table.tone(line - 1, column) : Tone::kPlain;
}

// Line by line, starting with the headings.
std::vector<std::string> CellTexts(const Table& table) {
  std::vector<std::string> cells;
  cells.reserve((table.rows + 1) * table.columns.size());
  for (const Column& column : table.columns) cells.push_back(HeadingOf(column));
  for (size_t row = 0; row < table.rows; ++row) {
    for (size_t column = 0; column < table.columns.size(); ++column)
      cells.push_back(Shown(table.cell(row, column)));
  }
  return cells;
}

// A list of records is spread over lines; anything else stays on one.
void AppendMember(std::string_view key, const Value& value, int indent, std::string& out) {
  out.append(indent, ' ');
  AppendJsonString(key, out);
  out += ": ";
  if (value.list().empty() || !value.list().front().is_object()) {
    AppendJson(value, out);
    return;
  }
  std::string_view separator = "[\n";
  for (const Value& item : value.list()) {
    out.append(separator).append(indent + 2, ' ');
    AppendJson(item, out);
    separator = ",\n";
  }
  out.append("\n").append(indent, ' ').append("]");
}

}  // namespace

Table Table::Of(std::vector<Column> columns, Value::List records) {
  const auto shared = std::make_shared<const Value::List>(std::move(records));
  Table table{.columns = std::move(columns), .rows = shared->size()};
  table.cell = [shared, columns = table.columns](size_t row, size_t column) {
    return (*shared)[row][columns[column].name];
  };
  return table;
}

Table Table::OfAllKeys(Value::List records) {
  std::vector<Column> columns;
  for (const Value& record : records) {
    for (const Value::Member& cell : record.object()) {
      const bool is_new = std::ranges::find(columns, cell.key, &Column::name) == columns.end();
      if (is_new) columns.push_back({cell.key});
    }
  }
  return Of(std::move(columns), std::move(records));
}

std::string TextTable(const Table& table, const Terminal& terminal, int indent) {
  const size_t count = table.columns.size();
  std::vector<std::string> cells = CellTexts(table);
  std::vector<int> widths(count, 1);
  for (size_t i = 0; i < cells.size(); ++i)
    widths[i % count] = std::max(widths[i % count], DisplayWidth(cells[i]));
  if (terminal.width) Fit(table.columns, *terminal.width - indent, widths);

  std::string text;
  for (size_t line = 0; line <= table.rows; ++line) {
    int spaces_owed = indent;  // Before the next cell.
    int column_start = indent;
    for (size_t column = 0; column < count; ++column) {
      if (widths[column] == 0) continue;
      const Kind kind = table.columns[column].kind;
      std::string& cell = cells[(line * count) + column];
      int width = widths[column];
      if (terminal.width) {
        if (kind == Kind::kName) cell = Elide(cell, width);
        if (kind == Kind::kProse) cell = terminal.Wrap(cell, column_start);
      } else if (kind == Kind::kName) {
        width = std::min(width, kWidestPaddedName);
      }

      const int padding = std::max(width - DisplayWidth(cell), 0);
      const int left_padding = kind == Kind::kNumber ? padding : 0;
      text.append(spaces_owed + left_padding, ' ');
      text += terminal.Paint(ToneOf(table, line, column), cell);
      spaces_owed = (padding - left_padding) + kGap;
      column_start += width + kGap;
    }
    text.erase(text.find_last_not_of(' ') + 1);  // The last cells may have been empty.
    text += '\n';
  }
  return text;
}

std::string MarkdownTable(const Table& table) {
  std::string text = "|";
  for (const Column& column : table.columns)
    text += Format(" {} |", MarkdownText(HeadingOf(column)));
  text += "\n|";
  for (const Column& column : table.columns) text += column.kind == Kind::kNumber ? "--:|" : "---|";
  for (size_t row = 0; row < table.rows; ++row) {
    text += "\n|";
    for (size_t column = 0; column < table.columns.size(); ++column)
      text += Format(" {} |", MarkdownText(Shown(table.cell(row, column))));
  }
  return text + '\n';
}

void WriteCsv(const Table& table, Output& output) {
  std::string line;
  for (size_t row = 0; row <= table.rows; ++row) {
    line.clear();
    for (size_t column = 0; column < table.columns.size(); ++column) {
      if (column > 0) line += ',';
      AppendCsvCell(row == 0 ? Value(table.columns[column].name) : table.cell(row - 1, column),
                    line);
    }
    line += '\n';
    output.Write(line);
  }
}

JsonDocument::JsonDocument(Output& output) : output_(output) {
  output_.Write(Format("{{\n  \"schema_version\": {}", kSchemaVersion));
}

void JsonDocument::Add(std::string_view key, const Value& value) {
  std::string text = ",\n";
  AppendMember(key, value, kDocumentIndent, text);
  output_.Write(text);
}

void JsonDocument::AddRecords(std::string_view key, const Table& table) {
  AddRecords(key, [&](const Emit& emit) {
    Value::Object record;
    for (const Column& column : table.columns) record.push_back({column.name, {}});
    for (size_t row = 0; row < table.rows; ++row) {
      for (size_t column = 0; column < record.size(); ++column)
        record[column].value = table.cell(row, column);
      emit(record);
    }
  });
}

void JsonDocument::AddRecords(std::string_view key,
                              const std::function<void(const Emit&)>& produce) {
  output_.Write(Format(",\n  \"{}\": [", key));
  bool is_empty = true;
  std::string text;
  produce([&](const Value::Object& record) {
    text = is_empty ? "\n    {" : ",\n    {";
    is_empty = false;
    std::string_view separator = "\n";
    for (const auto& [name, value] : record) {
      text += separator;
      AppendMember(name, value, kRecordIndent, text);
      separator = ",\n";
    }
    text += "\n    }";
    output_.Write(text);
  });
  output_.Write(is_empty ? "]" : "\n  ]");
}

void JsonDocument::End() { output_.Write("\n}\n"); }

}  // namespace kw

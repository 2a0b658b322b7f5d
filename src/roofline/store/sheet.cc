// People edit these files in spreadsheets, which may reorder and respell the columns, add some, and
// save numbers in any locale. So reading takes three steps: match the headings to the format's
// columns, decide the decimal mark from every number in the file, and only then parse the cells.
#include "roofline/store/sheet.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "roofline/store/rows.h"
#include "support/csv.h"
#include "support/files.h"
#include "support/number_format.h"
#include "support/text.h"

namespace kw {
namespace {

// A column as the file has it.
struct FileColumn {
  std::string_view name;  // As the format spells it, if it is one of the format's.
  FieldType type = FieldType::kText;
  std::optional<size_t> place;  // Among the format's columns.
};

FileColumn ColumnNamed(const std::string& heading, const Sheet::Format& format) {
  const std::vector<FieldInfo>& fields = format.row().fields;
  const std::string letters = LettersAndDigits(heading);
  for (size_t i = 0; i < fields.size(); ++i) {
    if (LettersAndDigits(fields[i].name) == letters)
      return {.name = fields[i].name, .type = fields[i].type, .place = i};
  }
  return {.name = heading};
}

Result<std::vector<FileColumn>> MatchColumns(const std::vector<std::string>& headings,
                                             const Sheet::Format& format) {
  std::vector<FileColumn> columns;
  columns.reserve(headings.size());
  std::set<std::string_view> names;
  for (const std::string& heading : headings) {
    const FileColumn column = ColumnNamed(heading, format);
    if (!heading.empty() && names.contains(column.name))
      return Fail("the column {} appears twice", heading);
    names.insert(column.name);
    columns.push_back(column);
  }
  return columns;
}

Result<NumberFormat> NumberFormatOf(CsvReader rows, const std::vector<FileColumn>& columns) {
  NumberFormat numbers;
  // A spreadsheet separates with semicolons because its locale has a decimal comma.
  if (rows.separator() == ';') numbers.PreferComma();
  while (rows.Next().value_or(false)) {
    for (size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].type != FieldType::kText) numbers.Observe(rows[i], rows.line());
    }
  }
  KW_CHECK(numbers.Settle(/*point_by_default=*/true));
  return numbers;
}

Result<Value> ParseCell(std::string_view text, FieldType type, const NumberFormat& numbers,
                        bool allows_negative) {
  if (type == FieldType::kText) {
    // We write a quote before text that a spreadsheet would take for a formula.
    const bool is_guarded = StartsWithAny(text, {"'=", "'+", "'-", "'@"});
    return is_guarded ? text.substr(1) : text;
  }
  const bool must_be_whole = type == FieldType::kInteger;
  if (must_be_whole && Lowercase(text) == "na") return Value();
  const Figure number = numbers.Parse(text);
  if (!number || !std::isfinite(*number)) return Fail("'{}' is not a finite number", text);
  if (*number < 0 && !allows_negative) return Fail("'{}' is negative", text);
  const bool is_whole = *number == std::floor(*number) && std::abs(*number) < 0x1p53;
  if (must_be_whole && (!is_whole || *number > 0x1p31))
    return Fail("'{}' is not a whole number below 2³¹", text);
  return is_whole ? Value(static_cast<int64_t>(*number)) : Value(*number);
}

Result<Sheet::Line> ParseLine(const CsvReader& row, const std::vector<FileColumn>& columns,
                              const NumberFormat& numbers, const Sheet::Format& format) {
  if (row.IsCut(columns.size()))
    return Fail("line {}: cut: the last row is incomplete", row.line());
  Sheet::Line line{.number = row.line(), .cells = Value::List(format.row().fields.size())};
  for (size_t i = 0; i < row.cell_count(); ++i) {
    if (row[i].empty()) continue;
    if (i >= columns.size() || columns[i].name.empty())
      return Fail("line {}, column {}: '{}' lies under no heading", row.line(), i + 1, row[i]);
    const FileColumn& column = columns[i];
    Result<Value> cell = ParseCell(row[i], column.type, numbers, format.allows_negative);
    if (!cell)
      return Fail("line {}, column {} ({}): {}", row.line(), i + 1, column.name,
                  cell.error().message);
    if (column.place)
      line.cells[*column.place] = std::move(*cell);
    else
      line.extra_cells.push_back({std::string(column.name), std::move(*cell)});
  }
  return line;
}

Result<Sheet> ParseSheet(std::string_view text, const Sheet::Format& format) {
  Sheet sheet;
  if (Trim(text).empty()) return sheet;
  const std::string key = LettersAndDigits(format.key_column);
  const auto is_header = [&](const CsvReader& line) { return line.Named({key}).has_value(); };
  const std::optional<CsvReader> header = CsvReader::Find(text, text.size(), "", is_header);
  if (!header) return Fail("no line is a header with the column {}", format.key_column);

  KW_TRY(const std::vector<FileColumn> columns, MatchColumns(header->headings(), format));
  for (const FileColumn& column : columns) {
    if (!column.place && !column.name.empty()) sheet.extra_columns.emplace_back(column.name);
  }
  KW_TRY(const NumberFormat numbers, NumberFormatOf(*header, columns));
  CsvReader row = *header;
  while (true) {
    KW_TRY(const bool has_row, row.Next());
    if (!has_row) return sheet;
    KW_TRY(Sheet::Line line, ParseLine(row, columns, numbers, format));
    sheet.lines.push_back(std::move(line));
  }
}

}  // namespace

constexpr Sheet::Format kCeilingSheet{
    .file_name = "roofline_ceiling.csv", .row = InfoOf<CeilingRow>, .key_column = "key_version"};
constexpr Sheet::Format kPeaksSheet{.file_name = "gpu_arch_peaks.csv",
                                    .row = InfoOf<PeaksRow>,
                                    .key_column = "name",
                                    .allows_negative = true};
constexpr Sheet::Format kGeometrySheet{
    .file_name = "model_roofline_meta.csv", .row = InfoOf<GeometryRow>, .key_column = "num_layers"};
constexpr Sheet::Format kKernelSheet{
    .file_name = "kernel_roofline.csv", .row = InfoOf<StoredKernelRow>, .key_column = "name"};

Result<Sheet> Sheet::Read(const std::string& folder, const Format& format) {
  const std::string path = JoinPath(folder, format.file_name);
  if (!IsRegularFile(path)) return Sheet();
  Result<Sheet> sheet = ReadTextFile(path).and_then(
      [&](const Blob& text) { return ParseSheet(text.bytes(), format); });
  if (!sheet) return FailIn(sheet.error(), "{}", path);
  return sheet;
}

std::string Sheet::Csv(const Format& format) const {
  std::string text;
  const auto add_cell = [&](const Value& cell) {
    AppendCsvCell(cell, text);
    text += ',';
  };
  const auto end_line = [&] { text.back() = '\n'; };

  for (const std::string_view name : format.row().field_names) add_cell(name);
  for (const std::string& name : extra_columns) add_cell(name);
  end_line();
  for (const Line& line : lines) {
    for (const Value& cell : line.cells) add_cell(cell);
    for (const std::string& name : extra_columns) {
      const auto cell = std::ranges::find(line.extra_cells, name, &Value::Member::key);
      add_cell(cell == line.extra_cells.end() ? Value() : cell->value);
    }
    end_line();
  }
  return text;
}

}  // namespace kw

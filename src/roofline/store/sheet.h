#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/field.h"

namespace kw {

// One of a store's CSV files. Its columns are the fields of one of the structs in rows.h.
struct Sheet {
  struct Format {
    std::string_view file_name;
    RecordGetter row = nullptr;
    std::string_view key_column;  // Its header line is the one with this.
    bool allows_negative = false;
  };

  struct Line {
    template <HasFields Row>
    static Line Of(const Row& row) {
      Line line;
      line.cells.reserve(Row::Fields().fields.size());
      for (const Field<Row>& field : Row::Fields().fields) line.cells.push_back(field.Get(row));
      return line;
    }

    // `Row` must be the format's. Each cell's type was checked as it was read.
    template <HasFields Row>
    Row As() const {
      Row row;
      const auto fields = Row::Fields().fields;
      for (size_t i = 0; i < fields.size(); ++i) fields[i].Set(row, cells[i]);
      return row;
    }

    int64_t number = 0;         // In the file that it was read from.
    Value::List cells;          // One for each of the format's columns; null if it is blank.
    Value::Object extra_cells;  // The texts under `extra_columns`.
  };

  // An empty sheet if the folder has no such file. Errors give the file, line and column.
  static Result<Sheet> Read(const std::string& folder, const Format& format);

  template <HasFields Row>
  std::vector<Row> Rows() const {
    std::vector<Row> rows;
    rows.reserve(lines.size());
    for (const Line& line : lines) rows.push_back(line.As<Row>());
    return rows;
  }

  template <HasFields Row>
  void Append(const std::vector<Row>& rows) {
    lines.reserve(lines.size() + rows.size());
    for (const Row& row : rows) lines.push_back(Line::Of(row));
  }

  // With `extra_columns` after the format's own.
  std::string Csv(const Format& format) const;

  std::vector<Line> lines;
  std::vector<std::string> extra_columns;  // Those that someone else added.
};

extern const Sheet::Format kCeilingSheet;
extern const Sheet::Format kPeaksSheet;
extern const Sheet::Format kGeometrySheet;
extern const Sheet::Format kKernelSheet;

}  // namespace kw

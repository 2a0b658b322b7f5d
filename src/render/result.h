// Prints any command's result, in any format.
#pragma once

#include <functional>

#include "model/field.h"
#include "model/table_query.h"
#include "render/page.h"
#include "render/table.h"

namespace kw {

// What a command adds to the forms that follow from its field tables.
struct ResultViews {
  // Text and Markdown. Without it, people get the leading table.
  std::function<void(Page&)> draw;

  // Without it, CSV has every plain field of the leading table.
  std::function<Table()> csv;

  // For a result too large to hold as one Value. It must print the same keys.
  std::function<void(JsonDocument&)> stream_json;
};

// Each column is the field of its name.
template <HasFields Record>
Table TableOf(std::vector<Column> columns, const std::vector<Record>& records) {
  Value::List rows;
  rows.reserve(records.size());
  for (const Record& record : records) rows.emplace_back(ToObject(record));
  return Table::Of(std::move(columns), std::move(rows));
}

// A column for each field that is no list or object.
std::vector<Column> PlainColumns(const RecordInfo& record);

// With no records it has no columns, so its CSV is one empty line.
template <HasFields Record>
Table PlainFieldsTable(const std::vector<Record>& records) {
  if (records.empty()) return {};
  return TableOf(PlainColumns(InfoOf<Record>()), records);
}

// `document` makes the Value of a record of the kind `record`.
Status WriteResult(const RecordInfo& record, const std::function<Value()>& document,
                   const ResultViews& views, OutputFormat format, const Selection& selection,
                   Output& output);

// With a selection, JSON is the whole result with that table narrowed, and the other formats are
// that table alone. The command's own views are not used then, since their totals and remarks
// speak of rows that may be gone.
template <HasFields Record>
Status WriteResult(const Record& result, const ResultViews& views, OutputFormat format,
                   const Selection& selection, Output& output) {
  const auto document = [&] { return Value(ToObject(result)); };
  return WriteResult(InfoOf<Record>(), document, views, format, selection, output);
}

}  // namespace kw

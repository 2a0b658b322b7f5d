#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "model/records.h"
#include "render/table.h"

namespace kw {

template <typename Record>
using FieldList = std::vector<const Field<Record>*>;

Column::Kind KindOf(const FieldInfo& field);

template <typename Record>
FieldList<Record> FieldsUpTo(std::span<const Field<Record>> fields, Depth depth = Depth::kFlow) {
  FieldList<Record> chosen;
  for (const Field<Record>& field : fields) {
    if (field.depth <= depth) chosen.push_back(&field);
  }
  return chosen;
}

template <typename Record>
std::vector<const Record*> Pointers(const RecordList<Record>& records) {
  std::vector<const Record*> pointers;
  pointers.reserve(records.size());
  for (const auto& record : records) pointers.push_back(record.get());
  return pointers;
}

// Exactly these fields, under their own names. The records must outlive the table.
template <typename Record>
Table FieldTable(std::vector<const Record*> records, const FieldList<Record>& fields) {
  Table table{.rows = records.size()};
  for (const Field<Record>* field : fields)
    table.columns.push_back({std::string(field->name), "", KindOf(*field)});
  table.cell = [records = std::move(records), fields](size_t row, size_t column) {
    return fields[column]->Get(*records[row]);
  };
  return table;
}

template <typename Record>
Value::Object RecordValue(const Record& record, const FieldList<Record>& fields) {
  Value::Object object;
  for (const Field<Record>* field : fields)
    object.push_back({std::string(field->name), field->Get(record)});
  return object;
}

// A table for reading, without the columns in which nothing is known.
Table KnownColumns(std::vector<Column> columns, Value::List rows);

// Adds the plain fields among `fields` that `columns` lacks, before the last column.
template <typename Record>
void AddMentioned(const std::vector<const AnyField*>& fields,
                  const std::vector<const Record*>& records, std::vector<Column>& columns,
                  Value::List& rows) {
  for (const Field<Record>* field : FieldsIn<Record>(fields)) {
    if (field->type == FieldType::kObject || field->name.ends_with("_name") ||
        std::ranges::find(columns, field->name, &Column::name) != columns.end())
      continue;
    columns.insert(columns.end() - 1, {std::string(field->name), "", KindOf(*field)});
    for (size_t i = 0; i < rows.size(); ++i) {
      Value::Object row = rows[i].object();
      row.push_back({std::string(field->name), field->Get(*records[i])});
      rows[i] = std::move(row);
    }
  }
}

// Shortens the full name in each row's "kernel", keeping different kernels apart.
Value::List WithBriefNames(const Value::List& rows);

}  // namespace kw

#include "render/result.h"

#include <algorithm>

#include "model/document.h"
#include "render/record_table.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

void AddMembers(const RecordInfo& record, const Value& document, JsonDocument& json) {
  for (const Value::Member& member : document.object()) {
    const FieldInfo* field = record.Find(member.key);
    const bool is_spread = field != nullptr && field->is_spread && member.value.is_list();
    if (!is_spread) {
      json.Add(member.key, member.value);
      continue;
    }
    json.AddRecords(member.key, [&](const JsonDocument::Emit& emit) {
      for (const Value& row : member.value.list()) emit(row.object());
    });
  }
}

// People get the columns that they named, and as many of the others as fit, from the left.
void FitForPeople(const TableQuery& query, const Value::List& rows,
                  std::vector<TableColumn>& sources, std::vector<int>& dispensable) {
  const std::vector<std::string> mentioned = query.MentionedNames();
  const auto is_mentioned = [&](const TableColumn& source) {
    return std::ranges::find(mentioned, source.name) != mentioned.end();
  };
  std::erase_if(sources, [&](const TableColumn& source) {
    const auto is_unknown = [&](const Value& row) { return source.In(row).is_null(); };
    return !rows.empty() && !is_mentioned(source) && std::ranges::all_of(rows, is_unknown);
  });
  for (size_t i = 0; i < sources.size(); ++i)
    dispensable[i] = is_mentioned(sources[i]) ? 0 : static_cast<int>(i);
}

Table RowsTable(const TableQuery& query, Value::List rows, bool is_for_people) {
  std::vector<TableColumn> sources = query.Columns(rows);
  std::vector<int> dispensable(sources.size());
  if (is_for_people && !query.has_chosen_fields()) FitForPeople(query, rows, sources, dispensable);

  Table table{.rows = rows.size()};
  for (size_t i = 0; i < sources.size(); ++i) {
    table.columns.push_back({.name = sources[i].name,
                             .kind = KindOf(*sources[i].field),
                             .dispensable = dispensable[i]});
  }
  table.cell = [rows = std::move(rows), sources = std::move(sources)](size_t row, size_t column) {
    return sources[column].In(rows[row]);
  };
  return table;
}

void WriteRows(const TableQuery& query, Value::List rows, OutputFormat format, Output& output) {
  const Table table = RowsTable(query, std::move(rows), format != OutputFormat::kCsv);
  if (format == OutputFormat::kCsv)
    WriteCsv(table, output);
  else if (format == OutputFormat::kMarkdown)
    output.Write(MarkdownTable(table));
  else
    output.Write(TextTable(table, Terminal::For(output)));
}

void WriteSelectedJson(const RecordInfo& record, const TableQuery& query, const Value& document,
                       const ChosenRows& chosen, Output& output) {
  AppliedSelection applied{.table = query.path(), .unknown_to_filter = chosen.unknown_to_filter};
  if (query.is_nested()) {
    Value::List rows;
    rows.reserve(chosen.rows.size());
    for (const Value& row : chosen.rows) rows.push_back(query.Project(row));
    applied.rows = std::move(rows);
  }
  JsonDocument json(output);
  json.Add("selection", ToObject(applied));
  AddMembers(record, query.Apply(document), json);
  json.End();
}

// What a table alone would hide.
std::vector<std::string> RemarksOn(const ChosenRows& chosen, const Value& document,
                                   OutputFormat format) {
  std::vector<std::string> remarks;
  // JSON still has the result's notes.
  if (format != OutputFormat::kJson) remarks = TextsOf(document["notes"]);
  for (const std::string& name : chosen.absent_names)
    remarks.push_back(Format("no row has a value for {}", name));
  if (chosen.unknown_to_filter > 0)
    remarks.push_back(Format("--filter is unknown for {}, which it leaves out",
                             Counted(chosen.unknown_to_filter, "row")));
  return remarks;
}

void WriteWhole(const RecordInfo& record, const TableQuery& leading,
                const std::function<Value()>& document, const ResultViews& views,
                OutputFormat format, Output& output) {
  if (format == OutputFormat::kJson) {
    JsonDocument json(output);
    if (views.stream_json)
      views.stream_json(json);
    else
      AddMembers(record, document(), json);
    json.End();
  } else if (format == OutputFormat::kCsv && views.csv) {
    WriteCsv(views.csv(), output);
  } else if (format != OutputFormat::kCsv && views.draw) {
    Page page(format, output);
    views.draw(page);
  } else {
    WriteRows(leading, leading.Rows(document()).rows, format, output);
  }
}

}  // namespace

std::vector<Column> PlainColumns(const RecordInfo& record) {
  std::vector<Column> columns;
  for (const FieldInfo& field : record.fields) {
    if (field.is_scalar()) columns.push_back({.name = std::string(field.name)});
  }
  return columns;
}

Status WriteResult(const RecordInfo& record, const std::function<Value()>& document,
                   const ResultViews& views, OutputFormat format, const Selection& selection,
                   Output& output) {
  KW_TRY(const TableQuery query, TableQuery::Compile(record, selection));
  if (selection.empty()) {
    WriteWhole(record, query, document, views, format, output);
    return {};
  }
  const Value whole = document();
  ChosenRows chosen = query.Rows(whole);
  if (selection.tell) {
    for (const std::string& remark : RemarksOn(chosen, whole, format)) selection.tell(remark);
  }
  if (format == OutputFormat::kJson)
    WriteSelectedJson(record, query, whole, chosen, output);
  else
    WriteRows(query, std::move(chosen.rows), format, output);
  return {};
}

}  // namespace kw

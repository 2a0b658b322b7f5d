#include "render/result.h"

#include <algorithm>

#include "render/record_table.h"
#include "render/streamed_json.h"

namespace kw {
namespace {

void AddMembers(const RecordInfo& record, const Value& document, JsonDocument& json) {
  for (const Value::Member& member : document.object()) {
    const FieldInfo* field = record.Find(member.key);
    if (field == nullptr)
      json.Add(member.key, member.value);
    else
      AddResultField(*field, member.value, json);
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

Table SelectedTable(const TableQuery& query, const Value& document, bool is_for_people) {
  Value::List rows = query.Rows(document);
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

}  // namespace

Status WriteResult(const RecordInfo& record, const std::function<Value()>& document,
                   const ResultViews& views, OutputFormat format, const Selection& selection,
                   Output& output) {
  KW_TRY(const TableQuery query, TableQuery::Compile(record, selection));
  const bool is_whole = selection.empty();
  if (format == OutputFormat::kJson) {
    JsonDocument json(output);
    if (!is_whole)
      AddMembers(record, query.Apply(document()), json);
    else if (views.stream_json)
      views.stream_json(json);
    else
      AddMembers(record, document(), json);
    json.End();
    return {};
  }
  if (format == OutputFormat::kCsv) {
    const bool has_own = is_whole && views.csv;
    WriteCsv(has_own ? views.csv() : SelectedTable(query, document(), /*is_for_people=*/false),
             output);
    return {};
  }
  if (is_whole && views.draw) {
    Page page(format, output);
    views.draw(page);
    return {};
  }
  const Table table = SelectedTable(query, document(), /*is_for_people=*/true);
  output.Write(format == OutputFormat::kMarkdown ? MarkdownTable(table)
                                                 : TextTable(table, Terminal::For(output)));
  return {};
}

}  // namespace kw

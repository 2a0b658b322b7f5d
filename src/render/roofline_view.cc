#include "render/roofline_view.h"

#include <algorithm>

#include "render/html/html.h"
#include "render/roofline_pages.h"
#include "render/streamed_json.h"
#include "support/objects.h"

namespace kw {
namespace {

// Adds those of its fields that hold no records, and that `row` lacks. Its notes make one cell.
template <HasFields Record>
void AddPlainCells(const Record& record, Value::Object& row) {
  for (Value::Member& cell : ToObject(record)) {
    const bool holds_records = InfoOf<Record>().Find(cell.key)->shape.record != nullptr;
    const bool is_new = std::ranges::find(row, cell.key, &Value::Member::key) == row.end();
    if (!holds_records && is_new) row.push_back(std::move(cell));
  }
}

// One row for CSV, with the fields of each record in turn.
template <HasFields... Records>
Table SingleRow(const Records&... records) {
  Value::Object row;
  (AddPlainCells(records, row), ...);
  std::vector<Column> columns;
  columns.reserve(row.size());
  for (const Value::Member& cell : row) columns.push_back({.name = cell.key});
  return Table::Of(std::move(columns), Value::List{Value(std::move(row))});
}

// A sweep may have a million configurations, so each cell is made only as it is written.
Table ConfigurationTable(const LlmRoofline& result) {
  const auto fields = ServingConfiguration::Fields().fields;
  Table table{.rows = result.configurations.size()};
  table.columns.reserve(fields.size());
  for (const FieldInfo& field : fields) table.columns.push_back({.name = std::string(field.name)});
  table.cell = [&result, fields](size_t row, size_t column) {
    return fields[column].Get(result.configurations[row]);
  };
  return table;
}

void StreamSweep(const LlmRoofline& result, JsonDocument& json) {
  const auto add_configurations = [&](std::string_view key) {
    json.AddRecords(key, ConfigurationTable(result));
  };
  StreamFields(result, {{.name = "configurations", .write = add_configurations}}, json);
}

}  // namespace

Status WriteModelSummary(const ModelSummary& summary, OutputFormat format,
                         const Selection& selection, Output& output) {
  const ResultViews views{.draw = [&](Page& page) { DrawModelSummary(summary, page); },
                          .csv = [&] { return SingleRow(summary); }};
  return WriteResultOrHtml("model", summary, views, format, selection, output);
}

Status WriteLlmRoofline(const LlmRoofline& result, OutputFormat format, const Selection& selection,
                        Output& output) {
  if (result.snapshot) {
    // The row ends with the columns that only a configuration has, so that a script finds the same
    // names as in a sweep.
    const ResultViews views{
        .draw = [&](Page& page) { DrawServingSnapshot(result, page); },
        .csv = [&] { return SingleRow(result, result.configurations.front()); }};
    return WriteResultOrHtml("ceiling", result, views, format, selection, output);
  }
  const ResultViews views{.draw = [&](Page& page) { DrawServingSweep(result, page); },
                          .csv = [&] { return ConfigurationTable(result); },
                          .stream_json = [&](JsonDocument& json) { StreamSweep(result, json); }};
  return WriteResultOrHtml("frontier", result, views, format, selection, output);
}

Status WriteDiffusionRoofline(const DiffusionRoofline& result, OutputFormat format,
                              const Selection& selection, Output& output) {
  const ResultViews views{.draw = [&](Page& page) { DrawDiffusionRoofline(result, page); },
                          .csv = [&] { return SingleRow(result); }};
  return WriteResultOrHtml("ceiling", result, views, format, selection, output);
}

Status WriteTraceRoofline(const TraceRoofline& result, size_t top, OutputFormat format,
                          const Selection& selection, Output& output) {
  const ResultViews views{.draw = [&](Page& page) { DrawTraceRoofline(result, top, page); },
                          .csv = [&] { return PlainFieldsTable(result.kernels); }};
  return WriteResultOrHtml("kernels", result, views, format, selection, output);
}

}  // namespace kw

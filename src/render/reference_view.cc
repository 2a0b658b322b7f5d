#include "render/reference_view.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace kw {
namespace {

using enum Column::Kind;

// The records that have a table of their own in the result of `metrics`.
struct MainRecord {
  Metrics::FieldEntries Metrics::* fields;
  std::string_view title;
};
constexpr auto kMainRecords = std::to_array<MainRecord>({
    {.fields = &Metrics::fields, .title = "Compiled kernels"},
    {.fields = &Metrics::launch_fields, .title = "Profiled launches"},
    {.fields = &Metrics::timeline_fields, .title = "Traces"},
    {.fields = &Metrics::traced_kernel_fields, .title = "Traced kernels"},
});

template <HasFields Record>
Table WholeTable(const std::vector<Record>& records) {
  std::vector<Column> columns;
  for (const std::string_view name : InfoOf<Record>().field_names)
    columns.push_back({.name = std::string(name)});
  return TableOf(std::move(columns), records);
}

// With the words of a closed vocabulary that the description does not spell out, and the record
// that it holds.
std::string Meaning(const FieldEntry& field) {
  std::string meaning = field.description;
  const auto is_spelled_out = [&](const std::string& value) {
    return Contains(field.description, value);
  };
  if (!std::ranges::all_of(field.values, is_spelled_out))
    meaning += Format(" One of {}.", Join(field.values, ", "));
  if (!field.holds.empty()) meaning += Format(" See {}.", field.holds);
  return meaning;
}

Table FieldsForPeople(std::vector<FieldEntry> fields) {
  for (FieldEntry& field : fields) field.description = Meaning(field);
  std::vector<Column> columns{{.name = "name"},
                              {.name = "type", .dispensable = 4},
                              {.name = "unit", .dispensable = 3},
                              {.name = "origin", .dispensable = 1},
                              {.name = "description", .kind = kProse}};
  if (std::ranges::any_of(fields, &FieldEntry::deep))
    columns.insert(columns.end() - 1, {.name = "deep", .dispensable = 2});
  return TableOf(std::move(columns), fields);
}

Table FindingsForPeople(const std::vector<FindingEntry>& findings) {
  return TableOf({{.name = "id"},
                  {.name = "about"},
                  {.name = "deep"},
                  {.name = "description", .kind = kProse}},
                 findings);
}

Table ResultsForPeople(const std::vector<RecordEntry>& records) {
  Value::List rows;
  for (const RecordEntry& record : records) {
    if (record.result_of.empty()) continue;
    rows.emplace_back(Value::Object{{"command", Join(record.result_of, ", ")},
                                    {"result", record.name},
                                    {"tables", Join(record.tables, ", ")}});
  }
  return Table::Of({{.name = "command"},
                    {.name = "result", .dispensable = 1},
                    {.name = "tables", .kind = kProse}},
                   std::move(rows));
}

// A table for each record that has any of `fields`, in their order.
void DrawRecords(const std::vector<FieldEntry>& fields, Page& page) {
  for (auto first = fields.begin(); first != fields.end();) {
    const auto is_of_another = [&](const FieldEntry& field) {
      return field.record != first->record;
    };
    const auto last = std::find_if(first, fields.end(), is_of_another);
    page.Chapter(first->record, FieldsForPeople({first, last}));
    first = last;
  }
}

void DrawMetrics(const Metrics& metrics, Page& page) {
  std::vector<FieldEntry> others = metrics.record_fields.value_or(std::vector<FieldEntry>());
  for (const MainRecord& record : kMainRecords) {
    const Metrics::FieldEntries& fields = metrics.*record.fields;
    if (!fields) continue;
    page.Chapter(Format("{} ({})", record.title, fields->front().record), FieldsForPeople(*fields));
    std::erase_if(others,
                  [&](const FieldEntry& field) { return field.record == fields->front().record; });
  }
  if (metrics.findings) {
    page.Chapter("Findings", FindingsForPeople(*metrics.findings));
  }
  if (metrics.records) {
    page.Chapter("Results", ResultsForPeople(*metrics.records));
  }
  DrawRecords(others, page);
}

Table FirstTable(const Metrics& metrics) {
  for (const MainRecord& record : kMainRecords) {
    if (const Metrics::FieldEntries& fields = metrics.*record.fields) return WholeTable(*fields);
  }
  if (metrics.findings) return WholeTable(*metrics.findings);
  return metrics.records ? WholeTable(*metrics.records) : WholeTable(*metrics.record_fields);
}

// "Loop, in analyze and diff"
std::string PlaceOf(const FieldEntry& field, const std::vector<RecordEntry>& records) {
  const auto record = std::ranges::find(records, field.record, &RecordEntry::name);
  if (record->commands.empty()) return field.record;
  return Format("{}, in {}", field.record, JoinWithAnd(record->commands));
}

void DrawField(const FieldEntry& field, const std::vector<RecordEntry>& records, Page& page) {
  page.Section(field.name, PlaceOf(field, records));
  page.Fact("Meaning", Meaning(field));
  std::string type(NameOf(field.type));
  if (!field.unit.empty()) type += Format(", in {}", field.unit);
  page.Fact("Type", type);
  std::string origin(NameOf(field.origin));
  if (field.deep) origin += "; it needs the flow analyses";
  page.Fact("Origin", origin);
}

void DrawExplanation(std::string_view name, const Metrics& explanation, Page& page) {
  for (const FindingEntry& finding : *explanation.findings) {
    page.Section(finding.id, "a finding");
    page.Fact("About", NameOf(finding.about));
    page.Fact("When", finding.description);
    if (!finding.search.empty())
      page.Fact("Read", Format("kernwright corpus search {}", finding.search));
  }
  const std::vector<RecordEntry>& records = *explanation.records;
  std::vector<FieldEntry> of_whole_records;
  for (const FieldEntry& field : *explanation.record_fields) {
    const auto record = std::ranges::find(records, field.record, &RecordEntry::name);
    const bool is_whole = record->name == name || std::ranges::count(record->commands, name) > 0;
    if (is_whole)
      of_whole_records.push_back(field);
    else
      DrawField(field, records, page);
  }
  DrawRecords(of_whole_records, page);
}

// People get the main figures, and programs all of them.
void DrawGpus(const GpuList& list, Page& page) {
  if (list.gpus) {
    page.Chapter(
        "GPUs, with dense peaks in TFLOPS",
        TableOf({{.name = "name"},
                 {.name = "architecture", .heading = "arch"},
                 {.name = "compute_units", .heading = "CUs/SMs", .kind = kNumber},
                 {.name = "memory_gb", .heading = "GB", .kind = kNumber},
                 {.name = "memory_bandwidth_gb_s", .heading = "GB/s", .kind = kNumber},
                 {.name = "fp16_tflops", .heading = "fp16", .kind = kNumber},
                 {.name = "fp8_tflops", .heading = "fp8", .kind = kNumber},
                 {.name = "fp4_tflops", .heading = "fp4", .kind = kNumber},
                 {.name = "link_gb_s", .heading = "link GB/s", .kind = kNumber, .dispensable = 1}},
                *list.gpus));
  }
  if (list.architectures) {
    page.Chapter(
        "Architectures",
        TableOf(
            {{.name = "name"},
             {.name = "vendor", .dispensable = 3},
             {.name = "family"},
             {.name = "wave_size", .heading = "lanes", .kind = kNumber},
             {.name = "waves_per_simd", .heading = "waves", .kind = kNumber},
             {.name = "registers_per_lane", .heading = "registers", .kind = kNumber},
             {.name = "lds_bytes_per_cu", .heading = "LDS/shared", .kind = kNumber},
             {.name = "lds_bytes_per_workgroup", .heading = "per group", .kind = kNumber},
             {.name = "lds_granule_bytes", .heading = "granule", .kind = kNumber, .dispensable = 1},
             {.name = "source", .kind = kName, .dispensable = 2}},
            *list.architectures));
  }
}

}  // namespace

ResultViews MetricsViews(const Metrics& metrics) {
  return {.draw = [&metrics](Page& page) { DrawMetrics(metrics, page); },
          .csv = [&metrics] { return FirstTable(metrics); }};
}

ResultViews ExplanationViews(std::string_view name, const Metrics& explanation) {
  const auto csv = [&explanation] {
    return explanation.record_fields->empty() ? WholeTable(*explanation.findings)
                                              : WholeTable(*explanation.record_fields);
  };
  return {.draw = [name, &explanation](Page& page) { DrawExplanation(name, explanation, page); },
          .csv = csv};
}

ResultViews GpuViews(const GpuList& list) {
  const auto csv = [&list] {
    return list.gpus ? WholeTable(*list.gpus) : WholeTable(*list.architectures);
  };
  return {.draw = [&list](Page& page) { DrawGpus(list, page); }, .csv = csv};
}

}  // namespace kw

#include "render/report_data.h"

#include <set>

#include "render/record_table.h"
#include "render/result.h"
#include "render/streamed_json.h"
#include "support/text.h"

namespace kw {
namespace {

template <typename Record>
FieldList<Record> Chosen(const ReportView& view, Depth depth = Depth::kFlow) {
  if (view.fields.empty()) return FieldsUpTo(Record::Fields().fields, depth);
  return FieldsIn<Record>(view.fields);
}

// A cell can hold a plain value, a list of them, or an object of numbers. No one can read whole
// records or an object of long texts in one.
bool FitsInCell(const FieldInfo& field) {
  if (field.is_scalar()) return true;
  if (field.type == FieldType::kList) return !field.is_table();
  if (field.shape.record != nullptr)
    return std::ranges::all_of(field.shape.record().fields, &FieldInfo::is_scalar);
  return field.shape.item_type == FieldType::kInteger ||
         field.shape.item_type == FieldType::kNumber;
}

bool IsUsualCsvColumn(const FieldInfo& field) {
  // These two are short in practice, and programs rely on their columns.
  return FitsInCell(field) || IsOneOf(field.name, {"called_functions", "compile_options"});
}

template <typename Record>
Table CsvTable(std::vector<const Record*> records, const ReportView& view) {
  FieldList<Record> fields = Chosen<Record>(view);
  if (view.fields.empty())
    std::erase_if(fields, [](const FieldInfo* field) { return !IsUsualCsvColumn(*field); });
  return FieldTable(std::move(records), fields);
}

// Each raw metric that --metric chose becomes a column.
Table WithMetricColumns(Table table, const LaunchList& launches) {
  std::set<std::string_view> names;
  for (const auto& launch : launches) {
    for (const Value::Member& metric : launch->metrics.object()) names.insert(metric.key);
  }
  const size_t first = table.columns.size();
  for (const std::string_view name : names)
    table.columns.push_back({std::string(name), "", Column::Kind::kNumber});
  table.cell = [&launches, first, columns = table.columns, cell = table.cell](size_t row,
                                                                              size_t column) {
    return column < first ? cell(row, column) : launches[row]->metrics[columns[column].name];
  };
  return table;
}

// All kernels have the same keys, so the one that was read deepest decides them.
Depth DepthOf(const KernelList& kernels) {
  Depth depth = Depth::kFlow;
  for (const auto& kernel : kernels) {
    if (kernel->wait_sites)
      depth = std::max(depth, kernel->listing ? Depth::kListing : Depth::kDetail);
  }
  return depth;
}

// A ReportedTimeline, whose kernels have only `kernel_fields`.
Value::Object TimelineObject(const Timeline& timeline,
                             const FieldList<TimedKernel>& kernel_fields) {
  Value::List kernels;
  kernels.reserve(timeline.kernels.size());
  for (const auto& kernel : timeline.kernels)
    kernels.emplace_back(RecordValue(*kernel, kernel_fields));
  Value::Object object = ToObject(timeline);
  object.push_back({"kernels", std::move(kernels)});
  return object;
}

template <typename Record>
bool HasAllOf(const std::vector<const AnyField*>& fields) {
  return FieldsIn<Record>(fields).size() == fields.size();
}

KernelTable LeadingKind(const Report& report, const ReportView& view) {
  if (view.table) return *view.table;
  const bool has_code = report.kernels_read > 0;
  const bool has_launches = report.launches_read > 0;
  const bool has_only_traces = !has_code && !has_launches;
  if (!report.timelines.empty() && (has_only_traces || HasAllOf<TimedKernel>(view.fields)))
    return KernelTable::kTimelines;
  if (has_launches && (!has_code || HasAllOf<Launch>(view.fields))) return KernelTable::kLaunches;
  return KernelTable::kKernels;
}

// As much of the report's document as holds the table at `path`. For a large library, the whole
// would take gigabytes.
Value PartHolding(const Report& report, const std::vector<std::string_view>& path) {
  const auto report_fields = Report::Fields().fields;
  const Field<Report>& outer = *std::ranges::find(report_fields, path.front(), &FieldInfo::name);
  if (outer.shape.record != InfoOf<Kernel>)
    return Value::Object{{std::string(outer.name), outer.Get(report)}};

  FieldList<Kernel> needed;
  for (const KernelField& field : Kernel::Fields().fields) {
    if (IsAmong(field.name, Kernel::Fields().key) || field.name == path[1])
      needed.push_back(&field);
  }
  Value::List kernels;
  kernels.reserve(report.kernels.size());
  for (const auto& kernel : report.kernels) kernels.emplace_back(RecordValue(*kernel, needed));
  return Value::Object{{std::string(outer.name), std::move(kernels)}};
}

}  // namespace

void WriteReportJson(const Report& report, const ReportView& view, Output& output) {
  JsonDocument document(output);
  const auto add_kernels = [&](std::string_view key) {
    const FieldList<Kernel> fields = Chosen<Kernel>(view, DepthOf(report.kernels));
    document.AddRecords(key, FieldTable(Pointers(report.kernels), fields));
  };
  const auto add_launches = [&](std::string_view key) {
    document.AddRecords(key, FieldTable(Pointers(report.launches), Chosen<Launch>(view)));
  };
  const auto add_timelines = [&](std::string_view key) {
    document.AddRecords(key, [&](const JsonDocument::Emit& emit) {
      for (const auto& timeline : report.timelines)
        emit(TimelineObject(*timeline, Chosen<TimedKernel>(view)));
    });
  };
  const auto add_findings = [&](std::string_view key) {
    document.AddRecords(key, [&](const JsonDocument::Emit& emit) {
      report.ForEachFinding([&](const ReportedFinding& finding) { emit(ToObject(finding)); });
    });
  };
  StreamFields(report,
               {{"kernels", add_kernels},
                {"launches", add_launches},
                {"timelines", add_timelines},
                {"findings", add_findings}},
               document);
  document.End();
}

Table LeadingTable(const Report& report, const ReportView& view) {
  const KernelTable kind = LeadingKind(report, view);
  if (kind == KernelTable::kKernels) return CsvTable(Pointers(report.kernels), view);
  if (kind == KernelTable::kLaunches)
    return WithMetricColumns(CsvTable(Pointers(report.launches), view), report.launches);
  std::vector<const TimedKernel*> kernels;
  for (const auto& timeline : report.timelines)
    std::ranges::copy(Pointers(timeline->kernels), std::back_inserter(kernels));
  return CsvTable(std::move(kernels), view);
}

Status WriteReportTable(const Report& report, const std::vector<std::string_view>& path,
                        const Selection& selection, OutputFormat format, Output& output) {
  const auto document = [&]() -> Value {
    if (format == OutputFormat::kJson) return ToObject(report);
    return PartHolding(report, path);
  };
  return WriteResult(InfoOf<Report>(), document, {}, format, selection, output);
}

}  // namespace kw

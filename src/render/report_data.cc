#include "render/report_data.h"

#include <set>

#include "render/launch_view.h"
#include "render/record_table.h"
#include "render/verdicts.h"
#include "support/text.h"

namespace kw {
namespace {

template <typename Record>
FieldList<Record> Chosen(const ReportView& view, std::span<const Field<Record>> fields,
                         Depth depth = Depth::kFlow) {
  return view.fields.empty() ? FieldsUpTo(fields, depth) : FieldsIn<Record>(view.fields);
}

template <typename Record>
Table CsvTable(std::vector<const Record*> records, std::span<const Field<Record>> all,
               const ReportView& view) {
  FieldList<Record> fields = Chosen(view, all);
  // These hold whole records, which no one can read in a cell.
  std::erase_if(fields, [&](const Field<Record>* field) {
    return view.fields.empty() &&
           IsOneOf(field->name,
                   {"loops", "live_peaks", "layouts", "kernel_info", "metrics", "code_findings",
                    "recommendations", "hot_instructions", "hot_lines", "operators"});
  });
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

void AddTimelines(const Report& report, const ReportView& view, JsonDocument& document) {
  const FieldList<TimedKernel> fields = Chosen(view, TimedKernel::Fields().fields);
  document.AddRecords("timelines", [&](const JsonDocument::Emit& emit) {
    for (const auto& timeline : report.timelines) {
      Value::Object record = RecordValue(*timeline, FieldsUpTo(Timeline::Fields().fields));
      Value::List kernels;
      for (const auto& kernel : timeline->kernels)
        kernels.emplace_back(RecordValue(*kernel, fields));
      record.push_back({"kernels", std::move(kernels)});
      emit(record);
    }
  });
  document.AddRecords("jobs", [&](const JsonDocument::Emit& emit) {
    for (const RankTable& job : report.jobs)
      emit({{"straggler", job.straggler}, {"explanation", job.explanation}, {"ranks", job.ranks}});
  });
}

void AddFindings(const Report& report, JsonDocument& document) {
  document.AddRecords("findings", [&](const JsonDocument::Emit& emit) {
    const auto add = [&](const std::vector<Finding>& findings, const auto& subject) {
      for (const Finding& finding : findings) emit(FindingRecord(finding, subject));
    };
    for (const auto& timeline : report.timelines) {
      add(timeline->findings, *timeline);
      for (const auto& kernel : timeline->kernels)
        add(LoadFindings(kernel->code_findings), *kernel);
    }
    for (const auto& launch : report.launches) {
      add(launch->findings, *launch);
      add(LoadFindings(launch->code_findings), *launch);
    }
    for (const auto& kernel : report.kernels) add(kernel->findings, *kernel);
  });
}

}  // namespace

void WriteReportJson(const Report& report, const ReportView& view, Output& output) {
  Depth depth = Depth::kFlow;
  for (const auto& kernel : report.kernels) {
    if (!kernel->wait_sites.is_null())
      depth = std::max(depth, kernel->listing.is_null() ? Depth::kDetail : Depth::kListing);
  }
  JsonDocument document(output);
  document.AddRecords("kernels", FieldTable(Pointers(report.kernels),
                                            Chosen(view, Kernel::Fields().fields, depth)));
  document.AddRecords("launches",
                      FieldTable(Pointers(report.launches), Chosen(view, Launch::Fields().fields)));
  document.Add("launch_groups", LaunchGroupRecords(report.launches));
  AddTimelines(report, view, document);
  AddFindings(report, document);
  AddVerdicts(report.problems, report.gate, document);
  document.Add("summary",
               Value::Object{{"kernels_read", report.kernels_read},
                             {"launches_read", report.launches_read},
                             {"kernels_unknown_to_filter", report.kernels_unknown_to_filter},
                             {"files_read", report.files_read},
                             {"files_skipped", report.files_skipped}});
  document.End();
}

Table LeadingTable(const Report& report, const ReportView& view) {
  const auto leads = [&](std::string_view table, bool was_read, size_t own_fields) {
    return view.table.empty() ? was_read && (own_fields == view.fields.size() ||
                                             (report.kernels_read == 0 && table == "launches"))
                              : view.table == table;
  };
  const bool is_alone = report.kernels_read == 0 && report.launches_read == 0;
  if (leads("timelines", !report.timelines.empty(),
            is_alone ? view.fields.size() : FieldsIn<TimedKernel>(view.fields).size())) {
    std::vector<const TimedKernel*> kernels;
    for (const auto& timeline : report.timelines)
      std::ranges::copy(Pointers(timeline->kernels), std::back_inserter(kernels));
    return CsvTable(std::move(kernels), TimedKernel::Fields().fields, view);
  }
  if (leads("launches", report.launches_read > 0, FieldsIn<Launch>(view.fields).size()))
    return WithMetricColumns(CsvTable(Pointers(report.launches), Launch::Fields().fields, view),
                             report.launches);
  return CsvTable(Pointers(report.kernels), Kernel::Fields().fields, view);
}

}  // namespace kw

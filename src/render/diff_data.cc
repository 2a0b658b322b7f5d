#include "render/diff_data.h"

#include "render/streamed_json.h"
#include "support/objects.h"

namespace kw {
namespace {

void AddRows(const PairIdentity& identity, const std::vector<FieldChange>& changes,
             Value::List& rows) {
  const Value::Object pair = ToObject(identity);
  if (changes.empty()) rows.emplace_back(pair);
  for (const FieldChange& change : changes) rows.emplace_back(Merged(pair, ToObject(change)));
}

// A trace's kernels and operators are compared by their time alone.
FieldChange ChangeOfTime(const TimeComparison& times, const TimelinePair& traces) {
  FieldChange change{.field = InfoOf<TimedKernel>().Find("total_us"),
                     .old_value = times.old_us,
                     .new_value = times.new_us};
  if (traces.is_complete() && times.delta_us() != 0) change.is_better = times.delta_us() < 0;
  return change;
}

void AddRows(const TimelinePair& traces, Value::List& rows) {
  for (const TimedPair& kernel : traces.kernels)
    AddRows(kernel.identity(), {ChangeOfTime(kernel.times(), traces)}, rows);
  if (traces.paired_by != PairedBy::kOperator) return;
  for (const OperatorPair& work : traces.operators) {
    const std::string name =
        Format("{} ({})", Shown(TextOrNull(work.operator_name)), work.category);
    const PairIdentity identity{.change = Change::kChanged,
                                .kernel_name = name,
                                .old_file_path = traces.old_file_path(),
                                .new_file_path = traces.new_file_path(),
                                .paired_by = PairedBy::kOperator};
    AddRows(identity, {ChangeOfTime(work.times, traces)}, rows);
  }
}

}  // namespace

void WriteDiffJson(const DiffReport& report, Output& output) {
  JsonDocument document(output);
  const auto add_kernels = [&](std::string_view key) {
    StreamRecords(key, report.pairs, document);
  };
  const auto add_launches = [&](std::string_view key) {
    StreamRecords(key, report.launches, document);
  };
  const auto add_timelines = [&](std::string_view key) {
    StreamRecords(key, report.timelines, document);
  };
  StreamFields(report,
               {{"kernels", add_kernels}, {"launches", add_launches}, {"timelines", add_timelines}},
               document);
  document.End();
}

Table DiffRows(const DiffReport& report) {
  std::vector<Column> columns;
  for (const RecordInfo* part : {&InfoOf<PairIdentity>(), &InfoOf<FieldChange>()}) {
    for (const std::string_view name : part->field_names) columns.push_back({std::string(name)});
  }
  Value::List rows;
  for (const KernelPair& pair : report.pairs) AddRows(pair.identity(), pair.fields, rows);
  for (const LaunchPair& pair : report.launches) AddRows(pair.identity(), pair.fields, rows);
  for (const TimelinePair& pair : report.timelines) AddRows(pair, rows);
  return Table::Of(std::move(columns), std::move(rows));
}

}  // namespace kw

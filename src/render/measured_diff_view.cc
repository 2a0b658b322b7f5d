#include "render/measured_diff_view.h"

#include <algorithm>

#include "model/launch_noise.h"
#include "render/record_table.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Column::Kind;
using Object = Value::Object;

constexpr size_t kMaxRows = 15;
constexpr size_t kMaxDetailedLaunches = 3;

struct TimeRow {
  TimeComparison times;
  Object labels;                 // A cell for each of the columns that say what the row is.
  std::optional<Change> change;  // Stands in for an unknown difference.
};

Object TimeCells(const TimeRow& row) {
  const TimeComparison& times = row.times;
  const Figure delta = times.delta_us();
  const Figure ratio = times.ratio();
  std::string count = Grouped(times.new_count);
  if (times.old_count != times.new_count)
    count = Format("{} → {}", Grouped(times.old_count), count);
  Object cells = row.labels;
  cells.push_back(
      {"change_text", delta ? TimeChangeText(*delta) : std::string(NameOf(row.change))});
  cells.push_back({"old", times.old_count == 0 ? "-" : TimeText(times.old_us)});
  cells.push_back({"new", times.new_count == 0 ? "-" : TimeText(times.new_us)});
  cells.push_back({"ratio_text", ratio ? Format("{:.2f}×", *ratio) : ""});
  cells.push_back({"count", count});
  return cells;
}

Tone ToneOfDelta(Figure delta_us) {
  if (delta_us.value_or(0) == 0) return Tone::kPlain;
  return *delta_us > 0 ? Tone::kBad : Tone::kGood;
}

// `last` are the columns of the rows' labels. Unless it `judges`, no change is coloured.
Table TimeTable(std::vector<TimeRow> rows, const std::vector<Column>& last, size_t most,
                bool judges = true) {
  rows.resize(std::min(rows.size(), most));
  Value::List records;
  std::vector<Tone> tones;
  tones.reserve(rows.size());
  for (const TimeRow& row : rows) {
    records.emplace_back(TimeCells(row));
    tones.push_back(judges ? ToneOfDelta(row.times.delta_us()) : Tone::kPlain);
  }
  std::vector<Column> columns{{"change_text", "change", kNumber},
                              {"old", "", kNumber},
                              {"new", "", kNumber},
                              {"ratio_text", "ratio", kNumber, 1},
                              {"count", "", kNumber, 2}};
  columns.insert(columns.end(), last.begin(), last.end());
  Table table = Table::Of(columns, WithBriefNames(records));
  table.tone = [tones](size_t row, size_t column) {
    return column == 0 ? tones[row] : Tone::kPlain;
  };
  return table;
}

Table FieldChangeTable(const std::vector<FieldChange>& changes) {
  Value::List rows;
  for (const FieldChange& change : changes) {
    const bool is_time = change.field->unit == "µs";
    const auto shown = [&](const Value& value) {
      return is_time ? Value(TimeText(value.number())) : value;
    };
    rows.emplace_back(Object{{"field", change.field->name},
                             {"old", shown(change.old_value)},
                             {"new", shown(change.new_value)},
                             {"delta", is_time ? TimeChangeText(change.delta().number().value_or(0))
                                               : DeltaText(change)},
                             {"verdict", NameOf(change.verdict())}});
  }
  return Table::Of(ChangeColumns(), rows);
}

std::string RowsRemark(size_t total, size_t most, std::string_view remark) {
  return total > most ? Format("{}; the {} largest changes of {}, and --all shows the rest", remark,
                               most, Grouped(static_cast<int64_t>(total)))
                      : std::string(remark);
}

void WriteLaunchPairs(const std::vector<LaunchPair>& pairs, bool shows_all, Page& page) {
  if (pairs.empty()) return;
  const size_t most = shows_all ? pairs.size() : kMaxRows;
  std::vector<TimeRow> rows;
  for (const LaunchPair& pair : pairs) {
    std::string grid = Shown(pair.latest().grid_size);
    if (pair.old != nullptr && pair.old->grid_size != pair.latest().grid_size)
      grid = Format("{} → {}", Shown(pair.old->grid_size), grid);
    rows.push_back({.times = pair.times,
                    .labels = {{"grid", grid}, {"kernel", pair.latest().kernel_name}},
                    .change = pair.change});
  }
  page.Section("Launches", RowsRemark(pairs.size(), most, "the median of each kernel and size"));
  page.Add(TimeTable(rows, {{"grid", "", kNumber, 3}, {"kernel", "", kName}}, most));
  size_t detailed = 0;
  for (const LaunchPair& pair : pairs) {
    if (pair.change != Change::kChanged) continue;
    if (!shows_all && detailed == kMaxDetailedLaunches) break;
    ++detailed;
    std::vector<FieldChange> changes = pair.fields;
    if (!shows_all)
      std::erase_if(changes, [](const FieldChange& change) {
        return IsNoise(change) && change.field->name != "duration_us";
      });
    page.Title(pair.latest().function_name,
               Format("launch {} against launch {}, paired by {}{}", PlainText(pair.old->index),
                      PlainText(pair.current->index), NameOf(pair.paired_by),
                      pair.paired_by == PairedBy::kNearestSize ? ", which is a guess" : ""));
    page.Add(FieldChangeTable(changes));
    for (const Finding* finding : pair.resolved_findings)
      page.Paragraph("resolved: " + finding->id, Tone::kGood);
    for (const Finding* finding : pair.new_findings) page.Add(*finding);
  }
}

void WriteFusions(const TimelinePair& pair, size_t most, Page& page) {
  if (pair.fusions.empty()) return;
  Value::List rows;
  for (const OperatorFusion& fusion : pair.fusions) {
    std::vector<std::string> parts;
    parts.reserve(fusion.separate_kernels.size());
    for (const SeparateKernels& part : fusion.separate_kernels)
      parts.push_back(Format("{} {} ({})", part.kernels_per_call, part.category, part.top_kernel));
    rows.emplace_back(Object{{"operator", fusion.operator_name},
                             {"fused in", NameOf(fusion.fused_in)},
                             {"kernels a call", Format("{} → {}", fusion.old_kernels_per_call,
                                                       fusion.new_kernels_per_call)},
                             {"change", TimeChangeText(fusion.times.delta_us().value_or(0))},
                             {"the other side adds", Join(parts, ", ")}});
    if (rows.size() == most) break;
  }
  page.Section("Fusion", "operators that one side does with fewer kernels");
  page.Add(Table::Of({{"operator", "", kName},
                      {"fused in"},
                      {"kernels a call", "", kNumber},
                      {"change", "", kNumber, 1},
                      {"the other side adds", "", kProse}},
                     rows));
}

void WriteCategories(const TimelinePair& pair, size_t most, Page& page) {
  std::vector<TimeRow> rows;
  rows.reserve(pair.categories.size());
  for (const CategoryPair& work : pair.categories)
    rows.push_back({.times = work.times, .labels = {{"category", work.category}}});
  page.Section("Categories");
  page.Add(TimeTable(rows, {{"category"}}, most, pair.is_complete()));
}

void WriteOperators(const TimelinePair& pair, size_t most, Page& page) {
  std::vector<TimeRow> rows;
  rows.reserve(pair.operators.size());
  for (const OperatorPair& work : pair.operators)
    rows.push_back(
        {.times = work.times,
         .labels = {{"category", work.category}, {"operator", TextOrNull(work.operator_name)}}});
  page.Section("Operators", RowsRemark(rows.size(), most, "by outermost operator and category"));
  page.Add(TimeTable(rows, {{"category"}, {"operator", "", kName}}, most, pair.is_complete()));
}

void WriteKernels(const TimelinePair& pair, size_t most, Page& page) {
  if (pair.kernels.empty()) return;
  std::vector<TimeRow> rows;
  rows.reserve(pair.kernels.size());
  for (const TimedPair& timed : pair.kernels)
    rows.push_back({.times = timed.times(),
                    .labels = {{"kernel", timed.latest().kernel_name}},
                    .change = timed.change});
  page.Section("Kernels", RowsRemark(rows.size(), most, "total time"));
  page.Add(TimeTable(rows, {{"kernel", "", kName}}, most, pair.is_complete()));
}

void WriteTimelinePair(const TimelinePair& pair, bool shows_all, Page& page) {
  const size_t most = shows_all ? SIZE_MAX : kMaxRows;
  const auto gpu = [](const Timeline* timeline) {
    return timeline->gpu.empty() ? "unknown GPU" : timeline->gpu;
  };
  const auto path = [](const Timeline* timeline) {
    return timeline->file_path + (timeline->complete == false ? " (incomplete)" : "");
  };
  page.Title(
      Format("{} → {}", path(pair.old), path(pair.current)),
      Format("{} → {} · paired by {}", gpu(pair.old), gpu(pair.current), NameOf(pair.paired_by)));
  if (!pair.is_complete())
    page.Paragraph("No verdict: the differences include work that an incomplete trace has lost.",
                   Tone::kWarning);
  if (pair.fields.empty() && pair.kernels.empty()) return;
  page.Space();
  if (!pair.fields.empty()) page.Add(FieldChangeTable(pair.fields));
  WriteCategories(pair, most, page);
  if (pair.paired_by == PairedBy::kOperator) WriteOperators(pair, most, page);
  WriteFusions(pair, most, page);
  if (pair.paired_by == PairedBy::kName || shows_all) WriteKernels(pair, most, page);
}

}  // namespace

std::vector<Column> ChangeColumns() {
  return {{"field"},
          {"old", "", kNumber},
          {"new", "", kNumber},
          {"delta", "", kNumber},
          {"verdict", " "}};
}

std::string DeltaText(const FieldChange& change) {
  const Value delta = change.delta();
  if (delta.is_null()) return "";
  return (delta.number() > 0 ? "+" : "") + Shown(delta);
}

void WriteMeasuredDiff(const DiffReport& report, bool shows_all, Page& page) {
  for (const TimelinePair& pair : report.timelines) WriteTimelinePair(pair, shows_all, page);
  WriteLaunchPairs(report.launches, shows_all, page);
}

}  // namespace kw

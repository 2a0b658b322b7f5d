#include "render/sweep_view.h"

#include <algorithm>

#include "eval/keyed_list.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Column::Kind;
using Object = Value::Object;

std::string ValueText(const Value& value) {
  const bool is_real = value.number() && !value.integer();
  return is_real ? Format("{:.5g}", *value.number()) : Shown(value);
}

// As in " (1.2 to 1.4)". Only the first objective shows its range.
std::string RangeText(const SweepReport& report, const SweepTrial& trial, const std::string& name) {
  if (report.objectives.empty() || report.objectives.front().metric != name) return "";
  const std::vector<double>* range = ItemAt(trial.ranges, name);
  if (range == nullptr || range->size() != 2) return "";
  return Format(" ({} to {})", MetricText(range->front()), MetricText(range->back()));
}

// The user may give a parameter the name of a metric, or of one of our columns.
std::string ParameterColumn(std::string_view name) { return Format("parameters.{}", name); }
std::string MetricColumn(std::string_view name) { return Format("metrics.{}", name); }

std::vector<Column> RankingColumns(const SweepTrial& best, bool shows_front) {
  std::vector<Column> columns{{"rank", "#", kNumber}};
  for (const auto& [name, value] : best.parameters.object())
    columns.push_back({ParameterColumn(name), name, value.is_text() ? kText : kNumber});
  for (const auto& [name, figure] : best.metrics)
    columns.push_back({MetricColumn(name), name, kNumber});
  if (shows_front) columns.push_back({"pareto"});
  return columns;
}

Object RankingRow(const SweepReport& report, const SweepTrial& trial) {
  Object row{{"rank", trial.rank}, {"pareto", trial.pareto ? "*" : ""}};
  for (const auto& [name, value] : trial.parameters.object())
    row.push_back({ParameterColumn(name), ValueText(value) + RangeText(report, trial, name)});
  for (const auto& [name, figure] : trial.metrics)
    row.push_back({MetricColumn(name), MetricText(figure) + RangeText(report, trial, name)});
  return row;
}

void DrawRanking(const SweepReport& report, int64_t top, Page& page) {
  std::vector<const SweepTrial*> shown;
  for (const SweepTrial& trial : report.trials) {
    if (trial.rank && (*trial.rank <= top || trial.pareto)) shown.push_back(&trial);
  }
  if (shown.empty()) return;
  std::ranges::sort(shown, {}, &SweepTrial::rank);
  Value::List rows;
  rows.reserve(shown.size());
  for (const SweepTrial* trial : shown) rows.emplace_back(RankingRow(report, *trial));

  const bool shows_front = report.objectives.size() > 1;
  page.Section("Ranking",
               shows_front ? "* marks those that no other beats in every objective" : "");
  page.Add(Table::Of(RankingColumns(*shown.front(), shows_front), std::move(rows)));
}

void DrawLeftOut(const SweepReport& report, int64_t top, Page& page) {
  Value::List rows;
  for (const TrialStatus status : {TrialStatus::kError, TrialStatus::kFailure,
                                   TrialStatus::kRejected, TrialStatus::kDropped}) {
    for (const SweepTrial& trial : report.trials) {
      if (trial.status != status || std::ssize(rows) >= top) continue;
      rows.emplace_back(Object{{"parameters", PlainText(trial.parameters)},
                               {"status", NameOf(status)},
                               {"why", Before(trial.message, "\n")}});
    }
  }
  if (rows.empty()) return;
  page.Section("Left out");
  page.Add(Table::Of({{"parameters"}, {"status"}, {"why", "", kProse}}, std::move(rows)));
}

void DrawSweep(const SweepReport& report, int64_t top, Page& page) {
  std::vector<std::string> aims;
  aims.reserve(report.objectives.size());
  for (const SweepObjective& objective : report.objectives) {
    const bool is_maximised = objective.direction == ObjectiveDirection::kMaximize;
    aims.push_back(Format("{} {}", is_maximised ? "highest" : "lowest", objective.metric));
  }
  page.Title(report.name, Format("on {}, for the {}", report.target, JoinWithAnd(aims)));
  page.Space();
  if (report.best)
    page.Fact("Best", PlainText(report.best->parameters), Tone::kGood);
  else
    page.Fact("Best", "none", Tone::kBad);
  page.Fact("Trials", TrialCountsText(report.summary));
  page.Fact("Run", report.run_id, Tone::kFaint);
  DrawRanking(report, top, page);
  DrawLeftOut(report, top, page);
  page.Warnings(report.notes);
}

// A record's plain fields, with a cell for each of its parameters and metrics.
Object CellsOf(const Object& record) {
  Object cells;
  for (const auto& [name, value] : record) {
    if (!value.is_object() && !value.is_list()) cells.push_back({name, value});
    if (!IsOneOf(name, {"parameters", "metrics"})) continue;
    for (const auto& [key, item] : value.object())
      cells.push_back({Format("{}.{}", name, key), item});
  }
  return cells;
}

// The columns are in the order in which they first occur, so where the first trial has no metrics,
// those come last.
template <HasFields Record>
Table CsvOf(const std::vector<Record>& records) {
  Value::List rows;
  rows.reserve(records.size());
  for (const Record& record : records) rows.emplace_back(CellsOf(ToObject(record)));
  return Table::OfAllKeys(std::move(rows));
}

}  // namespace

ResultViews ViewsOf(const SweepReport& report, int64_t top) {
  return {.draw = [&report, top](Page& page) { DrawSweep(report, top, page); },
          .csv = [&report] { return CsvOf(report.trials); }};
}

Table SweepJobsTable(const std::vector<SweepJobResult>& results) { return CsvOf(results); }

std::string TrialCountsText(const SweepSummary& summary) {
  return CountsText({{summary.success, "ranked"},
                     {summary.rejected, "outside the constraints"},
                     {summary.failure, "failed"},
                     {summary.dropped, "dropped before running"},
                     {summary.error, "with no result"},
                     {summary.pending, "not run"}});
}

std::string CountsText(std::initializer_list<std::pair<int64_t, std::string_view>> counts) {
  std::vector<std::string> parts;
  for (const auto& [count, words] : counts) {
    if (count > 0) parts.push_back(Format("{} {}", Grouped(count), words));
  }
  return Join(parts, ", ");
}

std::string MetricText(Figure figure) { return figure ? ValueText(WholeIfExact(*figure)) : "-"; }

}  // namespace kw

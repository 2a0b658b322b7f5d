#include "render/runs_view.h"

#include <algorithm>

#include "eval/evaluate.h"
#include "render/eval_view.h"
#include "render/sweep_view.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Column::Kind;
using Object = Value::Object;

std::string EvalOutcomeText(const EvalSummary& summary) {
  std::string counts = CountsText({{summary.correct, "correct"},
                                   {summary.failed, "failed"},
                                   {summary.errors, "with no verdict"}});
  if (!summary.geomean_speedup) return counts;
  const bool is_noise = summary.measurably_faster == 0 && summary.measurably_slower == 0;
  if (is_noise) return counts + ", no measurable difference";
  const double speedup = *summary.geomean_speedup;
  const int decimals = speedup < 0.1 ? 3 : 1;
  return Format("{}, about {:.{}f}×", counts, speedup, decimals);
}

std::string OutcomeText(const ListedRun& run) {
  if (!run.summary) return run.complete ? "" : "unfinished";
  if (run.summary->sweep) return TrialCountsText(*run.summary->sweep);
  return EvalOutcomeText(*run.summary->eval);
}

void DrawRunList(const RunList& list, Page& page) {
  if (list.runs.empty()) {
    page.Paragraph("No run is kept yet. Each eval, sweep and profile makes one.");
    return;
  }
  Value::List rows;
  rows.reserve(list.runs.size());
  for (const ListedRun& run : list.runs)
    rows.emplace_back(Object{{"id", run.id},
                             {"kind", NameOf(run.kind)},
                             {"target", run.target},
                             {"outcome", OutcomeText(run)},
                             {"subject", run.subject}});
  page.Add(Table::Of({{"id"}, {"kind"}, {"target"}, {"outcome"}, {"subject", "", kName}},
                     std::move(rows)));
}

// Without the summary, whose fields depend on the run's kind. An empty list keeps its headings.
Table CsvOf(const RunList& list) { return TableOf(PlainColumns(InfoOf<ListedRun>()), list.runs); }

// A blank line ends it. The title of the results brings that, if there are any.
void DrawHeader(const RunHeader& header, const std::string& run_folder, bool has_results,
                Page& page) {
  constexpr size_t kCommitDigits = 12;
  page.Title(Format("Run {}", header.id),
             Format("{} on {} at {}{}", NameOf(header.kind), header.target, header.created,
                    header.complete ? "" : ", unfinished"));
  page.Space();
  page.Fact("Command", Join(header.command, " "));
  page.Fact("In", header.folder);
  if (const std::optional<GitState>& git = header.git)
    page.Fact("Git", Format("{} on {}{}", git->commit.substr(0, kCommitDigits), git->branch,
                            git->dirty ? ", with changes" : ""));
  page.Fact("Kept in", run_folder);
  if (!has_results) page.Space();
}

// The summary is worked out again, because a run that was killed has none.
EvalBatch BatchOf(const KeptEvalRun& run) {
  return {.totals = {.run_id = run.header.id, .summary = Summarise(run.results)},
          .results = run.results};
}

void DrawEvalRun(const KeptEvalRun& run, Page& page) {
  DrawHeader(run.header, run.run_folder, /*has_results=*/!run.results.empty(), page);
  if (run.results.size() == 1)
    ViewsOf(run.results.front()).draw(page);
  else
    ViewsOf(BatchOf(run)).draw(page);
}

Value ChangeText(const ComparedResult& result) {
  if (result.ratio) return SpeedupText(result.ratio, result.ratio_low, result.ratio_high);
  if (result.verdict == RunChange::kNotCompared) return {};
  return NameOf(result.verdict);
}

std::string FiguresText(const std::vector<RunFigureChange>& changes) {
  std::vector<std::string> parts;
  parts.reserve(changes.size());
  for (const RunFigureChange& change : changes)
    parts.push_back(Format("{} {} → {}", change.field, MetricText(change.old_value),
                           MetricText(change.new_value)));
  return Join(parts, "; ");
}

void DrawRunDiff(const RunDiffReport& diff, Page& page) {
  const bool has_ratio = std::ranges::any_of(
      diff.results, [](const ComparedResult& result) { return result.ratio.has_value(); });
  page.Title(
      Format("{} → {}", diff.old_run, diff.new_run),
      has_ratio ? "speed is compared through each run's speed-up over the same reference" : "");
  Value::List rows;
  rows.reserve(diff.results.size());
  for (const ComparedResult& result : diff.results)
    rows.emplace_back(Object{{"name", result.name},
                             {"change", ChangeText(result)},
                             {"figures", FiguresText(result.changes)}});
  page.Space();
  page.Add(Table::Of({{"name"}, {"change"}, {"figures", "", kProse}}, std::move(rows)));
  page.Warnings(diff.notes);
}

}  // namespace

ResultViews ViewsOf(const RunList& list) {
  return {.draw = [&list](Page& page) { DrawRunList(list, page); },
          .csv = [&list] { return CsvOf(list); }};
}

ResultViews ViewsOf(const RunDiffReport& diff) {
  return {.draw = [&diff](Page& page) { DrawRunDiff(diff, page); },
          .csv = [&diff] { return PlainFieldsTable(diff.results); }};
}

ResultViews ViewsOf(const KeptEvalRun& run) {
  return {.draw = [&run](Page& page) { DrawEvalRun(run, page); },
          .csv = [&run] { return ViewsOf(BatchOf(run)).csv(); }};
}

ResultViews ViewsOf(const KeptSweepRun& run, int64_t top) {
  const std::optional<SweepReport>& report = run.state.report;
  const auto draw = [&run, &report, top](Page& page) {
    DrawHeader(run.header, run.run_folder, /*has_results=*/report.has_value(), page);
    if (report) ViewsOf(*report, top).draw(page);
  };
  if (report) return {.draw = draw, .csv = ViewsOf(*report, top).csv};
  return {.draw = draw, .csv = [&run] { return SweepJobsTable(run.results); }};
}

ResultViews ViewsOf(const KeptProfileRun& run) {
  return {.draw = [&run](Page& page) {
    DrawHeader(run.header, run.run_folder, /*has_results=*/false, page);
  }};
}

}  // namespace kw

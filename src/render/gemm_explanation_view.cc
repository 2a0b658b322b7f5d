// The views of `gemm explain`: a page for one problem, and a row for each problem of a log.
#include <set>

#include "gemm/logic/logic_file.h"
#include "render/gemm_view.h"
#include "render/record_table.h"
#include "support/files.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Column::Kind;
using gemm::Explanation;
using gemm::SelectedSolution;
using gemm::SolutionEntry;

constexpr size_t kMostCandidates = 10;

// "128x64x32"
std::string TileText(const SolutionEntry& entry) {
  std::vector<std::string> sides;
  sides.reserve(entry.tile.size());
  for (const Count side : entry.tile) sides.push_back(PlainText(side));
  return Join(sides, "x");
}

void DrawCandidates(std::string_view title, std::span<const gemm::ListedCandidate> candidates,
                    Page& page) {
  if (candidates.empty()) return;
  const bool is_cut = candidates.size() > kMostCandidates;
  if (is_cut) candidates = candidates.first(kMostCandidates);
  Value::List rows;
  rows.reserve(candidates.size());
  for (const gemm::ListedCandidate& candidate : candidates) {
    const SolutionEntry& entry = candidate.entry;
    const std::string key = entry.key ? gemm::Joined(*entry.key, ",") : "";
    rows.emplace_back(Value::Object{{"index", entry.index},
                                    {"logic_index", entry.logic_index},
                                    {"table", entry.table},
                                    {"key", TextOrNull(key)},
                                    {"tile", TileText(entry)},
                                    {"split_k", entry.split_k},
                                    {"reason", TextOrNull(candidate.reason)}});
  }
  page.Section(title, is_cut ? "the first few; --json has more" : "");
  page.Add(KnownColumns({{"index", "", kNumber},
                         {"logic_index", "in logic", kNumber},
                         {"table"},
                         {"key", "entry"},
                         {"tile"},
                         {"split_k", "split-K", kNumber},
                         {"reason", "why", kProse}},
                        std::move(rows)));
}

// "index 12; logic number 3 of shard.dat", or "number 3 of logic.yaml:410".
std::string PlaceText(const SolutionEntry& entry) {
  const std::string index = entry.index ? Format("index {}; logic ", Grouped(*entry.index)) : "";
  const std::string file = entry.line ? Format("{}:{}", entry.file_path, *entry.line)
                                      : std::string(FileNameOf(entry.file_path));
  return Format("{}number {} of {}", index, Shown(entry.logic_index), file);
}

void DrawSelected(const SelectedSolution& selected, Count compute_units, Page& page) {
  const SolutionEntry& entry = selected.entry;
  page.Fact("Solution", PlaceText(entry), Tone::kStrong);
  page.Fact("Kernel", entry.kernel_name.value_or(""));
  if (const auto& kernel = selected.kernel)
    page.Fact("", Format("{} VGPRs allocated, {} SGPRs, {} bytes of LDS; {} a SIMD, limited by {}",
                         Shown(kernel->vgprs_allocated), Shown(kernel->sgpr_count),
                         Shown(kernel->lds_bytes), Counted(kernel->occupancy.value_or(0), "wave"),
                         Shown(TextOrNull(kernel->occupancy_limiter))));
  page.Fact("Tile", Format("{}; {} of the tiles' area is used", TileText(entry),
                           ShareText(selected.tile_utilization_pct)));
  if (!selected.workgroups) return;
  std::string grid = Counted(*selected.workgroups, "workgroup");
  if (compute_units)
    grid += Format(", which use {} of {} CUs at one each", ShareText(selected.cu_utilization_pct),
                   Grouped(*compute_units));
  else
    grid += "; --gpu shows how they fill the CUs";
  page.Fact("Grid", grid);
  if (KnownAbove(entry.split_k, 1))
    page.Fact("Split-K", Format("{} ways, with {} of workspace", Shown(entry.split_k),
                                BytesText(selected.workspace_bytes)));
}

std::string ArgumentText(const gemm::Argument& argument) {
  if (!argument.points_to.empty()) return Format("→ {}", argument.points_to);
  if (argument.is_pointer()) return "null";
  if (argument.is_packed && argument.bits) return Format("{:#010x}", *argument.bits);
  return Shown(argument.number());
}

void DrawCall(const gemm::Call& call, bool shows_arguments, Page& page) {
  const auto [x, y, z] = call.grid;
  page.Section(call.is_support ? call.kernel_name : "Launch",
               Format("grid {}x{}x{}, {} threads each", x, y, z, Grouped(call.workgroup_size)));
  if (!shows_arguments || call.arguments.empty()) return;
  Value::List rows;
  rows.reserve(call.arguments.size());
  for (const gemm::Argument& argument : call.arguments) {
    rows.emplace_back(Value::Object{
        {"offset", argument.offset}, {"name", argument.name}, {"value", ArgumentText(argument)}});
  }
  page.Add(Table::Of({{"offset", "", kNumber}, {"name", "argument"}, {"value"}}, std::move(rows)));
}

void DrawExplanation(const Explanation& explanation, bool shows_arguments, Page& page) {
  const gemm::ProblemSummary& asked = explanation.problem.asked;
  std::string subtitle =
      Format("{} · {} · {}", asked.transposes, asked.types, explanation.problem.architecture);
  if (!asked.epilogue.empty()) subtitle += " · " + Join(asked.epilogue, ", ");
  page.Title(asked.SizeText(), subtitle);
  page.Space();
  if (explanation.selected)
    DrawSelected(*explanation.selected, explanation.problem.compute_units, page);
  else if (explanation.is_modelled)
    page.Fact("Solution", "none, so the call would fail; `gemm list` shows what there is",
              Tone::kBad);
  else
    page.Fact("Solution", "one of the candidates below", Tone::kWarning);
  page.Section("Path");
  for (const gemm::PathStep& step : explanation.path)
    page.Paragraph(step.text, step.is_taken ? Tone::kPlain : Tone::kFaint);
  DrawCandidates("Rejected", explanation.rejected, page);
  DrawCandidates("Fit, and not ranked", explanation.candidates, page);
  if (explanation.selected) {
    for (const gemm::Call& call : explanation.selected->calls)
      DrawCall(call, shows_arguments, page);
  }
  page.Warnings(explanation.notes);
}

// The problem and the gist of its solution, side by side. Cells that do not apply are absent.
Value::Object FlatRow(const Explanation& explanation) {
  Value::Object row = ToObject(explanation.problem);
  SetMember(row, "epilogue", TextOrNull(Join(explanation.problem.asked.epilogue, " ")));
  row.push_back({"modelled", explanation.is_modelled});
  if (const auto& logged = explanation.logged)
    row.insert(row.end(), {{"count", logged->count}, {"logged_index", logged->logged_index}});
  if (const auto& selected = explanation.selected) {
    row.insert(row.end(), {{"tile", TileText(selected->entry)},
                           {"index", selected->entry.index},
                           {"logic_index", selected->entry.logic_index},
                           {"table", selected->entry.table},
                           {"split_k", selected->entry.split_k},
                           {"workgroups", selected->workgroups},
                           {"workspace_bytes", selected->workspace_bytes},
                           {"tile_utilization_pct", selected->tile_utilization_pct},
                           {"cu_utilization_pct", selected->cu_utilization_pct},
                           {"kernel_name", selected->entry.kernel_name}});
  }
  return row;
}

Table CsvOf(std::span<const Explanation> explanations) {
  if (explanations.empty()) return {};
  std::vector<Column> columns;
  for (const std::string_view name : InfoOf<gemm::ExplainedProblem>().field_names)
    columns.push_back({std::string(name)});
  for (const char* name :
       {"count", "logged_index", "tile", "index", "logic_index", "table", "split_k", "workgroups",
        "workspace_bytes", "tile_utilization_pct", "cu_utilization_pct", "kernel_name", "modelled"})
    columns.push_back({name});
  Value::List rows;
  rows.reserve(explanations.size());
  for (const Explanation& explanation : explanations) rows.emplace_back(FlatRow(explanation));
  return Table::Of(std::move(columns), std::move(rows));
}

void DrawLog(const gemm::LogExplanation& log, Page& page) {
  Value::List rows;
  std::set<std::string> notes;
  for (const Explanation& explanation : log.results) {
    Value::Object row = FlatRow(explanation);
    row.push_back({"size", explanation.problem.asked.SizeText()});
    if (const auto& selected = explanation.selected) {
      row.push_back({"tiles", ShareText(selected->tile_utilization_pct)});
      row.push_back({"units", ShareText(selected->cu_utilization_pct)});
    } else {
      row.push_back({"table", explanation.is_modelled ? "none" : "not modelled"});
    }
    rows.emplace_back(std::move(row));
    notes.insert(explanation.notes.begin(), explanation.notes.end());
  }
  page.Add(KnownColumns(
      {{"count", "calls", kNumber},
       {"size", "m,n,batch,k"},
       {"transposes", "op"},
       {"types"},
       {.name = "epilogue", .dispensable = 1},
       {"table"},
       {"index", "", kNumber},
       {"logged_index", "logged", kNumber},
       {.name = "logic_index", .heading = "in logic", .kind = kNumber, .dispensable = 2},
       {"tile"},
       {"split_k", "split-K", kNumber},
       {"tiles", "tile use", kNumber},
       {"units", "CU use", kNumber}},
      std::move(rows)));
  page.Warnings(std::vector(notes.begin(), notes.end()));
}

}  // namespace

ResultViews ViewsOf(const Explanation& explanation, bool shows_arguments) {
  return {.draw = [&, shows_arguments](
                      Page& page) { DrawExplanation(explanation, shows_arguments, page); },
          .csv = [&] { return CsvOf({&explanation, 1}); }};
}

ResultViews ViewsOf(const gemm::LogExplanation& log) {
  return {.draw = [&](Page& page) { DrawLog(log, page); },
          .csv = [&] { return CsvOf(log.results); }};
}

}  // namespace kw

// CSV comes in three layouts: long, with a row for each metric or rule; wide, with a row for each
// launch below a row of units; and the GUI's export, with a row for each metric and a column for
// each launch.
#include <algorithm>
#include <array>
#include <map>

#include "profile/nvidia/ncu.h"
#include "profile/nvidia/printed_report.h"
#include "support/csv.h"
#include "support/number_format.h"
#include "support/text.h"

namespace kw {
namespace {

std::optional<CsvReader> FindTable(const Input& input) {
  return CsvReader::Find(input.bytes(), SearchBytes(input), "kernel", [](const CsvReader& table) {
    return table.Named({"kernelname"}) && table.Named({"id", "processid"}) &&
           ((table.Named({"metricname"}) && table.Named({"metricvalue", "average"})) ||
            std::ranges::any_of(table.headings(), [](const std::string& heading) {
              return Contains(heading, "__");
            }));
  });
}

std::optional<CsvReader> FindExport(const Input& input) {
  const std::string head = Lowercase(Head(input.bytes()));
  if (!Contains(head, "function name") || !Contains(head, "demangled name")) return std::nullopt;
  return CsvReader::Find(input.bytes(), 4096, "id", [](const CsvReader& table) {
    return table.Named({"id"}) == 0 && ParseInteger(table.headings()[1]);
  });
}

PrintedLaunch StartLaunch(const CsvReader& row) {
  PrintedLaunch printed;
  Launch& launch = printed.result.launch;
  launch.source_type = "ncu_csv";
  launch.kernel_name = row[row.Named({"kernelname"})];
  launch.launch_id = ParseWhole(row[row.Named({"id"})]);
  launch.invocations = ParseWhole(row[row.Named({"invocations"})]);
  launch.grid_size = ParseDimensions(row[row.Named({"gridsize"})]);
  launch.block_size = ParseDimensions(row[row.Named({"blocksize"})]);
  launch.architecture = ArchitectureOfCapability(row[row.Named({"cc"})]);
  return printed;
}

tl::unexpected<Error> CutRow(const CsvReader& row, SkipCounts& skipped) {
  skipped.Add(SkipKind::kShortRow);
  return Fail("line {}: cut: the last row is incomplete, and the rest of the report is lost",
              row.line());
}

Status ReadLong(CsvReader& row, std::vector<PrintedLaunch>& launches, SkipCounts& skipped) {
  const CsvReader::Column name = row.Named({"metricname"});
  const CsvReader::Column unit = row.Named({"metricunit"});
  const CsvReader::Column value = row.Named({"metricvalue", "average"});
  const CsvReader::Column message = row.Named({"ruledescription"});
  const CsvReader::Column kernel = row.Named({"kernelname"});
  // The rows of one launch agree in all of these.
  const std::array identity{
      row.Named({"id"}),       row.Named({"processid"}), kernel,
      row.Named({"gridsize"}), row.Named({"blocksize"}), row.Named({"device"})};
  std::map<std::string, size_t> positions;
  for (;;) {
    KW_TRY(const bool more, row.Next());
    if (!more) return {};
    if (row.IsCut(*value + 1) && row.cell_count() > 1) return CutRow(row, skipped);
    // The profiler's own messages may come between rows.
    if (row.cell_count() <= *name || row[kernel].empty()) {
      skipped.Add(SkipKind::kLineBetweenRows);
      continue;
    }
    std::string key;
    for (const CsvReader::Column column : identity) key.append(row[column]).push_back('\n');
    const auto [position, is_new] = positions.try_emplace(key, launches.size());
    if (is_new) launches.push_back(StartLaunch(row));
    PrintedLaunch& launch = launches[position->second];
    if (!row[name].empty())
      launch.metrics.push_back(
          {std::string(row[name]), std::string(row[unit]), std::string(row[value]), row.line()});
    if (row[message].empty()) continue;
    const std::string_view kind = KindOfRule(row[row.Named({"ruletype"})]);
    launch.result.recommendations.push_back(
        {.rule = std::string(row[row.Named({"rulename"})]),
         .section = std::string(row[row.Named({"sectionname"})]),
         .kind = std::string(kind.empty() ? "info" : kind),
         .message = std::string(row[message]),
         .speedup_pct = ParsePercent(row[row.Named({"estimatedspeedup"})]),
         .speedup_is_local = Lowercase(row[row.Named({"estimatedspeeduptype"})]) == "local"});
  }
}

// "dram__bytes_read.sum [Gbyte]"
PrintedNcuMetric MetricWithUnit(std::string_view heading, std::string_view value, int64_t line) {
  return {std::string(Before(heading, " [")), std::string(Before(After(heading, " ["), "]")),
          std::string(value), line};
}

Status ReadWide(CsvReader& row, std::vector<PrintedLaunch>& launches, SkipCounts& skipped) {
  const std::vector<std::string>& headings = row.headings();
  const CsvReader::Column name = row.Named({"kernelname"});
  std::vector<std::string> units(headings.size());
  for (;;) {
    KW_TRY(const bool more, row.Next());
    if (!more) return {};
    if (row.IsCut(headings.size()) && row.cell_count() > 1) return CutRow(row, skipped);
    if (row.cell_count() <= *name) {
      skipped.Add(SkipKind::kLineBetweenRows);
      continue;
    }
    if (row[name].empty()) {
      for (size_t i = 0; i < units.size(); ++i) units[i] = row[i];
      continue;
    }
    PrintedLaunch& launch = launches.emplace_back(StartLaunch(row));
    for (size_t i = 0; i < headings.size(); ++i) {
      if (!Contains(headings[i], "__")) continue;
      PrintedNcuMetric& metric =
          launch.metrics.emplace_back(MetricWithUnit(headings[i], row[i], row.line()));
      if (metric.unit.empty()) metric.unit = units[i];
    }
  }
}

void AddExportedCell(const PrintedNcuMetric& cell, PrintedLaunch& printed) {
  Launch& launch = printed.result.launch;
  const std::string label = Lowercase(cell.name);
  if (label == "function name") launch.function_name = cell.value;
  if (label == "mangled name") launch.mangled_name = cell.value;
  if (label == "demangled name") launch.kernel_name = cell.value;
  if (label == "device name") launch.gpu = cell.value;
  if (label == "grid size") launch.grid_size = ParseDimensions(cell.value);
  if (label == "block size") launch.block_size = ParseDimensions(cell.value);
  if (label == "estimated speedup") launch.estimated_speedup_pct = ParsePercent(cell.value);
  if (ContainsAny(label, {"__", "memory_"})) printed.metrics.push_back(cell);
}

Status ReadExport(CsvReader& row, std::vector<PrintedLaunch>& launches, SkipCounts& skipped) {
  for (size_t i = 1; i < row.headings().size() && ParseInteger(row.headings()[i]); ++i) {
    Launch& launch = launches.emplace_back().result.launch;
    launch.source_type = "ncu_csv";
    launch.launch_id = ParseInteger(row.headings()[i]);
  }
  for (;;) {
    KW_TRY(const bool more, row.Next());
    if (!more) return {};
    if (row.IsCut(launches.size() + 1)) return CutRow(row, skipped);
    for (size_t i = 0; i < launches.size(); ++i)
      AddExportedCell(MetricWithUnit(row[0], row[i + 1], row.line()), launches[i]);
  }
}

bool Probe(const Input& input) { return FindTable(input) || FindExport(input); }

Status Read(const Input& input, const ReadOptions& options, Contents& contents) {
  std::vector<PrintedLaunch> launches;
  Status status;
  if (std::optional<CsvReader> table = FindTable(input)) {
    status = table->Named({"metricname"}) ? ReadLong(*table, launches, contents.skipped)
                                          : ReadWide(*table, launches, contents.skipped);
  } else if (std::optional<CsvReader> exported = FindExport(input)) {
    status = ReadExport(*exported, launches, contents.skipped);
  }
  if (status && launches.empty()) return Fail("it has headings, but no launches below them");
  KW_CHECK(AddPrintedLaunches(std::move(launches), options, contents));
  return status;
}

}  // namespace

constexpr Reader kNcuCsvReader{.reads_text = true, .probe = Probe, .read = Read};

}  // namespace kw

#include "render/emulation_view.h"

#include <algorithm>
#include <map>

#include "render/result.h"
#include "render/verdicts.h"
#include "support/files.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Column::Kind;

constexpr size_t kMostFindingsOfOneKind = 5;
constexpr size_t kMostLackedShown = 30;
constexpr size_t kMostKernelsShown = 10;

// By EmulatorCheck.
constexpr auto kCheckLabels =
    std::to_array<std::string_view>({"bounds", "waits, LDS races", "hazards", "barriers",
                                     "uninitialized values", "bank conflicts, coalescing"});

std::string SizeText(std::vector<int64_t> size) {
  while (size.size() > 1 && size.back() == 1) size.pop_back();
  std::vector<std::string> parts;
  parts.reserve(size.size());
  for (const int64_t extent : size) parts.push_back(std::to_string(extent));
  return Join(parts, "×");
}

std::string LaunchText(const EmulationReport& report) {
  std::string text =
      Format("{} · grid {} · {} threads · wave{}", report.architecture, SizeText(report.grid),
             SizeText(report.workgroup_size), report.wave_size);
  if (report.dynamic_lds_bytes > 0)
    text += Format(" · {} bytes of dynamic LDS", Grouped(report.dynamic_lds_bytes));
  return text;
}

Tone ToneOf(EmulationVerdict verdict) {
  if (verdict == EmulationVerdict::kPassed) return Tone::kGood;
  return verdict == EmulationVerdict::kFailed ? Tone::kBad : Tone::kWarning;
}

void DrawChecks(const EmulationReport& report, Page& page) {
  std::vector<std::string> checked;
  std::vector<std::string> skipped;
  for (size_t i = 0; i < kCheckLabels.size(); ++i) {
    const bool is_on = std::ranges::count(report.checks, static_cast<EmulatorCheck>(i)) > 0;
    (is_on ? checked : skipped).emplace_back(kCheckLabels[i]);
  }
  if (!checked.empty()) page.Fact("Checked", Join(checked, ", ") + "; for these arguments only");
  if (!skipped.empty()) page.Fact("Not checked", Join(skipped, ", "), Tone::kWarning);
}

void DrawTotals(const EmulationReport& report, Page& page) {
  const ExecutionCounts& counts = report.counts;
  const std::string workgroups =
      report.completed ? Counted(report.workgroups, "workgroup")
                       : Format("{} of {} to the end", Grouped(report.ended_workgroups),
                                Counted(report.workgroups, "workgroup"));
  page.Fact("Ran", Format("{}, {}", workgroups, Counted(counts.executions, "wave instruction")));
  if (counts.lds_cycles) {
    page.Fact("LDS",
              Format("{}, of which {} are bank conflicts", Counted(*counts.lds_cycles, "cycle"),
                     Grouped(counts.lds_conflict_cycles().value_or(0))));
  }
  if (counts.cache_lines) {
    page.Fact("Global",
              Format("{} touched, where {} would do", Counted(*counts.cache_lines, "cache line"),
                     Grouped(counts.fewest_cache_lines.value_or(0))));
  }
  std::vector<std::string> saved;
  for (const EmulatedBuffer& buffer : report.buffers) {
    if (!buffer.saved_path.empty())
      saved.emplace_back(saved.empty() ? buffer.saved_path : FileNameOf(buffer.saved_path));
  }
  if (!saved.empty())
    page.Fact("Saved",
              Join(saved, ", ") + (report.completed ? "" : ", as they were when it stopped"));
}

// "at 0x1a4 from gemm.hip:12"
std::string PlaceText(const Value& address, const Value& source) {
  const std::string text = Format("at {:#x}", address.integer().value_or(0));
  return source.is_text() ? Format("{} from {}", text, FileNameOf(source.text())) : text;
}

std::string WaveText(const Value& evidence) {
  std::string text = Format("wave {} of workgroup ({})", PlainText(evidence["wave"]),
                            Join(TextsOf(evidence["workgroup"]), ", "));
  if (const Count lane = evidence["lane"].integer()) text = Format("lane {} of {}", *lane, text);
  const int64_t count = evidence["count"].integer().value_or(1);
  return count > 1 ? Format("{} times, first in {}", Grouped(count), text) : "in " + text;
}

void DrawFinding(const Finding& finding,
                 const std::map<std::string_view, std::string_view>& line_texts, Page& page) {
  const Value& evidence = finding.evidence;
  page.Space();
  page.Fact(NameOf(finding.severity), Format("{}: {}", finding.id, finding.message),
            ToneOf(finding.severity));
  const std::string_view instruction = evidence["instruction"].text();
  const auto line = line_texts.find(evidence["source"].text());
  // In assembly, the line is the instruction.
  const bool adds_to_instruction = line != line_texts.end() && !line->second.empty() &&
                                   !instruction.starts_with(Before(line->second, " "));
  if (adds_to_instruction) page.Fact("  line", line->second);
  if (!instruction.empty()) {
    page.Fact("  instruction", Format("{}, {}", instruction,
                                      PlaceText(evidence["address"], evidence["inlined_from"])));
  }
  if (!evidence["wave"].is_null()) page.Fact("  seen", WaveText(evidence));
  if (!evidence["other_address"].is_null()) {
    page.Fact("  other", Format("{}, {}, in wave {}", evidence["other_instruction"].text(),
                                PlaceText(evidence["other_address"], evidence["other_source"]),
                                PlainText(evidence["other_wave"])));
  }
  if (!finding.suggestion.empty()) page.Fact("  try", finding.suggestion);
}

void DrawFindings(const EmulationReport& report, Page& page) {
  std::map<std::string_view, std::string_view> line_texts;
  if (report.lines) {
    for (const EmulatedLine& line : *report.lines) line_texts.emplace(line.source, line.text);
  }
  std::map<std::string_view, size_t> counts;
  for (const Finding& finding : report.findings) {
    if (++counts[finding.id] <= kMostFindingsOfOneKind) DrawFinding(finding, line_texts, page);
  }
  std::vector<std::string> left_out;
  for (const auto& [id, count] : counts) {
    if (count > kMostFindingsOfOneKind)
      left_out.push_back(Format("{} more of {}", Grouped(count - kMostFindingsOfOneKind), id));
  }
  if (left_out.empty()) return;
  page.Space();
  page.Paragraph(Format("And {}. `--table findings` lists them all.", JoinWithAnd(left_out)),
                 Tone::kFaint);
}

// "512 / 64", of what was taken and the least that would do.
Value AgainstFewest(Count taken, Count fewest) {
  return taken ? Value(Format("{} / {}", Shown(taken), Shown(fewest))) : Value("");
}

// For instructions or lines. `cells_of` gives the cells that are not counts.
template <typename Row>
Table CountsTable(const std::vector<Row>& rows, std::vector<Column> leading,
                  std::vector<Column> trailing,
                  const std::function<Value::Object(size_t)>& cells_of) {
  ExecutionCounts total;
  for (const Row& row : rows) total.Add(row.counts);
  std::vector<Column> columns = {{.name = "mark", .heading = " "}};
  columns.insert(columns.end(), leading.begin(), leading.end());
  columns.push_back({.name = "executions", .kind = kNumber});
  if (total.lds_cycles)
    columns.push_back({.name = "lds", .heading = "LDS cycles", .kind = kNumber});
  if (total.cache_lines)
    columns.push_back({.name = "global", .heading = "cache lines", .kind = kNumber});
  if (std::ranges::any_of(rows, [](const Row& row) { return row.severity.has_value(); }))
    columns.push_back({.name = "findings", .dispensable = 1});
  columns.insert(columns.end(), trailing.begin(), trailing.end());

  Value::List records;
  std::vector<Tone> tones;
  records.reserve(rows.size());
  tones.reserve(rows.size());
  for (const Row& row : rows) {
    const ExecutionCounts& counts = row.counts;
    Tone tone = counts.executions == 0 ? Tone::kFaint : Tone::kPlain;
    if (row.is_hot) tone = Tone::kStrong;
    if (row.severity) tone = ToneOf(*row.severity);
    tones.push_back(tone);
    records.emplace_back(
        Merged(cells_of(records.size()),
               {{"mark", Format("{}{}", row.severity ? "!" : "", row.is_hot ? ">" : "")},
                {"executions", counts.executions},
                {"lds", AgainstFewest(counts.lds_cycles, counts.fewest_lds_cycles)},
                {"global", AgainstFewest(counts.cache_lines, counts.fewest_cache_lines)},
                {"findings", Join(row.finding_ids, ", ")}}));
  }
  Table table = Table::Of(std::move(columns), std::move(records));
  table.tone = [tones = std::move(tones)](size_t row, size_t /*column*/) { return tones[row]; };
  return table;
}

void DrawListing(const EmulationReport& report, Page& page) {
  constexpr std::string_view kLegend =
      "! has a finding, > is hot, and after a / is the fewest that would do";
  const std::vector<EmulatedLine>& lines = *report.lines;
  const std::vector<EmulatedInstruction>& instructions = *report.instructions;
  if (!lines.empty()) {
    page.Section("By line", kLegend);
    page.Add(
        CountsTable(lines, {{.name = "source"}}, {{.name = "text", .kind = kName}}, [&](size_t i) {
          return Value::Object{{"source", TextOrNull(FileNameOf(lines[i].source))},
                               {"text", lines[i].text}};
        }));
  }
  std::vector<Column> leading = {{.name = "address", .kind = kNumber}};
  if (!lines.empty()) leading.push_back({.name = "source", .dispensable = 2});
  const auto is_called = [&](const EmulatedInstruction& one) {
    return one.function != report.kernel_name;
  };
  if (std::ranges::any_of(instructions, is_called))
    leading.push_back({.name = "function", .kind = kName, .dispensable = 3});
  page.Section("Listing", kLegend);
  page.Add(
      CountsTable(instructions, leading, {{.name = "instruction", .kind = kProse}}, [&](size_t i) {
        const EmulatedInstruction& one = instructions[i];
        const bool starts_function = i == 0 || one.function != instructions[i - 1].function;
        return Value::Object{{"address", Format("{:#x}", one.address)},
                             {"source", FileNameOf(one.source)},
                             {"function", starts_function ? ShortName(one.function) : ""},
                             {"instruction", one.instruction}};
      }));
}

void DrawUnsupportedKernels(const InstructionSupportReport& report, Page& page) {
  Value::List rows;
  for (const KernelSupport& kernel : report.kernels) {
    if (kernel.is_emulated || rows.size() == kMostKernelsShown) continue;
    rows.emplace_back(Value::Object{{"index", kernel.index},
                                    {"kernel", ShortName(kernel.kernel_name)},
                                    {"architecture", TextOrNull(kernel.architecture)},
                                    {"lacks", kernel.reason + Join(kernel.not_emulated, ", ")}});
  }
  if (rows.empty()) return;
  const int64_t unsupported = report.kernels_checked() - report.kernels_emulated();
  page.Section("Kernels",
               std::cmp_equal(rows.size(), unsupported)
                   ? ""
                   : Format("the first {}; --filter 'not is_emulated' lists all", rows.size()));
  page.Add(Table::Of({{.name = "index", .kind = kNumber},
                      {.name = "kernel", .kind = kName},
                      {.name = "architecture"},
                      {.name = "lacks", .kind = kProse}},
                     std::move(rows)));
}

}  // namespace

std::string VerdictText(const EmulationReport& report) {
  const auto count_of = [&](Severity severity) {
    return std::ranges::count(report.findings, severity, &Finding::severity);
  };
  const int64_t errors = count_of(Severity::kError);
  const int64_t warnings = count_of(Severity::kWarning);
  const std::string and_warnings =
      warnings > 0 ? Format(", and {}", Counted(warnings, "warning")) : "";
  switch (report.verdict) {
    case EmulationVerdict::kPassed:
      if (report.checks.empty()) return "Ran to the end, with no checks";
      return Format("Passed: no errors{}", and_warnings);
    case EmulationVerdict::kFailed:
      return Format("Failed: {}{}{}", Counted(errors, "error"), and_warnings,
                    report.completed ? "" : "; it did not run to the end");
    case EmulationVerdict::kNotEmulated:
      return Format("No verdict: it needs something that is not emulated{}",
                    errors > 0 ? Format(", and had {} before that", Counted(errors, "error")) : "");
    case EmulationVerdict::kStopped:
      break;
  }
  return "Stopped: a wave reached the limit on its instructions";
}

Table FindingsTable(const EmulationReport& report) {
  std::vector<Column> columns;
  for (const std::string_view name : Split("id severity source message instruction address "
                                           "workgroup wave lane count other_instruction "
                                           "other_address other_source other_wave suggestion",
                                           ' '))
    columns.push_back({.name = std::string(name)});
  Value::List rows;
  rows.reserve(report.findings.size());
  for (const Finding& finding : report.findings)
    rows.emplace_back(Merged(ToObject(finding), finding.evidence.object()));
  return Table::Of(std::move(columns), std::move(rows));
}

void DrawEmulation(const EmulationReport& report, bool shows_listing, Page& page) {
  page.Space();
  page.Fact("Verdict", VerdictText(report), ToneOf(report.verdict));
  page.Fact("Kernel", Format("{} · {}", ShortName(report.kernel_name), LaunchText(report)));
  DrawChecks(report, page);
  DrawTotals(report, page);
  DrawFindings(report, page);
  page.Warnings(report.notes);
  if (shows_listing) DrawListing(report, page);
}

void DrawInstructionSupport(const InstructionSupportReport& report, Page& page) {
  const int64_t emulated = report.kernels_emulated();
  const int64_t checked = report.kernels_checked();
  page.Space();
  page.Fact("Emulated",
            Format("every instruction of {} of {} ({:.2f}%). Nothing was run.", Grouped(emulated),
                   Counted(checked, "kernel"), Percent(emulated, checked)),
            emulated == checked && checked > 0 ? Tone::kGood : Tone::kWarning);
  if (!report.not_emulated.empty()) {
    const size_t shown = std::min(report.not_emulated.size(), kMostLackedShown);
    page.Section("Not emulated", shown == report.not_emulated.size()
                                     ? ""
                                     : Format("{} of {}; --table not_emulated lists all", shown,
                                              Grouped(std::ssize(report.not_emulated))));
    page.Add(
        TableOf({{.name = "what"},
                 {.name = "kernels", .kind = kNumber},
                 {.name = "instructions", .kind = kNumber},
                 {.name = "example", .kind = kProse}},
                std::vector(report.not_emulated.begin(), report.not_emulated.begin() + shown)));
  }
  DrawUnsupportedKernels(report, page);
}

}  // namespace kw

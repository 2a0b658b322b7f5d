// The views of `gemm explain` are in gemm_explanation_view.cc.
#include "render/gemm_view.h"

#include <algorithm>
#include <map>

#include "render/record_table.h"
#include "support/files.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Column::Kind;

// A column for each field that is no object in some verdict, in the order that they are met. So
// `case` has an empty column unless every solution failed in one.
Table CsvOf(const std::vector<gemm::SolutionVerdict>& verdicts) {
  Value::List rows;
  rows.reserve(verdicts.size());
  for (const gemm::SolutionVerdict& verdict : verdicts) {
    Value::Object row = ToObject(verdict);
    std::erase_if(row, [](const Value::Member& cell) { return cell.value.is_object(); });
    rows.emplace_back(std::move(row));
  }
  return Table::OfAllKeys(std::move(rows));
}

// One mistake can give thousands of faults, so people see only the first few of each kind.
class FaultLimit {
 public:
  // Counts one more, and says whether it is to be shown.
  bool Admit(std::string_view id) {
    constexpr int kMostOfOneKind = 10;
    const int count = ++counts_[id];
    if (count > kMostOfOneKind) is_cut_ = true;
    return count <= kMostOfOneKind;
  }

  std::string_view remark() const { return is_cut_ ? " --json lists them all." : ""; }

 private:
  std::map<std::string_view, int> counts_;
  bool is_cut_ = false;
};

void DrawListing(const gemm::Listing& listing, Page& page) {
  Value::List rows;
  int64_t solutions = 0;
  int64_t sizes = 0;
  for (const gemm::ListedTable& table : listing.files) {
    rows.emplace_back(
        Merged(ToObject(table), {{"file", FileNameOf(table.file_path)},
                                 {"features", TextOrNull(Join(table.features, " "))}}));
    solutions += table.solution_count;
    sizes += table.size_count;
  }
  if (!rows.empty())
    page.Add(KnownColumns({{"architecture", "arch"},
                           {"compute_units", "CUs", kNumber},
                           {"transposes", "op"},
                           {"types"},
                           {"features"},
                           {"library_type", "table"},
                           {"solution_count", "solutions", kNumber},
                           {"size_count", "sizes", kNumber},
                           {.name = "file", .kind = kName, .dispensable = 1}},
                          std::move(rows)));
  page.Space();
  page.Paragraph(Format("{} and {} in {}.", Counted(solutions, "solution"), Counted(sizes, "size"),
                        Counted(std::ssize(listing.files), "table")));
}

void DrawCheck(const gemm::CheckReport& report, Page& page) {
  FaultLimit limit;
  for (const gemm::LibraryFault& fault : report.faults) {
    const bool is_shown = limit.Admit(fault.id.text());
    if (!is_shown) continue;
    page.Paragraph(Format("{}: {}", fault.id.text(), fault.file_path), Tone::kBad);
    page.Paragraph(fault.message);
    page.Space();
  }
  const std::string faults =
      report.passed() ? "No fault" : Counted(std::ssize(report.faults), "fault");
  page.Paragraph(Format("{} in {} and {}.{}", faults, Counted(report.shard_count, "shard"),
                        Counted(report.solution_count, "solution"), limit.remark()),
                 report.passed() ? Tone::kGood : Tone::kBad);
  page.Warnings(report.notes);
}

void DrawPrune(const gemm::PruneReport& report, Page& page) {
  page.Paragraph(Format("{} has {} of {} problem types, in {} instead of {}.", report.output_path,
                        Grouped(report.problem_types_after), Grouped(report.problem_types_before),
                        BytesText(report.bytes_after), BytesText(report.bytes_before)));
  page.Warnings(report.notes);
}

void DrawFailure(const gemm::SolutionVerdict& verdict, Page& page) {
  const std::string path = verdict.file_path.value_or("");
  page.Title(Format("Solution {}: {}", verdict.index, verdict.id), FileNameOf(path));
  page.Fact("Fault", verdict.message, Tone::kBad);
  if (verdict.address) page.Fact("At", Format("{:#x}: {}", *verdict.address, verdict.instruction));
  page.Fact("Kernel", verdict.failing_kernel.empty() ? verdict.kernel_name.value_or("")
                                                     : verdict.failing_kernel);
  if (const auto& problem = verdict.failing_case)
    page.Fact("Case", Format("{} with beta {} {}", problem->SizeText(), PlainText(problem->beta),
                             Join(problem->epilogue, " ")));
}

void DrawVerdicts(const gemm::VerifyReport& report, Page& page) {
  FaultLimit limit;
  std::map<std::string_view, int64_t> skips_by_reason;
  for (const gemm::SolutionVerdict& verdict : report.solutions) {
    if (verdict.status == gemm::VerdictStatus::kSkipped) ++skips_by_reason[verdict.message];
    if (verdict.status != gemm::VerdictStatus::kFailed) continue;
    const bool is_shown = limit.Admit(verdict.id);
    if (is_shown) DrawFailure(verdict, page);
  }
  page.Space();
  for (const auto& [reason, count] : skips_by_reason)
    page.Paragraph(Format("{} skipped: {}", Grouped(count), reason), Tone::kWarning);
  page.Paragraph(
      Format("{} passed, {} failed, {} skipped, in the emulator.{}", Grouped(report.passed),
             Grouped(report.failed), Grouped(report.skipped), limit.remark()),
      report.is_success() ? Tone::kGood : Tone::kBad);
}

void DrawWhatWasBuilt(const gemm::BuildReport& report, Page& page) {
  const bool has_library = !report.library_path.empty();
  if (has_library)
    page.Title(report.library_path, BytesText(report.library_bytes));
  else
    page.Title(report.sources_path, "");
  page.Fact("Solutions", Format("{} in {}, from {}", Grouped(report.solution_count),
                                Counted(report.shard_count, "shard"),
                                Counted(report.logic_file_count, "logic file")));
  page.Fact("Kernels",
            Format("{} and {}; {} generated now", Counted(report.kernel_count, "GEMM kernel"),
                   Counted(report.support_kernel_count, "support kernel"),
                   Grouped(report.generated_count)));
  std::vector<std::string> stages;
  stages.reserve(report.stages.size());
  for (const gemm::StageTime& stage : report.stages)
    stages.push_back(Format("{} {}", NameOf(stage.name), TimeText(stage.time_ms * 1000)));
  page.Fact("Time", Join(stages, ", "));
  if (has_library && !report.sources_path.empty()) page.Fact("Assembly", report.sources_path);
}

void DrawUnsupported(const gemm::BuildReport& report, BuildDetail detail, Page& page) {
  page.Section(report.is_built ? "Left out" : "Cannot be generated",
               Counted(report.unsupported_count, "solution"));
  Value::List rows;
  rows.reserve(report.unsupported.size());
  for (const gemm::UnsupportedGroup& group : report.unsupported) {
    rows.emplace_back(Value::Object{
        {"architecture", group.architecture}, {"count", group.count()}, {"reason", group.reason}});
  }
  page.Add(Table::Of(
      {{"architecture", "arch"}, {"count", "solutions", kNumber}, {"reason", "because of", kProse}},
      std::move(rows)));
  if (detail != BuildDetail::kEachUnsupportedSolution) return;
  for (const gemm::UnsupportedGroup& group : report.unsupported) {
    for (const gemm::SolutionPlace& place : group.solutions)
      page.Paragraph(Format("{}:{}: {}", place.file_path, place.line, group.reason));
  }
}

void DrawBuild(const gemm::BuildReport& report, BuildDetail detail, Page& page) {
  // Problems go to standard error, and are then all that there is to say.
  if (!report.problems.empty()) return;
  if (report.is_built && detail == BuildDetail::kOnlyFailure) return;
  if (report.is_built) DrawWhatWasBuilt(report, page);
  if (!report.unsupported.empty()) DrawUnsupported(report, detail, page);
  if (!report.is_built) {
    const bool has_supported = std::ranges::any_of(
        report.architectures,
        [](const gemm::ArchitectureCoverage& coverage) { return coverage.supported_count != 0; });
    page.Space();
    page.Paragraph(
        has_supported
            ? "Nothing was written. --skip-unsupported builds the rest, and -v 2 lists these."
            : "Nothing was written, since no solution can be built.",
        Tone::kBad);
  }
  page.Warnings(report.notes);
}

}  // namespace

ResultViews ViewsOf(const gemm::Listing& listing) {
  return {.draw = [&](Page& page) { DrawListing(listing, page); },
          .csv = [&] { return PlainFieldsTable(listing.files); }};
}

ResultViews ViewsOf(const gemm::CheckReport& report) {
  return {.draw = [&](Page& page) { DrawCheck(report, page); },
          .csv = [&] { return PlainFieldsTable(report.faults); }};
}

ResultViews ViewsOf(const gemm::PruneReport& report) {
  return {.draw = [&](Page& page) { DrawPrune(report, page); }};
}

ResultViews ViewsOf(const gemm::VerifyReport& report) {
  return {.draw = [&](Page& page) { DrawVerdicts(report, page); },
          .csv = [&] { return CsvOf(report.solutions); }};
}

ResultViews ViewsOf(const gemm::BuildReport& report, BuildDetail detail) {
  return {.draw = [&, detail](Page& page) { DrawBuild(report, detail, page); },
          .csv = [&] { return PlainFieldsTable(report.architectures); }};
}

}  // namespace kw

#include <algorithm>

#include "analysis/scanner.h"
#include "cli/eval_commands.h"
#include "cli/show.h"
#include "eval/run_diff.h"
#include "render/runs_view.h"
#include "support/encoding.h"

namespace kw {
namespace {

// Whether the command draws its own view, and not data or the one table that the user chose.
bool DrawsPage(const OutputArguments& output) {
  const bool is_for_people =
      output.format == OutputFormat::kText || output.format == OutputFormat::kMarkdown;
  return is_for_people && output.selection.empty();
}

// A command may leave anything in its output folder, such as logs, and that is no fault.
bool HoldsOnlyOtherFiles(const std::string& folder) {
  ScanOptions options;
  options.read.wanted = [](const Kernel&) { return false; };
  const Report report = Scanner(std::move(options)).Scan({folder});
  const auto is_about_folder = [&](const Problem& problem) { return problem.file_path == folder; };
  return report.files_read == 0 && std::ranges::all_of(report.problems, is_about_folder);
}

Status ShowEvalRun(const Run& run, const OutputArguments& output) {
  const KeptEvalRun kept{.header = run.file().header,
                         .state = run.file().eval,
                         .run_folder = run.folder(),
                         .results = run.Results<Evaluation>()};
  return Show(output, kept, ViewsOf(kept));
}

Status ShowSweepRun(const Run& run, int64_t top, const OutputArguments& output) {
  const KeptSweepRun kept{.header = run.file().header,
                          .state = run.file().sweep,
                          .run_folder = run.folder(),
                          .results = run.Results<SweepJobResult>()};
  return Show(output, kept, ViewsOf(kept, top));
}

Status ShowProfileRun(const Run& run, const OutputArguments& output) {
  // Its tables are in its report, which `analyze` prints.
  if (output.format == OutputFormat::kCsv && output.selection.empty())
    return WriteFile(output.path, "");
  const KeptProfileRun kept{.header = run.file().header,
                            .run_folder = run.folder(),
                            .results = run.Results<ProfilerExit>()};
  return Show(output, kept, ViewsOf(kept));
}

// `diff` reads its --filter as one on kernels. Here it is on the rows of the runs' own results.
Result<OutputArguments> OutputOfRunDiff(const DiffArguments& arguments,
                                        const DiffArguments& of_artifacts) {
  OutputArguments output = arguments.output;
  if (arguments.query.filter) output.selection.filter = arguments.query.filter;
  const Selection filter_alone{.table = output.selection.table, .filter = output.selection.filter};
  const bool filters_kernels =
      output.selection.table.empty() && !TableQuery::Compile(InfoOf<RunDiffReport>(), filter_alone);
  if (arguments.query.fail_on || arguments.query.kernel || filters_kernels)
    return FailUsage(
        "--fail-on, --filter and --kernel are for kernels; give them the runs' artifacts, {} and "
        "{}",
        of_artifacts.old_path, of_artifacts.new_path);
  KW_CHECK(CheckSelectionSuits(output, /*top=*/std::nullopt));
  return output;
}

}  // namespace

Result<Outcome> RunRunsList(const RunsArguments& arguments) {
  constexpr int64_t kRunsOnPage = 20;
  OutputArguments output = arguments.output;
  int64_t most = arguments.top.value_or(DrawsPage(output) ? kRunsOnPage : INT64_MAX);
  // A filter or a sort has to see every run before the first are taken.
  if (!output.selection.empty()) {
    output.selection.top = arguments.top;
    most = INT64_MAX;
  }
  std::vector<std::string> problems;
  KW_TRY(const RunList list, ListRuns(most, problems));
  KW_CHECK(Show(output, list, ViewsOf(list)));
  for (const std::string& problem : problems) Complain(Printable(problem));
  return problems.empty() ? Outcome::kDone : Outcome::kInputFailed;
}

Result<Outcome> RunRunsShow(const RunsArguments& arguments) {
  KW_CHECK(CheckSelectionSuits(arguments.output, arguments.top));
  KW_TRY(const Run run, Run::Load(arguments.ids.empty() ? "latest" : arguments.ids.front()));
  switch (run.kind()) {
    case RunKind::kEval:
      KW_CHECK(ShowEvalRun(run, arguments.output));
      break;
    case RunKind::kSweep:
      KW_CHECK(ShowSweepRun(run, arguments.top.value_or(kTrialsOnPage), arguments.output));
      break;
    case RunKind::kProfile:
      KW_CHECK(ShowProfileRun(run, arguments.output));
      break;
  }
  return Outcome::kDone;
}

Result<Outcome> RunRunsRemove(const RunsArguments& arguments) {
  for (const std::string& id : arguments.ids) KW_CHECK(RemoveRun(id));
  return Outcome::kDone;
}

// Their compiled kernels and reports are compared too: in full for people, and by path for
// programs.
Result<Outcome> RunDiffOfRuns(const DiffArguments& arguments) {
  KW_TRY(const Run older, Run::Load(arguments.old_path));
  KW_TRY(const Run newer, Run::Load(arguments.new_path));
  KW_TRY(const RunDiffReport diff, DiffRuns(older, newer));
  DiffArguments of_artifacts = arguments;
  of_artifacts.old_path = older.ArtifactFolder("");
  of_artifacts.new_path = newer.ArtifactFolder("");
  if (newer.kind() == RunKind::kProfile) return RunDiff(of_artifacts);

  KW_TRY(const OutputArguments shown, OutputOfRunDiff(arguments, of_artifacts));
  KW_TRY(Output output, Output::Open(shown.path));
  KW_CHECK(WriteResultOrHtml("runs", diff, ViewsOf(diff), shown.format, shown.selection, output));
  const bool goes_on = diff.artifacts && DrawsPage(shown) && shown.path.empty() &&
                       !HoldsOnlyOtherFiles(of_artifacts.old_path) &&
                       !HoldsOnlyOtherFiles(of_artifacts.new_path);
  if (goes_on) output.Write("\n");
  KW_CHECK(output.Commit());
  return goes_on ? RunDiff(of_artifacts) : Outcome::kDone;
}

}  // namespace kw

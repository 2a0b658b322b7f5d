#include <algorithm>

#include "analysis/scanner.h"
#include "cli/eval_commands.h"
#include "eval/run_diff.h"
#include "render/data.h"
#include "render/eval_view.h"
#include "render/runs_view.h"
#include "support/encoding.h"
#include "support/files.h"
#include "support/objects.h"

namespace kw {
namespace {

bool IsForPeople(OutputFormat format) {
  return format == OutputFormat::kText || format == OutputFormat::kMarkdown;
}

// A command may leave anything in its output folder, such as logs, and that is no fault.
bool HoldsOnlyOtherFiles(const std::string& folder) {
  ScanOptions options;
  options.read.wanted = [](const Kernel&) { return false; };
  const Report report = Scanner(std::move(options)).Scan({folder});
  const auto is_about_folder = [&](const Problem& problem) { return problem.file_path == folder; };
  return report.files_read == 0 && std::ranges::all_of(report.problems, is_about_folder);
}

}  // namespace

Result<Outcome> RunRunsList(const RunsArguments& arguments) {
  std::vector<std::string> problems;
  const int64_t most =
      arguments.top.value_or(IsForPeople(arguments.output.format) ? 20 : INT64_MAX);
  KW_TRY(const Value::List headers, ListRuns(most, problems));
  KW_TRY(Output output, Output::Open(arguments.output.path));
  WriteRunList(headers, arguments.output.format, output);
  KW_CHECK(output.Commit());
  for (const std::string& problem : problems) Complain(Printable(problem));
  return problems.empty() ? Outcome::kDone : Outcome::kInputFailed;
}

Result<Outcome> RunRunsShow(const RunsArguments& arguments) {
  KW_TRY(const Run run, Run::Load(arguments.ids.empty() ? "latest" : arguments.ids.front()));
  KW_TRY(Output output, Output::Open(arguments.output.path));
  const OutputFormat format = arguments.output.format;
  const Value::List results = run.Results();
  const Value whole =
      Merged(run.header().object(), {{"run_folder", run.folder()}, {"results", results}});
  if (IsForPeople(format)) WriteRunHeader(whole, format, output);
  if (format == OutputFormat::kJson || (whole["kind"] == "sweep" && whole["report"].is_null()))
    WriteData(whole, [&] { return FlatTable(results, {"parameters", "metrics"}); }, format, output);
  else if (whole["kind"] == "sweep")
    WriteSweepReport(whole["report"], arguments.top.value_or(10), format, output);
  else if (whole["kind"] == "eval" && results.size() == 1)
    WriteEvaluation(results.front(), format, output);
  else if (whole["kind"] == "eval")
    WriteBatch(
        Value::Object{{"run_id", run.id()}, {"summary", Summarise(results)}, {"results", results}},
        format, output);
  KW_CHECK(output.Commit());
  return Outcome::kDone;
}

Result<Outcome> RunRunsRemove(const RunsArguments& arguments) {
  for (const std::string& id : arguments.ids) {
    KW_TRY(const Run run, Run::Load(id));
    const Descriptor lock = TryLock(run.folder());
    if (!lock) return Fail("the run {} is still going in another process", run.id());
    RemoveAll(run.folder());
    if (Exists(run.folder())) return Fail("cannot remove {}", run.folder());
  }
  return Outcome::kDone;
}

// Their compiled kernels and reports are compared too: in full for people, and by path for
// programs.
Result<Outcome> RunDiffOfRuns(const DiffArguments& arguments) {
  KW_TRY(const Run older, Run::Load(arguments.old_path));
  KW_TRY(const Run newer, Run::Load(arguments.new_path));
  KW_TRY(const Value::Object diff, DiffRuns(older, newer));
  DiffArguments artifacts = arguments;
  artifacts.old_path = older.ArtifactFolder("");
  artifacts.new_path = newer.ArtifactFolder("");
  if (newer.header()["kind"] == "profile") return RunDiff(artifacts);
  if (arguments.query.fail_on || arguments.query.filter || arguments.query.kernel)
    return FailUsage(
        "--fail-on, --filter and --kernel are for kernels; give them the runs' artifacts, {} and "
        "{}",
        artifacts.old_path, artifacts.new_path);
  KW_TRY(Output output, Output::Open(arguments.output.path));
  const bool has_artifacts =
      !NamesIn(artifacts.old_path).empty() && !NamesIn(artifacts.new_path).empty();
  WriteRunDiff(Merged(diff, {{"artifacts", has_artifacts ? Value(Value::List{artifacts.old_path,
                                                                             artifacts.new_path})
                                                         : Value()}}),
               arguments.output.format, output);
  const bool goes_on = has_artifacts && IsForPeople(arguments.output.format) &&
                       arguments.output.path.empty() && !HoldsOnlyOtherFiles(artifacts.old_path) &&
                       !HoldsOnlyOtherFiles(artifacts.new_path);
  if (goes_on) output.Write("\n");
  KW_CHECK(output.Commit());
  return goes_on ? RunDiff(artifacts) : Outcome::kDone;
}

}  // namespace kw

// `emulate`, which runs an AMD kernel on the CPU.
#include <algorithm>

#include "cli/kernel_query.h"
#include "cli/options.h"
#include "cli/show.h"
#include "emulate/emulate.h"
#include "emulate/instruction_support.h"
#include "render/emulation_view.h"
#include "render/html/html.h"
#include "support/encoding.h"

namespace kw {
namespace {

struct EmulateArguments {
  std::vector<std::string> paths;
  QueryArguments query;
  std::optional<std::string> grid;
  std::optional<std::string> workgroup_size;
  emulate::EmulateRequest request;
  std::vector<std::string> skipped_checks;
  bool has_no_checks = false;
  bool shows_listing = false;
  bool is_brief = false;
  bool has_no_instructions = false;
  bool only_checks_instructions = false;
  OutputArguments output;
};

std::vector<EmulatorCheck> ChecksToRun(const EmulateArguments& arguments) {
  std::vector<EmulatorCheck> checks;
  for (const std::string_view name : kEnumNames<EmulatorCheck>) {
    const bool is_skipped =
        arguments.has_no_checks || std::ranges::count(arguments.skipped_checks, name) > 0;
    if (!is_skipped) checks.push_back(*EnumNamed<EmulatorCheck>(name));
  }
  return checks;
}

emulate::CountTables TablesToMake(const EmulateArguments& arguments) {
  if (arguments.is_brief) return emulate::CountTables::kNone;
  return arguments.has_no_instructions ? emulate::CountTables::kLines
                                       : emulate::CountTables::kLinesAndInstructions;
}

Status CheckOutputSuits(const EmulateArguments& arguments) {
  const OutputArguments& output = arguments.output;
  if (output.format == OutputFormat::kHtml && arguments.only_checks_instructions)
    return FailUsage("--check-instructions has no HTML page");
  if (!output.selection.empty()) KW_CHECK(CheckSuitsTable(output.format));
  const RecordInfo& result = arguments.only_checks_instructions ? InfoOf<InstructionSupportReport>()
                                                                : InfoOf<EmulationReport>();
  KW_TRY(const TableQuery table, TableQuery::Compile(result, output.selection));
  const bool lacks_table =
      (table.path() == "lines" && arguments.is_brief) ||
      (table.path() == "instructions" && (arguments.is_brief || arguments.has_no_instructions));
  if (lacks_table)
    return FailUsage("--table {} is what --brief or --no-instructions leaves out", table.path());
  return {};
}

Result<emulate::EmulateRequest> CompileRequest(const EmulateArguments& arguments,
                                               Progress& progress) {
  if (arguments.paths.size() > 1) {
    return FailUsage(
        "one file or folder is run, so '{}' was not expected; each of the kernel's arguments needs "
        "its own --arg",
        Printable(arguments.paths[1]));
  }
  if (!arguments.grid)
    return FailUsage("--grid is needed: the number of workgroups, as in --grid 16 or --grid 4,4");
  emulate::EmulateRequest request = arguments.request;
  request.path = arguments.paths.front();
  KW_TRY(request.query, CompileQuery(arguments.query, /*for_diff=*/false, progress));
  KW_TRY(request.grid, emulate::ParseDimensions("--grid", *arguments.grid));
  if (arguments.workgroup_size) {
    KW_TRY(request.workgroup_size,
           emulate::ParseDimensions("--workgroup-size", *arguments.workgroup_size));
  }
  request.checks = ChecksToRun(arguments);
  request.tables = TablesToMake(arguments);
  if (Progress::IsWanted()) {
    const int64_t total = request.grid[0] * request.grid[1] * request.grid[2];
    request.progress = [&progress, total](emulator::LaunchProgress done) {
      const auto label = [&] {
        return Format("{} of {}, {}", Grouped(done.ended_workgroups), Counted(total, "workgroup"),
                      Counted(done.instructions, "instruction"));
      };
      progress.Draw(label, static_cast<double>(done.ended_workgroups) / static_cast<double>(total));
    };
  }
  return request;
}

Outcome OutcomeOf(const EmulationReport& report) {
  if (report.verdict == EmulationVerdict::kPassed) return Outcome::kDone;
  const bool has_error =
      std::ranges::count(report.findings, Severity::kError, &Finding::severity) > 0;
  const bool blames_kernel = has_error && report.verdict != EmulationVerdict::kNotEmulated;
  return blames_kernel ? Outcome::kCheckFailed : Outcome::kInputFailed;
}

// Why the status is not 0 always reaches standard error, unless it is on the screen already.
void ExplainStatus(const EmulationReport& report, const OutputArguments& output) {
  const bool is_on_screen =
      output.format == OutputFormat::kText && output.path.empty() && output.selection.empty();
  if (is_on_screen || report.verdict == EmulationVerdict::kPassed) return;
  Complain(VerdictText(report));
  for (const Finding& finding : report.findings) {
    if (finding.id == "unknown_instruction") Complain(Printable(finding.message));
  }
}

Result<Outcome> RunLaunch(const EmulateArguments& arguments) {
  Progress progress;
  KW_TRY(const emulate::EmulateRequest request, CompileRequest(arguments, progress));
  std::vector<std::string> inputs = request.arguments.values;
  inputs.push_back(request.path);
  KW_TRY(Output output, OpenOutput(arguments.output, inputs));
  KW_TRY(const EmulationReport report, emulate::Emulate(request));
  progress.Clear();

  Selection selection = arguments.output.selection;
  const bool shows_one_table = arguments.output.format == OutputFormat::kCsv || !selection.empty();
  if (arguments.shows_listing && shows_one_table && selection.table.empty())
    selection.table = "instructions";
  const ResultViews views{
      .draw = [&](Page& page) { DrawEmulation(report, arguments.shows_listing, page); },
      .csv = [&] { return FindingsTable(report); }};
  KW_CHECK(
      WriteResultOrHtml("emulation", report, views, arguments.output.format, selection, output));
  KW_CHECK(output.Commit());
  ExplainStatus(report, arguments.output);
  return OutcomeOf(report);
}

Result<Outcome> RunInstructionCheck(const EmulateArguments& arguments) {
  Progress progress;
  KW_TRY(const Query query, CompileQuery(arguments.query, /*for_diff=*/false, progress));
  KW_TRY(Output output, OpenOutput(arguments.output, arguments.paths));
  KW_TRY(const InstructionSupportReport report, emulate::CheckInstructions(arguments.paths, query));
  progress.Clear();
  const ResultViews views{.draw = [&](Page& page) { DrawInstructionSupport(report, page); }};
  KW_CHECK(WriteResult(report, views, arguments.output.format, arguments.output.selection, output));
  KW_CHECK(output.Commit());
  for (const Problem& problem : report.problems)
    Complain(Printable(Format("{}: {}", problem.file_path, problem.message)));
  const bool has_all =
      !report.kernels.empty() && report.kernels_emulated() == report.kernels_checked();
  return has_all && report.problems.empty() ? Outcome::kDone : Outcome::kInputFailed;
}

Result<Outcome> RunEmulate(const EmulateArguments& arguments) {
  if (arguments.shows_listing && (arguments.is_brief || arguments.has_no_instructions))
    return FailUsage("--listing shows what --brief or --no-instructions leaves out");
  KW_CHECK(CheckOutputSuits(arguments));
  return arguments.only_checks_instructions ? RunInstructionCheck(arguments) : RunLaunch(arguments);
}

void DefineEmulate(Command& command, EmulateArguments& arguments) {
  emulate::EmulateRequest& request = arguments.request;
  command.Add("PATH", arguments.paths, "AMD machine code, in a file or a folder")
      .Required()
      .Type("");
  command.Text("-k,--kernel", arguments.query.kernel, "INDEX|PATTERN",
               "The kernel, by index, name, glob or regular expression");
  command.List("--arch", arguments.query.architectures, "ARCH,...",
               "Only code that these architectures or GPUs run; also the target of assembly that "
               "names none");
  const Option grid = command.Text("--grid", arguments.grid, "X[,Y,Z]", "The workgroups to launch");
  command.Text("--workgroup-size,--block-size", arguments.workgroup_size, "X[,Y,Z]",
               "Threads (default: what the metadata requires, or Triton's)");
  command.Number("--dynamic-lds,--dynamic-shared", request.dynamic_lds_bytes, 0, UINT32_MAX,
                 "Bytes of LDS that the launch adds (default: Triton's, or 0)");
  const Option values = command.Repeated("--arg", request.arguments.values, "VALUE",
                                         "One for each of the kernel's arguments, in order");
  command.Number("--seed", request.arguments.seed, 0, UINT32_MAX,
                 "Of the random buffers (default: 0)");
  command.Repeated(
      "--map", request.arguments.placed_files, "PATH@ADDRESS",
      "Put a raw file at an address, for pointers that lie in the data. It is changed in place");
  const Option save =
      command.Add("--save", request.save_folder, "Write each buffer to DIR/argN.npy afterwards")
          .Type("DIR");
  command
      .Flag("--read-only", request.arguments.is_read_only,
            "Refuse to change any file, so refuse mapped: and --map")
      .Excludes(save);
  command.Flag("--no-checks", arguments.has_no_checks, "Only compute the result");
  command.List("--skip-checks", arguments.skipped_checks, "", "Turn these checks off")
      .OneOf({kEnumNames<EmulatorCheck>.begin(), kEnumNames<EmulatorCheck>.end()});
  command.Number("--max-instructions", request.most_instructions, 1, int64_t{1} << 60,
                 Format("Stop when one wave has run so many (default: {})",
                        Grouped(request.most_instructions)));
  command
      .Flag("--check-instructions", arguments.only_checks_instructions,
            "Run nothing; list what is not emulated in each kernel of any number of paths")
      .Excludes(grid)
      .Excludes(values)
      .Excludes(save);
  command.Number("-j,--jobs", arguments.query.jobs, 1, 4096,
                 "Threads (default: one for each core)");
  command.Number("--max-unpacked-mb", arguments.query.max_unpacked_mb, 1, 1 << 20,
                 "Limit for one compressed stream, in MiB (default: 1024)");
  command
      .Flag("--listing", arguments.shows_listing,
            "Show the counts of each source line and instruction")
      .Group("Output");
  command
      .Flag("--no-instructions", arguments.has_no_instructions,
            "Leave out the counts of each instruction")
      .Group("Output");
  command.Flag("--brief", arguments.is_brief, "Leave out those of each line too, which is quicker")
      .Group("Output");
  command.Output(arguments.output, /*has_html=*/true);
  command.Prints<EmulationReport, InstructionSupportReport>(arguments.output);
  command.Footer(
      R"(It finds missing waits, hazards, LDS races, accesses out of bounds, uninitialized values
and stuck barriers, and counts bank conflicts and cache lines. It exits 1 for an error,
and 3 for something that is not emulated.

An argument is one of:
  x.npy                       A buffer with that array. The file does not change
  zeros:f32:1024              A new buffer; also ones:, and random:f16:256x64, which
                              may end with a range, as in random:i32:1024:0..256
  64  0.5  f16:0.5  null      A number, with its type where the kernel does not give it
  struct:x.npy,i32:5,f32:2    A struct by value, from its fields; or bytes:x.npy
  arg0  arg0+64               A pointer into the buffer of an earlier argument
  mapped:x.bin  mapped:x+64   A raw file, which is changed in place
  @16=VALUE                   At that byte offset, whatever the metadata says

Examples:
  kernwright emulate add.hsaco --grid 4 --workgroup-size 256 --arg x.npy --arg zeros:f32:1024
  kernwright emulate ~/.triton/cache -k softmax --grid 8 --arg random:f32:8x512 --save out
  kernwright emulate tile.s --grid 1 --workgroup-size 64 --arg zeros:f32:64x64 --listing
  kernwright emulate --check-instructions libfoo.so --arch gfx942)");
}

}  // namespace

void AddEmulateCommand(Command& root) {
  root.AddCommand("emulate", "Run an AMD kernel on the CPU, and say what is wrong with it",
                  RunEmulate, DefineEmulate);
}

}  // namespace kw

// `gemm build`, which takes the flags of upstream's TensileCreateLibrary.
#include <deque>

#include "cli/gemm_commands.h"
#include "cli/progress.h"
#include "cli/show.h"
#include "gemm/build/build.h"
#include "render/gemm_view.h"
#include "support/files.h"

namespace kw {
namespace {

using Text = std::optional<std::string>;

struct BuildArguments : LibraryArguments {
  gemm::BuildRequest request;
  std::string language;
  Text architectures;
  Text logic_filter;
  Text logic_format;
  Text library_format;
  Text code_object_version;
  Text build_id;
  Text runtime;
  Text custom_kernels;
  Text cache_folder;
  bool has_no_cache = false;
  int64_t verbosity = 1;

  // Upstream's flags that mean nothing here: those that were given, and all that take a value. The
  // parser holds references to the values, which a deque keeps in place.
  std::vector<std::string> idle_flags;
  std::deque<std::pair<std::string, Text>> idle_options;
};

std::vector<std::string> NotesOn(const BuildArguments& arguments) {
  std::vector<std::string> idle = arguments.idle_flags;
  for (const auto& [name, value] : arguments.idle_options) {
    if (value) idle.push_back(name);
  }
  std::vector<std::string> notes;
  if (!idle.empty())
    notes.push_back(
        Format("{} {} no meaning here, since kernels are generated and linked inside this program.",
               JoinWithAnd(idle), idle.size() == 1 ? "has" : "have"));
  if (arguments.runtime == "2026")
    notes.emplace_back(
        "No 2026 runtime has loaded this layout, and `gemm verify` skips it. A batch of pointers "
        "makes its kernels trap.");
  return notes;
}

gemm::BuildRequest RequestOf(const BuildArguments& arguments) {
  gemm::BuildRequest request = arguments.request;
  request.architectures = arguments.architectures.value_or(request.architectures);
  request.logic_filter = arguments.logic_filter.value_or(request.logic_filter);
  request.logic_format = arguments.logic_format.value_or(request.logic_format);
  request.custom_kernels = arguments.custom_kernels.value_or("");
  request.is_for_2026 = arguments.runtime == "2026";
  request.writes_yaml = arguments.library_format == "yaml";
  request.keeps_sources = request.keeps_sources || request.stops_at_sources;
  request.link = {arguments.code_object_version.value_or("").ends_with('5') ? 5 : 4,
                  arguments.build_id.value_or("sha1")};
  request.jobs = arguments.Jobs();
  if (const Text home = UserFolder("XDG_CACHE_HOME", ".cache"))
    request.cache_folder = JoinPath(*home, "gemm");
  request.cache_folder =
      arguments.has_no_cache ? "" : arguments.cache_folder.value_or(request.cache_folder);
  return request;
}

Result<Outcome> RunBuild(const BuildArguments& arguments) {
  gemm::BuildRequest request = RequestOf(arguments);
  Progress progress;
  if (Progress::IsWanted() && arguments.verbosity > 0)
    request.progress = [&](gemm::BuildStage stage, int64_t done, int64_t total) {
      progress.Update(Format("{}: {} of {}", NameOf(stage), Grouped(done), Grouped(total)),
                      static_cast<double>(done) / static_cast<double>(total));
    };
  KW_TRY(gemm::BuildReport report, gemm::Build(request));
  progress.Clear();
  const std::vector<std::string> notes = NotesOn(arguments);
  report.notes.insert(report.notes.begin(), notes.begin(), notes.end());
  const auto detail = static_cast<BuildDetail>(arguments.verbosity);
  KW_CHECK(Show(arguments.output, report, ViewsOf(report, detail)));
  // A chosen table takes the place of the page that says so.
  if (!report.is_built && !arguments.output.selection.empty())
    Complain("nothing was written; `--table unsupported` says why");
  return GemmOutcome(report.problems, report.is_built);
}

void AddIdleOptions(Command& command, BuildArguments& arguments) {
  for (const char* name : {"--asm-debug", "--disable-asm-comments", "--address-sanitizer",
                           "--enable-marker", "--emit-mainloop-trace-marker", "--no-enumerate",
                           "--merge-files", "--separate-architectures", "--print-timing",
                           "--no-short-file-names", "--no-library-print-debug"})
    command.Action(
               name, [&arguments, name] { arguments.idle_flags.emplace_back(name); }, "")
        .Group("");
  for (const char* name : {"--cxx-compiler", "--c-compiler", "--assembler", "--offload-bundler",
                           "--cmake-cxx-compiler", "--version"})
    command.Text(name, arguments.idle_options.emplace_back(name, Text()).second, "", "").Group("");
  command.Action("--lazy-library-loading", [] {}, "").Group("");
}

void DefineBuild(Command& command, BuildArguments& arguments) {
  gemm::BuildRequest& request = arguments.request;
  const auto turn_off = [&](const char* name, bool& setting, const char* help) {
    command.Action(name, [&setting] { setting = false; }, help);
  };
  command.Add("LOGIC", request.logic_path, "A folder of logic files, or one file")
      .Required()
      .Type("");
  command.Add("OUT", request.output_path, "The folder that gets library/").Required().Type("");
  command.Add("LANGUAGE", arguments.language, "As upstream takes it; both give the same library")
      .OneOf({"HIP", "HSA"});
  command.Text("--architecture,--arch,--gpu", arguments.architectures, "A;B",
               "Such as gfx942, gfx90a:xnack+ or gfx942[cu=80] (default: all)");
  command.Text("--logic-filter", arguments.logic_filter, "GLOB",
               "Only these files, with no extension");
  command
      .Text("--logic-format", arguments.logic_format, "", "Which files are logic (default: yaml)")
      .OneOf({"yaml", "json"});
  command.Flag("--experimental", request.admits_experimental,
               "Also take folders called experimental");
  command.Text("--custom-kernels", arguments.custom_kernels, "DIR",
               "Where the handwritten kernels are");
  command.Flag("--skip-unsupported", request.skips_unsupported,
               "Leave out the solutions that cannot be generated");
  command.Text("--runtime", arguments.runtime, "", "The hipBLASLt to build for (default: 2024)")
      .OneOf({"2024", "2026"});
  command
      .Text("--library-format", arguments.library_format, "",
            "Of the catalogues (default: msgpack)")
      .OneOf({"msgpack", "yaml"});
  turn_off("--no-lazy-library-loading", request.is_lazy,
           "One catalogue and code object for each architecture");
  turn_off("--no-compress", request.compresses, "Bare ELF code objects");
  turn_off("--no-generate-solution-table", request.writes_match_table, "No MatchTable.yaml");
  command
      .Text("--code-object-version", arguments.code_object_version, "",
            "Of the .co files (default: 4)")
      .OneOf({"4", "5", "V4", "V5", "default"});
  command.Text("--build-id", arguments.build_id, "", "The hash in each code object (default: sha1)")
      .OneOf({"sha1", "md5", "none"});
  command.Flag("--keep-build-tmp", request.keeps_sources, "Also write each kernel's assembly");
  command.Flag("--sources-only,--generate-sources-and-exit", request.stops_at_sources,
               "Write only the assembly");
  const Option cache =
      command.Text("--cache-dir", arguments.cache_folder, "DIR",
                   "Where finished work is kept (default: ~/.cache/kernwright/gemm)");
  command.Flag("--no-cache", arguments.has_no_cache, "Neither read nor fill the cache")
      .Excludes(cache);
  command.Number("-j,--jobs", arguments.jobs, -1, 4096, "Threads (default: one for each core)");
  command.Number("-v,--verbose", arguments.verbosity, 0, 2,
                 "0 is quiet, and 2 lists each unsupported solution");
  AddIdleOptions(command, arguments);
  command.Output(arguments.output);
  command.Prints<gemm::BuildReport>(arguments.output);
  command.Footer(
      R"(TensileCreateLibrary's flags for compilers, markers and debugging are accepted with a note.
It exits 1 if a solution is unsupported. The kernels are checked in an emulator, and have
never run on an AMD GPU.

Examples:
  kernwright gemm build Logic/asm_full out --architecture gfx942 --skip-unsupported)");
}

}  // namespace

void AddGemmBuildCommand(Command& gemm) {
  gemm.AddCommand("build", "Build a library from logic files, as TensileCreateLibrary does",
                  RunBuild, DefineBuild);
}

}  // namespace kw

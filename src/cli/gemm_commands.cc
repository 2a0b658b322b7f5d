// `gemm list`, `explain`, `check`, `prune` and `verify`, with their options.
#include "cli/gemm_commands.h"

#include "cli/progress.h"
#include "cli/show.h"
#include "gemm/verify/verify.h"
#include "hardware/amd_targets.h"
#include "hardware/gpus.h"
#include "render/gemm_view.h"
#include "support/encoding.h"
#include "support/files.h"
#include "support/task_pool.h"

namespace kw {
namespace {

struct GemmArguments : LibraryArguments {
  std::vector<std::string> size;
  std::vector<std::string> epilogue;
  std::optional<double> beta;
  Count workspace_bytes;
  std::optional<std::string> bench;
  std::optional<std::string> log;
  bool hides_arguments = false;
  std::string destination;
  std::vector<std::string> indexes;
  Count sample;
  int64_t seed = 0;
};

void AddChoiceOptions(Command& command, LibraryArguments& arguments) {
  command.List("--gpu,--arch", arguments.gpus, "NAME,...", "A GPU or an architecture");
  command.Number("--cus", arguments.compute_units, 1, 1023,
                 "Its compute units, if it is partitioned or not named");
  command.List("--transposes", arguments.transposes, "NN|NT|TN|TT", "Of A and B");
  command.Repeated("--types", arguments.types, "A,B,D",
                   "Such as f16, or fp8,fp8,bf16; a fourth is what A and B are multiplied as");
}

void AddJobsOption(Command& command, LibraryArguments& arguments) {
  command.Number("-j,--jobs", arguments.jobs, 1, 4096, "Threads (default: one for each core)");
}

// A module of several devices shows the runtime only one of them. Unknown for an architecture.
Count UnitsOfOneDevice(const std::string& name) {
  const Result<Gpu> gpu = ResolveGpu(name);
  if (!gpu || !gpu->compute_units) return std::nullopt;
  const auto devices = static_cast<int64_t>(gpu->devices.value_or(1));
  return *gpu->compute_units / std::max<int64_t>(devices, 1);
}

Result<gemm::Choice> ChoiceOf(const LibraryArguments& arguments) {
  gemm::Choice choice{.compute_units = arguments.compute_units};
  for (const std::string& name : arguments.gpus) {
    KW_TRY(choice.architectures.emplace_back(), ResolveArchitecture(name));
    if (FindAmdTarget(choice.architectures.back()) == nullptr)
      return FailUsage("hipBLASLt is for AMD GPUs, and {} is not one", name);
  }
  if (!choice.compute_units && arguments.gpus.size() == 1)
    choice.compute_units = UnitsOfOneDevice(arguments.gpus.front());
  for (const std::string& pair : arguments.transposes) {
    const std::string lower = Lowercase(pair);
    if (!IsOneOf(lower, {"nn", "nt", "tn", "tt"}))
      return FailUsage("--transposes must be NN, NT, TN or TT, not '{}'", pair);
    choice.transposes.push_back({lower[0] == 't' ? 'T' : 'N', lower[1] == 't' ? 'T' : 'N'});
  }
  for (const std::string& names : arguments.types) {
    const std::vector<std::string_view> parts = Split(names, ',');
    KW_CHECK(gemm::SetTypes({parts.begin(), parts.end()}, choice.types.emplace_back()));
  }
  return choice;
}

Result<gemm::BenchLog> LoggedProblems(const GemmArguments& arguments) {
  if (arguments.bench) {
    auto one = gemm::ParseBenchLog(Contains(*arguments.bench, "hipblaslt-bench")
                                       ? *arguments.bench
                                       : "hipblaslt-bench " + *arguments.bench);
    if (one && one->faults.empty()) return one;
    return FailUsage("--bench: {}", one ? one->faults.front() : one.error().message);
  }
  if (!arguments.log) return {};
  auto logged = ReadTextFile(*arguments.log).and_then([](const Blob& text) {
    return gemm::ParseBenchLog(text.bytes());
  });
  return logged ? logged : Fail("{}: {}", *arguments.log, logged.error().message);
}

Result<Outcome> RunList(const GemmArguments& arguments) {
  KW_TRY(const gemm::Choice choice, ChoiceOf(arguments));
  KW_TRY(const gemm::Library library, gemm::Library::Open(arguments.path));
  const gemm::Listing listing = gemm::List(library, choice, arguments.Jobs());
  KW_CHECK(Show(arguments.output, listing, ViewsOf(listing)));
  return GemmOutcome(listing.problems, /*has_passed=*/true);
}

Result<gemm::GemmProblem> SizeOf(const GemmArguments& arguments) {
  constexpr std::string_view kAdvice = "give --size M,N,BATCH,K, or --bench or --log";
  std::vector<int64_t> sides;
  for (const std::string& text : arguments.size) {
    const Count side = ParseInteger(Trim(text));
    if (!side) return FailUsage("{}", kAdvice);
    sides.push_back(*side);
  }
  if (sides.size() != 4) return FailUsage("{}", kAdvice);
  gemm::GemmProblem size{.m = sides[0],
                         .n = sides[1],
                         .batch = sides[2],
                         .k = sides[3],
                         .beta = arguments.beta.value_or(0)};
  if (arguments.workspace_bytes) size.workspace_bytes = *arguments.workspace_bytes;
  return size;
}

bool IsWhollyUnreadable(const gemm::Library& library) {
  return library.offers().empty() && !library.problems().empty();
}

Result<Outcome> RunExplainSize(const GemmArguments& arguments, const gemm::Choice& choice) {
  KW_TRY(const gemm::GemmProblem size, SizeOf(arguments));
  KW_TRY(gemm::Library library, gemm::Library::Open(arguments.path));
  if (IsWhollyUnreadable(library)) return GemmOutcome(library.problems(), /*has_passed=*/false);
  KW_TRY(const gemm::SizeExplanation result,
         gemm::ExplainSize(library, choice, size, arguments.epilogue));
  KW_CHECK(Show(arguments.output, result, ViewsOf(result.explanation, !arguments.hides_arguments)));
  return GemmOutcome(result.problems, /*has_passed=*/true);
}

Result<Outcome> RunExplainLog(const GemmArguments& arguments, const gemm::Choice& choice,
                              gemm::BenchLog log) {
  if (arguments.workspace_bytes) {
    for (gemm::LoggedProblem& logged : log.problems)
      logged.problem.workspace_bytes = *arguments.workspace_bytes;
  }
  KW_TRY(gemm::Library library, gemm::Library::Open(arguments.path));
  if (IsWhollyUnreadable(library)) return GemmOutcome(library.problems(), /*has_passed=*/false);
  KW_TRY(gemm::LogExplanation result, gemm::ExplainLog(library, choice, log.problems));
  for (const std::string& fault : log.faults)
    result.problems.push_back({arguments.log.value_or(""), fault});
  if (result.results.size() == 1) {
    const gemm::OneCallExplanation one{.explanation = result.results.front(), .log = result};
    KW_CHECK(Show(arguments.output, one, ViewsOf(one.explanation, !arguments.hides_arguments)));
  } else {
    KW_CHECK(Show(arguments.output, result, ViewsOf(result)));
  }
  return GemmOutcome(result.problems, /*has_passed=*/true);
}

Result<Outcome> RunExplain(const GemmArguments& arguments) {
  KW_TRY(const gemm::Choice choice, ChoiceOf(arguments));
  KW_TRY(gemm::BenchLog log, LoggedProblems(arguments));
  if (arguments.gpus.size() > 1) return FailUsage("explain takes one GPU");
  if (log.problems.empty()) return RunExplainSize(arguments, choice);
  return RunExplainLog(arguments, choice, std::move(log));
}

Result<Outcome> RunCheck(const GemmArguments& arguments) {
  KW_TRY(const gemm::Library library, gemm::Library::Open(arguments.path));
  KW_TRY(const gemm::CheckReport report, gemm::Check(library, arguments.Jobs()));
  KW_CHECK(Show(arguments.output, report, ViewsOf(report)));
  return report.passed() ? Outcome::kDone : Outcome::kCheckFailed;
}

Result<Outcome> RunPrune(const GemmArguments& arguments) {
  gemm::PruneRequest request{.input = arguments.path, .output = arguments.destination};
  KW_TRY(request.choice, ChoiceOf(arguments));
  KW_TRY(gemm::BenchLog log, LoggedProblems(arguments));
  // What such a call needs would be dropped.
  if (!log.faults.empty()) return Fail("{}: {}", arguments.log.value_or(""), log.faults.front());
  request.logged = std::move(log.problems);
  if (arguments.gpus.empty() && arguments.types.empty() && arguments.transposes.empty() &&
      !arguments.log)
    return FailUsage("say what to keep, with --gpu, --types, --transposes or --log");
  KW_TRY(const gemm::Library library, gemm::Library::Open(arguments.path));
  KW_TRY(const gemm::PruneReport report, gemm::Prune(library, request));
  KW_CHECK(Show(arguments.output, report, ViewsOf(report)));
  return Outcome::kDone;
}

Result<Outcome> RunVerify(const GemmArguments& arguments) {
  gemm::VerifyRequest request{
      .sample = arguments.sample, .seed = arguments.seed, .jobs = arguments.Jobs()};
  KW_TRY(request.choice, ChoiceOf(arguments));
  for (const std::string& text : arguments.indexes) {
    const Count index = ParseInteger(text);
    if (!index) return FailUsage("--index takes whole numbers, not '{}'", text);
    request.indexes.push_back(*index);
  }
  KW_TRY(const gemm::Library library, gemm::Library::Open(arguments.path));
  Progress progress;
  if (Progress::IsWanted())
    request.progress = [&](int64_t done, int64_t total) {
      progress.Update(Format("{} of {}", Grouped(done), Counted(total, "solution")),
                      static_cast<double>(done) / static_cast<double>(total));
    };
  KW_TRY(const gemm::VerifyReport report, gemm::Verify(library, request));
  progress.Clear();
  KW_CHECK(Show(arguments.output, report, ViewsOf(report)));
  return GemmOutcome(report.problems, report.is_success());
}

void DefineVerify(Command& command, GemmArguments& arguments) {
  command.Add("LIBRARY", arguments.path, "A built library's folder, or one of its catalogues")
      .Required()
      .Type("");
  AddChoiceOptions(command, arguments);
  command.List("--index", arguments.indexes, "N,...", "Only these solutions");
  command.Number("--sample", arguments.sample, 1, INT32_MAX, "Only this many, at random");
  command.Number("--seed", arguments.seed, 0, INT64_MAX, "Of the sample (default: 0)");
  AddJobsOption(command, arguments);
  command.Output(arguments.output);
  command.Prints<gemm::VerifyReport>(arguments.output);
  command.Footer(
      "It exits 1 if a solution fails, or if all are skipped.\n\nExamples:\n  kernwright gemm "
      "verify library --gpu gfx942 --sample 100");
}

void DefineList(Command& command, GemmArguments& arguments) {
  command.Add("PATH", arguments.path, "Logic files or a built library: a file or a folder")
      .Required()
      .Type("");
  AddChoiceOptions(command, arguments);
  AddJobsOption(command, arguments);
  command.Output(arguments.output);
  command.Prints<gemm::Listing>(arguments.output);
  command.Footer(
      "Examples:\n  kernwright gemm list /opt/rocm/lib/hipblaslt/library --gpu MI300X --types "
      "bf16");
}

void DefineExplain(Command& command, GemmArguments& arguments) {
  command.Add("PATH", arguments.path, "Logic files or a built library: a file or a folder")
      .Required()
      .Type("");
  command.List("--size", arguments.size, "M,N,BATCH,K", "The problem's size");
  AddChoiceOptions(command, arguments);
  command.List("--epilogue", arguments.epilogue, "WORD,...",
               "bias[=TYPE], relu, gelu, scale-ab, scale-ab-vector, "
               "scale-cd, alpha-vector, aux, gradient, amax, grouped");
  command.Real("--beta", arguments.beta, 1e9, "The factor of C (default: 0)", -1e9);
  command
      .Number("--workspace", arguments.workspace_bytes, 0, int64_t{1} << 50,
              "What the caller offers (default: 128 MiB)")
      .Type("BYTES");
  const Option bench = command.Text("--bench", arguments.bench, "LINE",
                                    "A hipblaslt-bench command, in place of a size");
  const Option log =
      command.Text("--log", arguments.log, "FILE", "Many of them, as HIPBLASLT_LOG_MASK=32 prints")
          .Excludes(bench);
  for (const char* name : {"--size", "--transposes", "--types", "--epilogue", "--beta"})
    command.Find(name).Excludes(bench).Excludes(log);
  command.Flag("--no-arguments", arguments.hides_arguments,
               "Leave the kernel's arguments out of the text");
  command.Output(arguments.output);
  // A mistyped field is reported for the first, whose rows have the fields of all three.
  command.Prints<gemm::LogExplanation, gemm::SizeExplanation, gemm::OneCallExplanation>(
      arguments.output);
  command.Footer(
      "What is not given follows from PATH, where that holds only one possibility.\n\nExamples:\n"
      "  kernwright gemm explain library --gpu MI300X --types bf16 --transposes TN --size "
      "4096,16,1,8192\n  kernwright gemm explain library --gpu MI300X --log run.log");
}

void DefineCheck(Command& command, GemmArguments& arguments) {
  command.Add("LIBRARY", arguments.path, "A built library's folder, or one root catalogue")
      .Required()
      .Type("");
  AddJobsOption(command, arguments);
  command.Output(arguments.output);
  command.Prints<gemm::CheckReport>(arguments.output);
  command.Footer(
      "It exits 1 if it finds a fault.\n\nExamples:\n  kernwright gemm check "
      "/opt/rocm/lib/hipblaslt/library");
}

void DefinePrune(Command& command, GemmArguments& arguments) {
  command.Add("LIBRARY", arguments.path, "A built library's folder, which is not changed")
      .Required()
      .Type("");
  command.Add("OUT", arguments.destination, "A new folder").Required().Type("");
  AddChoiceOptions(command, arguments);
  command.Text("--log", arguments.log, "FILE",
               "Keep the problem types in this log of hipblaslt-bench commands");
  command.Output(arguments.output);
  command.Prints<gemm::PruneReport>(arguments.output);
  command.Footer("Examples:\n  kernwright gemm prune library small --gpu MI300X --log run.log");
}

}  // namespace

int LibraryArguments::Jobs() const { return jobs > 0 ? static_cast<int>(*jobs) : AvailableCores(); }

Outcome GemmOutcome(const std::vector<Problem>& problems, bool has_passed) {
  for (const Problem& problem : problems)
    Complain(Printable(Format("{}: {}", problem.file_path, problem.message)));
  if (!problems.empty()) return Outcome::kInputFailed;
  return has_passed ? Outcome::kDone : Outcome::kCheckFailed;
}

void AddGemmCommands(Command& root) {
  Command gemm = root.AddGroup("gemm", "Understand and build hipBLASLt's GEMM libraries");
  gemm.AddCommand("list", "Architectures, problem types, solutions and sizes", RunList, DefineList);
  gemm.AddCommand("explain", "The solution that the runtime chooses for a size, and why",
                  RunExplain, DefineExplain);
  gemm.AddCommand("check", "Find what would make a library fail to load or launch", RunCheck,
                  DefineCheck);
  gemm.AddCommand("prune", "Copy a library with only the GPUs and problem types that you use",
                  RunPrune, DefinePrune);
  gemm.AddCommand("verify", "Run its kernels in an emulator, against a plain GEMM", RunVerify,
                  DefineVerify);
  AddGemmBuildCommand(gemm);
  gemm.Footer(
      "Examples:\n  kernwright gemm list library\n  kernwright gemm explain logic.yaml --size "
      "1024,1024,1,4096");
}

}  // namespace kw

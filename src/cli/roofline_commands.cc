#include "cli/roofline_commands.h"

#include "analysis/analyze.h"
#include "cli/progress.h"
#include "render/roofline_view.h"
#include "roofline/diffusion.h"
#include "roofline/kernels.h"
#include "roofline/llm.h"
#include "roofline/models/load.h"
#include "support/encoding.h"
#include "support/files.h"
#include "support/number_format.h"
#include "support/text.h"

namespace kw {
namespace {

struct NumberRange {
  int64_t first = 1;
  int64_t last = 1;
  int64_t step = 1;
};

// From a number, "first:last" or "first:last:step".
Result<NumberRange> ParseRange(std::string_view option, const std::string& text) {
  constexpr int64_t kLargest = 1 << 24;
  const std::vector<std::string_view> parts = Split(text, ':');
  // A part that is no number becomes 0, which is out of range.
  const auto part = [&](size_t i, int64_t otherwise) {
    return i < parts.size() ? ParseInteger(Trim(parts[i])).value_or(0) : otherwise;
  };
  const int64_t first = part(0, 0);
  const NumberRange range{.first = first, .last = part(1, first), .step = part(2, 1)};
  const bool is_ordered = 1 <= range.first && range.first <= range.last && range.last <= kLargest;
  if (parts.size() > 3 || !is_ordered || range.step < 1 || range.step > kLargest)
    return FailUsage("{}: expected whole numbers from 1 to {}, as in 1,8,64 or 8:256:8, not '{}'",
                     option, kLargest, Printable(text));
  return range;
}

Result<std::vector<int64_t>> ParseList(std::string_view option,
                                       const std::vector<std::string>& items) {
  // A sweep refuses a longer list, so one number more is enough for that.
  constexpr size_t kLongest = 1'000'000;
  std::vector<int64_t> numbers;
  for (const std::string& item : items) {
    // Our own output writes 1,024, which here would be a list of 1 and 24.
    if (item.size() == 3 && item.starts_with('0') && !numbers.empty())
      return FailUsage("{}: a comma separates the items of a list, so write {}{} without one",
                       option, numbers.back(), Printable(item));
    KW_TRY(const NumberRange range, ParseRange(option, item));
    for (int64_t number = range.first; number <= range.last; number += range.step) {
      if (numbers.size() > kLongest) break;
      numbers.push_back(number);
    }
  }
  return numbers;
}

Result<SweepAxes> AxesOf(const RooflineArguments& arguments) {
  SweepAxes axes;
  KW_TRY(axes.tp, ParseList("--tp", arguments.tp));
  KW_TRY(axes.ep, ParseList("--ep", arguments.ep));
  KW_TRY(axes.pp, ParseList("--pp", arguments.pp));
  KW_TRY(axes.dcp, ParseList("--dcp", arguments.dcp));
  KW_TRY(axes.pcp, ParseList("--pcp", arguments.pcp));
  KW_TRY(axes.concurrency, ParseList("--conc", arguments.concurrency));
  KW_TRY(axes.input_tokens, ParseList("--isl", arguments.input_tokens));
  KW_TRY(axes.output_tokens, ParseList("--osl", arguments.output_tokens));
  return axes;
}

Result<Figure> ParsePositive(std::string_view option, const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  const Figure number = NumberFormat().Parse(*text);
  if (!KnownAbove(number, 0) || Contains(*text, ","))
    return FailUsage("{}: expected a positive number, not '{}'", option, Printable(*text));
  return number;
}

Result<Achieved> AchievedOf(const RooflineArguments& arguments) {
  Achieved achieved;
  KW_TRY(achieved.rate, ParsePositive("--achieved", arguments.achieved));
  KW_TRY(achieved.latency_ms, ParsePositive("--achieved-ms", arguments.achieved_ms));
  return achieved;
}

Convention ConventionOf(const RooflineArguments& arguments) {
  return EnumNamed<Convention>(arguments.peaks).value_or(Convention::kAchievable);
}

Result<StoreOptions> StoreOf(const RooflineArguments& arguments) {
  if (arguments.is_strict && arguments.store_folder.empty())
    return FailUsage("--roofline-csv-strict needs --roofline-csv-dir");
  if (!arguments.store_folder.empty() &&
      CanonicalPath(arguments.store_folder) == CanonicalPath(arguments.export_folder))
    return FailUsage("--roofline-csv-dir is only read; give --export-csv another folder");
  return StoreOptions{.folder = arguments.store_folder,
                      .is_strict = arguments.is_strict,
                      .export_folder = arguments.export_folder};
}

Result<TraceRoofline> RooflineOfFile(const std::string& path, const KernelsRequest& request,
                                     Messages& messages) {
  Progress progress;
  AnalyzeRequest analysis{.paths = {path}};
  analysis.query.scan.read.assumed_gpu = request.gpu;
  if (Progress::IsWanted())
    analysis.query.scan.read.progress = [&](const std::string& file, double share) {
      progress.Update(FileNameOf(file), share);
    };
  KW_TRY(Report report, Analyze(analysis));
  const auto line_of = [](const Problem& problem) {
    return Format("{}: {}", problem.file_path, problem.message);
  };
  if (report.timelines.empty() && report.launches.empty() && !report.problems.empty())
    return Fail("{}", Printable(line_of(report.problems.front())));
  for (const Problem& problem : report.problems) messages.problems.push_back(line_of(problem));
  return RunKernelRoofline(request, report, messages);
}

Status CheckOutput(const RooflineArguments& arguments) {
  const OutputArguments& output = arguments.output;
  if (IsRegularFile(output.path) && CanonicalPath(output.path) == CanonicalPath(arguments.input))
    return FailUsage("-o would overwrite the input {}", Printable(arguments.input));
  if (output.format == OutputFormat::kHtml && !output.selection.empty())
    return FailUsage(
        "an HTML page shows the whole result, so it takes no --table, --filter, --sort or "
        "--fields");
  return {};
}

void PrintMessages(const Messages& messages) {
  for (const std::string& line : messages.log) Complain(Printable(line));
  for (const std::string& line : messages.problems) Complain(Printable(line));
  for (const std::string& line : messages.failures) Complain(Printable("strict: " + line));
}

// The output is opened first, so that a wrong path is found before a store is changed. A strict
// failure prints no result, so that no program can take a computed figure for the store's.
template <typename Compute, typename Write>
Result<Outcome> Run(const RooflineArguments& arguments, const Compute& compute,
                    const Write& write) {
  KW_CHECK(CheckOutput(arguments));
  KW_TRY(Output output, Output::Open(arguments.output.path));
  Messages messages;
  const auto result = compute(messages);
  PrintMessages(messages);
  if (!result) {
    Error error = result.error();
    // It may quote a config, which anyone can have written.
    if (!error.is_usage()) error.message = Printable(error.message);
    return tl::unexpected(error);
  }
  if (!messages.failures.empty()) return Outcome::kCheckFailed;
  if (arguments.is_strict && !messages.problems.empty()) return Outcome::kInputFailed;
  KW_CHECK(write(*result, arguments.output.format, arguments.output.selection, output));
  KW_CHECK(output.Commit());
  return messages.problems.empty() ? Outcome::kDone : Outcome::kInputFailed;
}

Result<ModelSummary> Summarize(const RooflineArguments& arguments) {
  KW_TRY(const ModelFiles files, ModelFiles::Open(arguments.input));
  std::optional<Storage> storage;
  if (!arguments.precisions.empty()) {
    KW_TRY(storage, RequireStorage("--precision", arguments.precisions.front()));
  }
  KW_TRY(std::optional<DiffusionModel> diffusion, LoadDiffusionModel(files));
  if (diffusion) {
    if (storage) diffusion->StoreAs(*storage);
    return ModelSummary::Of(*diffusion);
  }
  KW_TRY(LanguageModel model, LoadLanguageModel(files, arguments.model_type));
  if (storage) model = model.StoredAs(*storage);
  std::string kv_dtype = model.kv_dtype.empty() ? "bf16" : model.kv_dtype;
  if (!arguments.kv_dtypes.empty()) kv_dtype = arguments.kv_dtypes.front();
  KW_TRY(const Storage kv, RequireStorage("--kv-dtype", kv_dtype));
  return ModelSummary::Of(model, kv);
}

// The operations are the only table of `roofline llm` besides its leading one.
bool SelectsOperations(const Selection& selection) {
  return !selection.table.empty() && selection.table != InfoOf<LlmRoofline>().leading_table;
}

}  // namespace

Result<Outcome> RunRooflineModel(const RooflineArguments& arguments) {
  return Run(arguments, [&](Messages&) { return Summarize(arguments); }, WriteModelSummary);
}

Result<Outcome> RunRooflineLlm(const RooflineArguments& arguments) {
  LlmRequest request{.model = arguments.input,
                     .model_type = arguments.model_type,
                     .precisions = arguments.precisions,
                     .kv_dtypes = arguments.kv_dtypes,
                     .activation_dtype = arguments.activation_dtype,
                     .framework = arguments.framework,
                     .convention = ConventionOf(arguments),
                     .selects_operations = SelectsOperations(arguments.output.selection)};
  for (const std::string& name : arguments.gpus) {
    KW_TRY(request.gpus.emplace_back(), ResolveGpu(name));
  }
  KW_TRY(request.axes, AxesOf(arguments));
  KW_TRY(request.server, ParseServerArgs(arguments.server_args));
  KW_TRY(request.achieved, AchievedOf(arguments));
  KW_TRY(request.store, StoreOf(arguments));
  const auto compute = [&](Messages& messages) -> Result<LlmRoofline> {
    if (!arguments.trace.empty()) {
      // It only reads the store. Strict mode and the export are about the ceiling.
      const KernelsRequest of_trace{.gpu = request.gpus.front(),
                                    .convention = request.convention,
                                    .store = {.folder = request.store.folder}};
      KW_TRY(const TraceRoofline trace, RooflineOfFile(arguments.trace, of_trace, messages));
      request.achieved.trace = trace.AsTracedRun();
    }
    return RunLlmRoofline(request, messages);
  };
  return Run(arguments, compute, WriteLlmRoofline);
}

Result<Outcome> RunRooflineDiffusion(const RooflineArguments& arguments) {
  DiffusionRequest request{.model = arguments.input,
                           .steps = arguments.steps.value_or(1),
                           .height = arguments.height,
                           .width = arguments.width,
                           .text_tokens = arguments.text_tokens,
                           .guidance_passes = arguments.guidance_passes,
                           .precision = Join(arguments.precisions, ","),
                           .convention = ConventionOf(arguments)};
  KW_TRY(const std::vector<int64_t> gpus, ParseList("--tp", arguments.tp));
  if (gpus.size() > 1) return FailUsage("--tp takes one number here");
  if (!gpus.empty()) request.gpus = gpus.front();
  KW_TRY(request.gpu, ResolveGpu(arguments.gpus.front()));
  KW_TRY(request.achieved, AchievedOf(arguments));
  KW_TRY(request.store, StoreOf(arguments));
  return Run(
      arguments, [&](Messages& messages) { return RunDiffusionRoofline(request, messages); },
      WriteDiffusionRoofline);
}

Result<Outcome> RunRooflineKernels(const RooflineArguments& arguments) {
  KernelsRequest request{.convention = ConventionOf(arguments)};
  for (const std::string& name : arguments.gpus) {
    KW_TRY(request.gpu, ResolveGpu(name));
  }
  KW_TRY(request.store, StoreOf(arguments));
  constexpr int64_t kUsualTop = 20;
  const auto compute = [&](Messages& messages) {
    return RooflineOfFile(arguments.input, request, messages);
  };
  const auto write = [&](const TraceRoofline& result, OutputFormat format,
                         const Selection& selection, Output& output) {
    Selection chosen = selection;
    // Programs get every kernel.
    if (format == OutputFormat::kText || format == OutputFormat::kMarkdown)
      chosen.top = arguments.top;
    return WriteTraceRoofline(result, arguments.top.value_or(kUsualTop), format, chosen, output);
  };
  return Run(arguments, compute, write);
}

}  // namespace kw

#include "cli/roofline_commands.h"

#include "analysis/analyze.h"
#include "cli/progress.h"
#include "render/roofline_view.h"
#include "roofline/diffusion.h"
#include "roofline/kernels.h"
#include "roofline/models/diffusion_model.h"
#include "roofline/models/load.h"
#include "support/encoding.h"
#include "support/files.h"
#include "support/number_format.h"
#include "support/text.h"

namespace kw {
namespace {

// Each item is a number, or a range "first:last" or "first:last:step".
Result<std::vector<int64_t>> ParseList(std::string_view option,
                                       const std::vector<std::string>& items) {
  constexpr int64_t kLargest = 1 << 24;
  constexpr size_t kLongest = 1'000'000;
  std::vector<int64_t> numbers;
  for (const std::string& item : items) {
    // Our own output writes 1,024, which here would be a list of 1 and 24.
    if (item.size() == 3 && item.starts_with('0') && !numbers.empty())
      return FailUsage("{}: a comma separates the items of a list, so write {}{} without one",
                       option, numbers.back(), Printable(item));
    const std::vector<std::string_view> parts = Split(item, ':');
    const auto part = [&](size_t i, Count otherwise) {
      return i < parts.size() ? ParseInteger(Trim(parts[i])) : otherwise;
    };
    const Count first = part(0, {});
    const Count last = part(1, first);
    const Count step = part(2, 1);
    if (parts.size() > 3 || first < 1 || last < first || last > kLargest || step < 1 ||
        step > kLargest)
      return FailUsage("{}: expected whole numbers from 1 to {}, as in 1,8,64 or 8:256:8, not '{}'",
                       option, kLargest, Printable(item));
    for (int64_t number = *first; number <= *last && numbers.size() <= kLongest; number += *step)
      numbers.push_back(number);
  }
  return numbers;
}

Result<Figure> ParsePositive(std::string_view option, const std::optional<std::string>& text) {
  const Figure number = text ? NumberFormat().Parse(*text) : std::nullopt;
  if (text && (number <= 0 || Contains(*text, ",")))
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
  return arguments.peaks == "theoretical" ? Convention::kTheoretical : Convention::kAchievable;
}

Result<StoreOptions> StoreOf(const RooflineArguments& arguments) {
  if (arguments.is_strict && arguments.store_folder.empty())
    return FailUsage("--roofline-csv-strict needs --roofline-csv-dir");
  if (!arguments.store_folder.empty() &&
      CanonicalPath(arguments.store_folder) == CanonicalPath(arguments.export_folder))
    return FailUsage("--roofline-csv-dir is only read; give --export-csv another folder");
  return StoreOptions{arguments.store_folder, arguments.is_strict, arguments.export_folder};
}

Result<Value::Object> KernelRoofline(const std::string& path, const KernelsRequest& request,
                                     Messages& messages) {
  Progress progress;
  AnalyzeRequest analysis{.paths = {path}};
  analysis.query.scan.read.assumed_gpu = request.gpu;
  if (Progress::IsWanted())
    analysis.query.scan.read.progress = [&](const std::string& file, double share) {
      progress.Update(FileNameOf(file), share);
    };
  KW_TRY(Report report, Analyze(analysis));
  for (const Problem& problem : report.problems)
    messages.problems.push_back(Format("{}: {}", problem.file_path, problem.message));
  if (report.timelines.empty() && report.launches.empty() && !report.problems.empty())
    return Fail("{}", Printable(std::exchange(messages.problems, {}).front()));
  return RunKernelRoofline(request, report, messages);
}

// A strict failure prints no result, so that no program can take a computed figure for the store's.
template <typename Compute, typename Write>
Result<Outcome> Run(const RooflineArguments& arguments, const Compute& compute,
                    const Write& write) {
  if (IsRegularFile(arguments.output.path) &&
      CanonicalPath(arguments.output.path) == CanonicalPath(arguments.input))
    return FailUsage("-o would overwrite the input {}", Printable(arguments.input));
  KW_TRY(Output output, Output::Open(arguments.output.path));
  Messages messages;
  const auto result = compute(messages);
  for (const auto* lines : {&messages.log, &messages.problems}) {
    for (const std::string& line : *lines) Complain(Printable(line));
  }
  for (const std::string& line : messages.failures) Complain(Printable("strict: " + line));
  if (!result)
    return tl::unexpected(Error{
        result.error().is_usage() ? result.error().message : Printable(result.error().message),
        result.error().kind});
  if (!messages.failures.empty()) return Outcome::kCheckFailed;
  if (arguments.is_strict && !messages.problems.empty()) return Outcome::kInputFailed;
  write(*result, arguments.output.format, output);
  KW_CHECK(output.Commit());
  return messages.problems.empty() ? Outcome::kDone : Outcome::kInputFailed;
}

Result<Value> Summary(const RooflineArguments& arguments) {
  KW_TRY(const ModelFiles files, ModelFiles::Open(arguments.input));
  std::optional<Storage> storage;
  for (const std::string& precision : arguments.precisions) {
    KW_TRY(storage, RequireStorage("--precision", precision));
  }
  KW_TRY(std::optional<DiffusionModel> diffusion, LoadDiffusionModel(files));
  if (diffusion && storage) diffusion->StoreAs(*storage);
  if (diffusion) return ModelSummary(*diffusion);
  KW_TRY(LanguageModel model, LoadLanguageModel(files, arguments.model_type));
  if (storage) model = model.StoredAs(*storage);
  KW_TRY(const Storage kv,
         RequireStorage("--kv-dtype", !arguments.kv_dtypes.empty()
                                          ? arguments.kv_dtypes.front()
                                          : (model.kv_dtype.empty() ? "bf16" : model.kv_dtype)));
  return ModelSummary(model, kv);
}

}  // namespace

Result<Outcome> RunRooflineModel(const RooflineArguments& arguments) {
  return Run(arguments, [&](Messages&) { return Summary(arguments); }, WriteModelSummary);
}

Result<Outcome> RunRooflineLlm(const RooflineArguments& arguments) {
  LlmRequest request{.model = arguments.input,
                     .model_type = arguments.model_type,
                     .precisions = arguments.precisions,
                     .kv_dtypes = arguments.kv_dtypes,
                     .activation_dtype = arguments.activation_dtype,
                     .framework = arguments.framework,
                     .convention = ConventionOf(arguments)};
  for (const std::string& name : arguments.gpus) {
    KW_TRY(request.gpus.emplace_back(), ResolveGpu(name));
  }
  for (const auto& [option, items, numbers] :
       {std::tuple{"--tp", &arguments.tp, &request.tp},
        {"--ep", &arguments.ep, &request.ep},
        {"--pp", &arguments.pp, &request.pp},
        {"--dcp", &arguments.dcp, &request.dcp},
        {"--pcp", &arguments.pcp, &request.pcp},
        {"--conc", &arguments.concurrency, &request.concurrency},
        {"--isl", &arguments.input_tokens, &request.input_tokens},
        {"--osl", &arguments.output_tokens, &request.output_tokens}}) {
    KW_TRY(*numbers, ParseList(option, *items));
  }
  KW_TRY(request.server, ParseServerArgs(arguments.server_args));
  KW_TRY(request.achieved, AchievedOf(arguments));
  KW_TRY(request.store, StoreOf(arguments));
  const auto compute = [&](Messages& messages) -> Result<LlmResult> {
    if (!arguments.trace.empty()) {
      KW_TRY(const Value kernels,
             KernelRoofline(
                 arguments.trace,
                 {request.gpus.front(), request.convention, {.folder = request.store.folder}},
                 messages));
      request.achieved.trace = SnapshotMembers(kernels);
    }
    return RunLlmRoofline(request, messages);
  };
  return Run(arguments, compute, [](const LlmResult& result, OutputFormat format, Output& output) {
    if (result.snapshot.empty())
      WriteSweep(result, format, output);
    else
      WriteSnapshot(result.snapshot, format, output);
  });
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
      WriteSnapshot);
}

Result<Outcome> RunRooflineKernels(const RooflineArguments& arguments) {
  KernelsRequest request{.convention = ConventionOf(arguments)};
  for (const std::string& name : arguments.gpus) {
    KW_TRY(request.gpu, ResolveGpu(name));
  }
  KW_TRY(request.store, StoreOf(arguments));
  return Run(
      arguments,
      [&](Messages& messages) { return KernelRoofline(arguments.input, request, messages); },
      [&](const Value& result, OutputFormat format, Output& output) {
        WriteKernelRoofline(result, arguments.top.value_or(20), format, output);
      });
}

}  // namespace kw

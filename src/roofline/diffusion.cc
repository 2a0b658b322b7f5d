// An image takes a number of denoising steps, and a step takes the longer of two times: reading
// every weight once, and doing its matmuls and attention. A second pass for guidance doubles the
// arithmetic but not the reading, because it shares the batch.
//
// For example, 24 GB of weights at 4 TB/s take 6 ms, and 70 TFLOP at 700 TFLOPS take 100 ms. With 4
// steps the ceiling is 1 / (4 × 0.1 s) = 2.5 images a second, bound by compute.
#include "roofline/diffusion.h"

#include <algorithm>
#include <cmath>

#include "roofline/models/diffusion_model.h"
#include "roofline/numbers.h"

namespace kw {
namespace {

// The request's sizes, with the model's own in place of those that it left out.
struct Workload {
  double height = 0;
  double width = 0;
  double image_tokens = 0;
  double text_tokens = 0;
  double passes = 0;

  double tokens() const { return image_tokens + text_tokens; }
};

Workload WorkloadOf(const DiffusionRequest& request, const DiffusionModel& model) {
  const auto chosen = [](Count given, double otherwise) {
    return given ? AsDouble(*given) : otherwise;
  };
  const double height = chosen(request.height, model.default_side);
  const double width = chosen(request.width, model.default_side);
  return {.height = height,
          .width = width,
          .image_tokens = std::ceil(height / model.pixels_per_token) *
                          std::ceil(width / model.pixels_per_token),
          .text_tokens = chosen(request.text_tokens, model.text_tokens),
          .passes = chosen(request.guidance_passes, model.guidance_passes)};
}

// A multiplication and an addition for each parameter that a token passes through.
double LinearFlops(const DiffusionModel& model, const Workload& work) {
  const double products = (model.image_params * work.image_tokens) +
                          (model.text_params * work.text_tokens) +
                          (model.joint_params * work.tokens()) + model.conditioning_params;
  return 2 * work.passes * products;
}

// Each query meets every token twice: for its score, and for its value.
double AttentionFlops(const DiffusionModel& model, const Workload& work) {
  const double queries = model.attends_jointly ? work.tokens() : work.image_tokens;
  return 4 * work.passes * model.layers * model.hidden_size * work.tokens() * queries;
}

// Lowers a ceiling that rests on memory alone to what arithmetic allows, and lists the operations.
void AddArithmetic(const DiffusionRequest& request, const DiffusionModel& model,
                   const Workload& work, const Peaks& peaks, Headline& headline) {
  const double gpus = AsDouble(request.gpus);
  const double steps = AsDouble(request.steps);
  // Where weights have 8 bits or fewer, attention may run in fp8, and never in less.
  const Dtype attention_type = model.storage.is_quantized() ? Dtype::kFp8 : model.storage.type;
  const double linear_flops = LinearFlops(model, work);
  const double attention_flops = AttentionFlops(model, work);
  const double linear_s = linear_flops / (gpus * peaks.MatrixRate(model.storage.type).flops);
  const double attention_s = attention_flops / (gpus * peaks.MatrixRate(attention_type).flops);

  headline.compute_rate = 1 / (steps * (linear_s + attention_s));
  if (*headline.compute_rate < *headline.memory_rate) {
    headline.rate = headline.compute_rate;
    headline.bound = NameOf(Roof::kCompute);
  }
  // The matmuls get all of the step that attention leaves, since it is they that wait for weights.
  const double step_s = 1 / (steps * *headline.rate);
  headline.operations = {{.name = "linear",
                          .flops = RoundedWhole(linear_flops),
                          .bytes_moved = RoundedWhole(model.WeightBytes()),
                          .arithmetic_intensity = RoundedFigure(linear_flops / model.WeightBytes()),
                          .time_s = Rounded(step_s - attention_s, 12),
                          .bound = headline.bound,
                          .time_share = Rounded(1 - (attention_s / step_s), 6)},
                         {.name = "sdpa",
                          .flops = RoundedWhole(attention_flops),
                          .time_s = Rounded(attention_s, 12),
                          .bound = std::string(NameOf(Roof::kCompute)),
                          .time_share = Rounded(attention_s / step_s, 6)}};
}

Headline HeadlineOf(const DiffusionRequest& request, const DiffusionModel& model,
                    const Workload& work, const Peaks& peaks) {
  const double gpus = AsDouble(request.gpus);
  const double memory_s = model.WeightBytes() / (gpus * peaks.bandwidth);
  const double memory_rate = 1 / (AsDouble(request.steps) * memory_s);
  Headline headline{
      .rate = memory_rate, .memory_rate = memory_rate, .bound = std::string(NameOf(Roof::kMemory))};
  headline.SetPeaks(peaks, model.storage.type, gpus);
  if (!model.is_video) AddArithmetic(request, model, work, peaks, headline);
  headline.ideal_ms = 1000 / *headline.rate;
  return headline;
}

Result<DiffusionModel> LoadModel(const DiffusionRequest& request) {
  KW_TRY(const ModelFiles files, ModelFiles::Open(request.model));
  KW_TRY(std::optional<DiffusionModel> model, LoadDiffusionModel(files));
  if (!model)
    return Fail("{}: it has no transformer/config.json of a diffusers model", request.model);
  if (!request.precision.empty()) {
    KW_TRY(const Storage storage, RequireStorage("--precision", request.precision));
    model->StoreAs(storage);
  }
  return std::move(*model);
}

CeilingKey KeyOf(const DiffusionRequest& request, const DiffusionModel& model,
                 const Workload& work) {
  const std::string_view precision =
      request.precision.empty() ? NameOf(model.storage.type) : request.precision;
  return {.version = CeilingKey::kVersion,
          .framework = CeilingKey::kDiffusion,
          .precision = FoldDtype(precision),
          .activation = "bf16",
          .tp = request.gpus,
          .pp = 1,
          .steps = request.steps,
          .height = std::llround(work.height),
          .width = std::llround(work.width)};
}

// Empty if a store's key describes the workload.
std::string_view WhyUntrusted(const DiffusionModel& model, const Workload& work) {
  if (work.text_tokens == model.text_tokens && work.passes == model.guidance_passes) return {};
  return "a key cannot describe --text-tokens or --guidance-passes";
}

// The members that say what was asked.
DiffusionRoofline Describe(const DiffusionRequest& request, const DiffusionModel& model,
                           const Workload& work) {
  DiffusionRoofline result{.model_id = model.id,
                           .gpu = request.gpu.name,
                           .precision = model.storage.type,
                           .gpus = request.gpus,
                           .steps = request.steps};
  if (model.is_video) {
    result.notes = {
        "A video model gets only a memory ceiling, which is far above what it can reach."};
  } else {
    result.height = RoundedWhole(work.height);
    result.width = RoundedWhole(work.width);
    result.image_tokens = RoundedWhole(work.image_tokens);
    result.text_tokens = RoundedWhole(work.text_tokens);
    result.guidance_passes = RoundedWhole(work.passes);
    result.total_params = RoundedWhole(model.TotalParams());
    result.notes = {"The text encoders and the VAE are left out."};
  }
  if (request.precision.empty() && model.storage.type == Dtype::kFp32)
    result.notes.emplace_back(kFp32Note);
  return result;
}

}  // namespace

Result<DiffusionRoofline> RunDiffusionRoofline(const DiffusionRequest& request,
                                               Messages& messages) {
  KW_TRY(const DiffusionModel model, LoadModel(request));
  const std::vector<std::string> model_names{request.model, model.id};
  const Store store = Store::Open(request.store, request.gpu.name, model_names, messages);
  Peaks peaks = Peaks::Of(request.gpu, request.convention);
  store.OverridePeaks(peaks);
  KW_CHECK(peaks.Require(model.storage.type));

  const Workload work = WorkloadOf(request, model);
  DiffusionRoofline result = Describe(request, model, work);
  const double weight_bytes_per_gpu = model.WeightBytes() / AsDouble(request.gpus);
  result.weight_bytes_per_gpu = RoundedWhole(weight_bytes_per_gpu);
  if (peaks.memory_bytes > 0) result.fits = weight_bytes_per_gpu <= peaks.memory_bytes;

  const CeilingKey key = KeyOf(request, model, work);
  const std::string_view why_untrusted = WhyUntrusted(model, work);
  const StoredCeiling* stored = store.FindCeiling(key, request.convention, why_untrusted, messages);
  Headline headline;
  if (stored != nullptr)
    headline = Headline::OfStored(*stored);
  else if (result.fits.value_or(true))
    headline = HeadlineOf(request, model, work, peaks);

  if (!request.store.export_folder.empty() && messages.failures.empty()) {
    const GeometryRow geometry{.model_id = model.id,
                               .weight_bytes = RoundedWhole(model.WeightBytes())};
    StoreExport contents{.peaks = peaks, .model_names = model_names, .geometry = geometry};
    if (!why_untrusted.empty())
      messages.Log(Format("untrusted: {}, so no ceiling row is written", why_untrusted));
    else if (headline.rate)
      contents.ceilings = headline.StoreRows(key);
    KW_CHECK(Export(request.store, contents, messages));
  }

  const CeilingProvenance provenance{.weight_dtype = model.storage.type,
                                     .tp = request.gpus,
                                     .key_precision = key.precision,
                                     .framework = CeilingKey::kDiffusion};
  result.snapshot = headline.Snapshot(provenance, ThroughputUnit::kImages, request.achieved);
  result.images_per_sec = result.snapshot.rate;
  return result;
}

}  // namespace kw

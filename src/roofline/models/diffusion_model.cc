// Parameters are counted in squares of the hidden size h. A block has 4h² of attention and 8h² of
// MLP for each stream of tokens, and a modulation of 6h² for each stream (3h² in a single-stream
// block) that only the conditioning vector passes through.
//
// For example, FLUX has h = 3072, 19 blocks of two streams and 38 of one. That is 19 × 36 + 38 × 15
// = 1,254 squares, or 11.8 billion parameters. Modulation is 342 of those squares, and none of the
// work for each token.
#include "roofline/models/diffusion_model.h"

#include <algorithm>
#include <cmath>

#include "roofline/models/config.h"
#include "roofline/models/quantization.h"
#include "roofline/models/safetensors.h"
#include "support/files.h"

namespace kw {
namespace {

constexpr double kStreamSquares = 12;
constexpr double kModulationSquares = 6;
constexpr double kSingleModulationSquares = 3;
constexpr double kTimestepFeatures = 256;  // What an embedder of time or guidance takes in.

double Square(const DiffusionModel& model) { return model.hidden_size * model.hidden_size; }

// Blocks in which the image and the text each have weights of their own.
void AddDualBlocks(double count, DiffusionModel& model) {
  model.layers += count;
  model.image_params += count * kStreamSquares * Square(model);
  model.text_params += count * kStreamSquares * Square(model);
  model.conditioning_params += count * 2 * kModulationSquares * Square(model);
}

// An MLP of two layers, which turns `features` into a part of the conditioning vector.
void AddEmbedder(double features, DiffusionModel& model) {
  model.conditioning_params += Square(model) + (features * model.hidden_size);
}

void DescribeFlux(Config& config, double layers, DiffusionModel& model) {
  const double single_layers = config.Size({"num_single_layers"});
  AddDualBlocks(layers, model);
  model.layers += single_layers;
  model.joint_params = single_layers * kStreamSquares * Square(model);
  model.conditioning_params += single_layers * kSingleModulationSquares * Square(model);
  // FLUX.1-dev takes its guidance as an input, and FLUX.1-schnell has none.
  const bool embeds_guidance = config.Flag({"guidance_embeds"});
  if (embeds_guidance) AddEmbedder(kTimestepFeatures, model);
  model.guidance_passes = 1;
  model.text_tokens = embeds_guidance ? 512 : 256;
  model.pixels_per_token *= 2;  // Its pipeline packs 2 × 2 latents into a token.
}

// Stable Diffusion 3 and Qwen-Image.
void DescribeDualStream(Config& config, double layers, DiffusionModel& model) {
  AddDualBlocks(layers, model);
  if (!config.Find({"dual_attention_layers"}).list().empty())
    config.Refuse("its dual_attention_layers describes a structure that is not understood");
  model.text_tokens = model.model_type.starts_with("SD3") ? 333 : 128;
}

// One stream, with cross-attention: the image passes through its query and output projections, and
// the text through its key and value ones. All blocks share one modulation.
void DescribePixArt(double layers, DiffusionModel& model) {
  model.layers = layers;
  model.image_params = layers * (kStreamSquares + 2) * Square(model);
  model.text_params += Square(model) + (layers * 2 * Square(model));
  model.conditioning_params += 4 * Square(model);
  model.attends_jointly = false;
  model.text_tokens = 120;
}

// `vae_scale` is the pixels along one side of a latent.
Status Describe(Config& config, double vae_scale, DiffusionModel& model) {
  constexpr double kUsualSide = 1024;
  const double heads = config.Size({"num_attention_heads"});
  model.hidden_size = heads * config.Size({"attention_head_dim"});
  const double layers = config.Size({"num_layers"});
  model.pixels_per_token = vae_scale * config.Size({"patch_size"});
  model.default_side = vae_scale * config.Number({"sample_size"}, kUsualSide / vae_scale);
  model.guidance_passes = 2;
  model.conditioning_params = 2 * Square(model);  // The output's modulation.
  AddEmbedder(kTimestepFeatures, model);
  const double pooled_text_features = config.Number({"pooled_projection_dim"});
  if (pooled_text_features > 0) AddEmbedder(pooled_text_features, model);
  model.text_params =
      config.Number({"joint_attention_dim", "caption_channels"}) * model.hidden_size;

  if (model.model_type == "FluxTransformer2DModel")
    DescribeFlux(config, layers, model);
  else if (IsOneOf(model.model_type, {"SD3Transformer2DModel", "QwenImageTransformer2DModel"}))
    DescribeDualStream(config, layers, model);
  else if (model.model_type == "PixArtTransformer2DModel")
    DescribePixArt(layers, model);
  else
    return Fail("its class, {}, is not understood", model.model_type);
  return config.status();
}

// Each level of the VAE but the last halves the image.
double VaeScale(const Value& vae_config) {
  constexpr double kUsualScale = 8;
  constexpr size_t kMostLevels = 11;
  const size_t levels = vae_config["block_out_channels"].list().size();
  return levels > 0 && levels <= kMostLevels ? 1 << (levels - 1) : kUsualScale;
}

// Takes the size of the weight files, and the type of their largest module.
Status MeasureWeights(const std::string& folder, DiffusionModel& model) {
  KW_TRY(const std::optional<Checkpoint> checkpoint,
         Checkpoint::Read(folder, /*layers=*/INT64_MAX));
  if (!checkpoint || checkpoint->bytes <= 0) return {};
  model.measured_bytes = checkpoint->bytes;
  const auto largest = std::ranges::max_element(
      checkpoint->modules, {}, [](const auto& entry) { return entry.second.bytes; });
  model.storage = Unscaled(largest->second.type.value_or(Dtype::kBf16));
  return {};
}

}  // namespace

Result<std::optional<DiffusionModel>> LoadDiffusionModel(const ModelFiles& files) {
  // The files are a pipeline's, with the transformer in a subfolder, or the transformer's own.
  KW_TRY(Value root, files.Json("config.json"));
  if (!root.is_null() && !root["_class_name"].is_text()) return std::nullopt;
  KW_TRY(const Value transformer, files.Json("transformer/config.json"));
  std::string folder = files.folder();
  if (!transformer.is_null()) {
    root = transformer;
    if (!folder.empty()) folder = JoinPath(folder, "transformer");
  }
  if (root.is_null()) {
    KW_TRY(const Value pipeline, files.Json("model_index.json"));
    if (pipeline.is_null()) return std::nullopt;
    return Fail("{}: its pipeline, {}, has no transformer; U-Nets are not understood", files.id(),
                PlainText(pipeline["_class_name"]));
  }

  DiffusionModel model{.id = files.id(), .model_type = PlainText(root["_class_name"])};
  const auto fail_in_config = [&](const Error& error) {
    return FailIn(error, "{}: the transformer's config.json", model.id);
  };
  model.is_video = ContainsAny(model.model_type, {"3D", "Video"});
  KW_CHECK(MeasureWeights(folder, model));
  const Result<Quantization> quantization = Quantization::Parse(root["quantization_config"]);
  if (!quantization) return fail_in_config(quantization.error());
  const Weight typical{.module = "attn.to_q"};
  model.storage = quantization->For(/*layer=*/0, typical).value_or(model.storage);
  if (model.is_video) {
    if (model.measured_bytes) return model;
    return Fail(
        "{}: {} is a video model, whose structure is not understood. With its weights in the "
        "folder, it gets a memory ceiling",
        model.id, model.model_type);
  }
  KW_TRY(const Value vae, files.Json("vae/config.json"));
  Config config(root);
  const Status described = Describe(config, VaeScale(vae), model);
  if (!described) return fail_in_config(described.error());
  return model;
}

}  // namespace kw

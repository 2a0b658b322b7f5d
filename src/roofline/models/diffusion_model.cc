// A block has 4h² of attention and 8h² of MLP for each stream, and a modulation of 6h² (3h² in a
// single-stream block) that only the conditioning vector passes through. That last part is a third
// of FLUX's weights and none of its work for each token.
#include "roofline/models/diffusion_model.h"

#include <algorithm>
#include <cmath>

#include "roofline/models/config.h"
#include "roofline/models/quantization.h"
#include "roofline/models/safetensors.h"
#include "support/files.h"

namespace kw {
namespace {

void AddDualBlocks(double count, DiffusionModel& model) {
  const double square = model.hidden_size * model.hidden_size;
  model.layers += count;
  model.image_params += count * 12 * square;
  model.text_params += count * 12 * square;
  model.conditioning_params += count * 12 * square;
}

Status Describe(Config& config, double vae_scale, DiffusionModel& model) {
  const double hidden = model.hidden_size =
      config.Size({"num_attention_heads"}) * config.Size({"attention_head_dim"});
  const double square = hidden * hidden;
  const double layers = config.Size({"num_layers"});
  const double patch = config.Size({"patch_size"});
  model.pixels_per_token = vae_scale * patch;
  model.default_side = vae_scale * config.Number({"sample_size"}, 1024 / vae_scale);
  model.guidance_passes = 2;
  // The embedders of time and text, and the output's modulation.
  model.conditioning_params = (3 * square) + (256 * hidden);
  if (const double pooled = config.Number({"pooled_projection_dim"}); pooled > 0)
    model.conditioning_params += square + (pooled * hidden);
  model.text_params = config.Number({"joint_attention_dim", "caption_channels"}) * hidden;
  if (model.model_type == "FluxTransformer2DModel") {
    const double single = config.Size({"num_single_layers"});
    AddDualBlocks(layers, model);
    model.layers += single;
    model.joint_params = single * 12 * square;
    model.conditioning_params +=
        (single * 3 * square) + (config.Flag({"guidance_embeds"}) ? square + (256 * hidden) : 0);
    model.pixels_per_token *= 2;  // Its pipeline packs 2 × 2 latents into a token.
    model.text_tokens = config.Flag({"guidance_embeds"}) ? 512 : 256;
    model.guidance_passes = 1;
  } else if (IsOneOf(model.model_type, {"SD3Transformer2DModel", "QwenImageTransformer2DModel"})) {
    AddDualBlocks(layers, model);
    if (!config.Find({"dual_attention_layers"}).list().empty())
      config.Refuse("its dual_attention_layers describes a structure that is not understood");
    model.text_tokens = model.model_type.starts_with("SD3") ? 333 : 128;
  } else if (model.model_type == "PixArtTransformer2DModel") {
    model.layers = layers;
    model.image_params = layers * 14 * square;
    model.text_params += square + (layers * 2 * square);
    model.conditioning_params += 4 * square;
    model.attends_jointly = false;
    model.text_tokens = 120;
  } else {
    return Fail("its class, {}, is not understood", model.model_type);
  }
  return config.status();
}

}  // namespace

Result<std::optional<DiffusionModel>> LoadDiffusionModel(const ModelFiles& files) {
  KW_TRY(Value root, files.Json("config.json"));
  if (!root.is_null() && !root["_class_name"].is_text()) return std::nullopt;
  KW_TRY(const Value transformer, files.Json("transformer/config.json"));
  if (!transformer.is_null()) root = transformer;
  if (root.is_null()) {
    KW_TRY(const Value pipeline, files.Json("model_index.json"));
    if (pipeline.is_null()) return std::nullopt;
    return Fail("{}: its pipeline, {}, has no transformer; U-Nets are not understood", files.id(),
                PlainText(pipeline["_class_name"]));
  }
  DiffusionModel model{.id = files.id(), .model_type = PlainText(root["_class_name"])};
  model.is_video = ContainsAny(model.model_type, {"3D", "Video"});
  const bool is_in_subfolder = !transformer.is_null() && !files.folder().empty();
  KW_TRY(
      const auto checkpoint,
      Checkpoint::Read(is_in_subfolder ? JoinPath(files.folder(), "transformer") : files.folder(),
                       INT64_MAX));
  if (checkpoint && checkpoint->bytes > 0) {
    model.measured_bytes = checkpoint->bytes;
    const auto largest = std::ranges::max_element(
        checkpoint->modules, {}, [](const auto& entry) { return entry.second.bytes; });
    model.storage = Unscaled(largest->second.type.value_or(Dtype::kBf16));
  }
  const Result<Quantization> quantization = Quantization::Parse(root["quantization_config"]);
  if (!quantization)
    return Fail("{}: the transformer's config.json: {}", model.id, quantization.error().message);
  model.storage = quantization->For(0, {.module = "attn.to_q"}).value_or(model.storage);
  if (model.is_video) {
    if (model.measured_bytes) return model;
    return Fail(
        "{}: {} is a video model, whose structure is not understood. With its weights in the "
        "folder, it gets a memory ceiling",
        model.id, model.model_type);
  }
  KW_TRY(const Value vae, files.Json("vae/config.json"));
  const size_t levels = vae["block_out_channels"].list().size();
  Config config(root);
  if (const Status described =
          Describe(config, levels > 0 && levels < 12 ? 1 << (levels - 1) : 8, model);
      !described)
    return Fail("{}: the transformer's config.json: {}", model.id, described.error().message);
  return model;
}

}  // namespace kw

#include "roofline/models/load.h"

#include <cmath>

#include "roofline/models/architectures.h"
#include "roofline/models/quantization.h"
#include "roofline/models/safetensors.h"

namespace kw {
namespace {

Result<Quantization> ReadQuantization(const ModelFiles& files, const Config& config) {
  const Value& declared =
      config.Find({"quantization_config", "compression_config", "quantization"});
  if (declared["quantization"].is_object()) return Quantization::Parse(declared["quantization"]);
  if (declared.is_object()) return Quantization::Parse(declared);
  KW_TRY(const Value separate, files.Json("hf_quant_config.json"));
  return Quantization::Parse(separate["quantization"]);
}

// A multimodal model keeps its language model's keys in an object of their own.
Config LanguageConfig(const Value& root) {
  for (const char* key : {"llm_config", "language_config", "text_config"}) {
    if (root[key].is_object()) return Config(root[key], root);
  }
  return Config(root);
}

// The type of its first weight that is not quantized.
Storage PlainStorageOf(const Checkpoint& checkpoint) {
  for (const auto& [path, stored] : checkpoint.modules) {
    if (stored.type && !Unscaled(*stored.type).is_quantized()) return Unscaled(*stored.type);
  }
  return {};
}

// `declared` is what the config says of a weight of `params` parameters. Its file has the true
// size, and perhaps the type: packed types are stored as bytes or words, and only the config says
// which they are. So the file's type counts only if it explains the size.
Storage AsStored(Storage declared, const Checkpoint::Module& stored, double params) {
  constexpr double kMostScaleBytes = 0.25;  // For each parameter.
  const double bytes = stored.bytes / params;
  if (stored.type && std::abs(BytesOf(*stored.type) - bytes) < kMostScaleBytes)
    return {.type = *stored.type, .bytes = bytes};
  declared.bytes = bytes;
  return declared;
}

void TakeMeasuredBytes(const Checkpoint& checkpoint, LanguageModel& model) {
  constexpr double kUsualDifference = 0.02;
  if (checkpoint.bytes == 0) return;
  if (std::abs(checkpoint.bytes - model.WeightBytes()) > kUsualDifference * checkpoint.bytes)
    model.notes.push_back(
        Format("Its weight files hold {:.4g} bytes, where its config explains {:.4g}. Memory "
               "follows the files, and ceilings the config.",
               checkpoint.bytes, model.WeightBytes()));
  model.measured_bytes = checkpoint.bytes;
}

Status Describe(const ModelFiles& files, const Value& root, std::string_view model_type,
                LanguageModel& model) {
  Config config = LanguageConfig(root);
  const Value& dtype = config.Find({"dtype", "torch_dtype"});
  const std::optional<Storage> declared_plain = ParseStorage(dtype.text());
  if (dtype.is_text() && !declared_plain)
    return Fail("its dtype, '{}', is not understood", dtype.text());
  KW_TRY(const Quantization quantization, ReadQuantization(files, config));
  model.quantization = quantization.method;
  model.kv_dtype = quantization.kv_dtype;
  const auto layers = static_cast<int64_t>(
      config.Number({"num_hidden_layers", "n_layer"}, config.Length({"layers_block_type"})));
  KW_TRY(const std::optional<Checkpoint> checkpoint, Checkpoint::Read(files.folder(), layers));
  if (declared_plain)
    model.plain = *declared_plain;
  else if (checkpoint)
    model.plain = PlainStorageOf(*checkpoint);
  else
    model.notes.emplace_back(
        "Its config names no dtype, so what is not quantized is taken as bf16.");

  const auto storage_of = [&](int64_t layer, const ModelBlock& block, const Weight& weight) {
    const Storage declared = quantization.For(layer, weight).value_or(model.plain);
    if (!checkpoint) return declared;
    const std::string path = layer == kHeadLayer ? std::string(weight.module)
                                                 : Format("layers.{}.{}", layer, weight.module);
    const auto stored = checkpoint->modules.find(path);
    if (stored == checkpoint->modules.end()) return declared;
    return AsStored(declared, stored->second, model.Params(block, weight));
  };
  if (model_type.empty()) model_type = config.Find({"model_type"}).text();
  KW_CHECK(DescribeModel(config, model_type, storage_of, model));
  if (checkpoint) TakeMeasuredBytes(*checkpoint, model);
  return {};
}

}  // namespace

Result<LanguageModel> LoadLanguageModel(const ModelFiles& files, std::string_view model_type) {
  KW_TRY(const Value root, files.Json("config.json"));
  if (root.is_null())
    return Fail("{}: it has no config.json{}", files.id(),
                files.is_local() ? "" : "; check the name and the revision");
  if (root["_class_name"].is_text())
    return Fail("{}: it is a diffusers model, for `roofline diffusion`", files.id());
  LanguageModel model{.id = files.id()};
  const Status described = Describe(files, root, model_type, model);
  if (!described) return FailIn(described.error(), "{}: config.json", files.id());
  return model;
}

}  // namespace kw

#include "roofline/models/load.h"

#include <cmath>

#include "roofline/models/architectures.h"
#include "roofline/models/quantization.h"
#include "roofline/models/safetensors.h"

namespace kw {
namespace {

Result<Quantization> ReadQuantization(const ModelFiles& files, const Config& config) {
  if (const Value& declared =
          config.Find({"quantization_config", "compression_config", "quantization"});
      declared.is_object())
    return Quantization::Parse(declared["quantization"].is_object() ? declared["quantization"]
                                                                    : declared);
  KW_TRY(const Value separate, files.Json("hf_quant_config.json"));
  return Quantization::Parse(separate["quantization"]);
}

Storage PlainStorageOf(const Checkpoint& checkpoint) {
  for (const auto& [path, stored] : checkpoint.modules) {
    if (stored.type && *stored.type < Dtype::kFp8) return Unscaled(*stored.type);
  }
  return {};
}

Status Describe(const ModelFiles& files, const Value& root, std::string_view model_type,
                LanguageModel& model) {
  const Value* nested = &root;
  for (const char* key : {"text_config", "language_config", "llm_config"}) {
    if (root[key].is_object()) nested = &root[key];
  }
  Config config(*nested, nested == &root ? Value() : root);
  const Value& dtype = config.Find({"dtype", "torch_dtype"});
  model.plain = ParseStorage(dtype.text()).value_or(Storage());
  if (dtype.is_text() && !ParseStorage(dtype.text()))
    return Fail("its dtype, '{}', is not understood", dtype.text());
  KW_TRY(const Quantization quantization, ReadQuantization(files, config));
  model.quantization = quantization.method;
  model.kv_dtype = quantization.kv_dtype;
  const auto layers = static_cast<int64_t>(
      config.Number({"num_hidden_layers", "n_layer"}, config.Length({"layers_block_type"})));
  KW_TRY(const std::optional<Checkpoint> checkpoint, Checkpoint::Read(files.folder(), layers));
  if (!dtype.is_text() && !checkpoint)
    model.notes.emplace_back(
        "Its config names no dtype, so what is not quantized is taken as bf16.");
  if (!dtype.is_text() && checkpoint) model.plain = PlainStorageOf(*checkpoint);

  const auto storage_of = [&](int64_t layer, const ModelBlock& block, const Weight& weight) {
    Storage storage = quantization.For(layer, weight).value_or(model.plain);
    if (!checkpoint) return storage;
    const auto stored = checkpoint->modules.find(
        layer < 0 ? std::string(weight.module) : Format("layers.{}.{}", layer, weight.module));
    if (stored == checkpoint->modules.end()) return storage;
    storage.bytes = stored->second.bytes / model.Params(block, weight);
    // Packed types are stored as bytes or words, and only the config says which they are.
    if (const std::optional<Dtype> type = stored->second.type;
        type && std::abs(BytesOf(*type) - storage.bytes) < 0.25)
      return Storage{*type, storage.bytes};
    return storage;
  };
  KW_CHECK(DescribeModel(config,
                         model_type.empty() ? config.Find({"model_type"}).text() : model_type,
                         storage_of, model));
  if (!checkpoint || checkpoint->bytes == 0) return {};
  if (std::abs(checkpoint->bytes - model.WeightBytes()) > 0.02 * checkpoint->bytes)
    model.notes.push_back(
        Format("Its weight files hold {:.4g} bytes, where its config explains {:.4g}. Memory "
               "follows the files, and ceilings the config.",
               checkpoint->bytes, model.WeightBytes()));
  model.measured_bytes = checkpoint->bytes;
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
  if (const Status described = Describe(files, root, model_type, model); !described)
    return Fail("{}: config.json: {}", files.id(), described.error().message);
  return model;
}

}  // namespace kw

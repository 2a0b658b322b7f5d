// The result of `roofline model`. summary_fields.cc describes each member.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/field.h"
#include "roofline/models/diffusion_model.h"
#include "roofline/models/language_model.h"

namespace kw {

enum class WeightBytesSource : uint8_t { kConfig, kSafetensors };
template <>
inline constexpr auto kEnumNames<WeightBytesSource> = Names("config", "safetensors");

struct BlockSummary {
  std::string kind;
  int64_t count = 0;
  Figure params;
  Figure weight_bytes;
  Dtype precision = Dtype::kBf16;
  Figure kv_bytes_per_token;

  static RecordFields<BlockSummary> Fields();
};

struct LanguageModelTypes {
  std::string quantization;
  Dtype kv_dtype = Dtype::kBf16;

  static RecordFields<LanguageModelTypes> Fields();
};

struct LanguageModelSizes {
  Figure kv_bytes_per_token_past_windows;
  Figure state_bytes_per_sequence;
  Figure vision_params;
  Figure mtp_params;

  static RecordFields<LanguageModelSizes> Fields();
};

struct ModelSummary {
  // Its KV cache is stored as `kv`.
  static ModelSummary Of(const LanguageModel& model, Storage kv);
  static ModelSummary Of(const DiffusionModel& model);

  std::string model_id;
  std::string model_type;
  Figure layers;
  Figure total_params;
  Figure active_params;
  Figure weight_bytes;
  WeightBytesSource weight_bytes_source = WeightBytesSource::kConfig;
  Dtype precision = Dtype::kBf16;
  std::optional<LanguageModelTypes> types;  // Empty for a diffusion model.
  Figure kv_bytes_per_token;
  std::optional<LanguageModelSizes> sizes;  // Likewise.
  std::vector<BlockSummary> blocks;
  std::vector<std::string> notes;

  static RecordFields<ModelSummary> Fields();
};

}  // namespace kw

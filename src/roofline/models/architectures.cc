// From a config.json to a list of blocks. A layer is a mixer, which is attention or a recurrence,
// and then an MLP or experts. Every family of models has its own keys for which layer has which,
// and LayerPlan reads them all. Equal blocks are merged, so DeepSeek-V3's 61 layers, of which the
// first 3 are dense, become 61 × latent attention, 3 × mlp and 58 × experts.
#include "roofline/models/architectures.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "roofline/models/blocks.h"
#include "roofline/models/families.h"
#include "support/arithmetic.h"
#include "support/json.h"

namespace kw {
namespace {

// Configs turn a feature off with null, 0, false or something empty.
bool IsSet(const Value& value) {
  return KnownAbove(value.number(), 0) || value.flag() == true || !value.list().empty() ||
         !value.object().empty();
}

// Says which blocks each layer has.
class LayerPlan {
 public:
  LayerPlan(Config& config, const Family& family) : config_(config), family_(family) {
    const Value& by_layer = config.Find({"per_layer_config"});
    if (!by_layer.is_null() && !by_layer.is_object())
      config.Refuse("its per_layer_config is not an object");
    for (const auto& [layer, changes] : by_layer.object()) {
      overrides_[LeadingInteger(layer).value_or(-1)] = changes;
      for (const auto& [key, value] : changes.object()) {
        if (!IsOneOf(key, {"head_dim", "num_attention_heads", "num_key_value_heads",
                           "intermediate_size", "sliding_window"}))
          config.Refuse(Format("{} in its per_layer_config is not understood", key));
      }
    }
  }

  std::vector<ModelBlock> Layer(int64_t layer) {
    config_.SetOverrides(overrides_[layer]);
    const Value& pattern = config_.Find({"hybrid_override_pattern"});
    if (pattern.is_text()) return {FromLetter(pattern.text(), layer)};
    // Nemotron-H's layers are one block each.
    if (config_.Length({"layers_block_type"}) > 0 && HasTrait(family_.traits, kPlainMlp)) {
      if (LayerType(layer) == "moe") return {ExpertsBlock(config_, family_.traits)};
      return {LayerType(layer) == "mlp" ? MlpBlock(config_, family_.traits) : Mixer(layer)};
    }
    std::vector<ModelBlock> blocks{Mixer(layer)};
    const bool has_experts = HasExperts(layer);
    // Gemma 4 runs its experts beside a dense MLP.
    if (!has_experts || config_.Flag({"enable_moe_block"}))
      blocks.push_back(MlpBlock(config_, family_.traits));
    if (has_experts) blocks.push_back(ExpertsBlock(config_, family_.traits));
    return blocks;
  }

 private:
  // Nemotron-H has a letter for each layer, as in "M-M*E".
  ModelBlock FromLetter(std::string_view pattern, int64_t layer) {
    const char letter = layer < std::ssize(pattern) ? pattern[layer] : '?';
    if (letter == 'M') return Mamba2Block(config_);
    if (letter == '*') return AttentionBlock(config_, family_.traits, AttentionReach::kFull);
    if (letter == 'E') return ExpertsBlock(config_, family_.traits);
    if (letter != '-')
      config_.Refuse(Format("layer {} is '{}' in hybrid_override_pattern, which is not understood",
                            layer, letter));
    return MlpBlock(config_, family_.traits);
  }

  bool Lists(Config::Names names, int64_t layer) const {
    const Value::List& layers = config_.Find(names).list();
    return std::ranges::find(layers, Value(layer)) != layers.end();
  }

  // With a period of 4, this holds for layers 3, 7, 11 and so on.
  static bool IsEvery(double period, int64_t layer) {
    return period >= 1 && (layer + 1) % static_cast<int64_t>(period) == 0;
  }

  // As transformers' layer_types would name it. Older configs have only rules.
  std::string_view LayerType(int64_t layer) {
    const Value::List& types = config_.Find({"layer_types", "layers_block_type"}).list();
    if (!types.empty()) return layer < std::ssize(types) ? types[layer].text() : "missing";
    const double period = config_.Number({"full_attention_interval"});
    if (period > 0) return IsEvery(period, layer) ? "full_attention" : "linear_attention";
    if (config_.Find({"attn_layer_indices"}).is_list())
      return Lists({"attn_layer_indices"}, layer) ? "full_attention" : "mamba";
    return AttentionType(layer);
  }

  // Whether the layer sees everything even where the others have a window.
  bool IsGlobal(int64_t layer) {
    // In spite of its name, this has 1 for a layer with rotary positions, which is a local one.
    const Value::List& has_rope = config_.Find({"no_rope_layers"}).list();
    if (layer < std::ssize(has_rope)) return !IsSet(has_rope[layer]);
    const double period = config_.Number({"sliding_window_pattern", "no_rope_layer_interval"},
                                         family_.full_attention_every);
    return IsEvery(period, layer);
  }

  std::string_view AttentionType(int64_t layer) {
    const bool is_global = IsGlobal(layer);
    if (config_.Number({"attention_chunk_size"}) > 0)
      return is_global ? "full_attention" : "chunked_attention";
    const bool has_window =
        config_.Flag({"use_sliding_window"}, true) && config_.Number({"sliding_window"}) > 0;
    if (!has_window) return "full_attention";
    if (HasTrait(family_.traits, kOwnWindowRule))
      config_.Refuse("it has a sliding window, and no layer_types to say which layers use it");
    // Qwen's max_window_layers is the number of leading layers that have no window.
    const bool slides = static_cast<double>(layer) >= config_.Number({"max_window_layers"});
    return slides && !is_global ? "sliding_attention" : "full_attention";
  }

  ModelBlock Mixer(int64_t layer) {
    const std::string_view type = LayerType(layer);
    if (type == "mamba") return Mamba2Block(config_);
    if (type == "linear_attention") {
      const bool is_mamba = config_.Number({"mamba_num_heads", "mamba_n_heads"}) > 0;
      return is_mamba ? Mamba2Block(config_) : GatedDeltaBlock(config_);
    }
    const bool is_latent = config_.Number({"kv_lora_rank"}) > 0;
    if (is_latent && IsOneOf(type, {"sliding_attention", "chunked_attention"}))
      config_.Refuse(
          Format("layer {} is latent attention with a window, which is not understood", layer));
    if (type == "sliding_attention")
      return AttentionBlock(config_, family_.traits, AttentionReach::kSliding);
    if (type == "chunked_attention")
      return AttentionBlock(config_, family_.traits, AttentionReach::kChunked);
    if (!IsOneOf(type, {"full_attention", "attention", "indexed_attention"}))
      config_.Refuse(
          Format("layer {} is '{}' in layer_types, which is not understood", layer, type));
    return is_latent ? LatentAttentionBlock(config_)
                     : AttentionBlock(config_, family_.traits, AttentionReach::kFull);
  }

  bool HasExperts(int64_t layer) {
    if (ExpertCount(config_) == 0 || !config_.Flag({"enable_moe_block"}, true)) return false;
    if (config_.Find({"moe_layers"}).is_list()) return Lists({"moe_layers"}, layer);
    const Value::List& flags = config_.Find({"moe_layer_freq", "mlp_layer_types"}).list();
    if (layer < std::ssize(flags)) return IsSet(flags[layer]) || flags[layer] == "sparse";
    if (static_cast<double>(layer) < config_.Number({"first_k_dense_replace"}) ||
        Lists({"mlp_only_layers"}, layer))
      return false;
    // A moe_layer_freq of 2 means layers 0, 2, 4, and a step of 2 means layers 1, 3, 5.
    return IsEvery(config_.Number({"moe_layer_freq"}, 1), layer - 1) &&
           IsEvery(config_.Number({"decoder_sparse_step", "interleave_moe_layer_step"}, 1), layer);
  }

  Config& config_;
  const Family& family_;
  std::map<int64_t, Value> overrides_;
};

// A key that changes the structure, and that no block has accounted for, would make every figure
// wrong without a sign.
void RefuseLeftovers(Config& config, const LanguageModel& model) {
  const auto has = [&](const auto& test) { return std::ranges::any_of(model.blocks, test); };
  const bool has_experts = has([](const ModelBlock& block) { return block.experts > 0; }) ||
                           !config.Flag({"enable_moe_block"}, true);
  const bool has_state = has([](const ModelBlock& block) { return block.state_elements > 0; });
  const auto refuse = [&](std::string_view key) {
    config.Refuse(Format("its {} describes a structure that is not understood", key));
  };
  for (const Value& indexer : config.Find({"indexer_types"}).list()) {
    if (indexer != "full") refuse("indexer_types");
  }
  for (const char* key :
       {"num_kv_shared_layers", "hidden_size_per_layer_input", "cross_attention_layers",
        "add_cross_attention", "is_encoder_decoder", "block_configs", "compress_ratios",
        "zero_expert_num", "use_double_wide_mlp", "linear_attn_config", "hybrid_layer_pattern",
        "swa_num_key_value_heads", "index_topk_freq"}) {
    if (IsSet(config.Find({key}))) refuse(key);
  }
  for (const auto& [key, value] : config.members()) {
    const bool counts_experts =
        Contains(key, "experts") && !Contains(key, "per_tok") && KnownAbove(value.number(), 1);
    const bool describes_state = IsSet(value) && ContainsAny(key, {"mamba", "ssm_", "linear_num"});
    if ((counts_experts && !has_experts) || (describes_state && !has_state)) refuse(key);
  }
}

// The transformer blocks of the tower, which are nearly all of it.
std::optional<double> VisionParams(const Value& vision) {
  Config config(vision);
  const double hidden = config.Size({"hidden_size", "vt_hidden_size", "embed_dim"});
  const double intermediate = config.Size({"intermediate_size", "vt_intermediate_size"});
  const double layers = config.Size({"num_hidden_layers", "vt_num_hidden_layers", "depth"});
  if (!config.status()) return std::nullopt;
  const bool is_gated =
      StartsWithAny(vision["model_type"].text(), {"gemma4", "pixtral", "qwen2_5_vl"});
  constexpr double kAttentionMatrices = 4;
  const double mlp_matrices = is_gated ? 3 : 2;
  return layers * hidden * ((kAttentionMatrices * hidden) + (mlp_matrices * intermediate));
}

// Each module of multi-token prediction is one more layer like the last, with a projection of two
// hidden states into one.
std::optional<double> MtpParams(Config& config, const std::vector<ModelBlock>& last_layer) {
  const double modules =
      config.Number({"num_nextn_predict_layers", "mtp_num_hidden_layers", "num_mtp_modules"});
  if (modules == 0) return std::nullopt;
  return modules * (LanguageModel{.blocks = last_layer}.TotalParams() +
                    (2 * std::pow(HiddenSize(config), 2)));
}

// With the last norm.
ModelBlock HeadBlock(const LanguageModel& model, int traits) {
  const Weight head{.module = "lm_head",
                    .operation = "lm_head",
                    .outputs = model.vocabulary,
                    .inputs = model.hidden_size,
                    .is_quantizable = false};
  return {.kind = "output head",
          .weights = {head},
          .small_params = model.hidden_size * (HasTrait(traits, kAllBiases) ? 2 : 1)};
}

}  // namespace

Status DescribeModel(Config& config, std::string_view model_type, const StorageOf& storage_of,
                     LanguageModel& model) {
  constexpr int64_t kMaxLayers = 4096;
  const Family* family = FindFamily(model_type);
  if (family == nullptr) {
    return Fail(
        "{}, so its structure is not understood. If it has the layers of a known type, say so, as "
        "in --model-type llama",
        model_type.empty() ? "it has no model_type"
                           : Format("its model_type, '{}', is not a known one", model_type));
  }
  config.SetDefaults(ParseJson(family->defaults).value_or(Value()));
  model.model_type = model_type;
  model.max_positions = config.Number({"max_position_embeddings", "n_positions"});
  model.hidden_size = HiddenSize(config);
  model.vocabulary = config.Size({"vocab_size"});
  double layers = config.Length({"layers_block_type"});
  if (layers == 0) layers = config.Size({"num_hidden_layers", "n_layer"});
  model.layers = static_cast<int64_t>(layers);
  if (model.layers > kMaxLayers)
    return Fail("it has {} layers, and the limit is {}", model.layers, kMaxLayers);

  const auto add = [&](int64_t layer, ModelBlock block) {
    for (Weight& weight : block.weights) weight.storage = storage_of(layer, block, weight);
    AddBlock(model.blocks, std::move(block));
  };
  LayerPlan plan(config, *family);
  for (int64_t layer = 0; layer < model.layers; ++layer) {
    KW_CHECK(config.status());
    for (ModelBlock& block : plan.Layer(layer)) add(layer, std::move(block));
  }
  add(kHeadLayer, HeadBlock(model, family->traits));
  if (!config.Flag({"tie_word_embeddings"}, HasTrait(family->traits, kTiedByDefault)))
    model.embedding_params = model.vocabulary * model.hidden_size;
  if (HasTrait(family->traits, kLearnedPositions))
    model.embedding_params += config.Size({"n_positions"}) * model.hidden_size;

  const Value& vision = config.Find({"vision_config"});
  if (vision.is_object()) {
    model.vision_params = VisionParams(vision);
    if (!model.vision_params)
      model.notes.emplace_back("It has a vision tower, whose size its config does not give.");
  }
  model.mtp_params = MtpParams(config, plan.Layer(model.layers - 1));
  RefuseLeftovers(config, model);
  return config.status();
}

}  // namespace kw

#include "roofline/store/geometry.h"

#include <algorithm>

#include "roofline/models/architectures.h"
#include "roofline/numbers.h"

namespace kw {
namespace {

// A row gives only the size of a weight, so its type is the usual one of about that size.
Storage StorageOfBytes(double bytes) {
  if (bytes >= 3) return {.type = Dtype::kFp32, .bytes = bytes};
  if (bytes >= 1.5) return {.type = Dtype::kBf16, .bytes = bytes};
  if (bytes >= 1) return {.type = Dtype::kFp8, .bytes = bytes};
  return {.type = Dtype::kFp4, .bytes = bytes};
}

Count CountOf(double number) {
  const Figure whole = RoundedWhole(number);
  return whole ? IntegerIfWhole(*whole).integer() : std::nullopt;
}

const Weight* FindWeight(const LanguageModel& model, std::string_view operation) {
  for (const ModelBlock& block : model.blocks) {
    const auto found = std::ranges::find(block.weights, operation, &Weight::operation);
    if (found != block.weights.end()) return &*found;
  }
  return nullptr;
}

template <typename Number>
Status Require(std::string_view column, const std::optional<Number>& cell) {
  if (KnownAbove(cell, 0)) return {};
  return Fail("it lacks {}", column);
}

// A matrix of a single column, which stands for weights whose shapes are unknown.
Weight LumpedWeight(std::string_view operation, double params, Storage storage) {
  return {.operation = operation, .outputs = params, .inputs = 1, .storage = storage};
}

// From totals alone: the weights as one matrix, the experts as another, and a cache with no FLOPs.
Result<LanguageModel> WholeModel(const GeometryRow& row, Storage storage, Storage expert_storage) {
  // So many that any number of GPUs can divide the cache among them.
  constexpr double kCountlessHeads = 1 << 20;
  KW_CHECK(Require("weight_bytes", row.weight_bytes));
  LanguageModel model{.layers = *row.num_layers, .plain = storage, .is_whole_model = true};
  const KvCache cache{.kv_heads = kCountlessHeads,
                      .elements = 2 * AsDouble(*row.num_kv_heads) * AsDouble(*row.head_dim)};
  model.blocks.push_back({.kind = "attention", .count = model.layers, .cache = cache});

  double other_bytes = *row.weight_bytes;
  if (KnownAbove(row.num_experts, 0)) {
    KW_CHECK(Require("expert_weight_bytes", row.expert_weight_bytes));
    other_bytes -= *row.expert_weight_bytes;
    if (other_bytes <= 0) return Fail("its expert_weight_bytes is not less than its weight_bytes");
    const double experts = AsDouble(*row.num_experts);
    const double expert_params = *row.expert_weight_bytes / expert_storage.bytes / experts;
    Weight expert = LumpedWeight("moe_fused", expert_params, expert_storage);
    expert.is_routed = true;
    model.blocks.push_back({.kind = "experts",
                            .weights = {expert},
                            .experts = experts,
                            .experts_per_token = AsDouble(*row.experts_per_tok)});
  }
  const Weight others = LumpedWeight("weights", other_bytes / storage.bytes, storage);
  model.blocks.push_back({.kind = "weights", .weights = {others}});
  return model;
}

// The config.json of a Llama with the row's sizes, whose experts follow its dense layers.
Config ConfigOf(const GeometryRow& row, const Value::Object& extra_cells, int64_t dense_layers) {
  const bool has_latent_experts = row.moe_hidden_size != row.hidden_size;
  Value::Object keys = extra_cells;
  keys.insert(keys.end(),
              {{"num_hidden_layers", row.num_layers},
               {"hidden_size", row.hidden_size},
               {"vocab_size", row.vocab_size},
               {"num_attention_heads", row.num_attention_heads},
               {"num_key_value_heads", row.num_kv_heads},
               {"head_dim", row.head_dim},
               {"intermediate_size", row.intermediate_size},
               {"first_k_dense_replace", dense_layers},
               {"num_experts", row.num_experts},
               {"num_experts_per_tok", row.experts_per_tok},
               {"moe_intermediate_size", row.moe_intermediate_size},
               {"moe_latent_size", has_latent_experts ? row.moe_hidden_size : std::nullopt}});
  return Config(keys);
}

Result<LanguageModel> DetailedModel(const GeometryRow& row, const Value::Object& extra_cells,
                                    Storage storage, Storage expert_storage) {
  int64_t dense_layers = row.dense_ffn_layers.value_or(0);
  if (KnownAbove(row.moe_layers, 0)) dense_layers = *row.num_layers - *row.moe_layers;
  const bool has_experts = KnownAbove(row.num_experts, 0);
  KW_CHECK(Require("hidden_size", row.hidden_size));
  KW_CHECK(Require("vocab_size", row.vocab_size));
  KW_CHECK(Require("num_attention_heads", row.num_attention_heads));
  if (has_experts) KW_CHECK(Require("moe_intermediate_size", row.moe_intermediate_size));
  if (!has_experts || dense_layers > 0)
    KW_CHECK(Require("intermediate_size", row.intermediate_size));

  const auto storage_of = [&](int64_t /*layer*/, const ModelBlock&, const Weight& weight) {
    return weight.is_routed ? expert_storage : storage;
  };
  Config config = ConfigOf(row, extra_cells, dense_layers);
  LanguageModel model{.plain = storage};
  KW_CHECK(DescribeModel(config, "llama", storage_of, model));
  if (KnownAbove(row.weight_bytes, 0)) model.measured_bytes = row.weight_bytes;
  return model;
}

}  // namespace

GeometryRow GeometryOf(const LanguageModel& model) {
  const KvCache cache = model.FirstCache().value_or(KvCache{.kv_heads = 1});
  // A reader takes a token to cache one key and one value for each layer and KV head.
  const double cached_elements = model.KvBytesPerToken(2) / 2;
  const double head_size = cached_elements / (2 * AsDouble(model.layers) * cache.kv_heads);

  int64_t dense_layers = 0;
  for (const ModelBlock& block : model.blocks) {
    if (block.kind == "mlp") dense_layers += block.count;
  }
  const Weight* dense = FindWeight(model, "up_proj");
  const Weight* projection = FindWeight(model, "o_proj");
  const Storage attention_storage = projection != nullptr ? projection->storage : model.plain;
  GeometryRow row{.model_id = model.id,
                  .weight_bytes = RoundedWhole(model.WeightBytes()),
                  .num_layers = model.layers,
                  .num_kv_heads = CountOf(cache.kv_heads),
                  .head_dim = CountOf(std::floor(head_size)),
                  .weight_dtype_bytes = BytesOf(attention_storage.type),
                  .active_weight_bytes = RoundedWhole(model.ActiveBytes()),
                  .num_experts = 0,
                  .experts_per_tok = 0,
                  .expert_weight_bytes = RoundedWhole(model.RoutedBytes()),
                  .expert_weight_dtype_bytes = 0,
                  .hidden_size = CountOf(model.hidden_size),
                  .intermediate_size = CountOf(dense != nullptr ? dense->outputs : 0),
                  .moe_intermediate_size = 0,
                  .moe_hidden_size = 0,
                  .vocab_size = CountOf(model.vocabulary),
                  .num_attention_heads = CountOf(cache.heads),
                  .moe_layers = model.ExpertLayers(),
                  .dense_ffn_layers = dense_layers};

  const Weight* routed = FindWeight(model, "moe_fused");
  if (routed == nullptr) return row;
  const auto has_experts = [](const ModelBlock& block) { return block.experts > 0; };
  const ModelBlock& block = *std::ranges::find_if(model.blocks, has_experts);
  row.num_experts = CountOf(block.experts);
  row.experts_per_tok = CountOf(block.experts_per_token);
  row.expert_weight_dtype_bytes = BytesOf(routed->storage.type);
  row.moe_intermediate_size = CountOf(routed->outputs);
  row.moe_hidden_size = CountOf(routed->inputs);
  return row;
}

Result<LanguageModel> ModelOfGeometry(const GeometryRow& row, const Value::Object& extra_cells) {
  KW_CHECK(Require("num_layers", row.num_layers));
  KW_CHECK(Require("num_kv_heads", row.num_kv_heads));
  KW_CHECK(Require("head_dim", row.head_dim));
  KW_CHECK(Require("weight_dtype_bytes", row.weight_dtype_bytes));
  const bool mentions_experts = KnownAbove(row.num_experts, 0) ||
                                KnownAbove(row.experts_per_tok, 0) ||
                                KnownAbove(row.expert_weight_bytes, 0);
  if (mentions_experts) {
    KW_CHECK(Require("num_experts", row.num_experts));
    KW_CHECK(Require("experts_per_tok", row.experts_per_tok));
    if (*row.experts_per_tok > *row.num_experts)
      return Fail("its experts_per_tok is more than its num_experts");
  }
  const Storage storage = StorageOfBytes(*row.weight_dtype_bytes);
  Storage expert_storage = storage;
  if (KnownAbove(row.expert_weight_dtype_bytes, 0))
    expert_storage = StorageOfBytes(*row.expert_weight_dtype_bytes);

  const bool has_shapes = KnownAbove(row.hidden_size, 0) || KnownAbove(row.num_attention_heads, 0);
  if (has_shapes) return DetailedModel(row, extra_cells, storage, expert_storage);
  return WholeModel(row, storage, expert_storage);
}

}  // namespace kw

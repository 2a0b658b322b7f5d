// Each weight is a matrix of `outputs` × `inputs`. Norms, biases and other vectors are too small to
// be operations of their own, and are only counted, in `small_params`.
#include "roofline/models/blocks.h"

#include <cmath>

namespace kw {
namespace {

double Heads(Config& config) { return config.Size({"num_attention_heads", "n_head"}); }

// One vector, and a second for a bias or for a norm after the block.
double NormParams(Config& config, int traits) {
  const bool has_two = HasTrait(traits, kExtraNorms) || HasTrait(traits, kAllBiases);
  return HiddenSize(config) * (has_two ? 2 : 1);
}

double StateBytes(const Config& config) {
  const Value& type = config.Find({"mamba_ssm_cache_dtype", "mamba_ssm_dtype"});
  return ParseStorage(type.text()).value_or(Storage()).bytes;
}

// The weights of an MLP, with all but their sizes.
struct MlpWeights {
  Weight gate;
  Weight up;
  Weight down;
};

constexpr MlpWeights kDenseMlp{.gate = {.module = "mlp.gate_proj", .operation = "gate_proj"},
                               .up = {.module = "mlp.up_proj", .operation = "up_proj"},
                               .down = {.module = "mlp.down_proj", .operation = "down_proj"}};
constexpr MlpWeights kRoutedExpert{
    .gate = {.module = "mlp.experts.0.gate_proj", .operation = "moe_fused", .is_routed = true},
    .up = {.module = "mlp.experts.0.up_proj", .operation = "moe_fused", .is_routed = true},
    .down = {.module = "mlp.experts.0.down_proj", .operation = "moe_fused", .is_routed = true}};
constexpr MlpWeights kSharedExpert{
    .gate = {.module = "mlp.shared_experts.gate_proj", .operation = "shared_expert"},
    .up = {.module = "mlp.shared_experts.up_proj", .operation = "shared_expert"},
    .down = {.module = "mlp.shared_experts.down_proj", .operation = "shared_expert"}};

// An MLP takes `width` elements up to `intermediate`, and back down.
void AddMlp(const MlpWeights& mlp, double width, double intermediate, int traits,
            ModelBlock& block) {
  if (intermediate == 0) return;
  const auto add = [&](Weight weight, double outputs, double inputs) {
    weight.outputs = outputs;
    weight.inputs = inputs;
    block.weights.push_back(weight);
  };
  if (!HasTrait(traits, kPlainMlp)) add(mlp.gate, intermediate, width);
  add(mlp.up, intermediate, width);
  add(mlp.down, width, intermediate);
}

double DenseIntermediateSize(Config& config, int traits) {
  // In Llama 4, and in a Granite hybrid with no experts, intermediate_size is that of an expert.
  const double granite_size =
      ExpertCount(config) > 0 ? 0 : config.Number({"shared_intermediate_size"});
  const double own_size = config.Number({"intermediate_size_mlp"}, granite_size);
  if (own_size != 0) return own_size;
  const Config::Names names{"intermediate_size", "n_inner", "ffn_dim"};
  // GPT-2 may leave it out.
  if (HasTrait(traits, kLearnedPositions)) return config.Number(names, 4 * HiddenSize(config));
  return config.Size(names);
}

// Of all the shared experts together.
double SharedIntermediateSize(Config& config, int traits, double expert_intermediate) {
  const double usual_count = HasTrait(traits, kOneSharedExpert) ? 1 : 0;
  const double count = config.Number({"n_shared_experts", "num_shared_experts"}, usual_count);
  return config.Number({"moe_shared_expert_intermediate_size", "shared_expert_intermediate_size",
                        "shared_intermediate_size"},
                       expert_intermediate * count);
}

// DeepSeek's sparse attention scores every earlier token with a small attention of its own, the
// indexer, and then reads only the best.
void AddIndexer(Config& config, double hidden, double query_inputs, ModelBlock& block) {
  KvCache& cache = *block.cache;
  cache.selected = config.Number({"index_topk"});
  if (cache.selected == 0) return;
  cache.index_elements = config.Size({"index_head_dim"});
  cache.index_heads = config.Size({"index_n_heads"});
  block.kind = Format("sparse latent attention ({})", cache.selected);
  block.small_params += 2 * cache.index_elements;
  block.weights.push_back({.module = "self_attn.indexer.wq_b",
                           .operation = "indexer",
                           .outputs = cache.index_heads * cache.index_elements,
                           .inputs = query_inputs,
                           .split = Sharding::kNever});
  block.weights.push_back({.module = "self_attn.indexer.wk",
                           .operation = "indexer",
                           .outputs = cache.index_elements,
                           .inputs = hidden,
                           .split = Sharding::kNever});
  block.weights.push_back({.module = "self_attn.indexer.weights_proj",
                           .operation = "indexer",
                           .outputs = cache.index_heads,
                           .inputs = hidden,
                           .split = Sharding::kNever,
                           .is_quantizable = false});
}

}  // namespace

double HiddenSize(Config& config) { return config.Size({"hidden_size", "n_embd"}); }

double ExpertCount(Config& config) {
  return config.Number({"n_routed_experts", "num_local_experts", "num_experts"});
}

ModelBlock AttentionBlock(Config& config, int traits, AttentionReach reach) {
  const double hidden = HiddenSize(config);
  const double heads = Heads(config);
  double head_size = config.Number({"head_dim", "attention_head_dim"}, std::floor(hidden / heads));
  double kv_heads =
      config.Number({"num_key_value_heads"}, config.Flag({"multi_query"}) ? 1 : heads);
  // Gemma 4's full layers have heads of their own, and take their values from the key projection.
  const bool shares_projection =
      reach == AttentionReach::kFull && config.Flag({"attention_k_eq_v"});
  if (reach == AttentionReach::kFull && config.Find({"per_layer_config"}).is_null()) {
    head_size = config.Number({"global_head_dim"}, head_size);
    if (shares_projection) kv_heads = config.Number({"num_global_key_value_heads"}, kv_heads);
  }
  if (head_size == 0 || kv_heads == 0) config.Refuse("head_dim or num_key_value_heads is 0");

  ModelBlock block{.kind = "attention", .small_params = NormParams(config, traits)};
  KvCache cache{.heads = heads,
                .kv_heads = kv_heads,
                .elements = 2 * kv_heads * head_size,
                .query_size = head_size,
                .value_size = head_size};
  if (reach == AttentionReach::kSliding) {
    cache.window = config.Size({"sliding_window"});
    block.kind = Format("sliding attention ({})", cache.window);
  } else if (reach == AttentionReach::kChunked) {
    cache.window = config.Size({"attention_chunk_size"});
    cache.is_chunked = true;
    block.kind = Format("chunked attention ({})", cache.window);
  }
  block.cache = cache;

  const double query_width = heads * head_size;
  const double kv_width = kv_heads * head_size;
  const bool has_gate = config.Flag({"attn_output_gate"}, HasTrait(traits, kGatedQuery));
  block.weights.push_back({.module = "self_attn.q_proj",
                           .operation = "q_proj",
                           .outputs = query_width * (has_gate ? 2 : 1),
                           .inputs = hidden});
  block.weights.push_back({.module = "self_attn.k_proj",
                           .operation = "k_proj",
                           .outputs = kv_width,
                           .inputs = hidden,
                           .split = Sharding::kByKvHeads});
  if (!shares_projection) {
    block.weights.push_back({.module = "self_attn.v_proj",
                             .operation = "v_proj",
                             .outputs = kv_width,
                             .inputs = hidden,
                             .split = Sharding::kByKvHeads});
  }
  block.weights.push_back({.module = "self_attn.o_proj",
                           .operation = "o_proj",
                           .outputs = hidden,
                           .inputs = query_width});

  const double qkv_biases = query_width + (2 * kv_width);
  if (HasTrait(traits, kQkvBias))
    block.small_params += qkv_biases;
  else if (HasTrait(traits, kAllBiases) || config.Flag({"attention_bias"}))
    block.small_params += qkv_biases + hidden;
  if (HasTrait(traits, kQkNorm)) block.small_params += 2 * head_size;
  return block;
}

// DeepSeek's multi-head latent attention caches one short vector for each token, the latent, from
// which kv_b_proj makes every head's key and value. The rotary part of the key cannot be made that
// way, so it is cached beside the latent: 512 + 64 elements in DeepSeek-V3, for all 128 heads.
ModelBlock LatentAttentionBlock(Config& config) {
  const double hidden = HiddenSize(config);
  const double heads = Heads(config);
  const double latent = config.Size({"kv_lora_rank"});
  const double query_rank = config.Number({"q_lora_rank"});  // 0 if queries are not compressed.
  const double rope_size = config.Number({"qk_rope_head_dim"});
  const double nope_size = config.Size({"qk_nope_head_dim"});  // The rest of a query or a key.
  const double value_size = config.Size({"v_head_dim"});
  ModelBlock block{.kind = "latent attention",
                   .small_params = hidden + latent + query_rank,
                   .cache = KvCache{.heads = heads,
                                    .kv_heads = 1,
                                    .elements = latent + rope_size,
                                    .query_size = nope_size + rope_size,
                                    .value_size = value_size,
                                    .latent_size = latent}};
  Weight query{.module = "self_attn.q_proj",
               .operation = "q_proj",
               .outputs = heads * (nope_size + rope_size),
               .inputs = hidden};
  if (query_rank > 0) {
    block.weights.push_back({.module = "self_attn.q_a_proj",
                             .operation = "q_a_proj",
                             .outputs = query_rank,
                             .inputs = hidden,
                             .split = Sharding::kNever});
    query.module = "self_attn.q_b_proj";
    query.inputs = query_rank;
  }
  block.weights.push_back(query);
  block.weights.push_back({.module = "self_attn.kv_a_proj_with_mqa",
                           .operation = "kv_a_proj",
                           .outputs = latent + rope_size,
                           .inputs = hidden,
                           .split = Sharding::kNever});
  block.weights.push_back({.module = "self_attn.kv_b_proj",
                           .operation = "kv_b_proj",
                           .outputs = heads * (nope_size + value_size),
                           .inputs = latent});
  block.weights.push_back({.module = "self_attn.o_proj",
                           .operation = "o_proj",
                           .outputs = hidden,
                           .inputs = heads * value_size});
  AddIndexer(config, hidden, query.inputs, block);
  return block;
}

// The linear attention of Qwen3-Next. Its state is a key size × value size matrix for each head.
ModelBlock GatedDeltaBlock(Config& config) {
  const double hidden = HiddenSize(config);
  const double key_size = config.Size({"linear_key_head_dim"});
  const double value_size = config.Size({"linear_value_head_dim"});
  const double heads = config.Size({"linear_num_value_heads"});
  const double key_width = config.Size({"linear_num_key_heads"}) * key_size;
  const double value_width = heads * value_size;
  const double taps = config.Size({"linear_conv_kernel_dim"});
  const double convolution_params = ((2 * key_width) + value_width) * taps;
  return {.kind = "linear attention",
          .weights = {{.module = "linear_attn.in_proj_qkvz",
                       .operation = "in_proj",
                       .outputs = 2 * (key_width + value_width),
                       .inputs = hidden},
                      {.module = "linear_attn.in_proj_ba",
                       .operation = "in_proj",
                       .outputs = 2 * heads,
                       .inputs = hidden,
                       .is_quantizable = false},
                      {.module = "linear_attn.out_proj",
                       .operation = "out_proj",
                       .outputs = hidden,
                       .inputs = value_width}},
          .small_params = hidden + convolution_params + (2 * heads) + value_size,
          .state_elements = value_width * key_size,
          .state_element_bytes = StateBytes(config)};
}

// One projection gives a gate, the channels that pass through a short convolution, and a time step
// for each head.
ModelBlock Mamba2Block(Config& config) {
  const double hidden = HiddenSize(config);
  const double heads = config.Size({"mamba_num_heads", "mamba_n_heads"});
  const double inner = heads * config.Size({"mamba_head_dim", "mamba_d_head"});
  const double state_size = config.Size({"ssm_state_size", "mamba_d_state"});
  const double groups = config.Size({"n_groups", "mamba_n_groups", "mamba_num_groups"});
  const double taps = config.Size({"conv_kernel", "mamba_d_conv"});
  const double convolved = inner + (2 * state_size * groups);
  const double convolution_params = convolved * (taps + 1);  // With a bias.
  return {.kind = "mamba",
          .weights = {{.module = "mixer.in_proj",
                       .operation = "in_proj",
                       .outputs = inner + convolved + heads,
                       .inputs = hidden},
                      {.module = "mixer.out_proj",
                       .operation = "out_proj",
                       .outputs = hidden,
                       .inputs = inner}},
          .small_params = hidden + convolution_params + (3 * heads) + inner,
          .state_elements = inner * state_size,
          .state_element_bytes = StateBytes(config)};
}

ModelBlock MlpBlock(Config& config, int traits) {
  const double hidden = HiddenSize(config);
  const double intermediate = DenseIntermediateSize(config, traits);
  ModelBlock block{.kind = "mlp", .small_params = NormParams(config, traits)};
  if (HasTrait(traits, kAllBiases)) block.small_params += intermediate + hidden;
  AddMlp(kDenseMlp, hidden, intermediate, traits, block);
  return block;
}

// A router chooses some of the routed experts for each token, and every token passes through the
// shared ones. Latent experts work on a projection of the hidden state that is narrower than it.
ModelBlock ExpertsBlock(Config& config, int traits) {
  const double hidden = HiddenSize(config);
  const bool has_own_size = !config.Find({"moe_intermediate_size"}).is_null();
  const double intermediate =
      config.Size({has_own_size ? "moe_intermediate_size" : "intermediate_size"});
  const double latent = config.Number({"moe_latent_size"});
  ModelBlock block{.small_params = NormParams(config, traits),
                   .experts = ExpertCount(config),
                   .experts_per_token = config.Size(
                       {"num_experts_per_tok", "experts_per_token", "top_k_experts", "moe_topk"})};
  if (block.experts_per_token > block.experts)
    config.Refuse(Format("each token takes {} experts, and there are only {}",
                         block.experts_per_token, block.experts));
  const double shared_intermediate = SharedIntermediateSize(config, traits, intermediate);
  block.kind = Format("experts ({} of {}{})", block.experts_per_token, block.experts,
                      shared_intermediate > 0 ? ", and shared" : "");

  block.weights.push_back({.module = "mlp.gate",
                           .operation = "router",
                           .outputs = block.experts,
                           .inputs = hidden,
                           .split = Sharding::kNever,
                           .is_quantizable = false});
  if (latent > 0) {
    block.weights.push_back({.module = "mlp.fc1_latent_proj",
                             .operation = "latent_proj",
                             .outputs = latent,
                             .inputs = hidden});
    block.weights.push_back({.module = "mlp.fc2_latent_proj",
                             .operation = "latent_proj",
                             .outputs = hidden,
                             .inputs = latent});
  }
  AddMlp(kRoutedExpert, latent > 0 ? latent : hidden, intermediate, traits, block);
  AddMlp(kSharedExpert, hidden, shared_intermediate, traits, block);
  // Those of the gate, the up and the down projection, and of the router.
  if (HasTrait(traits, kExpertBiases))
    block.small_params += block.experts * ((2 * intermediate) + hidden + 1);
  return block;
}

}  // namespace kw

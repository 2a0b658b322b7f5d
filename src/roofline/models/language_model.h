// A language model is a list of blocks: attention, an MLP, routed experts, a recurrence. Each is
// some weights, and perhaps a cache or a state. Sizes and ceilings are sums over that list and know
// nothing of architectures, so a new architecture needs only a function that says which blocks it
// has.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "roofline/precision.h"

namespace kw {

// How tensor parallelism divides a weight.
enum class Sharding : uint8_t {
  kEvenly,
  kByKvHeads,  // No finer than one head for each GPU.
  kNever,
};

struct Weight {
  std::string_view module;  // Below its layer, as checkpoints name it: "self_attn.q_proj".
  std::string_view operation;
  double outputs = 0;
  double inputs = 0;
  Sharding split = Sharding::kEvenly;
  bool is_routed = false;  // There is one for each expert.
  bool is_quantizable = true;
  Storage storage;

  bool operator==(const Weight&) const = default;
};

// What a block remembers of each token.
struct KvCache {
  double TokenBytes(double element_bytes) const {
    return (elements * element_bytes) + index_elements;
  }

  double heads = 0;
  double kv_heads = 0;    // 1 for a latent, which all heads share.
  double elements = 0;    // For each token.
  double query_size = 0;  // For each head, as prefill computes it.
  double value_size = 0;
  double latent_size = 0;   // Decoding multiplies by the latent itself, where there is one.
  double window = 0;        // The most tokens that it keeps and reads; 0 for all.
  bool is_chunked = false;  // The window restarts instead of sliding.

  // A sparse layer keeps every token, but reads only those that its indexer scores highest.
  double selected = 0;        // How many it reads; 0 for a layer that is not sparse.
  double index_elements = 0;  // Of the indexer's key for each token, at one byte each.
  double index_heads = 0;

  bool operator==(const KvCache&) const = default;
};

struct ModelBlock {
  // Attention and recurrences do. An MLP or an expert works on each token alone.
  bool MixesTokens() const { return cache || state_elements > 0; }

  std::string kind;
  int64_t count = 1;
  std::vector<Weight> weights;
  double small_params = 0;  // Norms, biases and short convolutions.
  std::optional<KvCache> cache;
  double state_elements = 0;  // For each sequence, whatever its length.
  double state_element_bytes = 2;
  double experts = 0;
  double experts_per_token = 0;

  bool operator==(const ModelBlock&) const = default;
};

struct LanguageModel {
  double Params(const ModelBlock& block, const Weight& weight) const {
    return weight.outputs * weight.inputs * (weight.is_routed ? block.experts : 1);
  }
  double TotalParams() const;

  // What one token passes through. For a mixture of experts that leaves out the input embedding, as
  // model cards do.
  double ActiveParams() const;
  double WeightBytes() const;
  double RoutedBytes() const;
  double ActiveBytes() const;

  bool HasExperts() const { return RoutedBytes() > 0; }
  int64_t ExpertLayers() const;

  // Of its first attention block.
  std::optional<KvCache> FirstCache() const;

  // What one more token adds to a sequence that is shorter than every window.
  double KvBytesPerToken(double element_bytes) const;
  double SequenceBytes(double tokens, double element_bytes) const;

  // Of most of its parameters.
  Storage MainStorage() const;

  // With every weight that may be quantized, and is if the checkpoint is, stored as `storage`.
  LanguageModel StoredAs(Storage storage) const;

  std::string id;
  std::string model_type;
  double hidden_size = 0;
  double vocabulary = 0;
  double max_positions = 0;  // 0 if unknown.
  int64_t layers = 0;
  std::vector<ModelBlock> blocks;        // The last is the output head.
  double embedding_params = 0;           // 0 where they are the head's.
  Storage plain;                         // Of what is not quantized.
  std::string quantization;              // The checkpoint's method.
  std::string kv_dtype;                  // If the checkpoint declares one.
  std::optional<double> measured_bytes;  // From safetensors headers or a store.
  std::optional<double> vision_params;
  std::optional<double> mtp_params;

  // A store gave only totals, so there are no operations to tell apart.
  bool is_whole_model = false;

  std::vector<std::string> notes;
};

// Adds `block` to the count of an equal one, or else to the end.
void AddBlock(std::vector<ModelBlock>& blocks, ModelBlock block);

}  // namespace kw

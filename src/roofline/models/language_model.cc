#include "roofline/models/language_model.h"

#include <algorithm>

namespace kw {
namespace {

template <typename Amount>
double SumOverWeights(const LanguageModel& model, const Amount& amount) {
  double sum = 0;
  for (const ModelBlock& block : model.blocks) {
    for (const Weight& weight : block.weights)
      sum += static_cast<double>(block.count) * amount(block, weight);
  }
  return sum;
}

double SmallParams(const LanguageModel& model) {
  double sum = 0;
  for (const ModelBlock& block : model.blocks)
    sum += static_cast<double>(block.count) * block.small_params;
  return sum;
}

double ActiveShare(const ModelBlock& block, const Weight& weight) {
  return weight.is_routed ? block.experts_per_token / block.experts : 1;
}

}  // namespace

double LanguageModel::TotalParams() const {
  return embedding_params + SmallParams(*this) +
         SumOverWeights(*this, [&](const ModelBlock& block, const Weight& weight) {
           return Params(block, weight);
         });
}

double LanguageModel::ActiveParams() const {
  if (!HasExperts()) return TotalParams();
  return SmallParams(*this) +
         SumOverWeights(*this, [&](const ModelBlock& block, const Weight& weight) {
           return Params(block, weight) * ActiveShare(block, weight);
         });
}

double LanguageModel::WeightBytes() const {
  if (measured_bytes) return *measured_bytes;
  return ((embedding_params + SmallParams(*this)) * plain.bytes) +
         SumOverWeights(*this, [&](const ModelBlock& block, const Weight& weight) {
           return Params(block, weight) * weight.storage.bytes;
         });
}

double LanguageModel::RoutedBytes() const {
  return SumOverWeights(*this, [&](const ModelBlock& block, const Weight& weight) {
    return weight.is_routed ? Params(block, weight) * weight.storage.bytes : 0;
  });
}

double LanguageModel::ActiveBytes() const {
  return WeightBytes() - SumOverWeights(*this, [&](const ModelBlock& block, const Weight& weight) {
           return Params(block, weight) * weight.storage.bytes * (1 - ActiveShare(block, weight));
         });
}

int64_t LanguageModel::ExpertLayers() const {
  int64_t count = 0;
  for (const ModelBlock& block : blocks) {
    if (block.experts > 0) count += block.count;
  }
  return count;
}

std::optional<KvCache> LanguageModel::FirstCache() const {
  for (const ModelBlock& block : blocks) {
    if (block.cache) return block.cache;
  }
  return std::nullopt;
}

double LanguageModel::KvBytesPerToken(double element_bytes) const {
  return SequenceBytes(1, element_bytes) - SequenceBytes(0, element_bytes);
}

double LanguageModel::SequenceBytes(double tokens, double element_bytes) const {
  double bytes = 0;
  for (const ModelBlock& block : blocks) {
    double own = block.state_elements * block.state_element_bytes;
    if (block.cache) {
      const double window = block.cache->window;
      const double tokens_kept = window > 0 ? std::min(tokens, window) : tokens;
      own += tokens_kept * block.cache->TokenBytes(element_bytes);
    }
    bytes += static_cast<double>(block.count) * own;
  }
  return bytes;
}

Storage LanguageModel::MainStorage() const {
  Storage main = plain;
  double most = 0;
  for (const ModelBlock& block : blocks) {
    for (const Weight& weight : block.weights) {
      const double params = static_cast<double>(block.count) * Params(block, weight);
      if (!weight.is_quantizable || params <= most) continue;
      most = params;
      main = weight.storage;
    }
  }
  return main;
}

LanguageModel LanguageModel::StoredAs(Storage storage) const {
  const Storage main = MainStorage();
  if (main.type == storage.type) return *this;
  LanguageModel model = *this;
  model.measured_bytes.reset();
  if (!storage.is_quantized()) model.plain = storage;
  for (ModelBlock& block : model.blocks) {
    for (Weight& weight : block.weights) {
      // A quantized checkpoint shows which modules its makers found too sensitive.
      const bool may_be_quantized =
          weight.storage.is_quantized() || (weight.is_quantizable && !main.is_quantized());
      if (may_be_quantized || !storage.is_quantized()) weight.storage = storage;
    }
  }
  return model;
}

void AddBlock(std::vector<ModelBlock>& blocks, ModelBlock block) {
  const int64_t count = block.count;
  for (ModelBlock& other : blocks) {
    block.count = other.count;  // So that the comparison passes over the counts.
    if (other != block) continue;
    other.count += count;
    return;
  }
  block.count = count;
  blocks.push_back(std::move(block));
}

}  // namespace kw

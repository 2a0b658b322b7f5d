#include "roofline/models/summary.h"

#include "roofline/numbers.h"

namespace kw {
namespace {

WeightBytesSource SourceOf(const Figure& measured_bytes) {
  return measured_bytes ? WeightBytesSource::kSafetensors : WeightBytesSource::kConfig;
}

BlockSummary SummaryOf(const ModelBlock& block, const LanguageModel& model, Storage kv) {
  const LanguageModel alone{.blocks = {block}, .plain = model.plain};
  return {.kind = block.kind,
          .count = block.count,
          .params = RoundedWhole(alone.TotalParams()),
          .weight_bytes = RoundedWhole(alone.WeightBytes()),
          .precision = alone.MainStorage().type,
          .kv_bytes_per_token = RoundedWhole(alone.KvBytesPerToken(kv.bytes))};
}

std::vector<BlockSummary> BlocksOf(const LanguageModel& model, Storage kv) {
  std::vector<BlockSummary> blocks;
  blocks.reserve(model.blocks.size() + 1);
  if (model.embedding_params > 0) {
    const ModelBlock embedding{.kind = "embedding", .small_params = model.embedding_params};
    blocks.push_back(SummaryOf(embedding, model, kv));
  }
  for (const ModelBlock& block : model.blocks) blocks.push_back(SummaryOf(block, model, kv));
  return blocks;
}

LanguageModelSizes SizesOf(const LanguageModel& model, Storage kv) {
  constexpr double kLongestWindow = 1 << 26;  // A config may hold no larger number.
  const double past_windows = model.SequenceBytes(kLongestWindow + 1, kv.bytes) -
                              model.SequenceBytes(kLongestWindow, kv.bytes);
  return {.kv_bytes_per_token_past_windows = RoundedWhole(past_windows),
          .state_bytes_per_sequence = RoundedWhole(model.SequenceBytes(0, kv.bytes)),
          .vision_params = RoundedWhole(model.vision_params),
          .mtp_params = RoundedWhole(model.mtp_params)};
}

}  // namespace

ModelSummary ModelSummary::Of(const LanguageModel& model, Storage kv) {
  return {.model_id = model.id,
          .model_type = model.model_type,
          .layers = AsDouble(model.layers),
          .total_params = RoundedWhole(model.TotalParams()),
          .active_params = RoundedWhole(model.ActiveParams()),
          .weight_bytes = RoundedWhole(model.WeightBytes()),
          .weight_bytes_source = SourceOf(model.measured_bytes),
          .precision = model.MainStorage().type,
          .types = LanguageModelTypes{.quantization = model.quantization, .kv_dtype = kv.type},
          .kv_bytes_per_token = RoundedWhole(model.KvBytesPerToken(kv.bytes)),
          .sizes = SizesOf(model, kv),
          .blocks = BlocksOf(model, kv),
          .notes = model.notes};
}

ModelSummary ModelSummary::Of(const DiffusionModel& model) {
  ModelSummary summary{
      .model_id = model.id,
      .model_type = model.model_type,
      .weight_bytes = RoundedWhole(model.WeightBytes()),
      .weight_bytes_source = SourceOf(model.measured_bytes),
      .precision = model.storage.type,
      .notes = {"These cover the transformer, and not the text encoders or the VAE."}};
  if (model.is_video) return summary;
  summary.layers = RoundedWhole(model.layers);
  summary.total_params = RoundedWhole(model.TotalParams());
  summary.active_params = summary.total_params;
  return summary;
}

}  // namespace kw

#include "roofline/models/summary.h"
#include "roofline/numbers.h"

namespace kw {
namespace {

using enum Origin;

}  // namespace

RecordFields<BlockSummary> BlockSummary::Fields() {
  static constexpr auto kFields = std::to_array<Field<BlockSummary>>({
      Bind<&BlockSummary::kind>(
          {.name = "kind",
           .origin = kDerived,
           .description = "What the block is, such as attention, mlp or experts."}),
      Bind<&BlockSummary::count>({.name = "count",
                                  .origin = kDerived,
                                  .description = "How many such blocks the model has."}),
      BindWhole<&BlockSummary::params>(
          {.name = "params",
           .origin = kDerived,
           .description = "The parameters of all blocks of this kind."}),
      BindWhole<&BlockSummary::weight_bytes>(
          {.name = "weight_bytes",
           .unit = "bytes",
           .origin = kDerived,
           .description =
               "The weights of all blocks of this kind, with their quantization scales."}),
      Bind<&BlockSummary::precision>(
          {.name = "precision",
           .origin = kDerived,
           .description = "The type of the block's largest quantizable weight, or else of the "
                          "model's unquantized weights."}),
      BindWhole<&BlockSummary::kv_bytes_per_token>(
          {.name = "kv_bytes_per_token",
           .unit = "bytes",
           .origin = kDerived,
           .description = "What one more token adds to the caches of all blocks of this kind, "
                          "until a window is full."}),
  });
  return {.name = "BlockSummary", .fields = kFields, .key = "kind"};
}

RecordFields<LanguageModelTypes> LanguageModelTypes::Fields() {
  static constexpr auto kFields = std::to_array<Field<LanguageModelTypes>>({
      Bind<&LanguageModelTypes::quantization>(
          {.name = "quantization",
           .description = "The quantization method that the checkpoint declares."}),
      Bind<&LanguageModelTypes::kv_dtype>(
          {.name = "kv_dtype", .description = "The type that the KV cache is taken to be in."}),
  });
  return {.name = "LanguageModelTypes", .fields = kFields};
}

RecordFields<LanguageModelSizes> LanguageModelSizes::Fields() {
  static constexpr auto kFields = std::to_array<Field<LanguageModelSizes>>({
      BindWhole<&LanguageModelSizes::kv_bytes_per_token_past_windows>(
          {.name = "kv_bytes_per_token_past_windows",
           .unit = "bytes",
           .origin = kDerived,
           .description =
               "What one more token adds to the KV cache once every attention window is full."}),
      BindWhole<&LanguageModelSizes::state_bytes_per_sequence>(
          {.name = "state_bytes_per_sequence",
           .unit = "bytes",
           .origin = kDerived,
           .description = "The state of Mamba and linear-attention layers, whatever the length of "
                          "the sequence."}),
      BindWhole<&LanguageModelSizes::vision_params>(
          {.name = "vision_params",
           .origin = kEstimated,
           .description =
               "The approximate size of a vision tower, which total_params leaves out."}),
      BindWhole<&LanguageModelSizes::mtp_params>(
          {.name = "mtp_params",
           .origin = kEstimated,
           .description = "The approximate size of the multi-token prediction layers, which "
                          "total_params leaves out."}),
  });
  return {.name = "LanguageModelSizes", .fields = kFields};
}

RecordFields<ModelSummary> ModelSummary::Fields() {
  static constexpr auto kFields = std::to_array<Field<ModelSummary>>({
      Bind<&ModelSummary::model_id>(
          {.name = "model_id",
           .description = "The model's Hugging Face name, or that of its folder or file.",
           .may_be_empty = true}),
      Bind<&ModelSummary::model_type>(
          {.name = "model_type",
           .description = "The config's model_type, or the class of a diffusers transformer.",
           .may_be_empty = true}),
      BindWhole<&ModelSummary::layers>(
          {.name = "layers", .description = "How many layers it has."}),
      BindWhole<&ModelSummary::total_params>(
          {.name = "total_params",
           .origin = kDerived,
           .description =
               "The parameters of the language model, or of a diffusion model's transformer."}),
      BindWhole<&ModelSummary::active_params>(
          {.name = "active_params",
           .origin = kDerived,
           .description = "The parameters that one token passes through, without the input "
                          "embedding if there are experts."}),
      BindWhole<&ModelSummary::weight_bytes>(
          {.name = "weight_bytes",
           .unit = "bytes",
           .origin = kDerived,
           .description = "The size of the weights, with their quantization scales."}),
      Bind<&ModelSummary::weight_bytes_source>(
          {.name = "weight_bytes_source",
           .origin = kDerived,
           .description = "Whether weight_bytes is from the headers of the weight files, or worked "
                          "out from the config."}),
      Bind<&ModelSummary::precision>(
          {.name = "precision",
           .origin = kDerived,
           .description = "The type that most of the weights are stored in."}),
      Splice<&ModelSummary::types>(),
      BindWhole<&ModelSummary::kv_bytes_per_token>(
          {.name = "kv_bytes_per_token",
           .unit = "bytes",
           .origin = kDerived,
           .description = "What one more token adds to the KV cache of a sequence that is shorter "
                          "than every window."}),
      Splice<&ModelSummary::sizes>(),
      Bind<&ModelSummary::blocks>(
          {.name = "blocks",
           .origin = kDerived,
           .description =
               "A language model as a list of kinds of block, which add up to total_params."}),
      Bind<&ModelSummary::notes>(
          {.name = "notes", .origin = kDerived, .description = "What was assumed or left out."}),
  });
  return {.name = "ModelSummary", .fields = kFields};
}

}  // namespace kw

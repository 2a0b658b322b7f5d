#include "roofline/llm_result.h"
#include "roofline/numbers.h"

namespace kw {
namespace {

using enum Origin;

// The fields of a ServingPoint. A configuration and a snapshot print them in different orders.
constexpr FieldInfo kGpu{.name = "gpu", .description = "The GPU, as `kernwright gpus` names it."};
constexpr FieldInfo kPrecision{.name = "precision",
                               .origin = kDerived,
                               .description = "The type that most of the weights are stored in."};
constexpr FieldInfo kKvDtype{.name = "kv_dtype", .description = "The type of the KV cache."};
constexpr FieldInfo kTp{.name = "tp",
                        .description = "Tensor parallelism: all the GPUs of one pipeline stage."};
constexpr FieldInfo kEp{
    .name = "ep",
    .description = "Expert parallelism: the groups that a stage's GPUs divide the experts among."};
constexpr FieldInfo kPp{.name = "pp", .description = "Pipeline parallelism: the number of stages."};
constexpr FieldInfo kDcp{
    .name = "dcp",
    .description =
        "Decode context parallelism: the parts that a stage's GPUs divide a context into."};
constexpr FieldInfo kPcp{
    .name = "pcp",
    .description =
        "Prefill context parallelism: the parts that a stage's GPUs divide a prompt into."};
constexpr FieldInfo kInputTokens{
    .name = "isl", .unit = "tokens", .description = "The input length of each request."};
constexpr FieldInfo kOutputTokens{
    .name = "osl", .unit = "tokens", .description = "The output length of each request."};
constexpr FieldInfo kConcurrency{.name = "conc",
                                 .description = "The requests that are sent at once."};
constexpr FieldInfo kFits{.name = "fits",
                          .origin = kEstimated,
                          .description =
                              "Whether the weights and one whole sequence fit in memory, or null "
                              "if the GPU's memory is unknown."};
constexpr FieldInfo kRunningBatch{.name = "running_batch",
                                  .origin = kEstimated,
                                  .description =
                                      "The requests that decode together: conc, or fewer where "
                                      "memory or the server's limit caps it."};
constexpr FieldInfo kPredictedTpot{.name = "predicted_tpot_ms",
                                   .unit = "ms",
                                   .origin = kEstimated,
                                   .description =
                                       "The time between output tokens on a real server, from a "
                                       "fit to published runs, which is no bound.",
                                   .round = ToFigure};
constexpr FieldInfo kPredictedTpotLow{
    .name = "predicted_tpot_low_ms",
    .unit = "ms",
    .origin = kEstimated,
    .description =
        "The lower end of the range around predicted_tpot_ms that held four in five runs.",
    .round = ToFigure};
constexpr FieldInfo kPredictedTpotHigh{
    .name = "predicted_tpot_high_ms",
    .unit = "ms",
    .origin = kEstimated,
    .description =
        "The upper end of the range around predicted_tpot_ms that held four in five runs.",
    .round = ToFigure};

}  // namespace

RecordFields<TpotTerms> TpotTerms::Fields() {
  static constexpr auto kFields = std::to_array<Field<TpotTerms>>({
      Bind<&TpotTerms::step_ms>(
          {.name = "step_ms",
           .unit = "ms",
           .origin = kEstimated,
           .description = "The ideal time of a decode step, on the vendor's peaks.",
           .round = ToDecimals<6>}),
      Bind<&TpotTerms::prefill_ms>(
          {.name = "prefill_ms",
           .unit = "ms",
           .origin = kEstimated,
           .description = "The ideal time of other requests' prefills, for each output token.",
           .round = ToDecimals<6>}),
      Bind<&TpotTerms::layers>(
          {.name = "layers", .description = "The model's layers.", .round = ToDecimals<6>}),
      Bind<&TpotTerms::expert_layers>(
          {.name = "expert_layers",
           .origin = kDerived,
           .description = "The model's layers that have routed experts.",
           .round = ToDecimals<6>}),
      Bind<&TpotTerms::collectives>({.name = "collectives",
                                     .origin = kEstimated,
                                     .description = "The transfers between GPUs in a decode step.",
                                     .round = ToDecimals<6>}),
      Bind<&TpotTerms::requests>({.name = "requests",
                                  .origin = kEstimated,
                                  .description = "The running batch, on the vendor's peaks.",
                                  .round = ToDecimals<6>}),
  });
  return {.name = "TpotTerms", .fields = kFields};
}

RecordFields<ServingConfiguration> ServingConfiguration::Fields() {
  static constexpr auto kFields = std::to_array<Field<ServingConfiguration>>({
      Bind<&ServingPoint::gpu, ServingConfiguration>(kGpu),
      Bind<&ServingPoint::precision, ServingConfiguration>(kPrecision),
      Bind<&ServingPoint::kv_dtype, ServingConfiguration>(kKvDtype),
      Bind<&ServingPoint::tp, ServingConfiguration>(kTp),
      Bind<&ServingPoint::ep, ServingConfiguration>(kEp),
      Bind<&ServingPoint::pp, ServingConfiguration>(kPp),
      Bind<&ServingPoint::dcp, ServingConfiguration>(kDcp),
      Bind<&ServingPoint::pcp, ServingConfiguration>(kPcp),
      Bind<&ServingPoint::input_tokens, ServingConfiguration>(kInputTokens),
      Bind<&ServingPoint::output_tokens, ServingConfiguration>(kOutputTokens),
      Bind<&ServingPoint::concurrency, ServingConfiguration>(kConcurrency),
      Bind<&ServingPoint::fits, ServingConfiguration>(kFits),
      Bind<&ServingPoint::running_batch, ServingConfiguration>(kRunningBatch),
      Bind<&ServingConfiguration::rate>(
          {.name = "theoretical_peak_tok_per_sec",
           .unit = "tok/s",
           .origin = kEstimated,
           .description = "The ceiling: the most output tokens a second that decoding allows, or "
                          "null if the model does not fit.",
           .round = ToFigure}),
      Computed<&ServingConfiguration::RatePerGpu>(
          {.name = "tok_per_sec_per_gpu",
           .unit = "tok/s",
           .origin = kEstimated,
           .description = "The most output tokens a second that decoding allows, divided among all "
                          "tp × pp GPUs.",
           .round = ToFigure}),
      Computed<&ServingConfiguration::RatePerUser>(
          {.name = "tok_per_sec_per_user",
           .unit = "tok/s",
           .origin = kEstimated,
           .description = "The most output tokens a second that decoding allows, divided among the "
                          "running batch.",
           .round = ToFigure}),
      Bind<&ServingConfiguration::bound>(
          {.name = "roofline_bound_kind",
           .origin = kEstimated,
           .description = "Whether memory bandwidth or arithmetic takes longer in a decode step."}),
      Bind<&ServingConfiguration::prefill_rate>(
          {.name = "prefill_tok_per_sec",
           .unit = "tok/s",
           .origin = kEstimated,
           .description = "The most prompt tokens a second that prefill allows, which "
                          "perfmodel_breakdown calls prefill_tok_per_s.",
           .round = ToFigure}),
      Bind<&ServingPoint::predicted_tpot_ms, ServingConfiguration>(kPredictedTpot),
      Bind<&ServingPoint::predicted_tpot_low_ms, ServingConfiguration>(kPredictedTpotLow),
      Bind<&ServingPoint::predicted_tpot_high_ms, ServingConfiguration>(kPredictedTpotHigh),
      Bind<&ServingConfiguration::is_on_frontier>(
          {.name = "on_frontier",
           .origin = kEstimated,
           .description = "Whether no other configuration of the same isl and osl is as fast both "
                          "for each GPU and for each user, and faster in one. Of several with "
                          "equal rates, only the first is marked."}),
  });
  return {.name = "ServingConfiguration", .fields = kFields};
}

RecordFields<ServingSnapshot> ServingSnapshot::Fields() {
  static constexpr auto kFields = std::to_array<Field<ServingSnapshot>>({
      Bind<&ServingPoint::gpu, ServingSnapshot>(kGpu),
      Bind<&ServingPoint::precision, ServingSnapshot>(kPrecision),
      Bind<&ServingPoint::kv_dtype, ServingSnapshot>(kKvDtype),
      Bind<&ServingPoint::tp, ServingSnapshot>(kTp),
      Bind<&ServingPoint::ep, ServingSnapshot>(kEp),
      Bind<&ServingPoint::pp, ServingSnapshot>(kPp),
      Bind<&ServingPoint::dcp, ServingSnapshot>(kDcp),
      Bind<&ServingPoint::pcp, ServingSnapshot>(kPcp),
      Bind<&ServingPoint::concurrency, ServingSnapshot>(kConcurrency),
      Bind<&ServingPoint::input_tokens, ServingSnapshot>(kInputTokens),
      Bind<&ServingPoint::output_tokens, ServingSnapshot>(kOutputTokens),
      Bind<&ServingSnapshot::convention>(
          {.name = "peaks",
           .description =
               "Whether the peaks are the best published measurements, or the vendor's."}),
      Bind<&ServingPoint::fits, ServingSnapshot>(kFits),
      Bind<&ServingPoint::running_batch, ServingSnapshot>(kRunningBatch),
      BindWhole<&ServingSnapshot::weight_bytes_per_gpu>(
          {.name = "weight_bytes_per_gpu",
           .unit = "bytes",
           .origin = kEstimated,
           .description =
               "The weights that each GPU holds, with those that are copied to several."}),
      BindWhole<&ServingSnapshot::kv_bytes_per_sequence_per_gpu>(
          {.name = "kv_bytes_per_sequence_per_gpu",
           .unit = "bytes",
           .origin = kEstimated,
           .description =
               "The cache and state that each GPU holds for one sequence of mean length."}),
      BindWhole<&ServingSnapshot::needed_bytes_per_gpu>(
          {.name = "needed_bytes_per_gpu",
           .unit = "bytes",
           .origin = kEstimated,
           .description = "What each GPU needs for its weights and one whole sequence."}),
      BindWhole<&ServingSnapshot::usable_bytes_per_gpu>(
          {.name = "usable_bytes_per_gpu",
           .unit = "bytes",
           .origin = kEstimated,
           .description = "The part of each GPU's memory that the server may use."}),
      Bind<&ServingSnapshot::min_tpot_ms>({.name = "min_tpot_ms",
                                           .unit = "ms",
                                           .origin = kEstimated,
                                           .description = "The least time between output tokens."}),
      Bind<&ServingSnapshot::min_ttft_ms>(
          {.name = "min_ttft_ms",
           .unit = "ms",
           .origin = kEstimated,
           .description =
               "The least time to the first token, which is the prefill of one prompt."}),
      Bind<&ServingSnapshot::prefill_bound>(
          {.name = "prefill_bound_kind",
           .origin = kEstimated,
           .description = "Whether memory bandwidth or arithmetic takes longer in prefill."}),
      Bind<&ServingPoint::predicted_tpot_ms, ServingSnapshot>(kPredictedTpot),
      Bind<&ServingPoint::predicted_tpot_low_ms, ServingSnapshot>(kPredictedTpotLow),
      Bind<&ServingPoint::predicted_tpot_high_ms, ServingSnapshot>(kPredictedTpotHigh),
      Bind<&ServingSnapshot::prediction_terms>(
          {.name = "prediction_terms",
           .origin = kEstimated,
           .description = "The terms that the fit behind predicted_tpot_ms weighs and adds up, "
                          "before its factor for AMD GPUs."}),
      Splice<&ServingSnapshot::ceiling>(),
  });
  return {.name = "ServingSnapshot", .fields = kFields};
}

RecordFields<LlmRoofline> LlmRoofline::Fields() {
  static constexpr auto kFields = std::to_array<Field<LlmRoofline>>({
      Bind<&LlmRoofline::model_id>(
          {.name = "model_id",
           .description = "The model's Hugging Face name, or that of its folder or file.",
           .may_be_empty = true}),
      Splice<&LlmRoofline::snapshot>(),
      Bind<&LlmRoofline::configurations>(
          {.name = "configurations",
           .origin = kEstimated,
           .description =
               "Every valid combination of the listed settings, even where there is only one.",
           .is_spread = true}),
      Bind<&LlmRoofline::notes>(
          {.name = "notes",
           .origin = kDerived,
           .description = "What was assumed or left out, and what a server would refuse."}),
  });
  return {.name = "LlmRoofline", .fields = kFields, .leading_table = "configurations"};
}

}  // namespace kw

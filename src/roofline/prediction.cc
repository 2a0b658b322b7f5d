#include "roofline/prediction.h"

#include <algorithm>
#include <tuple>

#include "roofline/numbers.h"
#include "support/json.h"

namespace kw {
namespace {

struct TpotFit {
  TpotTerms weights;
  double amd_factor = 1;
  double low_factor = 1;
  double high_factor = 1;
};

// The file is built into the program, so it cannot be damaged.
TpotFit ReadFit() {
  constexpr std::string_view kText =
#include "tpot_fit.json.inc"
      ;
  const Value stored = ParseJson(kText).value_or(Value());
  TpotFit fit{.amd_factor = stored["amd_factor"].number().value_or(1),
              .low_factor = stored["low"].number().value_or(1),
              .high_factor = stored["high"].number().value_or(1)};
  std::ignore = ReadFields(stored["terms"], fit.weights);
  return fit;
}

TpotTerms TermsOf(const LanguageModel& model, const Deployment& deployment,
                  const ServingCeiling& ceiling) {
  const double batch = AsDouble(ceiling.running_batch);
  // While one request decodes, each of the others is replaced once, and its prefill interrupts.
  const double prefills_for_each_token =
      (batch - 1) / AsDouble(deployment.output_tokens * deployment.pp);
  return {.step_ms = 1000 * ceiling.decode.time_s,
          .prefill_ms = 1000 * prefills_for_each_token * ceiling.prefill.time_s,
          .layers = AsDouble(model.layers),
          .expert_layers = AsDouble(model.ExpertLayers()),
          .collectives = ceiling.decode.collectives,
          .requests = batch};
}

double WeightedSum(const TpotTerms& weights, const TpotTerms& terms) {
  return (weights.step_ms * terms.step_ms) + (weights.prefill_ms * terms.prefill_ms) +
         (weights.layers * terms.layers) + (weights.expert_layers * terms.expert_layers) +
         (weights.collectives * terms.collectives) + (weights.requests * terms.requests);
}

}  // namespace

TpotPrediction PredictTpot(const LanguageModel& model, const Peaks& peaks,
                           const Deployment& deployment, const ServingCeiling& ceiling) {
  static const TpotFit kFit = ReadFit();
  const TpotTerms terms = TermsOf(model, deployment, ceiling);
  double fitted_ms = WeightedSum(kFit.weights, terms);
  if (peaks.is_amd) fitted_ms *= kFit.amd_factor;
  // No estimate may beat the ceiling.
  const double tpot_ms = std::max(fitted_ms, terms.step_ms);
  return {.terms = terms,
          .tpot_ms = tpot_ms,
          .low_ms = std::max(kFit.low_factor * tpot_ms, terms.step_ms),
          .high_ms = kFit.high_factor * tpot_ms};
}

}  // namespace kw

// An estimate of the time per output token (TPOT). Unlike the ceiling it is fitted to measurements,
// by bench/fit_tpot.py, and bounds nothing.
#pragma once

#include "roofline/serving.h"

namespace kw {

// The estimate is a weighted sum of these, times one factor on AMD GPUs.
struct TpotTerms {
  // Ideal times, whose weights are inefficiencies.
  double step_ms = 0;
  double prefill_ms = 0;

  // Counts, whose weights are fixed costs.
  double layers = 0;
  double expert_layers = 0;
  double collectives = 0;
  double requests = 0;

  static RecordFields<TpotTerms> Fields();
};

struct TpotPrediction {
  TpotTerms terms;
  double tpot_ms = 0;
  double low_ms = 0;  // Four in five runs of models left out of the fit lay in this range.
  double high_ms = 0;
};

// `ceiling` must be on theoretical peaks, and fit.
TpotPrediction PredictTpot(const LanguageModel& model, const Peaks& peaks,
                           const Deployment& deployment, const ServingCeiling& ceiling);

}  // namespace kw

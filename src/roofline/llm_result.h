// The result of `roofline llm`. llm_fields.cc describes each member.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "roofline/prediction.h"
#include "roofline/snapshot.h"

namespace kw {

// What a configuration and its snapshot both say. A sweep may have a million of them, so its
// figures are rounded only as they are printed.
struct ServingPoint {
  std::string_view gpu;  // Points into the request.
  Dtype precision = Dtype::kBf16;
  Dtype kv_dtype = Dtype::kBf16;
  std::optional<bool> fits;
  int64_t tp = 1;
  int64_t ep = 1;
  int64_t pp = 1;
  int64_t dcp = 1;
  int64_t pcp = 1;
  int64_t input_tokens = 1;
  int64_t output_tokens = 1;
  int64_t concurrency = 1;
  int64_t running_batch = 0;
  Figure predicted_tpot_ms;
  Figure predicted_tpot_low_ms;
  Figure predicted_tpot_high_ms;
};

// One combination of the listed settings. Rates are empty where it does not fit.
struct ServingConfiguration : ServingPoint {
  Figure RatePerGpu() const { return RateDividedBy(tp * pp); }
  Figure RatePerUser() const { return RateDividedBy(std::max<int64_t>(running_batch, 1)); }
  Figure RateDividedBy(int64_t parts) const {
    return rate ? Figure(*rate / static_cast<double>(parts)) : std::nullopt;
  }

  Figure rate;
  Figure prefill_rate;
  std::optional<Roof> bound;
  bool is_on_frontier = false;

  static RecordFields<ServingConfiguration> Fields();
};

// All that is known of one configuration.
struct ServingSnapshot : ServingPoint {
  Convention convention = Convention::kAchievable;
  Figure weight_bytes_per_gpu;
  Figure kv_bytes_per_sequence_per_gpu;
  Figure needed_bytes_per_gpu;
  Figure usable_bytes_per_gpu;
  Figure min_tpot_ms;
  Figure min_ttft_ms;
  std::optional<Roof> prefill_bound;
  std::optional<TpotTerms> prediction_terms;
  CeilingSnapshot ceiling;

  static RecordFields<ServingSnapshot> Fields();
};

struct LlmRoofline {
  std::string model_id;
  std::optional<ServingSnapshot> snapshot;           // Only where no list has several items.
  std::vector<ServingConfiguration> configurations;  // Never empty.
  std::vector<std::string> notes;

  static RecordFields<LlmRoofline> Fields();
};

}  // namespace kw

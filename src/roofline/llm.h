// `roofline llm`: every combination of the listed settings.
#pragma once

#include <string>
#include <vector>

#include "roofline/headline.h"
#include "roofline/llm_result.h"
#include "roofline/server_args.h"

namespace kw {

// The numbers that a sweep combines. Deployment explains each.
struct SweepAxes {
  std::vector<int64_t> tp;
  std::vector<int64_t> ep;
  std::vector<int64_t> pp;
  std::vector<int64_t> dcp;
  std::vector<int64_t> pcp;
  std::vector<int64_t> input_tokens;
  std::vector<int64_t> output_tokens;
  std::vector<int64_t> concurrency;
};

// An empty list takes its value from the server's arguments, or else the default.
struct LlmRequest {
  std::string model;
  std::string model_type;
  std::vector<Gpu> gpus;
  std::vector<std::string> precisions;
  std::vector<std::string> kv_dtypes;
  SweepAxes axes;
  std::string activation_dtype;
  std::string framework;
  Convention convention = Convention::kAchievable;
  ServerArgs server;
  Achieved achieved;
  StoreOptions store;
  bool selects_operations = false;  // --table names them, and only a snapshot has any.
};

// `request` must outlive the result.
Result<LlmRoofline> RunLlmRoofline(const LlmRequest& request, Messages& messages);

}  // namespace kw

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/arithmetic.h"
#include "support/result.h"

namespace kw {

// What a vLLM or SGLang command line says. Empty members were not given.
struct ServerArgs {
  // The degree of expert parallelism on `gpus` GPUs.
  int64_t ExpertParallelism(int64_t gpus) const {
    if (KnownAbove(ep, 1)) return *ep;
    return wants_expert_parallel || has_all_to_all ? gpus : 1;
  }

  // Why a store's key could not describe this run on `gpus` GPUs; empty if it can.
  std::string WhyUntrusted(int64_t gpus) const;

  // SGLang's groups within a stage that each attend to their own requests.
  int64_t AttentionRanks() const {
    return attention_dp.value_or(wants_dp_attention ? dp.value_or(1) : 1);
  }

  bool is_given = false;
  std::string framework;
  std::string quantization;
  std::string dtype;
  std::string kv_dtype;

  // Degrees of parallelism.
  std::optional<int64_t> tp;            // Tensor.
  std::optional<int64_t> dp;            // Data.
  std::optional<int64_t> attention_dp;  // Data, for attention alone.
  std::optional<int64_t> ep;            // Expert.
  std::optional<int64_t> pp;            // Pipeline.
  std::optional<int64_t> dcp;           // Decode context.
  std::optional<int64_t> pcp;           // Prefill context.

  std::optional<int64_t> max_sequences;
  std::optional<double> memory_share;
  bool wants_expert_parallel = false;
  bool wants_prefill_cp = false;
  bool wants_dp_attention = false;
  bool has_all_to_all = false;  // SGLang then divides the experts among all of a stage's GPUs.
  bool pcp_adds_gpus = false;   // It does in vLLM, and divides those of tp in SGLang.
  std::vector<std::string> unknown_flags;
};

// Quotes and backslashes work as in a shell, and nothing is expanded.
Result<ServerArgs> ParseServerArgs(std::string_view command_line);

}  // namespace kw

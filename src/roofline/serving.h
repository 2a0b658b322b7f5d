// The least time that one step of a served language model can take, and how many requests fit.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "roofline/models/language_model.h"
#include "roofline/peaks.h"

namespace kw {

// How a model is spread over GPUs, and what is asked of it.
struct Deployment {
  int64_t pp = 1;  // Pipeline stages. Each has its share of the layers.
  int64_t tp = 1;  // All the GPUs of one stage. Tensor parallelism cuts each weight among them.

  // These four divide those same GPUs, and add none.
  int64_t ep = 1;               // Groups that each hold some of the experts.
  int64_t dcp = 1;              // Parts of a context, in decoding.
  int64_t pcp = 1;              // Parts of a prompt, in prefill.
  int64_t attention_ranks = 1;  // Groups that each attend to their own requests.

  // Set when the server's command line (--server-args) is not given. A server that divides experts
  // may then divide the batch too, so the bound assumes that it does, and keeps one copy of the
  // cache.
  bool experts_imply_divided_batch = true;

  int64_t concurrency = 1;
  int64_t input_tokens = 1;
  int64_t output_tokens = 1;
  Storage kv;
  std::optional<Dtype> matmul_input;  // Otherwise as narrow as each weight.
  double activation_bytes = 2;
  Figure memory_share;  // That the server may use.
  Count max_sequences;
};

// One operation over all layers. FLOPs and bytes are those of all the GPUs of a stage together.
struct StepOperation {
  std::string_view name;
  bool is_transfer = false;  // Between GPUs.
  double flops = 0;
  double bytes = 0;
  double compute_s = 0;
  double memory_s = 0;  // For a transfer, the link's time.
  double time_s = 0;
};

// One pass through the model.
struct StepTime {
  Roof Bound() const { return compute_s > memory_s ? Roof::kCompute : Roof::kMemory; }

  double time_s = 0;
  double compute_s = 0;  // If only arithmetic counted.
  double memory_s = 0;   // If only memory traffic counted.
  double collectives = 0;
};

struct ServingCeiling {
  // The steps are costed only if this holds.
  bool MayFit() const { return fits.value_or(true); }

  double DecodeRate() const { return static_cast<double>(running_batch) / decode.time_s; }

  std::optional<bool> fits;  // Empty if the GPU's memory is unknown.
  int64_t running_batch = 0;

  // On each GPU.
  double weight_bytes = 0;
  double sequence_bytes = 0;  // At the mean length.
  double needed_bytes = 0;    // For the weights and one whole sequence.
  double usable_bytes = 0;

  StepTime decode;
  StepTime prefill;  // Of one request.
};

// Fails for degrees of parallelism that do not divide the GPUs.
Status CheckDeployment(const LanguageModel& model, const Deployment& deployment);

// `peaks` must have passed Require for the model's types. `operations` gets those of a decode step.
ServingCeiling ComputeCeiling(const LanguageModel& model, const Peaks& peaks,
                              const Deployment& deployment,
                              std::vector<StepOperation>* operations = nullptr);

// The type that a weight is multiplied in, before the GPU's own fallbacks.
Dtype ComputeType(Storage storage, const Deployment& deployment);

}  // namespace kw

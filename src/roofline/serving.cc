// A step is one pass through the model. A decode step adds one token to every running sequence, and
// a prefill step takes in one whole prompt. Each operation of a step takes the longer of its FLOPs
// over the peak and its bytes over the bandwidth, and the step is their sum.
//
// For example, take a 4096 × 4096 matrix in bf16 on a GPU with 100 TFLOPS and 1 TB/s. A decode step
// of 8 sequences does 2 × 8 × 4096² = 268 MFLOP in 2.7 µs, but reads 33.7 MB in 33.7 µs, so it
// costs 33.7 µs. The prefill of 1,024 tokens does 34 GFLOP, and costs 344 µs.
//
// Work is counted for all the GPUs of a stage together, and set against the sum of their peaks. So
// what parallelism cuts evenly counts once, and what it has to copy counts once for each copy.
//
// Wherever a server has a choice, this takes the cheaper side, so that the result stays a bound;
// docs/roofline.md lists those choices.
#include "roofline/serving.h"

#include <algorithm>
#include <cmath>

#include "roofline/numbers.h"

namespace kw {
namespace {

// Of memory, outside `--peaks theoretical`: about what vLLM and SGLang take by default.
constexpr double kUsualMemoryShare = 0.9;

// The GPUs that work on the attention of one request.
double AttentionGpus(const Deployment& deployment) {
  return AsDouble(deployment.tp) / AsDouble(std::min(deployment.attention_ranks, deployment.tp));
}

// How many GPUs hold each cached element. A KV head cannot be cut, so 2 heads on 8 GPUs make 4
// copies, unless the context or the batch is divided instead. Multi-head latent attention (MLA)
// caches one compressed vector for all heads, its "latent", which counts as a single KV head.
double CacheCopies(const KvCache& cache, const Deployment& deployment) {
  if (deployment.ep > 1 && deployment.experts_imply_divided_batch) return 1;
  const double parts = cache.kv_heads * AsDouble(deployment.dcp * deployment.pcp);
  return std::max(1.0, AttentionGpus(deployment) / parts);
}

// How many GPUs hold each element of a weight. Attention and recurrences are the blocks that "mix
// tokens", and each attention rank has all of their weights. An MLP's or an expert's weights are
// cut among all the GPUs.
double WeightCopies(const ModelBlock& block, const Weight& weight, const Deployment& deployment) {
  if (weight.split == Sharding::kNever) return AsDouble(deployment.tp);
  if (!block.MixesTokens()) return 1;
  double parts = AttentionGpus(deployment);
  if (weight.split == Sharding::kByKvHeads && block.cache)
    parts = std::min(parts, block.cache->kv_heads);
  return AsDouble(deployment.tp) / parts;
}

// The pairs of a query and a key among the first `tokens` of a sequence, which is the area under
// the causal mask. For 10 tokens the whole triangle has 50. A sliding window of 4 leaves a triangle
// and a band, 8 + 6 × 4 = 32. Chunks of 4 leave three triangles, 8 + 8 + 2 = 18.
double CausalPairs(const KvCache& cache, double tokens) {
  // Sparse attention reads its `selected` best tokens, which are as many pairs as a window's.
  const double span = cache.selected > 0 ? cache.selected : cache.window;
  if (span == 0 || tokens <= span) return tokens * tokens / 2;
  if (!cache.is_chunked) return (span * span / 2) + ((tokens - span) * span);
  const double whole_chunks = std::floor(tokens / span);
  const double last_chunk = std::fmod(tokens, span);
  return ((whole_chunks * span * span) + (last_chunk * last_chunk)) / 2;
}

// The lengths that a request's context passes through as it decodes: `mean` ± `reach`.
struct ContextRange {
  double mean = 0;
  double reach = 0;
};

// The tokens that a query reads, on average over `contexts`. Each query adds one pair for each
// token that it reads, so this is the growth of CausalPairs over the range, divided by its length.
// With a sliding window of 4, contexts from 2 to 6 give (16 − 2) / 4 = 3.5, where the mean context
// alone would give 4.
double MeanTokensRead(const KvCache& cache, ContextRange contexts) {
  if (cache.selected == 0 && cache.window == 0) return contexts.mean;
  const double reach = std::max(contexts.reach, 0.5);  // The range holds at least one token.
  const double added_pairs =
      CausalPairs(cache, contexts.mean + reach) - CausalPairs(cache, contexts.mean - reach);
  return added_pairs / (2 * reach);
}

// How many of `choices` are hit by `draws` draws, each of which hits any one with `probability`.
double ExpectedHits(double choices, double probability, double draws) {
  return choices * (1 - std::pow(1 - probability, draws));
}

// What one step works on.
struct StepBatch {
  bool is_prefill = false;
  double sequences = 0;
  ContextRange contexts;
};

// Adds up one step, block by block.
class StepCost {
 public:
  // `operations` may be null.
  StepCost(const LanguageModel& model, const Peaks& peaks, const Deployment& deployment,
           StepBatch batch, std::vector<StepOperation>* operations)
      : model_(model),
        peaks_(peaks),
        deployment_(deployment),
        is_prefill_(batch.is_prefill),
        sequences_(batch.sequences),
        contexts_(batch.contexts),
        tokens_(batch.is_prefill ? batch.sequences * batch.contexts.mean : batch.sequences),
        gpus_(AsDouble(deployment.tp)),
        operations_(operations) {}

  StepTime Run() {
    for (const ModelBlock& block : model_.blocks) AddBlock(block);
    if (deployment_.pp > 1) {
      repeats_ = AsDouble(deployment_.pp - 1);
      AddTransfer("pipeline_send", HiddenStateBytes() / gpus_);
    }
    // A "whole model" is one of which a store gave only totals, such as the bytes of its weights
    // (store/geometry.cc). It has no real operations to tell apart, so all its arithmetic may
    // overlap all its traffic.
    if (model_.is_whole_model) step_.time_s = std::max(step_.memory_s, step_.compute_s);
    return step_;
  }

 private:
  void AddBlock(const ModelBlock& block) {
    repeats_ = AsDouble(block.count);
    const bool is_output_head = !model_.is_whole_model && &block == &model_.blocks.back();
    // Only the last token of a prompt needs its logits.
    const double rows = is_output_head ? sequences_ : tokens_;
    for (const Weight& weight : block.weights) {
      if (!weight.is_routed) AddMatmul(block, weight, rows);
    }
    if (block.experts > 0) AddExperts(block);
    if (block.cache) AddAttention(*block.cache);
    if (block.state_elements > 0) AddState(block);
    if (!is_output_head && !model_.is_whole_model) AddCollectives(block);
  }

  // Of what flows from one block to the next.
  double HiddenStateBytes() const {
    return tokens_ * model_.hidden_size * deployment_.activation_bytes;
  }

  // `once` is the operation in one layer.
  void Add(const StepOperation& once) {
    const double time_s = repeats_ * std::max(once.compute_s, once.memory_s);
    step_.time_s += time_s;
    step_.compute_s += repeats_ * once.compute_s;
    if (!once.is_transfer) step_.memory_s += repeats_ * once.memory_s;
    if (operations_ == nullptr) return;

    auto sum = std::ranges::find(*operations_, once.name, &StepOperation::name);
    if (sum == operations_->end())
      sum = operations_->insert(sum, {.name = once.name, .is_transfer = once.is_transfer});
    sum->flops += repeats_ * once.flops;
    sum->bytes += repeats_ * once.bytes;
    sum->compute_s += repeats_ * once.compute_s;
    sum->memory_s += repeats_ * once.memory_s;
    sum->time_s += time_s;
  }

  void AddWork(std::string_view name, double flops, double bytes, Dtype type) {
    const double peak_flops = peaks_[peaks_.MatrixType(type).value_or(Dtype::kBf16)].flops;
    Add({.name = name,
         .flops = flops,
         .bytes = bytes,
         .compute_s = flops / (gpus_ * peak_flops),
         .memory_s = bytes / (gpus_ * peaks_.bandwidth)});
  }

  // It is free where the link's bandwidth is unknown.
  void AddTransfer(std::string_view name, double bytes_from_each_gpu) {
    step_.collectives += repeats_;
    if (peaks_.link_bandwidth <= 0) return;
    Add({.name = name,
         .is_transfer = true,
         .bytes = gpus_ * bytes_from_each_gpu,
         .memory_s = bytes_from_each_gpu / peaks_.link_bandwidth});
  }

  void AddMatmul(const ModelBlock& block, const Weight& weight, double rows) {
    const double params = weight.outputs * weight.inputs;
    double bytes = params * weight.storage.bytes * WeightCopies(block, weight, deployment_);
    // A whole model's matrices have made-up shapes, which say nothing of its activations.
    if (!model_.is_whole_model)
      bytes += rows * (weight.inputs + weight.outputs) * deployment_.activation_bytes;
    AddWork(weight.operation, 2 * rows * params, bytes, ComputeType(weight.storage, deployment_));
  }

  // A step reads only the experts that its tokens choose. If each of 4 tokens takes 2 of 8 at
  // random, that is 8 × (1 − 0.75⁴) = 5.5 of them.
  void AddExperts(const ModelBlock& block) {
    double expert_params = 0;
    double expert_bytes = 0;
    Storage storage;
    for (const Weight& weight : block.weights) {
      if (!weight.is_routed) continue;
      expert_params += weight.outputs * weight.inputs;
      expert_bytes += weight.outputs * weight.inputs * weight.storage.bytes;
      storage = weight.storage;
    }
    const double chosen = block.experts_per_token;
    // A step waits for its busiest group of GPUs, which reads at least one expert.
    const double experts_read = std::max(
        ExpectedHits(block.experts, chosen / block.experts, tokens_), AsDouble(deployment_.ep));
    const double hidden_elements = model_.is_whole_model ? 0 : tokens_ * model_.hidden_size;
    const double matmul_flops = 2 * tokens_ * chosen * expert_params;
    const double weighted_sum_flops = hidden_elements * ((2 * chosen) - 1);
    const double input_and_output_bytes = 2 * hidden_elements * deployment_.activation_bytes;
    AddWork("moe_fused", matmul_flops + weighted_sum_flops,
            (experts_read * expert_bytes) + input_and_output_bytes,
            ComputeType(storage, deployment_));
  }

  void AddAttention(const KvCache& cache) {
    const double pairs_in_sequence =
        is_prefill_ ? CausalPairs(cache, contexts_.mean) : MeanTokensRead(cache, contexts_);
    const double pairs = sequences_ * pairs_in_sequence;
    // The elements that each head multiplies for one pair: for the score, and then for the value.
    // Decoding folds a latent's up-projections into the query, and works on the latent itself. The
    // key is then all that is cached (the latent and the rotary part), and the value is the latent.
    const bool works_on_latent = !is_prefill_ && cache.latent_size > 0;
    const double width =
        works_on_latent ? cache.elements + cache.latent_size : cache.query_size + cache.value_size;

    // The queries of a prompt share one reading of its keys. In decoding each reads its own.
    const double tokens_read = is_prefill_ ? tokens_ : pairs;
    const double copies = CacheCopies(cache, deployment_);
    const double cache_bytes = tokens_read * cache.elements * deployment_.kv.bytes * copies;
    const double query_and_output_bytes =
        tokens_ * cache.heads * width * deployment_.activation_bytes;
    const Dtype type =
        deployment_.kv.is_quantized() ? Dtype::kFp8 : ComputeType(model_.plain, deployment_);
    AddWork("sdpa", 2 * pairs * cache.heads * width, cache_bytes + query_and_output_bytes, type);

    const double shortest_context = contexts_.mean - contexts_.reach;
    if (cache.selected > 0 && shortest_context > cache.selected) AddIndexer(cache, copies);
  }

  // Sparse attention first scores every earlier token, to select those that it reads.
  void AddIndexer(const KvCache& cache, double copies) {
    const double keys = sequences_ * contexts_.mean;
    const double queries_for_each_key = is_prefill_ ? contexts_.mean / 2 : 1;
    const double scores = keys * queries_for_each_key;
    const double key_bytes = keys * cache.index_elements * copies;  // In fp8, one byte each.
    AddWork("index_scores", 2 * scores * cache.index_heads * cache.index_elements, key_bytes,
            Dtype::kFp8);
  }

  // A recurrence, such as Mamba, has a state of fixed size in place of a cache. Each token decays,
  // updates and reads the state. A step stores it once, and loads it first unless the sequence is
  // new.
  void AddState(const ModelBlock& block) {
    constexpr double kFlopsForEachElement = 4;
    const double passes = is_prefill_ ? 1 : 2;
    AddWork("recurrence", kFlopsForEachElement * tokens_ * block.state_elements,
            sequences_ * block.state_elements * block.state_element_bytes * passes,
            ComputeType(model_.plain, deployment_));
  }

  // After a block, each GPU has only a partial sum of the hidden state.
  void AddCollectives(const ModelBlock& block) {
    if (deployment_.tp == 1) return;
    if (block.experts > 0 && deployment_.ep > 1) return AddAllToAll(block);
    if (block.MixesTokens() && AttentionGpus(deployment_) == 1) return;

    // Each part of a divided prompt is summed among its own GPUs alone. To stay a bound, this
    // assumes a switch that reduces as it forwards. Each GPU then sends the others' shares only
    // once, where a ring sends them twice.
    const double prompt_parts = is_prefill_ && block.cache ? AsDouble(deployment_.pcp) : 1;
    const double others_share = 1 - (prompt_parts / gpus_);
    if (gpus_ > prompt_parts)
      AddTransfer("all_reduce", HiddenStateBytes() / prompt_parts * others_share);
    if (block.cache) AddContextGather(*block.cache, prompt_parts);
  }

  // Each token goes to the other groups that hold one of its experts, and comes back.
  void AddAllToAll(const ModelBlock& block) {
    const double groups = AsDouble(deployment_.ep);
    const double others_reached = ExpectedHits(groups - 1, 1 / groups, block.experts_per_token);
    AddTransfer("all_to_all", 2 * HiddenStateBytes() / gpus_ * others_reached);
  }

  void AddContextGather(const KvCache& cache, double prompt_parts) {
    // A part of a prompt needs the other parts' keys and values, for its own KV heads.
    if (prompt_parts > 1) {
      const double cache_bytes = tokens_ * cache.elements * deployment_.kv.bytes;
      const double others_share = 1 - (1 / prompt_parts);
      const double head_groups = std::min(gpus_ / prompt_parts, cache.kv_heads);
      AddTransfer("context_gather", cache_bytes * others_share / head_groups);
    }
    // A query goes to each other part of its context, and a partial output comes back.
    if (!is_prefill_ && deployment_.dcp > 1) {
      const double queries_on_gpu = tokens_ * cache.heads / gpus_;
      const double bytes =
          queries_on_gpu * (cache.query_size + cache.value_size) * deployment_.activation_bytes;
      AddTransfer("context_gather", bytes * AsDouble(deployment_.dcp - 1));
    }
  }

  const LanguageModel& model_;
  const Peaks& peaks_;
  const Deployment& deployment_;
  bool is_prefill_;
  double sequences_;
  ContextRange contexts_;
  double tokens_;  // New in this step: a whole prompt, or one for each sequence.
  double gpus_;    // Of one stage.
  std::vector<StepOperation>* operations_;
  double repeats_ = 1;  // How often a step does what is being added: once for each such layer.
  StepTime step_;
};

// Over all GPUs, with their copies.
double StoredWeightBytes(const LanguageModel& model, const Deployment& deployment) {
  double bytes = model.WeightBytes();
  for (const ModelBlock& block : model.blocks) {
    for (const Weight& weight : block.weights) {
      const double further_copies = WeightCopies(block, weight, deployment) - 1;
      bytes += AsDouble(block.count) * model.Params(block, weight) * weight.storage.bytes *
               further_copies;
    }
  }
  return bytes;
}

// The cache and state of one sequence, over all GPUs, with their copies.
double StoredSequenceBytes(const LanguageModel& model, const Deployment& deployment,
                           ContextRange contexts) {
  double bytes = 0;
  for (const ModelBlock& block : model.blocks) {
    bytes += AsDouble(block.count) * block.state_elements * block.state_element_bytes;
    if (!block.cache) continue;
    const KvCache& cache = *block.cache;
    const double tokens_kept = cache.window > 0 ? MeanTokensRead(cache, contexts) : contexts.mean;
    bytes += AsDouble(block.count) * tokens_kept * cache.TokenBytes(deployment.kv.bytes) *
             CacheCopies(cache, deployment);
  }
  return bytes;
}

// Sets the sizes in memory, and from them whether the model fits and how many requests run at once.
ServingCeiling FitInMemory(const LanguageModel& model, const Peaks& peaks,
                           const Deployment& deployment, ContextRange contexts) {
  const double gpus = AsDouble(deployment.tp * deployment.pp);
  const double usual_share = peaks.convention == Convention::kTheoretical ? 1 : kUsualMemoryShare;
  ServingCeiling ceiling{
      .running_batch =
          std::min(deployment.concurrency, deployment.max_sequences.value_or(INT64_MAX)),
      .weight_bytes = StoredWeightBytes(model, deployment) / gpus,
      .sequence_bytes = StoredSequenceBytes(model, deployment, contexts) / gpus,
      .usable_bytes = peaks.memory_bytes * deployment.memory_share.value_or(usual_share)};

  // A chunked cache starts anew with each chunk, so a sequence may be larger midway than at its
  // end.
  const ContextRange at_end{.mean = AsDouble(deployment.input_tokens + deployment.output_tokens)};
  const double largest_sequence =
      std::max(ceiling.sequence_bytes, StoredSequenceBytes(model, deployment, at_end) / gpus);
  // Under data-parallel attention one sequence lies on the GPUs of one rank.
  const double on_its_gpus = largest_sequence * AsDouble(deployment.tp) / AttentionGpus(deployment);
  ceiling.needed_bytes = ceiling.weight_bytes + on_its_gpus;
  if (peaks.memory_bytes <= 0) return ceiling;

  ceiling.fits = ceiling.needed_bytes <= ceiling.usable_bytes;
  // Requests are at all stages of their lives, so it is the mean length that has to fit.
  const double room = (ceiling.usable_bytes - ceiling.weight_bytes) / ceiling.sequence_bytes;
  if (!ceiling.MayFit())
    ceiling.running_batch = 0;
  else if (room < AsDouble(ceiling.running_batch))
    ceiling.running_batch = static_cast<int64_t>(room);
  return ceiling;
}

}  // namespace

Dtype ComputeType(Storage storage, const Deployment& deployment) {
  const Dtype narrowest = storage.inputs.value_or(storage.type);
  const Dtype asked = deployment.matmul_input.value_or(narrowest);
  return BytesOf(asked) > BytesOf(narrowest) ? asked : narrowest;
}

Status CheckDeployment(const LanguageModel& model, const Deployment& deployment) {
  for (const auto& [name, degree] :
       {std::pair{"ep", deployment.ep}, {"dcp", deployment.dcp}, {"pcp", deployment.pcp}}) {
    if (deployment.tp % degree != 0)
      return FailUsage("{} {} must divide tp {}, which is the number of GPUs in a stage", name,
                       degree, deployment.tp);
  }
  if (deployment.pp > model.layers)
    return FailUsage("pp {} is more than the model's {} layers", deployment.pp, model.layers);
  return {};
}

ServingCeiling ComputeCeiling(const LanguageModel& model, const Peaks& peaks,
                              const Deployment& deployment,
                              std::vector<StepOperation>* operations) {
  const int64_t half_output = deployment.output_tokens / 2;
  const ContextRange decoding{.mean = AsDouble(deployment.input_tokens + half_output),
                              .reach = AsDouble(half_output)};
  ServingCeiling ceiling = FitInMemory(model, peaks, deployment, decoding);
  if (!ceiling.MayFit()) return ceiling;

  // Each stage works on its own share of the batch, and a token passes through them all.
  const int64_t busy_stages = std::min(deployment.pp, ceiling.running_batch);
  const StepBatch microbatch{.sequences = AsDouble(ceiling.running_batch) / AsDouble(busy_stages),
                             .contexts = decoding};
  const StepBatch prompt{
      .is_prefill = true, .sequences = 1, .contexts = {.mean = AsDouble(deployment.input_tokens)}};
  ceiling.decode = StepCost(model, peaks, deployment, microbatch, operations).Run();
  ceiling.prefill = StepCost(model, peaks, deployment, prompt, nullptr).Run();
  return ceiling;
}

}  // namespace kw

// A sweep is three loops, from the outside in:
//
//   for each GPU                  open the store, which may replace the peaks and the model's shape
//     for each weight and KV type make a ServedModel
//       for each Deployment       compute its ceiling, and add a ServingConfiguration
//
// The "server" is a vLLM or SGLang command line, which gives what the user did not list. A "store"
// is a folder of CSV files (store/store.h), in which a CeilingKey finds a ceiling that was computed
// before. A ceiling is "untrusted" if it depends on something that its key leaves out. A
// "snapshot" is the full account of one configuration.
//
// The innermost loop may run a million times, so it does only arithmetic. Operations, keys and rows
// are made only for a single configuration, or where a store is read or written.
#include "roofline/llm.h"

#include <algorithm>
#include <set>

#include "roofline/models/load.h"
#include "roofline/numbers.h"
#include "roofline/served_model.h"
#include "roofline/store/geometry.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr int64_t kUsualTokens = 1024;
constexpr double kMaxConfigurations = 1'000'000;

// Stands for the server's expert parallelism, which depends on each configuration's tp.
constexpr int64_t kEpOfServer = 0;

struct Axis {
  std::vector<int64_t> SweepAxes::* values;
  int64_t Deployment::* member;
};

// The last varies fastest.
constexpr auto kAxes = std::to_array<Axis>({
    {.values = &SweepAxes::tp, .member = &Deployment::tp},
    {.values = &SweepAxes::ep, .member = &Deployment::ep},
    {.values = &SweepAxes::pp, .member = &Deployment::pp},
    {.values = &SweepAxes::dcp, .member = &Deployment::dcp},
    {.values = &SweepAxes::pcp, .member = &Deployment::pcp},
    {.values = &SweepAxes::input_tokens, .member = &Deployment::input_tokens},
    {.values = &SweepAxes::output_tokens, .member = &Deployment::output_tokens},
    {.values = &SweepAxes::concurrency, .member = &Deployment::concurrency},
});

template <typename T>
std::vector<T> ListedOr(const std::vector<T>& listed, const std::type_identity_t<T>& otherwise) {
  return listed.empty() ? std::vector<T>{otherwise} : listed;
}

// The server's data-parallel ranks that share one copy of the experts, and so make up one stage
// together. vLLM divides experts over its ranks, with expert parallelism or without: `-tp 4 -dp 2`
// is a stage of 8 GPUs. SGLang's attention ranks are already among its tp.
int64_t JoinedRanks(const LlmRequest& request, std::string_view framework, bool has_experts) {
  const ServerArgs& server = request.server;
  if (server.wants_dp_attention || server.attention_dp) return 1;
  const bool is_vllm_with_experts = has_experts && framework == "vllm" && request.axes.tp.empty();
  return server.wants_expert_parallel || is_vllm_with_experts ? server.dp.value_or(1) : 1;
}

// The request's lists, with one value in place of each that is empty.
SweepAxes FilledAxes(const LlmRequest& request, int64_t joined_ranks) {
  const ServerArgs& server = request.server;
  const SweepAxes& listed = request.axes;
  int64_t stage_gpus = server.tp.value_or(1) * joined_ranks;
  if (server.pcp_adds_gpus) stage_gpus *= server.pcp.value_or(1);
  return {.tp = ListedOr(listed.tp, stage_gpus),
          .ep = ListedOr(listed.ep, kEpOfServer),
          .pp = ListedOr(listed.pp, server.pp.value_or(1)),
          .dcp = ListedOr(listed.dcp, server.dcp.value_or(1)),
          .pcp = ListedOr(listed.pcp, server.pcp.value_or(1)),
          .input_tokens = ListedOr(listed.input_tokens, kUsualTokens),
          .output_tokens = ListedOr(listed.output_tokens, kUsualTokens),
          .concurrency = ListedOr(listed.concurrency, 1)};
}

// Every stage of a pipeline can work on a prompt of its own.
double PromptTokensInFlight(const ServingPoint& point) {
  return AsDouble(point.input_tokens * point.pp);
}

ServingConfiguration ConfigurationOf(const ServedModel& served, const Deployment& asked,
                                     const ServingCeiling& ceiling,
                                     const std::optional<TpotPrediction>& prediction) {
  ServingConfiguration configuration{{.gpu = served.gpu->name,
                                      .precision = served.model.MainStorage().type,
                                      .kv_dtype = asked.kv.type,
                                      .fits = ceiling.fits,
                                      .tp = asked.tp,
                                      .ep = asked.ep,
                                      .pp = asked.pp,
                                      .dcp = asked.dcp,
                                      .pcp = asked.pcp,
                                      .input_tokens = asked.input_tokens,
                                      .output_tokens = asked.output_tokens,
                                      .concurrency = asked.concurrency,
                                      .running_batch = ceiling.running_batch}};
  if (ceiling.MayFit()) {
    configuration.rate = ceiling.DecodeRate();
    configuration.prefill_rate = PromptTokensInFlight(configuration) / ceiling.prefill.time_s;
    configuration.bound = ceiling.decode.Bound();
  }
  if (prediction) {
    configuration.predicted_tpot_ms = prediction->tpot_ms;
    configuration.predicted_tpot_low_ms = prediction->low_ms;
    configuration.predicted_tpot_high_ms = prediction->high_ms;
  }
  return configuration;
}

// The likely time per output token (TPOT), from a regression on measured runs. That was fitted to
// ceilings at vendors' peaks, so it needs such a ceiling, whichever peaks the user chose.
std::optional<TpotPrediction> Predict(const ServedModel& served, const Deployment& deployment) {
  const Peaks& peaks = served.vendor_peaks;
  const bool knows_peaks = peaks.bandwidth != 0 && peaks.MatrixType(served.model.plain.type);
  if (served.model.is_whole_model || !knows_peaks) return std::nullopt;
  const ServingCeiling ceiling = ComputeCeiling(served.model, peaks, deployment);
  return PredictTpot(served.model, peaks, deployment, ceiling);
}

CeilingKey KeyOf(const ServedModel& served, const ServingPoint& point) {
  return {.version = CeilingKey::kVersion,
          .framework = CeilingKey::kLlm,
          .precision = served.key_precision,
          .activation = served.key_activation,
          .kv = served.key_kv,
          .tp = point.tp,
          .ep = point.ep,
          .has_expert_parallelism = point.ep > 1 ? 1 : 0,
          .pp = point.pp,
          .dcp = point.dcp,
          .pcp = point.pcp,
          .concurrency = point.concurrency,
          .input_tokens = point.input_tokens,
          .output_tokens = point.output_tokens};
}

OperationCeiling CeilingOf(const StepOperation& operation, const StepTime& step) {
  const Roof roof = operation.compute_s > operation.memory_s ? Roof::kCompute : Roof::kMemory;
  return {.name = std::string(operation.name),
          .flops = RoundedWhole(operation.flops),
          .bytes_moved = RoundedWhole(operation.bytes),
          .arithmetic_intensity = RoundedFigure(operation.flops / operation.bytes),
          .time_s = Rounded(operation.time_s, 12),
          .bound = std::string(operation.is_transfer ? "interconnect" : NameOf(roof)),
          .time_share = Rounded(operation.time_s / step.time_s, 6)};
}

// Computes the ceiling of `configuration` again, this time with its operations.
Headline HeadlineOf(const ServedModel& served, const Deployment& deployment,
                    const ServingConfiguration& configuration) {
  Headline headline;
  headline.SetPeaks(served.peaks, ComputeType(served.model.MainStorage(), deployment),
                    AsDouble(deployment.tp));
  std::vector<StepOperation> operations;
  const ServingCeiling ceiling =
      ComputeCeiling(served.model, served.peaks, deployment, &operations);
  if (!ceiling.MayFit()) return headline;

  const StepTime& step = ceiling.decode;
  const double batch = AsDouble(ceiling.running_batch);
  headline.rate = configuration.rate;
  headline.prefill_rate = configuration.prefill_rate;
  headline.bound = NameOf(configuration.bound);
  headline.memory_rate = batch / step.memory_s;
  headline.compute_rate = batch / step.compute_s;
  // Prefill gives the first token.
  const double decode_s = step.time_s * AsDouble(deployment.output_tokens - 1);
  headline.ideal_ms = 1000 * (decode_s + ceiling.prefill.time_s);
  if (served.model.is_whole_model) return headline;

  headline.operations.reserve(operations.size());
  for (const StepOperation& operation : operations)
    headline.operations.push_back(CeilingOf(operation, step));
  return headline;
}

bool DependsOnServerLimits(const ServedModel& served, Deployment deployment,
                           int64_t running_batch) {
  deployment.max_sequences.reset();
  deployment.memory_share.reset();
  return ComputeCeiling(served.model, served.peaks, deployment).running_batch != running_batch;
}

struct Candidate {
  std::pair<int64_t, int64_t> lengths;
  std::pair<double, double> negated_rates;  // For each user, then for each GPU.
  size_t index = 0;

  auto operator<=>(const Candidate&) const = default;
};

// A configuration is on the Pareto frontier if no other of the same lengths is as fast both for
// each user and for each GPU. Taken in order of falling rate for each user, that is so just when
// its rate for each GPU beats all before it. Of (user 90, GPU 100), (60, 80) and (40, 300), the
// second is off.
void MarkFrontier(std::vector<ServingConfiguration>& configurations) {
  std::vector<Candidate> candidates;
  candidates.reserve(configurations.size());
  for (size_t i = 0; i < configurations.size(); ++i) {
    const ServingConfiguration& configuration = configurations[i];
    if (!configuration.rate) continue;
    candidates.push_back(
        {.lengths = {configuration.input_tokens, configuration.output_tokens},
         .negated_rates = {-*configuration.RatePerUser(), -*configuration.RatePerGpu()},
         .index = i});
  }
  std::ranges::sort(candidates);

  double best_per_gpu = 0;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (i > 0 && candidates[i].lengths != candidates[i - 1].lengths) best_per_gpu = 0;
    ServingConfiguration& configuration = configurations[candidates[i].index];
    const double per_gpu = *configuration.RatePerGpu();
    configuration.is_on_frontier = per_gpu > best_per_gpu;
    best_per_gpu = std::max(best_per_gpu, per_gpu);
  }
}

class LlmSweep {
 public:
  LlmSweep(const LlmRequest& request, Messages& messages)
      : request_(request),
        messages_(messages),
        framework_(
            Lowercase(request.framework.empty() ? request.server.framework : request.framework)),
        precisions_(ListedOr(request.precisions, "")),
        kv_dtypes_(ListedOr(request.kv_dtypes, "")) {}

  Result<LlmRoofline> Run() {
    // A model that cannot be loaded is no error yet, because a store may give its shape.
    const Result<ModelFiles> files = ModelFiles::Open(request_.model);
    const Result<LanguageModel> native = files.and_then(
        [&](const ModelFiles& opened) { return LoadLanguageModel(opened, request_.model_type); });
    model_names_ = {request_.model};
    if (files) model_names_.push_back(files->id());

    KW_CHECK(Plan(/*has_experts=*/native && native->HasExperts()));
    for (const Gpu& gpu : request_.gpus) KW_CHECK(SweepGpu(gpu, native));
    if (result_.configurations.empty()) return tl::unexpected(first_invalid_);
    if (invalid_count_ > 0)
      Note(Format("{} left out: {}.", Counted(invalid_count_, "combination is", "combinations are"),
                  first_invalid_.message));
    if (!request_.server.unknown_flags.empty())
      Note(Format("The ceiling does not model {}. Speculative decoding, for one, can beat it.",
                  JoinWithAnd(request_.server.unknown_flags)));
    MarkFrontier(result_.configurations);
    return std::move(result_);
  }

 private:
  bool is_exporting() const { return !request_.store.export_folder.empty(); }

  void Note(const std::string& note) {
    if (std::ranges::find(result_.notes, note) == result_.notes.end())
      result_.notes.push_back(note);
  }

  // Settles the lists, and refuses what cannot go with so many configurations.
  Status Plan(bool has_experts) {
    const ServerArgs& server = request_.server;
    joined_ranks_ = JoinedRanks(request_, framework_, has_experts);
    axes_ = FilledAxes(request_, joined_ranks_);
    if (KnownAbove(server.dp, 1) && joined_ranks_ == 1 && !server.wants_dp_attention)
      Note(Format("These figures are for one of the {} data-parallel replicas.", *server.dp));

    // In a double, since the product of eight long lists would overflow.
    auto count = static_cast<double>(request_.gpus.size() * precisions_.size() * kv_dtypes_.size());
    for (const Axis& axis : kAxes) count *= static_cast<double>((axes_.*axis.values).size());
    if (count > kMaxConfigurations)
      return FailUsage("the lists make {:.0f} configurations, and the limit is {:.0f}", count,
                       kMaxConfigurations);
    is_single_ = count == 1;
    if (!is_single_ && !request_.achieved.empty())
      return FailUsage("a measurement belongs to one configuration, so it cannot go with lists");
    if (!is_single_ && request_.selects_operations)
      return FailUsage("--table: operations are listed only for one configuration, not for lists");
    if (request_.gpus.size() > 1 && is_exporting())
      return FailUsage("--export-csv: a store's keys do not name the GPU, so each needs its own");
    result_.configurations.reserve(static_cast<size_t>(count));
    return {};
  }

  // What the server's arguments say of every configuration.
  Deployment BaseDeployment() const {
    const ServerArgs& server = request_.server;
    Deployment base{.attention_ranks = joined_ranks_ * server.AttentionRanks(),
                    .experts_imply_divided_batch = !server.is_given,
                    .memory_share = server.memory_share};
    // Each of vLLM's ranks has a scheduler, and so a limit, of its own.
    if (server.max_sequences) base.max_sequences = *server.max_sequences * joined_ranks_;
    return base;
  }

  Status SweepGpu(const Gpu& gpu, const Result<LanguageModel>& native) {
    const Store store = Store::Open(request_.store, gpu.name, model_names_, messages_);
    const std::optional<LanguageModel> stored =
        store.Geometry(native ? &*native : nullptr, messages_);
    if (!stored) KW_CHECK(native);
    const LanguageModel& model = stored ? *stored : *native;
    result_.model_id = model.id;
    for (const std::string& note : model.notes) Note(note);
    Peaks peaks = Peaks::Of(gpu, request_.convention);
    store.OverridePeaks(peaks);

    for (const std::string& precision : precisions_) {
      for (const std::string& kv_dtype : kv_dtypes_) {
        ServedModel served{.gpu = &gpu,
                           .store = &store,
                           .peaks = peaks,
                           .vendor_peaks = Peaks::Of(gpu, Convention::kTheoretical),
                           .model = model,
                           .base = BaseDeployment()};
        KW_CHECK(served.ChooseTypes(request_, precision, kv_dtype));
        for (const std::string& note : served.Notes(axes_, request_.server)) Note(note);
        Vary(served, served.base, /*axis_index=*/0);
      }
    }
    if (!is_exporting() || !messages_.failures.empty()) return {};
    const StoreExport contents{.peaks = peaks,
                               .model_names = model_names_,
                               .geometry = GeometryOf(model),
                               .ceilings = std::move(exported_rows_)};
    return Export(request_.store, contents, messages_);
  }

  // Evaluates every combination of the axes from `axis_index` on. Those before it are already set.
  void Vary(const ServedModel& served, Deployment deployment, size_t axis_index) {
    if (axis_index == kAxes.size()) return Evaluate(served, deployment);
    const Axis& axis = kAxes[axis_index];
    for (const int64_t value : axes_.*axis.values) {
      deployment.*axis.member = value;
      Vary(served, deployment, axis_index + 1);
    }
  }

  void Evaluate(const ServedModel& served, Deployment asked) {
    if (asked.ep == kEpOfServer) asked.ep = request_.server.ExpertParallelism(asked.tp);
    Status valid = CheckDeployment(served.model, asked);
    if (!valid) {
      if (invalid_count_ == 0) first_invalid_ = std::move(valid.error());
      ++invalid_count_;
      return;
    }
    // A dense model runs without expert parallelism, but is listed and keyed as it was asked for.
    Deployment deployment = asked;
    if (deployment.ep > 1 && !served.model.HasExperts()) deployment.ep = 1;

    const ServingCeiling ceiling = ComputeCeiling(served.model, served.peaks, deployment);
    std::optional<TpotPrediction> prediction;
    if (ceiling.MayFit()) prediction = Predict(served, deployment);
    ServingConfiguration& configuration =
        result_.configurations.emplace_back(ConfigurationOf(served, asked, ceiling, prediction));
    if (!is_single_ && !served.store->is_open() && !is_exporting()) return;

    const Headline headline = StoredOrComputed(served, deployment, configuration);
    if (is_exporting()) AddToExport(served, deployment, configuration, headline);
    if (!is_single_) return;
    result_.snapshot = SnapshotOf(served, configuration, ceiling, headline);
    if (prediction) result_.snapshot->prediction_terms = prediction->terms;
  }

  // Empty if a store's key says all that decides the ceiling.
  std::string WhyUntrusted(const ServedModel& served, const Deployment& deployment) const {
    if (joined_ranks_ > 1 && deployment.ep == 1 && !request_.server.wants_expert_parallel)
      return "a key cannot describe data-parallel attention";
    const Storage weights = served.model.MainStorage();
    if (ComputeType(weights, deployment) != ComputeType(weights, Deployment()))
      return "a key cannot describe an --act-dtype that is wider than the weights";
    return request_.server.WhyUntrusted(deployment.tp);
  }

  // A ceiling that the store has also replaces the rates of `configuration`.
  Headline StoredOrComputed(const ServedModel& served, const Deployment& deployment,
                            ServingConfiguration& configuration) {
    const StoredCeiling* stored =
        served.store->FindCeiling(KeyOf(served, configuration), request_.convention,
                                  WhyUntrusted(served, deployment), messages_);
    if (stored == nullptr) return HeadlineOf(served, deployment, configuration);
    Headline headline = Headline::OfStored(*stored);
    configuration.rate = headline.rate;
    configuration.prefill_rate = headline.prefill_rate;
    configuration.bound = EnumNamed<Roof>(headline.bound).value_or(Roof::kMemory);
    return headline;
  }

  void AddToExport(const ServedModel& served, const Deployment& deployment,
                   const ServingPoint& point, const Headline& headline) {
    std::string why_untrusted = WhyUntrusted(served, deployment);
    if (why_untrusted.empty() && DependsOnServerLimits(served, deployment, point.running_batch))
      why_untrusted = "a key cannot describe the server's limits on sequences and memory";
    if (!why_untrusted.empty())
      return messages_.Log(Format("untrusted: {}, so no ceiling row is written", why_untrusted));
    if (!headline.rate)
      return messages_.Log("no ceiling row is written for a configuration that does not fit");

    // A list may repeat an item, or spell one type in two ways.
    const CeilingKey key = KeyOf(served, point);
    const bool is_new = exported_keys_.insert(key.Text()).second;
    if (is_new) std::ranges::move(headline.StoreRows(key), std::back_inserter(exported_rows_));
  }

  CeilingProvenance ProvenanceOf(const ServedModel& served, const ServingPoint& point) const {
    const std::string& given_method = request_.server.quantization;
    const ServingProvenance serving{
        .activation_bytes = served.base.activation_bytes,
        .quantization = given_method.empty() ? served.model.quantization : given_method,
        .dtype_source = served.dtype_source,
        .running_batch = point.running_batch};
    return {.formula = served.model.is_whole_model ? CeilingFormula::kWholeModel
                                                   : CeilingFormula::kByOperation,
            .weight_dtype = point.precision,
            .serving = serving,
            .tp = point.tp,
            .input_tokens = point.input_tokens,
            .output_tokens = point.output_tokens,
            .key_precision = served.key_precision,
            .framework = framework_};
  }

  ServingSnapshot SnapshotOf(const ServedModel& served, const ServingConfiguration& configuration,
                             const ServingCeiling& ceiling, const Headline& headline) const {
    const ServingPoint& point = configuration;
    ServingSnapshot snapshot{point};
    snapshot.convention = request_.convention;
    snapshot.weight_bytes_per_gpu = RoundedWhole(ceiling.weight_bytes);
    snapshot.kv_bytes_per_sequence_per_gpu = RoundedWhole(ceiling.sequence_bytes);
    snapshot.needed_bytes_per_gpu = RoundedWhole(ceiling.needed_bytes);
    if (ceiling.fits.has_value())
      snapshot.usable_bytes_per_gpu = RoundedWhole(ceiling.usable_bytes);
    // The times are worked back from the rates, which may be a store's.
    if (configuration.rate && point.running_batch > 0)
      snapshot.min_tpot_ms = RoundedFigure(1000 / *configuration.RatePerUser());
    if (KnownAbove(configuration.prefill_rate, 0))
      snapshot.min_ttft_ms =
          RoundedFigure(1000 * PromptTokensInFlight(point) / *configuration.prefill_rate);
    if (ceiling.MayFit() && headline.source == CeilingSource::kComputed)
      snapshot.prefill_bound = ceiling.prefill.Bound();
    snapshot.ceiling =
        headline.Snapshot(ProvenanceOf(served, point), ThroughputUnit::kTokens, request_.achieved);
    return snapshot;
  }

  const LlmRequest& request_;
  Messages& messages_;
  std::string framework_;
  std::vector<std::string> precisions_;  // One empty text where none was given.
  std::vector<std::string> kv_dtypes_;   // Likewise.
  std::vector<std::string> model_names_;
  SweepAxes axes_;
  int64_t joined_ranks_ = 1;
  bool is_single_ = false;
  int64_t invalid_count_ = 0;  // Of the combinations that CheckDeployment refused.
  Error first_invalid_;
  std::vector<CeilingRow> exported_rows_;
  std::set<std::string> exported_keys_;
  LlmRoofline result_;
};

}  // namespace

Result<LlmRoofline> RunLlmRoofline(const LlmRequest& request, Messages& messages) {
  return LlmSweep(request, messages).Run();
}

}  // namespace kw

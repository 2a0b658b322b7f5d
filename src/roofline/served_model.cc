#include "roofline/served_model.h"

#include <algorithm>

#include "roofline/numbers.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr const char* kUsualDtype = "bf16";

// A server takes "auto" to mean the checkpoint's type.
bool NamesType(std::string_view dtype) { return !dtype.empty() && Lowercase(dtype) != "auto"; }

// Empty if they all are.
std::string_view FirstGiven(std::initializer_list<std::string_view> choices) {
  for (const std::string_view choice : choices) {
    if (!choice.empty()) return choice;
  }
  return {};
}

struct WeightType {
  DtypeSource source = DtypeSource::kConfig;
  std::string name;  // Empty to leave the weights as they are.
};

// The first source that names a type wins.
Result<WeightType> WeightTypeOf(const ServerArgs& server, const std::string& precision,
                                bool is_checkpoint_quantized) {
  using enum DtypeSource;
  // Methods such as compressed-tensors leave the type to the checkpoint, and GPTQ has several.
  const bool keeps_own_width =
      is_checkpoint_quantized && ContainsAny(server.quantization, {"gptq", "awq"});
  if (ParseStorage(server.quantization) && !keeps_own_width)
    return WeightType{.source = kQuantizationFlag, .name = server.quantization};
  if (!precision.empty()) return WeightType{.source = kPrecisionOption, .name = precision};
  if (is_checkpoint_quantized) return WeightType{.source = kCheckpoint};
  if (!server.quantization.empty())
    return FailUsage(
        "--server-args: --quantization {} names no type, and the checkpoint declares none; give "
        "--precision",
        server.quantization);
  if (NamesType(server.dtype)) return WeightType{.source = kDtypeFlag, .name = server.dtype};
  return WeightType{.source = kConfig};
}

Status ChooseWeights(const ServerArgs& server, const std::string& precision, ServedModel& served) {
  KW_TRY(const WeightType type,
         WeightTypeOf(server, precision, served.model.MainStorage().is_quantized()));
  served.dtype_source = type.source;
  if (!type.name.empty()) {
    KW_TRY(const Storage storage, RequireStorage(NameOf(type.source), type.name));
    served.model = served.model.StoredAs(storage);
  }
  // The format's key takes the server's --dtype even where the checkpoint is narrower.
  const std::string_view actual = NameOf(served.model.MainStorage().type);
  served.key_precision =
      FoldDtype(FirstGiven({server.quantization, precision, server.dtype, actual}));
  return {};
}

Status ChooseActivations(const LlmRequest& request, ServedModel& served) {
  const bool is_own_option = !request.activation_dtype.empty();
  const std::string& given = is_own_option ? request.activation_dtype : request.server.dtype;
  served.key_activation = FoldDtype(FirstGiven({given, kUsualDtype}));
  if (!NamesType(given)) return {};
  KW_TRY(const Storage storage,
         RequireStorage(is_own_option ? "--act-dtype" : "--server-args: --dtype", given));
  // Only the inputs of a matmul are ever narrower than 16 bits.
  served.base.activation_bytes = std::max(BytesOf(Dtype::kBf16), BytesOf(storage.type));
  // A server's --dtype is that of what flows between layers, and says nothing of a quantized
  // product.
  if (is_own_option) served.base.matmul_input = storage.type;
  return {};
}

Status ChooseCache(const ServerArgs& server, const std::string& kv_dtype, ServedModel& served) {
  const std::string_view given = FirstGiven({kv_dtype, server.kv_dtype});
  const std::string_view type =
      NamesType(given) ? given : FirstGiven({served.model.kv_dtype, kUsualDtype});
  const bool is_from_server = kv_dtype.empty() && NamesType(given);
  KW_TRY(served.base.kv,
         RequireStorage(is_from_server ? "--server-args: --kv-cache-dtype" : "--kv-dtype", type));
  served.key_kv = FoldDtype(FirstGiven({given, type}));
  return {};
}

// Where the GPU or the model lacks something that the request counts on.
void NoteGaps(const ServedModel& served, const SweepAxes& axes, const ServerArgs& server,
              std::vector<std::string>& notes) {
  const Peaks& peaks = served.peaks;
  const Dtype wanted = ComputeType(served.model.MainStorage(), served.base);
  const Dtype used = peaks.MatrixType(wanted).value_or(wanted);
  if (used != wanted && BytesOf(wanted) < BytesOf(Dtype::kBf16))
    notes.push_back(
        Format("On {}, {} weights are multiplied as {}.", peaks.gpu, NameOf(wanted), NameOf(used)));
  if (wanted == Dtype::kFp32 && served.dtype_source == DtypeSource::kConfig)
    notes.emplace_back(kFp32Note);
  if (peaks.memory_bytes == 0)
    notes.push_back(
        Format("The memory of {} is unknown, so nothing says that the model fits.", peaks.gpu));
  if (peaks.link_bandwidth == 0 && std::ranges::max(axes.tp) > 1)
    notes.push_back(
        Format("The interconnect of {} is unknown, so collectives are taken as free.", peaks.gpu));
  const bool divides_experts =
      std::ranges::max(axes.ep) > 1 || server.ExpertParallelism(/*gpus=*/2) > 1;
  if (divides_experts && !served.model.HasExperts())
    notes.emplace_back("The model has no experts, so expert parallelism changes nothing.");
}

// What can be computed, but a server would refuse or run differently.
void NoteStretches(const ServedModel& served, const SweepAxes& axes,
                   std::vector<std::string>& notes) {
  constexpr int64_t kGpusInNode = 8;
  const LanguageModel& model = served.model;
  const auto heads = static_cast<int64_t>(model.FirstCache().value_or(KvCache()).heads);
  const auto uneven = std::ranges::find_if(axes.tp, [&](int64_t tp) { return heads % tp != 0; });
  if (uneven != axes.tp.end() && served.base.attention_ranks == 1)
    notes.push_back(Format("Servers refuse tp {}, which does not divide the model's {} heads.",
                           *uneven, heads));
  if (std::ranges::max(axes.tp) > kGpusInNode)
    notes.push_back(Format("All the GPUs of a stage are taken to share {}'s own interconnect.",
                           served.peaks.gpu));
  const int64_t longest =
      std::ranges::max(axes.input_tokens) + std::ranges::max(axes.output_tokens);
  if (model.max_positions > 0 && AsDouble(longest) > model.max_positions)
    notes.push_back(Format("{} tokens are more than the {:.0f} positions in the model's config.",
                           longest, model.max_positions));
  if (std::ranges::max(axes.ep) > 1 && served.base.experts_imply_divided_batch &&
      model.HasExperts())
    notes.emplace_back(
        "With --ep the cache is taken to be on one GPU each, as under data-parallel attention. "
        "--server-args can say otherwise.");
}

}  // namespace

Status ServedModel::ChooseTypes(const LlmRequest& request, const std::string& precision,
                                const std::string& kv_dtype) {
  KW_CHECK(ChooseWeights(request.server, precision, *this));
  KW_CHECK(ChooseActivations(request, *this));
  KW_CHECK(ChooseCache(request.server, kv_dtype, *this));
  KW_CHECK(peaks.Require(ComputeType(model.MainStorage(), base)));
  return peaks.Require(ComputeType(model.plain, base));
}

std::vector<std::string> ServedModel::Notes(const SweepAxes& axes, const ServerArgs& server) const {
  std::vector<std::string> notes;
  NoteGaps(*this, axes, server, notes);
  NoteStretches(*this, axes, notes);
  return notes;
}

}  // namespace kw

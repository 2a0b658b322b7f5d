// The least work of a PyTorch operator, from the shapes and types of its inputs. A trace records
// nothing of the outputs, so those are worked out. Each input is read once, and each output written
// once.
//
// For example, aten::mm of [1000, 2000] and [2000, 5000] in bf16 has 5 million outputs, each of
// 2,000 multiplications and additions. That is 20 GFLOP, with 24 MB read and 10 MB written.
#include "roofline/operator_cost.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>

#include "support/json.h"
#include "support/text.h"

namespace kw {
namespace {

using Shape = std::vector<double>;

// The elements of a tensor, over its axes from `from` on.
double Volume(const Shape& shape, size_t from = 0) {
  return std::accumulate(shape.begin() + static_cast<int64_t>(std::min(from, shape.size())),
                         shape.end(), 1.0, std::multiplies());
}

Shape ShapeOf(const Value& list) {
  Shape shape;
  for (const Value& size : list.list()) shape.push_back(std::max(size.number().value_or(0), 0.0));
  return shape;
}

struct Argument {
  double bytes() const { return Volume(shape) * element_bytes; }

  Shape shape;
  std::optional<Dtype> type;  // Of a floating-point tensor.
  double element_bytes = 0;   // 0 for anything that is no tensor.
  std::string value;          // Of a scalar or a list, as Python prints it.
};
using Arguments = std::vector<Argument>;

double ElementBytes(std::string_view type) {
  // PyTorch's four-bit type has two values in each element.
  if (type.ends_with("_x2")) return 1;
  if (const auto storage = ParseStorage(type)) return BytesOf(storage->type);
  if (IsOneOf(type, {"double", "long int", "long"})) return 8;
  if (type == "int") return 4;
  if (IsOneOf(type, {"short int", "short"})) return 2;
  return IsOneOf(type, {"bool", "unsigned char", "signed char"}) ? 1 : 0;
}

Arguments ParseArguments(const OperatorCalls& calls) {
  const Value shapes = ParseJson(calls.shapes).value_or(Value());
  const Value types = ParseJson(calls.types).value_or(Value());
  const Value values = ParseJson(calls.values).value_or(Value());
  Arguments arguments(std::min(shapes.list().size(), types.list().size()));
  for (size_t i = 0; i < arguments.size(); ++i) {
    Argument& argument = arguments[i];
    const std::string_view type = types.list()[i].text();
    argument.shape = ShapeOf(shapes.list()[i]);
    argument.element_bytes = ElementBytes(type);
    if (const auto storage = ParseStorage(type)) argument.type = storage->type;
    if (i < values.list().size()) argument.value = PlainText(values.list()[i]);
  }
  return arguments;
}

// `left` is [batch,] M × K and `right` is [batch,] K × N, whatever their strides.
std::optional<OperatorCost> Matmul(const Argument& left, const Argument& right) {
  constexpr double kNarrowestOutputBytes = 2;
  const size_t rank = left.shape.size();
  if (rank < 2 || right.shape.size() != rank || !left.type) return std::nullopt;
  const double k_elements = left.shape.back();
  if (k_elements == 0 || k_elements != right.shape[rank - 2]) return std::nullopt;
  const double k_values = k_elements * left.element_bytes / BytesOf(*left.type);
  const double outputs = Volume(left.shape) / k_elements * right.shape.back();
  return OperatorCost{.flops = 2 * outputs * k_values,
                      .read_bytes = left.bytes() + right.bytes(),
                      .write_bytes = outputs * std::max(left.element_bytes, kNarrowestOutputBytes),
                      .type = *left.type,
                      .uses_matrix_unit = true};
}

// The axes of the query, key and value tensors. The head size is always last.
enum class AttentionLayout : uint8_t { kBatchHeadSequence, kBatchSequenceHead };

// Arguments have been added over PyTorch's releases, so they are counted from the first bool.
struct AttentionOperator {
  std::string_view name;
  AttentionLayout layout = AttentionLayout::kBatchHeadSequence;
  int causal_argument = 0;  // is_causal, or the custom_mask_type for which 0 is none.
  std::optional<int> window_argument;
};

constexpr auto kAttentionOperators = std::to_array<AttentionOperator>({
    {.name = "_scaled_dot_product_flash_attention"},
    {.name = "_scaled_dot_product_flash_attention_backward"},
    {.name = "_scaled_dot_product_efficient_attention", .causal_argument = 2},
    {.name = "_scaled_dot_product_efficient_attention_backward"},
    {.name = "_scaled_dot_product_cudnn_attention", .causal_argument = 2},
    {.name = "_scaled_dot_product_cudnn_attention_backward"},
    {.name = "_scaled_dot_product_fused_attention_overrideable"},
    {.name = "_scaled_dot_product_fused_attention_overrideable_backward"},
    {.name = "_cudnn_attention_forward", .causal_argument = 2},
    {.name = "_cudnn_attention_backward"},
    {.name = "_flash_attention_forward",
     .layout = AttentionLayout::kBatchSequenceHead,
     .window_argument = 3},
    {.name = "_flash_attention_backward",
     .layout = AttentionLayout::kBatchSequenceHead,
     .window_argument = 4},
    {.name = "_efficient_attention_forward",
     .layout = AttentionLayout::kBatchSequenceHead,
     .causal_argument = -1,
     .window_argument = 3},
    {.name = "_efficient_attention_backward",
     .layout = AttentionLayout::kBatchSequenceHead,
     .causal_argument = -1,
     .window_argument = 3},
});

// The value of the argument that is `offset` places after the first bool. Empty if there is none.
std::string_view FromFirstBool(const Arguments& arguments, int offset) {
  const auto first_bool = std::ranges::find_if(arguments, [](const Argument& argument) {
    return IsOneOf(argument.value, {"True", "False"});
  });
  if (first_bool == arguments.end()) return {};
  const int64_t place = (first_bool - arguments.begin()) + offset;
  if (place < 0 || place >= std::ssize(arguments)) return {};
  return arguments[place].value;
}

// The keys that a query sees on average, where the mask is aligned to the lower right: the last
// query sees every key. 100 queries on 1,000 keys see 950 each, and 1,000 on 1,000 see half.
double MeanCausalKeys(double queries, double keys) {
  return std::max(keys - (queries / 2), keys / 2);
}

std::optional<OperatorCost> Attention(const AttentionOperator& kind, const Arguments& arguments) {
  // The backward pass has five matmuls where the forward one has two.
  constexpr double kBackwardFactor = 2.5;
  const bool is_backward = kind.name.ends_with("backward");
  const size_t first = is_backward ? 1 : 0;  // The output's gradient comes before the query.
  if (arguments.size() < first + 3) return std::nullopt;
  const Argument& query = arguments[first];
  const Argument& key = arguments[first + 1];
  const Argument& value = arguments[first + 2];
  // Ragged batches have three axes.
  const bool has_four_axes =
      query.shape.size() == 4 && key.shape.size() == 4 && value.shape.size() == 4;
  if (!has_four_axes || !query.type || query.shape.back() == 0) return std::nullopt;
  const std::string_view causal = FromFirstBool(arguments, kind.causal_argument);
  if (!IsOneOf(causal, {"True", "False", "0", "1", "2"})) return std::nullopt;

  const size_t sequence_axis = kind.layout == AttentionLayout::kBatchHeadSequence ? 2 : 1;
  const double keys = key.shape[sequence_axis];
  if (kind.window_argument) {
    // A sliding window has no model.
    const int64_t window =
        ParseInteger(FromFirstBool(arguments, *kind.window_argument)).value_or(0);
    if (window > 0 && static_cast<double>(window) < keys) return std::nullopt;
  }
  const bool is_causal = !IsOneOf(causal, {"False", "0"});
  const double keys_seen = is_causal ? MeanCausalKeys(query.shape[sequence_axis], keys) : keys;
  const double query_size = query.shape.back();
  const double value_size = value.shape.back();
  const double queries = Volume(query.shape) / query_size;  // Of all batches and heads.
  const double pairs = queries * keys_seen;
  const double input_bytes = query.bytes() + key.bytes() + value.bytes();
  const double output_bytes = queries * value_size * query.element_bytes;

  OperatorCost cost{.flops = 2 * pairs * (query_size + value_size),
                    .read_bytes = input_bytes,
                    .write_bytes = output_bytes,
                    .type = *query.type,
                    .uses_matrix_unit = true};
  if (is_backward) {
    // It also reads the output and its gradient, and writes a gradient for each input.
    cost.flops *= kBackwardFactor;
    cost.read_bytes += 2 * output_bytes;
    cost.write_bytes = input_bytes;
  }
  return cost;
}

// Of cuDNN or MIOpen. The input is [batch, channels, sizes...], the filter is [output channels,
// channels, sizes...], and the first three lists are the padding, the stride and the dilation.
std::optional<OperatorCost> Convolution(const Arguments& arguments) {
  constexpr size_t kLeadingAxes = 2;
  std::vector<Shape> lists;
  for (const Argument& argument : arguments) {
    if (argument.value.starts_with('['))
      lists.push_back(ShapeOf(ParseJson(argument.value).value_or(Value())));
  }
  if (arguments.size() < 2 || lists.size() < 3 || !arguments[0].type) return std::nullopt;
  const Argument& input = arguments[0];
  const Argument& filter = arguments[1];
  const Shape& padding = lists[0];
  const Shape& stride = lists[1];
  const Shape& dilation = lists[2];
  if (input.shape.size() <= kLeadingAxes || filter.shape.size() != input.shape.size())
    return std::nullopt;
  const size_t spatial_axes = input.shape.size() - kLeadingAxes;
  if (std::min({padding.size(), stride.size(), dilation.size()}) < spatial_axes)
    return std::nullopt;

  double outputs = input.shape[0] * filter.shape[0];
  for (size_t i = 0; i < spatial_axes; ++i) {
    const double padded = input.shape[kLeadingAxes + i] + (2 * padding[i]);
    const double filter_span = (dilation[i] * (filter.shape[kLeadingAxes + i] - 1)) + 1;
    outputs *= std::floor((padded - filter_span) / std::max(stride[i], 1.0)) + 1;
  }
  return OperatorCost{.flops = 2 * outputs * Volume(filter.shape, /*from=*/1),
                      .read_bytes = input.bytes() + filter.bytes(),
                      .write_bytes = outputs * input.element_bytes,
                      .type = *input.type,
                      .uses_matrix_unit = true};
}

// Operators that read each input once, and do about one operation for each element.
struct StreamingOperators {
  std::string_view names;
  size_t inputs = 1;          // The leading arguments that it reads. An `out` tensor follows them.
  bool writes_output = true;  // As large as its largest input. Otherwise it is taken as free.
};

constexpr auto kStreamingOperators = std::to_array<StreamingOperators>({
    {.names = "sum mean amax amin argmax all any linalg_vector_norm", .writes_output = false},
    {.names = "eq ne lt le gt ge", .inputs = 2, .writes_output = false},
    {.names = "neg sqrt rsqrt exp log abs sin cos tanh sigmoid relu gelu silu threshold "
              "reciprocal native_dropout _softmax _log_softmax"},
    {.names = "add sub mul div pow clamp_min threshold_backward gelu_backward silu_backward "
              "sigmoid_backward tanh_backward _softmax_backward_data",
     .inputs = 2},
    {.names = "clamp where masked_fill addcmul addcdiv lerp", .inputs = 3},
    {.names = "native_layer_norm native_group_norm _fused_rms_norm native_batch_norm "
              "cudnn_batch_norm miopen_batch_norm",
     .inputs = SIZE_MAX},
});

std::optional<OperatorCost> Streaming(const StreamingOperators& kind, const Arguments& arguments) {
  const auto inputs = std::span(arguments).first(std::min(kind.inputs, arguments.size()));
  OperatorCost cost;
  double largest_bytes = 0;
  for (const Argument& input : inputs) {
    if (input.element_bytes == 0) continue;
    cost.read_bytes += input.bytes();
    cost.flops += Volume(input.shape);
    largest_bytes = std::max(largest_bytes, input.bytes());
  }
  if (largest_bytes == 0) return std::nullopt;
  if (kind.writes_output) cost.write_bytes = largest_bytes;
  return cost;
}

}  // namespace

std::optional<OperatorCost> CostOf(const OperatorCalls& calls) {
  std::string_view name = calls.name;
  if (!Consume(name, "aten::")) return std::nullopt;
  const Arguments arguments = ParseArguments(calls);
  if (arguments.empty()) return std::nullopt;

  if (IsAmong(name, "mm bmm _scaled_mm _scaled_mm_v2") && arguments.size() > 1)
    return Matmul(arguments[0], arguments[1]);
  if (IsAmong(name, "addmm baddbmm _addmm_activation") && arguments.size() > 2)
    return Matmul(arguments[1], arguments[2]);
  for (const AttentionOperator& kind : kAttentionOperators) {
    if (kind.name == name) return Attention(kind, arguments);
  }
  if (IsAmong(name, "cudnn_convolution miopen_convolution miopen_depthwise_convolution"))
    return Convolution(arguments);

  // An operator that works in place, such as add_, costs what the plain one does.
  if (name.ends_with('_')) name.remove_suffix(1);
  if (name == "copy" && arguments.size() > 1)
    return OperatorCost{.read_bytes = arguments[1].bytes(), .write_bytes = arguments[0].bytes()};
  if (IsAmong(name, "fill zero")) return OperatorCost{.write_bytes = arguments[0].bytes()};
  for (const StreamingOperators& kind : kStreamingOperators) {
    if (IsAmong(name, kind.names)) return Streaming(kind, arguments);
  }
  return std::nullopt;
}

}  // namespace kw

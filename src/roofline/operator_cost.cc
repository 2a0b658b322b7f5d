// PyTorch records the shapes of an operator's inputs and not of its outputs, so those are worked
// out.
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
  Shape shape;
  std::optional<Dtype> type;  // Of a floating-point tensor.
  double element_bytes = 0;   // 0 for anything that is no tensor.
  std::string value;

  double bytes() const { return Volume(shape) * element_bytes; }
};
using Arguments = std::vector<Argument>;

// PyTorch's four-bit type has two values in each element.
bool IsPair(std::string_view type) { return type.ends_with("_x2"); }

double ElementBytes(std::string_view type) {
  if (IsPair(type)) return 1;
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
  Arguments arguments;
  for (size_t i = 0; i < std::min(shapes.list().size(), types.list().size()); ++i) {
    const std::string_view type = types.list()[i].text();
    const auto storage = ParseStorage(type);
    arguments.push_back({ShapeOf(shapes.list()[i]),
                         storage ? std::optional(storage->type) : std::nullopt, ElementBytes(type),
                         i < values.list().size() ? PlainText(values.list()[i]) : ""});
  }
  return arguments;
}

// `a` is [batch,] M × K and `b` is [batch,] K × N, whatever their strides.
std::optional<OperatorCost> Product(const Argument& a, const Argument& b) {
  if (a.shape.size() < 2 || b.shape.size() != a.shape.size() || !a.type ||
      a.shape.back() != b.shape[b.shape.size() - 2] || a.shape.back() == 0)
    return std::nullopt;
  const double outputs = Volume(a.shape) / a.shape.back() * b.shape.back();
  const double depth = a.shape.back() * a.element_bytes / BytesOf(*a.type);
  return OperatorCost{2 * outputs * depth, a.bytes() + b.bytes(),
                      outputs * std::max(a.element_bytes, 2.0), *a.type, true};
}

// Arguments have been added over PyTorch's releases, so they are counted from the first bool.
struct AttentionOperator {
  std::string_view name;
  size_t sequence_axis;
  int causal;      // is_causal, or the custom_mask_type for which 0 is none.
  int window = 0;  // 0 if it has none.
};

constexpr auto kAttentionOperators = std::to_array<AttentionOperator>({
    {"_scaled_dot_product_flash_attention", 2, 0},
    {"_scaled_dot_product_flash_attention_backward", 2, 0},
    {"_scaled_dot_product_efficient_attention", 2, 2},
    {"_scaled_dot_product_efficient_attention_backward", 2, 0},
    {"_scaled_dot_product_cudnn_attention", 2, 2},
    {"_scaled_dot_product_cudnn_attention_backward", 2, 0},
    {"_scaled_dot_product_fused_attention_overrideable", 2, 0},
    {"_scaled_dot_product_fused_attention_overrideable_backward", 2, 0},
    {"_cudnn_attention_forward", 2, 2},
    {"_cudnn_attention_backward", 2, 0},
    {"_flash_attention_forward", 1, 0, 3},
    {"_flash_attention_backward", 1, 0, 4},
    {"_efficient_attention_forward", 1, -1, 3},
    {"_efficient_attention_backward", 1, -1, 3},
});

std::optional<OperatorCost> Attention(const AttentionOperator& kind, const Arguments& arguments) {
  const bool is_backward = kind.name.ends_with("backward");
  const size_t first = is_backward ? 1 : 0;
  if (arguments.size() < first + 3) return std::nullopt;
  const Argument& query = arguments[first];
  const Argument& key = arguments[first + 1];
  const Argument& value = arguments[first + 2];
  const auto flag = std::ranges::find_if(arguments, [](const Argument& argument) {
    return IsOneOf(argument.value, {"True", "False"});
  });
  const auto from_flag = [&](int offset) -> std::string_view {
    const int64_t place = flag - arguments.begin() + offset;
    if (flag == arguments.end() || place < 0 || place >= std::ssize(arguments)) return {};
    return arguments[place].value;
  };
  if (query.shape.size() != 4 || key.shape.size() != 4 || value.shape.size() != 4 || !query.type ||
      query.shape[3] == 0 || !IsOneOf(from_flag(kind.causal), {"True", "False", "0", "1", "2"}))
    return std::nullopt;
  const double keys = key.shape[kind.sequence_axis];
  // A sliding window has no model.
  if (const std::optional<int64_t> window = ParseInteger(from_flag(kind.window));
      window > 0 && static_cast<double>(*window) < keys)
    return std::nullopt;
  const bool is_causal = !IsOneOf(from_flag(kind.causal), {"False", "0"});
  const double rows = Volume(query.shape) / query.shape[3];
  const double pairs =
      rows * (is_causal ? std::max(keys - (query.shape[kind.sequence_axis] / 2), keys / 2) : keys);
  const double inputs = query.bytes() + key.bytes() + value.bytes();
  const double output = rows * value.shape[3] * query.element_bytes;
  const double flops = 2 * pairs * (query.shape[3] + value.shape[3]);
  return is_backward ? OperatorCost{2.5 * flops, inputs + (2 * output), inputs, *query.type, true}
                     : OperatorCost{flops, inputs, output, *query.type, true};
}

std::optional<OperatorCost> Convolution(std::string_view name, const Arguments& arguments) {
  std::vector<Shape> lists;
  for (const Argument& argument : arguments) {
    if (argument.value.starts_with('['))
      lists.push_back(ShapeOf(ParseJson(argument.value).value_or(Value())));
  }
  if (arguments.size() < 2 || lists.size() < 3 || !arguments[0].type) return std::nullopt;
  const Shape& input = arguments[0].shape;
  const Shape& filter = arguments[1].shape;
  // The vendors' operators take padding before stride.
  const bool padding_first = ContainsAny(name, {"cudnn", "miopen"});
  const Shape& stride = lists[padding_first ? 1 : 0];
  const Shape& padding = lists[padding_first ? 0 : 1];
  if (input.size() < 3 || filter.size() != input.size() ||
      std::min({stride.size(), padding.size(), lists[2].size()}) < input.size() - 2)
    return std::nullopt;
  double outputs = input[0] * filter[0];
  for (size_t i = 0; i + 2 < input.size(); ++i)
    outputs *=
        std::floor((input[i + 2] + (2 * padding[i]) - (lists[2][i] * (filter[i + 2] - 1)) - 1) /
                   std::max(stride[i], 1.0)) +
        1;
  return OperatorCost{2 * outputs * Volume(filter, 1), arguments[0].bytes() + arguments[1].bytes(),
                      outputs * arguments[0].element_bytes, *arguments[0].type, true};
}

// Reads each of the first `inputs` arguments once; an `out` tensor comes after them. `writes` is
// the output's size as a share of the largest input's.
std::optional<OperatorCost> Streaming(const Arguments& arguments, size_t inputs, double writes) {
  OperatorCost cost;
  double largest = 0;
  for (const Argument& argument : std::span(arguments).first(std::min(inputs, arguments.size()))) {
    cost.read_bytes += argument.bytes();
    cost.flops += argument.element_bytes > 0 ? Volume(argument.shape) : 0;
    largest = std::max(largest, argument.bytes());
  }
  cost.write_bytes = writes * largest;
  return largest > 0 ? std::optional(cost) : std::nullopt;
}

}  // namespace

std::optional<OperatorCost> CostOf(const OperatorCalls& calls) {
  std::string_view name = calls.name;
  const Arguments arguments = Consume(name, "aten::") ? ParseArguments(calls) : Arguments();
  if (arguments.empty()) return std::nullopt;
  if (IsAmong(name, "mm bmm _scaled_mm _scaled_mm_v2") && arguments.size() > 1)
    return Product(arguments[0], arguments[1]);
  if (IsAmong(name, "addmm baddbmm _addmm_activation") && arguments.size() > 2)
    return Product(arguments[1], arguments[2]);
  if (const auto kind = std::ranges::find(kAttentionOperators, name, &AttentionOperator::name);
      kind != kAttentionOperators.end())
    return Attention(*kind, arguments);
  if (IsAmong(name, "cudnn_convolution miopen_convolution miopen_depthwise_convolution"))
    return Convolution(name, arguments);
  if (name.ends_with('_')) name.remove_suffix(1);
  if (name == "copy" && arguments.size() > 1)
    return OperatorCost{0, arguments[1].bytes(), arguments[0].bytes()};
  if (IsAmong(name, "fill zero")) return OperatorCost{0, 0, arguments[0].bytes()};
  if (IsAmong(name, "sum mean amax amin argmax all any linalg_vector_norm"))
    return Streaming(arguments, 1, 0);
  if (IsAmong(name, "eq ne lt le gt ge")) return Streaming(arguments, 2, 0);
  if (IsAmong(name,
              "neg sqrt rsqrt exp log abs sin cos tanh sigmoid relu gelu silu threshold "
              "reciprocal native_dropout _softmax _log_softmax"))
    return Streaming(arguments, 1, 1);
  if (IsAmong(name,
              "add sub mul div pow clamp_min threshold_backward gelu_backward silu_backward "
              "sigmoid_backward tanh_backward _softmax_backward_data"))
    return Streaming(arguments, 2, 1);
  if (IsAmong(name, "clamp where masked_fill addcmul addcdiv lerp"))
    return Streaming(arguments, 3, 1);
  if (IsAmong(name,
              "native_layer_norm native_group_norm _fused_rms_norm native_batch_norm "
              "cudnn_batch_norm miopen_batch_norm"))
    return Streaming(arguments, arguments.size(), 1);
  return std::nullopt;
}

}  // namespace kw

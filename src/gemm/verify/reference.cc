// A kernel adds in its own order, so its result differs from the exact one by rounding. The inputs
// are chosen so that this can be told from a real mistake:
//
//   - Every input is exact in the types that it passes through, and scales are powers of two. So
//     only the sums and the output are rounded, and the tolerance can be tight.
//   - No input is near zero. Elements of A and B are from 0.25 to 1 in size, so one lost term
//     changes a sum by at least 1/16. For f32 with k = 64, the tolerance is about 0.0001.
//   - Padding and outputs start as NaNs. Padding that reaches a sum shows, as does an element that
//     is never written, or a write to the padding of D.
#include "gemm/verify/reference.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

#include "support/small_floats.h"

namespace kw::gemm {
namespace {

using enum GemmProblem::Matrix;

constexpr char kUntouched = '\xFF';  // NaN in most formats.
constexpr int kF32MantissaBits = 23;
constexpr int kF64MantissaBits = 52;

// Of a type narrower than f32. xf32 (AMD's TF32) has the mantissa of a half. A mixed type, with fp8
// for one input and bf8 for the other, is given the shorter mantissa, which is bf8's.
std::optional<FloatFormat> FormatOf(Type type) {
  if (type == Type::kF16 || type == Type::kXf32) return kHalf;
  if (type == Type::kBf16) return kBfloat16;
  if (type == Type::kFp8) return kFp8Fnuz;
  if (type == Type::kBf8 || type == Type::kFp8Bf8 || type == Type::kBf8Fp8) return kBf8Fnuz;
  return std::nullopt;
}

bool IsWhole(Type type) { return type == Type::kI8 || type == Type::kI32; }

int MantissaBits(Type type) {
  if (type == Type::kF64) return kF64MantissaBits;
  const std::optional<FloatFormat> format = FormatOf(type);
  return format ? format->mantissa_bits : kF32MantissaBits;
}

uint64_t Encode(double value, Type type) {
  if (IsWhole(type)) return static_cast<int64_t>(value);
  if (type == Type::kF64) return std::bit_cast<uint64_t>(value);
  const std::optional<FloatFormat> format = FormatOf(type);
  return format ? EncodeFloat(static_cast<float>(value), *format)
                : std::bit_cast<uint32_t>(static_cast<float>(value));
}

double Decode(const char* place, Type type) {
  uint64_t bits = 0;
  std::memcpy(&bits, place, BytesOf(type));
  if (IsWhole(type))
    return type == Type::kI8 ? static_cast<int8_t>(bits) : static_cast<int32_t>(bits);
  if (type == Type::kF64) return std::bit_cast<double>(bits);
  const std::optional<FloatFormat> format = FormatOf(type);
  return format ? DecodeFloat(bits, *format) : std::bit_cast<float>(static_cast<uint32_t>(bits));
}

// Narrow outputs saturate. fp8 is the FNUZ kind here, which stops short of the OCP kind's 448.
double Saturated(double value, Type type) {
  constexpr double kLargestFp8 = 240;
  constexpr double kLargestBf8 = 57344;
  if (type == Type::kI8) return std::clamp<double>(value, INT8_MIN, INT8_MAX);
  if (type == Type::kFp8) return std::clamp(value, -kLargestFp8, kLargestFp8);
  if (type == Type::kBf8) return std::clamp(value, -kLargestBf8, kLargestBf8);
  return value;
}

double Activated(double x, Activation activation, const std::array<double, 2>& arguments) {
  const auto [first, second] = arguments;
  // The usual approximation by tanh.
  const auto gelu = [x] {
    return 0.5 * x *
           (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * x * (1 + (0.044715 * x * x))));
  };
  switch (activation) {
    case Activation::kAbs:
      return std::abs(x);
    case Activation::kClippedRelu:
      return x > first ? std::min(x, second) : 0;
    case Activation::kGelu:
      return gelu();
    case Activation::kGeluScaling:
      return gelu() * first;
    case Activation::kLeakyRelu:
      return x >= 0 ? x : x * first;
    case Activation::kRelu:
      return std::max(x, 0.0);
    case Activation::kSigmoid:
      return 1 / (1 + std::exp(-x));
    case Activation::kSilu:
      return x / (1 + std::exp(-x));
    case Activation::kTanh:
      return std::tanh(x * first) * second;
    default:
      return x;
  }
}

// The elements from a matrix's first to its last, with the padding between them.
int64_t Span(Strides strides, int64_t rows, int64_t columns, int64_t batch) {
  return ((batch - 1) * strides.batch) + ((columns - 1) * strides.leading) + rows;
}

// Each of these takes what it needs from 64 random bits. Bit 0 is left for the sign.
double WholeFrom1To8(uint64_t bits) { return static_cast<double>(1 + (bits >> 61)); }

double HalfOrTwo(uint64_t bits) { return (bits & 2) != 0 ? 0.5 : 2; }

double FromQuarterToOne(uint64_t bits, int mantissa_bits) {
  const uint64_t mantissa = bits >> (64 - mantissa_bits);
  const double significand = 1 + (static_cast<double>(mantissa) / (1 << mantissa_bits));
  return significand * ((bits & 2) != 0 ? 0.5 : 0.25);
}

// From a batch of k x m matrices to one of m x k, both stored by column.
std::vector<double> Transposed(const std::vector<double>& given, int64_t m, int64_t k) {
  std::vector<double> transposed(given.size());
  for (int64_t start = 0; start < std::ssize(given); start += m * k) {
    for (int64_t row = 0; row < m; ++row) {
      for (int64_t inner = 0; inner < k; ++inner)
        transposed[start + (inner * m) + row] = given[start + (row * k) + inner];
    }
  }
  return transposed;
}

// A bound on the relative error of one step of the kernel's arithmetic. Rounding costs half a unit
// in the last place, and this allows 4 units.
double StepError(const ProblemType& type) {
  if (IsWhole(type.compute)) return 0;
  int mantissa_bits = MantissaBits(type.compute);
  if (type.has_activation())
    mantissa_bits = std::min(mantissa_bits, MantissaBits(type.activation_type));
  return std::ldexp(4.0, -mantissa_bits);
}

// What storing a value may change it by, however small it is.
double AbsoluteRounding(Type output, Type compute) {
  if (IsWhole(output)) return IsWhole(compute) ? 0 : 0.5;
  // The smallest subnormal. That of bf16 is small enough for the wider types.
  return DecodeFloat(1, FormatOf(output).value_or(kBfloat16));
}

}  // namespace

Reference::Reference(const GemmProblem& problem, std::string suffix, emulator::Memory& memory)
    : problem_(problem), suffix_(std::move(suffix)) {
  const ProblemType& type = problem.type;
  std::mt19937_64 random(problem.m + (problem.n << 16) + (problem.k << 32));
  const auto add_matrix = [&](const char* name, GemmProblem::Matrix matrix, Type stored,
                              Type multiplied_as) {
    const auto [rows, columns] = problem.RowsAndColumns(matrix);
    AddInput({.name = name,
              .stored = stored,
              .multiplied_as = multiplied_as,
              .rows = rows,
              .columns = columns,
              .batch = problem.batch,
              .strides = problem.strides[matrix]},
             random, memory);
  };
  const auto add_scale = [&](const char* name, int64_t length) {
    AddInput({.name = name,
              .stored = type.compute,
              .multiplied_as = type.compute,
              .rows = length,
              .is_scale = true},
             random, memory);
  };

  const Type input = type.uses_xf32 ? Type::kXf32 : type.input;
  add_matrix("a", kA, type.a, input);
  add_matrix("b", kB, type.b, input);
  add_matrix("c", kC, type.d, type.d);
  if (type.scales_ab()) {
    const bool has_vectors = type.scaling() == Scaling::kVector;
    add_scale("scale_a", has_vectors ? problem.m : 1);
    add_scale("scale_b", has_vectors ? problem.n : 1);
  }
  if (type.scales_cd) {
    add_scale("scale_c", 1);
    add_scale("scale_d", 1);
  }
  if (type.alpha_vector != 0) add_scale("alpha_vector", problem.m);
  if (type.bias != 0)
    AddInput({.name = "bias",
              .stored = problem.bias_type,
              .multiplied_as = problem.bias_type,
              .rows = problem.m},
             random, memory);
  AddOutput("d", type.d, problem.strides[kD], memory);
  if (type.uses_e) AddOutput("e", type.e, problem.dense_strides(), memory);
}

void Reference::AddInput(const Input& input, std::mt19937_64& random, emulator::Memory& memory) {
  const int mantissa_bits =
      std::min({MantissaBits(input.stored), MantissaBits(input.multiplied_as), kF32MantissaBits});
  const auto magnitude_from = [&](uint64_t bits) {
    if (IsWhole(input.stored)) return WholeFrom1To8(bits);
    return input.is_scale ? HalfOrTwo(bits) : FromQuarterToOne(bits, mantissa_bits);
  };
  const int64_t size = BytesOf(input.stored);
  std::string bytes(Span(input.strides, input.rows, input.columns, input.batch) * size, kUntouched);
  std::vector<double>& values = values_[input.name];
  values.reserve(input.batch * input.columns * input.rows);
  for (int64_t batch = 0; batch < input.batch; ++batch) {
    for (int64_t column = 0; column < input.columns; ++column) {
      const int64_t first = (batch * input.strides.batch) + (column * input.strides.leading);
      for (int64_t row = 0; row < input.rows; ++row) {
        const uint64_t bits = random();
        const double magnitude = magnitude_from(bits);
        const double value = (bits & 1) != 0 ? -magnitude : magnitude;
        values.push_back(value);
        const uint64_t encoded = Encode(value, input.stored);
        std::memcpy(&bytes[(first + row) * size], &encoded, size);
      }
    }
  }
  memory.Add(input.name + suffix_, std::move(bytes), /*is_writable=*/false);
}

void Reference::AddOutput(const char* name, Type type, Strides strides,
                          emulator::Memory& memory) const {
  const int64_t elements = Span(strides, problem_.m, problem_.n, problem_.batch);
  memory.Add(name + suffix_, std::string(elements * BytesOf(type), kUntouched),
             /*is_writable=*/true);
}

double Reference::Factor(const char* name, int64_t i) const {
  const auto found = values_.find(name);
  if (found == values_.end()) return 1;
  const std::vector<double>& factors = found->second;
  return factors.size() == 1 ? factors.front() : factors[i];
}

//   E = alpha * scale_a * scale_b * alpha_vector * (A x B) + beta * scale_c * C + bias
//   D = scale_d * activation(E)
//
// It goes a column of D at a time, so that the inner loop runs along a column of A.
std::vector<Reference::Expected> Reference::Compute() const {
  const ProblemType& type = problem_.type;
  const int64_t m = problem_.m;
  const int64_t n = problem_.n;
  const int64_t k = problem_.k;
  const std::vector<double> a = type.trans_a ? Transposed(values_.at("a"), m, k) : values_.at("a");
  const std::vector<double>& b = values_.at("b");
  const std::vector<double>& c = values_.at("c");
  std::vector<double> row_factors(m);
  std::vector<double> biases(m);
  for (int64_t row = 0; row < m; ++row) {
    row_factors[row] = problem_.alpha * Factor("scale_a", row) * Factor("alpha_vector", row);
    biases[row] = type.bias != 0 ? Factor("bias", row) : 0;
  }
  const double scale_c = problem_.beta * Factor("scale_c", 0);
  const double scale_d = Factor("scale_d", 0);
  const double step_error = StepError(type);
  std::vector<Expected> expected;
  expected.reserve(m * n * problem_.batch);
  // The columns of a batch's matrices follow each other.
  for (int64_t column = 0; column < n * problem_.batch; ++column) {
    const int64_t batch = column / n;
    const int64_t column_in_matrix = column % n;
    const double scale_b = Factor("scale_b", column_in_matrix);
    std::vector<double> sums(m);
    for (int64_t inner = 0; inner < k; ++inner) {
      // B is stored as k x n, or as n x k if it is transposed.
      const int64_t place_in_b =
          type.trans_b ? (inner * n) + column_in_matrix : (column_in_matrix * k) + inner;
      const double factor = b[(batch * k * n) + place_in_b];
      const double* a_column = &a[((batch * k) + inner) * m];
      for (int64_t row = 0; row < m; ++row) sums[row] += a_column[row] * factor;
    }
    for (int64_t row = 0; row < m; ++row) {
      const double sum = (row_factors[row] * scale_b * sums[row]) +
                         (scale_c * c[(column * m) + row]) + biases[row];
      // Each term is below 1, and each addition rounds a sum whose size grows as the root of their
      // number. Such errors add up as a root too, so their total grows as k. The 4 allows for C and
      // the bias.
      const double sum_error = std::abs(row_factors[row] * scale_b) * static_cast<double>(k);
      const double error = step_error * (sum_error + std::abs(sum) + 4);
      const double activated = Activated(sum, problem_.activation, problem_.activation_arguments);
      // scale_d may double the error.
      expected.push_back(
          {.before_activation = sum, .value = scale_d * activated, .tolerance = 2 * error});
    }
  }
  return expected;
}

std::optional<std::string> Reference::Compare(const char* name, Type type, Strides strides,
                                              const std::vector<Expected>& expected,
                                              double Expected::* member,
                                              std::string_view bytes) const {
  const int64_t size = BytesOf(type);
  const double relative_rounding = IsWhole(type) ? 0 : std::ldexp(0.5, -MantissaBits(type));
  const double absolute_rounding = AbsoluteRounding(type, problem_.type.compute);
  std::string padding(bytes);  // Each element is wiped from it, so only the padding is left.
  std::string first_wrong;
  int64_t wrong = 0;
  for (int64_t i = 0; i < std::ssize(expected); ++i) {
    const int64_t row = i % problem_.m;
    const int64_t column = (i / problem_.m) % problem_.n;
    const int64_t batch = i / (problem_.m * problem_.n);
    const int64_t offset = ((batch * strides.batch) + (column * strides.leading) + row) * size;
    const double wanted = Saturated(expected[i].*member, type);
    const double got = Decode(&bytes[offset], type);
    std::fill_n(&padding[offset], size, kUntouched);
    // At its step, the clipped ReLU may fall either way.
    const bool is_at_step = problem_.activation == Activation::kClippedRelu &&
                            std::abs(expected[i].before_activation -
                                     problem_.activation_arguments[0]) < expected[i].tolerance;
    const double allowed =
        expected[i].tolerance + (relative_rounding * std::abs(wanted)) + absolute_rounding;
    if (std::abs(got - wanted) <= allowed || is_at_step) continue;
    ++wrong;
    if (wrong == 1)
      first_wrong =
          Format("{}[{}, {}, {}] is {:.6g}, not {:.6g}", name, row, column, batch, got, wanted);
  }
  if (wrong > 0)
    return Format("{} of {} elements are wrong; {}", Grouped(wrong), Grouped(std::ssize(expected)),
                  first_wrong);
  const size_t stray = padding.find_first_not_of(kUntouched);
  if (stray == std::string::npos) return std::nullopt;
  return Format("it wrote byte {} of {}, which is padding between its columns", stray, name);
}

std::optional<std::string> Reference::Complaint(const emulator::Memory& memory) const {
  const std::vector<Expected> expected = Compute();
  if (auto complaint = Compare("D", problem_.type.d, problem_.strides[kD], expected,
                               &Expected::value, memory.BytesOf("d" + suffix_)))
    return complaint;
  if (!problem_.type.uses_e) return std::nullopt;
  return Compare("E", problem_.type.e, problem_.dense_strides(), expected,
                 &Expected::before_activation, memory.BytesOf("e" + suffix_));
}

}  // namespace kw::gemm

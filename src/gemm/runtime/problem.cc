#include "gemm/runtime/problem.h"

#include "support/text.h"

namespace kw::gemm {
namespace {

// What hipBLASLt takes if the caller names none.
Type DefaultBiasType(const ProblemType& type) {
  const auto has_eight_bits = [](Type one) { return one == Type::kFp8 || one == Type::kBf8; };
  if (type.compute == Type::kI32) return Type::kI32;
  if (type.uses_xf32) return Type::kF32;
  if (!has_eight_bits(type.a) || !has_eight_bits(type.b)) return type.d;
  return type.d == Type::kF32 || type.d == Type::kBf16 ? Type::kBf16 : Type::kF16;
}

// The narrower of A and B, unless they are the two kinds of 8-bit float.
Type UsualInputType(Type a, Type b) {
  if (a == Type::kFp8 && b == Type::kBf8) return Type::kFp8Bf8;
  if (a == Type::kBf8 && b == Type::kFp8) return Type::kBf8Fp8;
  return BytesOf(a) <= BytesOf(b) ? a : b;
}

Type UsualComputeType(Type a, Type d) {
  if (a == Type::kF64) return Type::kF64;
  const bool has_whole_output = d == Type::kI8 || d == Type::kI32;
  return a == Type::kI8 && has_whole_output ? Type::kI32 : Type::kF32;
}

Status CheckSize(std::string_view name, int64_t size, int64_t least) {
  if (size >= least && size <= INT32_MAX) return {};
  return Fail("{} must be from {} to 2^31 - 1", name, least);
}

}  // namespace

GemmProblem GemmProblem::For(const ProblemType& offered) {
  GemmProblem problem{.type = offered, .bias_type = offered.d};
  ProblemType& type = problem.type;
  type.bias = 0;
  type.alpha_vector = 0;
  type.scale_ab.clear();
  type.scales_cd = false;
  type.activation = ActivationSet::kNone;
  return problem;
}

std::pair<int64_t, int64_t> GemmProblem::RowsAndColumns(Matrix matrix) const {
  if (matrix == kA) return type.trans_a ? std::pair(k, m) : std::pair(m, k);
  if (matrix == kB) return type.trans_b ? std::pair(n, k) : std::pair(k, n);
  return {m, n};
}

void GemmProblem::FillStrides(int64_t padding) {
  for (const Matrix matrix : {kA, kB, kC, kD, kE}) {
    const auto [rows, columns] = RowsAndColumns(matrix);
    if (strides[matrix].leading == 0) strides[matrix].leading = rows + (matrix == kE ? 0 : padding);
    if (strides[matrix].batch == 0) strides[matrix].batch = strides[matrix].leading * columns;
  }
}

Status GemmProblem::Validate() const {
  KW_CHECK(CheckSize("m", m, 1));
  // In a mixture of experts, some problems of a group have no tokens.
  KW_CHECK(CheckSize("n", n, group_size > 1 ? 0 : 1));
  KW_CHECK(CheckSize("batch", batch, 1));
  KW_CHECK(CheckSize("k", k, 0));
  if (static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(batch) > 1e13)
    return Fail("D would have more than 10^13 elements");
  for (const Matrix matrix : {kA, kB, kC, kD, kE}) {
    const int64_t leading = strides[matrix].leading;
    if ((leading != 0 && leading < RowsAndColumns(matrix).first) || leading > INT32_MAX)
      return Fail("ld{} does not fit the matrix's {} rows", "abcde"[matrix],
                  RowsAndColumns(matrix).first);
  }
  return {};
}

double GemmProblem::ArithmeticIntensity() const {
  const auto product = [](int64_t x, int64_t y) {
    return static_cast<double>(x) * static_cast<double>(y);
  };
  // With a beta, C is read as well, and each element takes one more multiply and add.
  const double passes = beta == 0 ? 1 : 2;
  const double flops = 2 * product(m, n) * (static_cast<double>(k) + passes - 1);
  const double input_bytes = (product(m, k) * BytesOf(type.a)) + (product(n, k) * BytesOf(type.b));
  const double output_bytes = passes * product(m, n) * BytesOf(type.d);
  return flops / (input_bytes + output_bytes);
}

ProblemSummary GemmProblem::Summary() const {
  std::vector<std::string> epilogue = type.Features();
  for (std::string& word : epilogue) {
    if (word == "bias") word = Format("bias={}", InfoOf(bias_type).name);
    if (word == "activation") word = Lowercase(NameOf(activation));
  }
  return {.m = m,
          .n = n,
          .batch = batch,
          .k = k,
          .transposes = type.Transposes(),
          .types = type.TypeNames(),
          .epilogue = std::move(epilogue),
          .beta = beta};
}

Status SetTypes(const std::vector<std::string>& names, ProblemType& type) {
  std::vector<Type> types;
  for (const std::string& name : names) {
    const std::optional<Type> known = TypeNamed(name);
    if (!known)
      return FailUsage("'{}' is no type; some are f32, xf32, f16, bf16, fp8, bf8, i8 and i32",
                       name);
    types.push_back(*known);
  }
  if (types.size() == 1)
    types = types[0] == Type::kXf32 ? std::vector{Type::kF32, Type::kF32, Type::kF32, Type::kXf32}
                                    : std::vector{types[0], types[0], types[0]};
  if (types.size() != 3 && types.size() != 4)
    return FailUsage(
        "expected one type, or those of A, B and D, and perhaps the one that they are multiplied "
        "in");
  type.a = types[0];
  type.b = types[1];
  type.d = types[2];
  type.e = type.d;
  type.uses_xf32 = types.back() == Type::kXf32;
  const bool names_input = types.size() == 4 && !type.uses_xf32;
  type.input = names_input ? types[3] : UsualInputType(type.a, type.b);
  type.compute = UsualComputeType(type.a, type.d);
  type.activation_type = type.compute;
  type.is_high_precision = BytesOf(type.compute) > BytesOf(type.a);
  return {};
}

Status AddEpilogue(std::string_view word, GemmProblem& problem) {
  ProblemType& type = problem.type;
  for (const auto& [name, flag] : {std::pair{"scale-cd", &type.scales_cd},
                                   {"aux", &type.uses_e},
                                   {"gradient", &type.is_gradient},
                                   {"amax", &type.outputs_amax},
                                   {"grouped", &type.is_grouped}}) {
    if (word != name) continue;
    *flag = true;
    return {};
  }
  if (const std::optional<Activation> activation = ActivationNamed(word)) {
    problem.activation = *activation;
    type.activation =
        activation == Activation::kNone ? ActivationSet::kNone : ActivationSet::kHipblaslt;
  } else if (word == "bias") {
    type.bias = kAlongM;
    problem.bias_type = DefaultBiasType(type);
  } else if (const std::optional<Type> bias_type = TypeNamed(After(word, "bias="))) {
    type.bias = kAlongM;
    problem.bias_type = *bias_type;
  } else if (IsOneOf(word, {"scale-ab", "scale-ab-vector"})) {
    type.scale_ab = NameOf(word == "scale-ab" ? Scaling::kScalar : Scaling::kVector);
  } else if (word == "alpha-vector") {
    type.alpha_vector = kAlongM;
  } else {
    return FailUsage(
        "'{}' is no epilogue; they are bias, bias=TYPE, relu, gelu, silu, scale-ab, "
        "scale-ab-vector, scale-cd, alpha-vector, aux, gradient, amax and grouped",
        word);
  }
  return {};
}

}  // namespace kw::gemm

// The hardware has 2^t and 1 / t, so each smooth activation is made of s = 1 / (1 + 2^t), which is
// the sigmoid of -t / log2(e):
//
//   activation      sigmoid of                              result
//   sigmoid         x                                       s
//   SiLU            x                                       x * s
//   tanh            2 * alpha * x                           beta * (2 * s - 1)
//   GELU            2 * sqrt(2 / pi) * (x + 0.044715 x^3)   x * s
//   scaled GELU     the same                                alpha * x * s
#include "gemm/generate/activations.h"

#include <numbers>

#include "gemm/generate/design.h"

namespace kw::gemm {
namespace {

using enum Activation;

// The t above.
Operand ExponentOf(Program& program, Activation activation, Operand x, Operand alpha) {
  constexpr float kLog2E = std::numbers::log2e_v<float>;
  constexpr float kSqrtTwoOverPi = 0.7978845608F;
  constexpr float kGeluLinear = -2 * kSqrtTwoOverPi * kLog2E;
  constexpr float kGeluCubic = kGeluLinear * 0.044715F;
  const auto multiply = [&](Operand left, Operand right) {
    return program.Vector("v_mul_f32", {left, right});
  };
  if (activation == kSigmoid || activation == kSilu) return multiply(-kLog2E, x);
  if (activation == kTanh) return multiply(-2 * kLog2E, multiply(alpha, x));
  const Operand square = multiply(x, x);
  const Operand cubic_part = multiply(kGeluCubic, square);
  const Operand slope = program.Vector("v_add_f32", {kGeluLinear, cubic_part});
  return multiply(x, slope);
}

void ActivateSmoothly(Program& program, Activation activation, Operand quad,
                      const ActivationParameters& parameters) {
  std::array<Operand, kQuad> sigmoids;
  for (int i = 0; i < kQuad; ++i)
    sigmoids[i] = ExponentOf(program, activation, quad[i], parameters.alpha);
  // Each stage takes all four, so that no result is needed by the very next instruction.
  for (const Operand& value : sigmoids) program.Emit("v_exp_f32", {value, value});
  for (const Operand& value : sigmoids) program.Emit("v_add_f32", {value, 1.0F, value});
  for (const Operand& value : sigmoids) program.Emit("v_rcp_f32", {value, value});
  for (int i = 0; i < kQuad; ++i) {
    const Operand x = quad[i];
    if (activation == kSigmoid) {
      program.Emit("v_mov_b32", {x, sigmoids[i]});
    } else if (activation == kTanh) {
      program.Emit("v_fma_f32", {x, sigmoids[i], 2.0F, -1.0F});
      program.Emit("v_mul_f32", {x, parameters.beta, x});
    } else {
      program.Emit("v_mul_f32", {x, x, sigmoids[i]});
      if (activation == kGeluScaling) program.Emit("v_mul_f32", {x, parameters.alpha, x});
    }
  }
}

void Abs(Program& program, Operand x, bool is_integer) {
  constexpr int32_t kAllButSign = INT32_MAX;
  if (!is_integer) return program.Emit("v_and_b32", {x, kAllButSign, x});
  const Operand negated = program.Vector("v_sub_u32", {0, x});
  program.Emit("v_max_i32", {x, negated, x});
}

void Relu(Program& program, Operand x, bool is_integer) {
  program.Emit(is_integer ? "v_max_i32" : "v_max_f32", {x, 0, x});
}

// x >= 0 ? x : alpha * x
void LeakyRelu(Program& program, Operand x, bool is_integer, Operand alpha) {
  program.Emit(is_integer ? "v_cmp_le_i32" : "v_cmp_le_f32", {Operand::Vcc(), 0, x});
  const Operand leaked = program.Vector(is_integer ? "v_mul_lo_u32" : "v_mul_f32", {alpha, x});
  program.Emit("v_cndmask_b32", {x, leaked, x, Operand::Vcc()});
}

// x > alpha ? min(x, beta) : 0
void ClippedRelu(Program& program, Operand x, bool is_integer,
                 const ActivationParameters& parameters) {
  program.Emit(is_integer ? "v_cmp_lt_i32" : "v_cmp_lt_f32", {Operand::Vcc(), parameters.alpha, x});
  const Operand clipped =
      program.Vector(is_integer ? "v_min_i32" : "v_min_f32", {parameters.beta, x});
  program.Emit("v_cndmask_b32", {x, 0, clipped, Operand::Vcc()});
}

}  // namespace

void Activate(Program& program, Activation activation, Type type, Operand quad,
              const ActivationParameters& parameters) {
  const bool is_integer = type == Type::kI32;
  switch (activation) {
    case kAbs:
      for (int i = 0; i < kQuad; ++i) Abs(program, quad[i], is_integer);
      break;
    case kRelu:
      for (int i = 0; i < kQuad; ++i) Relu(program, quad[i], is_integer);
      break;
    case kLeakyRelu:
      for (int i = 0; i < kQuad; ++i) LeakyRelu(program, quad[i], is_integer, parameters.alpha);
      break;
    case kClippedRelu:
      for (int i = 0; i < kQuad; ++i) ClippedRelu(program, quad[i], is_integer, parameters);
      break;
    default:
      ActivateSmoothly(program, activation, quad, parameters);
  }
}

}  // namespace kw::gemm

#pragma once

#include "gemm/generate/elements.h"

namespace kw::gemm {

// The arguments activation_0 and activation_1, in SGPRs. Each activation has its own use for them.
struct ActivationParameters {
  Operand alpha;
  Operand beta;
};

// Changes the four values of `quad`, whose `type` is f32 or i32.
void Activate(Program& program, Activation activation, Type type, Operand quad,
              const ActivationParameters& parameters);

}  // namespace kw::gemm

#pragma once

#include <optional>

#include "model/timeline.h"
#include "roofline/precision.h"

namespace kw {

// The least work of one call.
struct OperatorCost {
  double flops = 0;
  double read_bytes = 0;
  double write_bytes = 0;
  Dtype type = Dtype::kFp32;
  bool uses_matrix_unit = false;
};

// Empty for an operator that has no model, or whose shapes or types the trace lacks.
std::optional<OperatorCost> CostOf(const OperatorCalls& calls);

}  // namespace kw

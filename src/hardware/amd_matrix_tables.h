// How amd_matrix_tables.cc lists the forms. Only amd_matrix.cc reads this.
#pragma once

#include <string_view>
#include <vector>

#include "hardware/amd_matrix.h"

namespace kw {

// Forms that differ only in what their mnemonics say: shape and types.
struct MatrixFormGroup {
  const MatrixTiming* timing = nullptr;
  const MatrixTiming* timing_with_8_bit_input = nullptr;
  int blocks = 1;
  std::string_view mnemonics;  // With spaces between them.
};

std::vector<MatrixFormGroup> MatrixFormGroupsOf(MatrixUnit unit);

}  // namespace kw

// What the files beside a Triton kernel say about its arguments.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/kernel.h"

namespace kw::emulate {

struct TritonEntry {
  struct IrParameter {
    std::string name;  // Empty where the IR only numbers it.
    std::string type;  // As in "!tt.ptr<f16>".
  };
  struct ScratchArea {
    std::string_view name;
    uint64_t bytes_per_workgroup = 0;
  };

  // Empty for a kernel that is not in an entry of Triton's cache.
  static Result<std::optional<TritonEntry>> Beside(const Kernel& kernel);

  std::optional<std::vector<IrParameter>> parameters;  // Empty if the entry has no IR.
  std::array<ScratchArea, 2> scratch;                  // In the order of their pointers.
  size_t appended_count = 0;  // How many of those pointers its release of Triton passes.
};

}  // namespace kw::emulate

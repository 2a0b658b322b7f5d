#include "kernels/ir/kernel_facts.h"

#include <algorithm>

#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {

std::string_view FirstStatement(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = Trim(TakeLine(text));
    if (!line.empty() && !line.starts_with(';')) return line;
  }
  return {};
}

bool IsMatrixIntrinsic(std::string_view name) {
  return StartsWithAny(name, {"llvm.amdgcn.mfma", "llvm.amdgcn.smfmac", "llvm.amdgcn.wmma",
                              "llvm.amdgcn.swmmac", "llvm.nvvm.mma.", "llvm.nvvm.tcgen05.mma"}) ||
         (name.starts_with("llvm.nvvm.wmma") && Contains(name, ".mma"));
}

void SetSharedMemory(std::vector<LlvmTypes::Layout> variables, Kernel& kernel) {
  // An array of no length stands for what the launch adds.
  kernel.needs_dynamic_lds = std::ranges::count(variables, 0, &LlvmTypes::Layout::bytes) > 0;
  std::ranges::sort(variables, std::greater(), &LlvmTypes::Layout::alignment);
  int64_t bytes = 0;
  for (const LlvmTypes::Layout& variable : variables) {
    if (variable.bytes > 0) bytes = AlignUp(bytes, variable.alignment) + variable.bytes;
  }
  if (kernel.is_nvidia())
    kernel.shared_bytes = bytes;
  else
    kernel.static_lds_bytes = bytes;
}

}  // namespace kw

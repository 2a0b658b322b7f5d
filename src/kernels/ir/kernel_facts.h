// What the readers of LLVM IR and of SPIR-V have in common. One kernel reads alike in both forms.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/ir/llvm_types.h"
#include "model/kernel.h"
#include "object/offload_bundle.h"

namespace kw {

inline constexpr std::string_view kSpirvNote =
    "SPIR-V has no registers yet: it is optimized and compiled when it is loaded, so spills and "
    "occupancy are unknown. To see them, build for a GPU, as with --offload-arch=gfx942.";

// The first line that is neither blank nor a comment, trimmed. Empty if there is none.
std::string_view FirstStatement(std::string_view text);

// Takes LLVM's name, as in "llvm.amdgcn.mfma.f32.16x16x16f16".
bool IsMatrixIntrinsic(std::string_view name);

// Lays out the LDS or shared variables that the kernel can reach.
void SetSharedMemory(std::vector<LlvmTypes::Layout> variables, Kernel& kernel);

}  // namespace kw

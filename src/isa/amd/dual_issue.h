// On RDNA4 the two halves of a dual-issue instruction may read the same VGPR:
//
//   v_dual_mul_f32 v10, v10, v2 :: v_dual_mul_f32 v13, v13, v2
//
// Compilers emit this since llvm-project pull requests 196198 and 198034. LLVM 22 takes it for a
// bank conflict, except on gfx1250. Only this folder's .cc files include this header.
#pragma once

#include <llvm/MC/MCParser/MCTargetAsmParser.h>

#include <memory>

#include "isa/amd/llvm_target.h"

namespace kw {

// Wraps LLVM's parser for RDNA4 so that it takes such pairs. Its other checks stay.
std::unique_ptr<llvm::MCTargetAsmParser> AllowSharedDualSources(
    std::unique_ptr<llvm::MCTargetAsmParser> parser, LlvmTarget& target);

}  // namespace kw

// LLVM's description of one AMD processor. Only this folder's .cc files include this header.
#pragma once

#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>

#include <memory>
#include <string>
#include <string_view>

#include "hardware/amd_targets.h"
#include "support/result.h"

namespace kw {

// Not thread-safe: LLVM's contexts and disassemblers change as they work.
struct LlvmTarget {
  // `features` is in LLVM's form, as in "+xnack,-sramecc".
  static Result<std::unique_ptr<LlvmTarget>> Create(const AmdTarget& processor, int wave_size,
                                                    std::string_view features = {},
                                                    const llvm::SourceMgr* sources = nullptr);

  llvm::Triple triple{"amdgcn-amd-amdhsa"};
  llvm::MCTargetOptions options;
  const llvm::Target* target = nullptr;
  std::unique_ptr<llvm::MCRegisterInfo> registers;
  std::unique_ptr<llvm::MCAsmInfo> syntax;
  std::unique_ptr<llvm::MCInstrInfo> instructions;
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget;
  std::unique_ptr<llvm::MCContext> context;
};

}  // namespace kw

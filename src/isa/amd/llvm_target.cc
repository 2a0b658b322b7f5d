#include "isa/amd/llvm_target.h"

#include <llvm-c/Target.h>
#include <llvm/TargetParser/TargetParser.h>

#include <mutex>

namespace kw {

Result<std::unique_ptr<LlvmTarget>> LlvmTarget::Create(const AmdTarget& processor, int wave_size,
                                                       std::string_view features,
                                                       const llvm::SourceMgr* sources) {
  static std::once_flag registered;
  std::call_once(registered, [] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    LLVMInitializeAMDGPUAsmParser();
  });
  // LLVM aborts if asked to disassemble gfx6 or gfx7.
  if (llvm::AMDGPU::parseArchAMDGCN(processor.llvm_name()) == llvm::AMDGPU::GK_NONE ||
      processor.family->generation < 8) {
    return Fail("LLVM 22 cannot decode {} instructions", processor.name);
  }
  auto result = std::make_unique<LlvmTarget>();
  std::string error;
  result->target = llvm::TargetRegistry::lookupTarget(result->triple, error);
  if (result->target == nullptr) return Fail("{}", error);

  std::string all_features(features);
  if (processor.family->wave32 && processor.family->wave64)
    all_features += Format(",+wavefrontsize{}", wave_size);
  const llvm::Target& target = *result->target;
  result->registers.reset(target.createMCRegInfo(result->triple));
  result->syntax.reset(target.createMCAsmInfo(*result->registers, result->triple, result->options));
  result->instructions.reset(target.createMCInstrInfo());
  result->subtarget.reset(
      target.createMCSubtargetInfo(result->triple, processor.llvm_name(), all_features));
  result->context = std::make_unique<llvm::MCContext>(
      result->triple, result->syntax.get(), result->registers.get(), result->subtarget.get(),
      sources, &result->options);
  return result;
}

}  // namespace kw

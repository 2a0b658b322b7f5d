// Bitcode is printed as text, and read as any other LLVM IR.
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include "kernels/ir/kernel_facts.h"
#include "kernels/ir/llvm_ir.h"
#include "support/text.h"

namespace kw {
namespace {

Result<std::string> Print(std::span<const std::string> /*arguments*/, std::string_view bitcode) {
  const auto failure = [&](llvm::Error error) {
    return Fail("LLVM 22 cannot read these {} bytes of bitcode: {}", bitcode.size(),
                llvm::toString(std::move(error)));
  };
  const llvm::MemoryBufferRef buffer(bitcode, "");
  llvm::Expected<std::string> triple = llvm::getBitcodeTargetTriple(buffer);
  if (!triple) return failure(triple.takeError());
  if (!triple->empty() && !StartsWithAny(*triple, {"amdg", kSpirvTriple, "nvptx"})) {
    if (!ContainsAny(bitcode, {"__hip_fatbin", "__cuda_fatbin", "llvm.embedded.object"})) return "";
    return Fail(
        "this is host bitcode with GPU code embedded in it; analyze the linked binary, or build "
        "without -flto");
  }
  llvm::LLVMContext context;
  auto parsed = llvm::parseBitcodeFile(buffer, context);
  if (!parsed) return failure(parsed.takeError());
  std::string text;
  llvm::raw_string_ostream stream(text);
  (*parsed)->print(stream, nullptr);
  return text;
}

bool Probe(const Input& input) {
  constexpr std::string_view kMagic = "BC\xc0\xde";
  constexpr std::string_view kWrapperMagic = "\xde\xc0\x17\x0b";
  return StartsWithAny(input.bytes(), {kMagic, kWrapperMagic});
}

Status Read(const Input& input, const ReadOptions& options, Contents& contents) {
  KW_TRY(std::string text, RunIsolated(kPrintBitcodeTask, {}, input.bytes()));
  return kLlvmIrReader.read({.file_path = input.file_path, .data = Blob(std::move(text))}, options,
                            contents);
}

}  // namespace

constexpr IsolatedTask kPrintBitcodeTask{"the bitcode reader", Print};
constexpr Reader kBitcodeReader{.reads_text = false, .probe = Probe, .read = Read};

}  // namespace kw

// LLVM's parser chooses an encoding by the features that it was made with, but checks register
// banks by those that the subtarget has at that moment. So the subtarget claims gfx1250's rule for
// the one instruction, which still gets RDNA4's encoding. Working here, and not on the text, covers
// macros and included files, and keeps the line table.
#include "isa/amd/dual_issue.h"

#include <llvm/MC/MCParser/MCParsedAsmOperand.h>

#include <algorithm>
#include <vector>

namespace kw {
namespace {

// The operands are the first mnemonic, its operands, and then tokens for "::" and the second one.
bool HalvesShareRegister(const llvm::OperandVector& operands) {
  std::vector<llvm::MCRegister> first_half;
  bool in_second_half = false;
  for (const auto& operand : llvm::drop_begin(operands)) {
    in_second_half = in_second_half || operand->isToken();
    if (!operand->isReg()) continue;
    if (!in_second_half) {
      first_half.push_back(operand->getReg());
    } else if (std::ranges::count(first_half, operand->getReg()) > 0) {
      return true;
    }
  }
  return false;
}

// Passes on every call that the AMDGPU parser handles.
class DualIssueParser final : public llvm::MCTargetAsmParser {
 public:
  DualIssueParser(std::unique_ptr<llvm::MCTargetAsmParser> inner, LlvmTarget& target)
      : MCTargetAsmParser(target.options, *target.subtarget, *target.instructions),
        inner_(std::move(inner)),
        subtarget_(*target.subtarget) {}

  void Initialize(llvm::MCAsmParser& parser) override {
    MCTargetAsmParser::Initialize(parser);
    inner_->Initialize(parser);
  }

  bool parseInstruction(llvm::ParseInstructionInfo& info, llvm::StringRef name, llvm::SMLoc place,
                        llvm::OperandVector& operands) override {
    is_dual_ = name.starts_with("v_dual_");
    return inner_->parseInstruction(info, name, place, operands);
  }

  bool matchAndEmitInstruction(llvm::SMLoc place, unsigned& opcode, llvm::OperandVector& operands,
                               llvm::MCStreamer& out, uint64_t& error, bool is_inline) override {
    const llvm::FeatureBitset features = subtarget_.getFeatureBits();
    if (is_dual_ && HalvesShareRegister(operands)) subtarget_.ApplyFeatureFlag("+gfx1250-insts");
    const bool failed =
        inner_->matchAndEmitInstruction(place, opcode, operands, out, error, is_inline);
    subtarget_.setFeatureBits(features);
    return failed;
  }

  llvm::ParseStatus parseDirective(llvm::AsmToken directive) override {
    return inner_->parseDirective(directive);
  }
  bool parsePrimaryExpr(const llvm::MCExpr*& expression, llvm::SMLoc& end) override {
    return inner_->parsePrimaryExpr(expression, end);
  }
  bool parseRegister(llvm::MCRegister& id, llvm::SMLoc& start, llvm::SMLoc& end) override {
    return inner_->parseRegister(id, start, end);
  }
  llvm::ParseStatus tryParseRegister(llvm::MCRegister& id, llvm::SMLoc& start,
                                     llvm::SMLoc& end) override {
    return inner_->tryParseRegister(id, start, end);
  }
  void convertToMapAndConstraints(unsigned kind, const llvm::OperandVector& operands) override {
    inner_->convertToMapAndConstraints(kind, operands);
  }
  void onBeginOfFile() override { inner_->onBeginOfFile(); }
  void onEndOfFile() override { inner_->onEndOfFile(); }

 private:
  std::unique_ptr<llvm::MCTargetAsmParser> inner_;
  llvm::MCSubtargetInfo& subtarget_;
  bool is_dual_ = false;
};

}  // namespace

std::unique_ptr<llvm::MCTargetAsmParser> AllowSharedDualSources(
    std::unique_ptr<llvm::MCTargetAsmParser> parser, LlvmTarget& target) {
  return std::make_unique<DualIssueParser>(std::move(parser), target);
}

}  // namespace kw

// A program after its passes, as lines of assembly with their addresses. Those are predicted
// from Instruction::SizeBytes, so they are known before anything is encoded.
//
// The encoder takes one line at a time and knows no labels. So a branch is listed with a distance
// of 0, and each view mends that in its own way:
//
//   address   line               Text() gives          Encode() patches in
//   8         s_cbranch_scc1 0   s_cbranch_scc1 .L1    3, the words from address 12 to 24
//   ...
//   24        (label 1)          .L1:
#pragma once

#include <string>

#include "codegen/program.h"
#include "isa/amd/encoder.h"

namespace kw::codegen {

class Listing {
 public:
  explicit Listing(const Program& program);

  // Fails if an instruction does not have its predicted size, or a branch cannot reach its label.
  Result<std::string> Encode(Encoder& encoder) const;
  std::string Text() const;

 private:
  static constexpr int kNoLabel = -1;

  struct Line {
    bool is_label() const { return size_bytes == 0; }
    bool is_branch() const { return !is_label() && label != kNoLabel; }

    size_t text_end = 0;  // It starts where the line before ends.
    int address = 0;
    int size_bytes = 0;
    int label = kNoLabel;  // Its own, or the one it jumps to.
  };

  void AddLabel(int label);
  void AddWait(const Instruction& instruction);
  void AddNops(int wait_states);
  void AddInstruction(const Instruction& instruction);

  // These add to the text of the line that EndLine will end.
  void AppendOperand(const Operand& operand);
  void AppendRegisters(char letter, int first, int count);
  void AppendConstant(int32_t value);
  void AppendNumber(int64_t number);
  void EndLine(int size_bytes, int label = kNoLabel);

  std::string_view TextOf(size_t line) const;
  Status PatchBranch(const Line& branch, std::string& code) const;

  std::string text_;  // Of all lines, with nothing between them.
  std::vector<Line> lines_;
  std::vector<int> label_addresses_;
  int size_bytes_ = 0;  // Of the code so far, and so the next line's address.
};

}  // namespace kw::codegen

// A program after its passes, as lines of assembly with their predicted addresses.
#pragma once

#include <string>

#include "codegen/program.h"
#include "isa/amd/encoder.h"

namespace kw::codegen {

class Listing {
 public:
  explicit Listing(Program& program);

  Result<std::string> Encode(Encoder& encoder) const;
  std::string Text() const;

 private:
  struct Line {
    size_t end = 0;  // In `text_`.
    int address = 0;
    int size_bytes = 0;  // 0 for a label.
    int label = -1;      // Its own, or the one it jumps to.
  };

  void Add(const Instruction& instruction);
  void Append(const Operand& operand);
  void Append(std::string_view prefix, int64_t number);
  void EndLine(int size_bytes, int label = -1);
  std::string_view TextOf(size_t line) const;

  std::string text_;
  std::vector<Line> lines_;
  std::vector<int> label_addresses_;
  int size_bytes_ = 0;
};

}  // namespace kw::codegen

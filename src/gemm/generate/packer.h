// Makes the words that go to LDS out of loaded elements, which may have to be transposed, converted
// to another type, or both.
//
// A word in LDS holds consecutive k of one row. If memory has m contiguous, a loaded word holds
// consecutive rows of one k, so the elements come from as many loaded words, at one index in each.
// For halves that takes one v_perm_b32. For bytes it takes two stages, and what the first makes
// serves two rows:
//
//   loaded, for k = 0 to 3   interleaved      row 0         row 1
//   a0 a1 a2 a3              a0 b0 a1 b1      a0 b0 c0 d0   a1 b1 c1 d1
//   b0 b1 b2 b3
//   c0 c1 c2 c3              c0 d0 c1 d1
//   d0 d1 d2 d3
//
// A conversion goes through f32, one element at a time, so it transposes at no further cost.
#pragma once

#include <map>
#include <span>
#include <tuple>

#include "gemm/generate/elements.h"

namespace kw::gemm {

class Packer {
 public:
  struct Element {
    Operand word;   // A VGPR that was loaded.
    int index = 0;  // Among its elements.
  };

  // Its constants are set here, ahead of any loop. `scale`, which may be empty, multiplies elements
  // of f16 as they are converted.
  Packer(Program& program, Type from, Type to, bool transposes, Operand scale);

  // From as many elements as fill `word`. What is made on the way is remembered by its register, so
  // a loaded register must not be packed again with a new value.
  void Pack(Operand word, std::span<const Element> elements);

 private:
  void Convert(Operand word, std::span<const Element> elements);
  Operand FloatOfHalf(Element element);
  Operand FloatOfByte(Element element);
  void TransposeBytes(Operand word, std::span<const Element> elements);
  Operand Interleaved(Element first, Element second);

  // What was made from the half of a word that holds `byte`, and so serves the byte beside it too.
  // It is empty until the caller sets it.
  Operand& MadeFromHalfOf(Element byte);

  Program& program_;
  Type from_;
  Type to_;
  Operand scale_;

  // For v_perm_b32, in SGPRs. Each has one for the low halves of two words, and one for the high.
  std::array<Operand, 2> half_selectors_;
  std::array<Operand, 2> interleaving_selectors_;

  std::map<std::tuple<int, int, int>, Operand> made_from_half_;
};

}  // namespace kw::gemm

// A lane reads and writes many places in a tile, all at constant distances from a first one. With
// no swizzle one register would serve them all, with each distance as the instruction's offset.
//
// It nearly does with one. If the first place and the distance have no bits in common, their sum is
// their XOR, and so it swizzles to Apply(first) ^ Apply(distance). Those two overlap only in the
// chunk's bits. That part takes a v_xor_b32, and the rest is still an offset.
//
// In design.h's example, 32 rows on is a distance of 4096, which swizzles to 4096 + 64:
//
//   v_xor_b32 v46, 64, v54
//   ds_read_b128 v[42:45], v46 offset:4096
#pragma once

#include <map>

#include "codegen/program.h"
#include "gemm/generate/swizzle.h"

namespace kw::gemm {

class LdsAddress {
 public:
  // What an LDS instruction needs.
  struct Access {
    codegen::Operand address;
    int offset = 0;
  };

  // The lane's first place in the tile of `side`. `row` and `byte` are VGPRs.
  LdsAddress(codegen::Program& program, const Design& design, Side side, codegen::Operand row,
             codegen::Operand byte);

  // That many rows and bytes on, which must have no bits in common with any lane's own.
  Access At(int rows, int bytes);

  // Lets go of the registers that At made. They are cheaper to make again than to keep.
  void ReleaseRegisters() { by_chunk_flip_.clear(); }

 private:
  codegen::Program& program_;
  Swizzle swizzle_;
  int row_bytes_;
  int tile_start_;
  codegen::Operand first_;                         // Swizzled.
  std::map<int, codegen::Operand> by_chunk_flip_;  // `first_`, XORed with the key.
};

}  // namespace kw::gemm

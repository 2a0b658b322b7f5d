#include "gemm/generate/lds_address.h"

#include "codegen/arithmetic.h"

namespace kw::gemm {

using codegen::Operand;

LdsAddress::LdsAddress(codegen::Program& program, const Design& design, Side side, Operand row,
                       Operand byte)
    : program_(program),
      swizzle_(design),
      row_bytes_(design.lds_row_bytes()),
      tile_start_(design.lds_start(side)) {
  first_ = program.Vector("v_lshl_or_b32", {row, codegen::Log2(row_bytes_), byte});
  // Swizzle::Apply on the GPU, for the groups of bits that an address in this tile can have.
  const int tile_bytes = design.tile(side) * row_bytes_;
  for (int bit = swizzle_.first_source_bit; (1 << bit) < tile_bytes; bit += swizzle_.chunk_bits) {
    const Operand flip = VectorField(program, first_, {.first = bit, .width = swizzle_.chunk_bits},
                                     swizzle_.first_chunk_bit);
    program.Emit("v_xor_b32", {first_, flip, first_});
  }
}

LdsAddress::Access LdsAddress::At(int rows, int bytes) {
  const int distance = swizzle_.Apply((rows * row_bytes_) + bytes);
  const int flip = distance & swizzle_.chunk_mask();
  const int offset = tile_start_ + distance - flip;
  if (flip == 0) return {.address = first_, .offset = offset};
  Operand& flipped = by_chunk_flip_[flip];
  if (!flipped) flipped = program_.Vector("v_xor_b32", {flip, first_});
  return {.address = flipped, .offset = offset};
}

}  // namespace kw::gemm

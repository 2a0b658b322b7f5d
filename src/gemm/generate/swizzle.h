// LDS has 32 banks of 4 bytes, so addresses that are 128 bytes apart share a bank. Neighbouring
// lanes read the same bytes of neighbouring rows, and with rows of 128 bytes they would all
// conflict.
//
// Padding the rows would cost LDS. Instead the 128 bytes are cut into chunks as wide as one read,
// and a chunk's number is XORed with each group of as many bits above it. In design.h's example the
// chunk is bits 4-6 of the address, and the row starts at bit 7:
//
//   row   its bits 3-5   its bits 0-2   chunk 0 moves to   Apply(128 * row)
//   1     0              1              1                  128 + 16
//   7     0              7              7                  896 + 112
//   9     1              1              0                  1152
//   32    4              0              4                  4096 + 64
//
// All groups take part, so any three neighbouring bits of a row's number spread over all the
// chunks. That serves a transposed write too, whose lanes are 8 rows apart.
//
// It is linear: Apply(a ^ b) is Apply(a) ^ Apply(b). LdsAddress relies on that.
#pragma once

#include <algorithm>

#include "codegen/arithmetic.h"
#include "gemm/generate/design.h"

namespace kw::gemm {

struct Swizzle {
  static constexpr int kAllBanksBytes = 128;

  explicit Swizzle(const Design& design)
      : first_chunk_bit(codegen::Log2(design.read_bytes())),
        chunk_bits(codegen::Log2(kAllBanksBytes) - first_chunk_bit),
        first_source_bit(codegen::Log2(std::max(design.lds_row_bytes(), kAllBanksBytes))) {}

  int chunk_mask() const { return ((1 << chunk_bits) - 1) << first_chunk_bit; }

  // `address` is in bytes, from the start of one matrix's tile.
  int Apply(int address) const {
    for (int groups = address >> first_source_bit; groups != 0; groups >>= chunk_bits)
      address ^= (groups << first_chunk_bit) & chunk_mask();
    return address;
  }

  int first_chunk_bit;
  int chunk_bits;
  // Rows shorter than 128 bytes already differ in their banks, so their low bits are left out.
  int first_source_bit;
};

}  // namespace kw::gemm

// A buffer descriptor is four SGPRs that give a buffer's address and size. The hardware checks each
// word of an access against the size: a load of one that is not wholly inside gives 0, and a store
// is dropped. Generated kernels rely on that at the edges of matrices, in place of branches.
#pragma once

#include "codegen/program.h"

namespace kw::codegen {

inline Operand AddressOfBuffer(Operand buffer) { return buffer.Part(0, 2); }
inline Operand SizeOfBuffer(Operand buffer) { return buffer[2]; }  // In bytes.

// The caller must still set its size.
inline Operand BufferAt(Program& program, Operand address) {
  constexpr uint32_t kRawWords = 0x20000;  // DATA_FORMAT 32, with no swizzle.
  const Operand buffer = program.Sgprs(4);
  program.Emit("s_mov_b64", {AddressOfBuffer(buffer), address});
  program.Emit("s_mov_b32", {buffer[3], kRawWords});
  return buffer;
}

}  // namespace kw::codegen

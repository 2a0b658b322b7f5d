#pragma once

#include <cstddef>
#include <type_traits>

#include "emulator/state/host_simd.h"

namespace kw::emulator {

template <size_t kValue>
using SizeConstant = std::integral_constant<size_t, kValue>;

// Calls `copy` with the size as a constant, if it is a common one, so that memcpy is one move.
KW_INLINE void WithConstantSize(size_t bytes, const auto& copy) {
  switch (bytes) {
    case 1:
      return copy(SizeConstant<1>());
    case 2:
      return copy(SizeConstant<2>());
    case 4:
      return copy(SizeConstant<4>());
    case 8:
      return copy(SizeConstant<8>());
    case 16:
      return copy(SizeConstant<16>());
    default:
      return copy(bytes);
  }
}

}  // namespace kw::emulator

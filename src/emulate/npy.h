// NumPy's .npy files, versions 1 to 3.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/result.h"

namespace kw::emulate {

// What an array's bytes mean.
struct ArrayLayout {
  // As NumPy writes it in a header, quotes included: '<f4', or [('x', '<f4'), ('n', '<i4')].
  std::string dtype;
  uint64_t item_bytes = 1;
  std::vector<uint64_t> shape;
};

struct NpyFile {
  // Fails for a file that is cut or damaged, or whose items are no plain bytes.
  static Result<NpyFile> Parse(std::string_view bytes);

  // As a GPU program expects them: in C's order, and little-endian. `out` is as large as `data`.
  void CopyTo(std::span<char> out) const;

  ArrayLayout layout;  // Of what CopyTo gives.
  std::string_view data;
  bool is_fortran_order = false;  // Set only where the two orders differ.
  uint64_t swapped_bytes = 0;     // The width of each big-endian number, or 0.
};

// What comes before the array's bytes in a file.
std::string NpyHeader(const ArrayLayout& layout);

}  // namespace kw::emulate

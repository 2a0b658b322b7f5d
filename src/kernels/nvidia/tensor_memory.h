#pragma once

#include <algorithm>
#include <vector>

#include "model/kernel.h"
#include "support/format.h"

namespace kw {

// From the columns that each tcgen05.alloc of a kernel asks for.
inline void SetTensorMemory(const std::vector<Count>& allocations, Kernel& kernel) {
  if (std::ranges::find(allocations, Count()) != allocations.end()) {
    kernel.notes.emplace_back(
        "It allocates an amount of tensor memory that is no constant, so the occupancy may be "
        "lower.");
    return;
  }
  kernel.tensor_memory_columns = allocations.empty() ? 0 : std::ranges::max(allocations);
  // They may lie on different paths, or one may be freed before the next.
  if (allocations.size() > 1)
    kernel.notes.push_back(
        Format("It allocates tensor memory in {} places, and the largest is counted. If it holds "
               "several at once, the occupancy may be lower.",
               allocations.size()));
}

}  // namespace kw

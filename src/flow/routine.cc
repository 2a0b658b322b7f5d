#include "flow/routine.h"

#include <algorithm>

namespace kw::flow {

std::span<const Target> Routine::TargetsOf(int index) const {
  const auto found = std::ranges::equal_range(targets_, index, {}, &Target::instruction);
  return {found.begin(), found.end()};
}

}  // namespace kw::flow

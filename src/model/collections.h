// Reading the lists and maps of a record, which are optional because they may be unknown.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace kw {

// None where the list is unknown.
template <typename T>
std::span<const T> KnownItems(const std::optional<std::vector<T>>& list) {
  if (!list) return {};
  return *list;
}

}  // namespace kw

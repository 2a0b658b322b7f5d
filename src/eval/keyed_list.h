#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "model/field.h"

namespace kw {

// Null if `list` has no such key.
template <typename T>
const T* ItemAt(const KeyedList<T>& list, std::string_view key) {
  const auto found = std::ranges::find(list, key, &std::pair<std::string, T>::first);
  return found == list.end() ? nullptr : &found->second;
}

// Replaces the item under `key`, or else adds it at the end.
template <typename T>
void SetItem(KeyedList<T>& list, std::string_view key, std::type_identity_t<T> item) {
  const auto found = std::ranges::find(list, key, &std::pair<std::string, T>::first);
  if (found == list.end())
    list.emplace_back(key, std::move(item));
  else
    found->second = std::move(item);
}

}  // namespace kw

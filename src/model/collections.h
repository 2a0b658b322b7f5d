// Reading the lists and maps of a record, which are optional because they may be unknown.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "model/field.h"

namespace kw {

// None where the list is unknown.
template <typename T>
std::span<const T> KnownItems(const std::optional<std::vector<T>>& list) {
  if (!list) return {};
  return *list;
}

// An optional member that can also be read as the Value that it prints as. It serves code that
// looks the member's parts up by name.
template <typename T>
struct AlsoAsValue : std::optional<T> {
  using std::optional<T>::operator=;

  bool is_object() const { return AsValue().is_object(); }
  Value::Object object() const { return AsValue().object(); }
  Value::List list() const { return AsValue().list(); }

 private:
  Value AsValue() const { return FieldCodec<std::optional<T>>::Write(*this, {}); }
};

template <typename T>
struct FieldCodec<AlsoAsValue<T>> : FieldCodec<std::optional<T>> {};

}  // namespace kw

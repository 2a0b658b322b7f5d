// What --sort means, for every kind of record.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/field_info.h"
#include "support/result.h"

namespace kw {

// One of the parts of "a,b:asc,-c".
struct SortTerm {
  std::string_view name;
  std::optional<bool> descending;  // Empty where the user did not say.

  // Numbers go largest first and text from A, unless the user said otherwise. A field that holds
  // several values is a usage error.
  Result<bool> IsDescending(FieldType type) const;
};

Result<std::vector<SortTerm>> ParseSortTerms(std::string_view text);

// The positions of `values` in order: stable, with unknown values last.
std::vector<size_t> SortOrder(const std::vector<Value>& values, bool descending);

}  // namespace kw

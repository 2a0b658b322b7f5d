#include "model/sort_order.h"

#include <algorithm>
#include <numeric>

#include "support/text.h"

namespace kw {

Result<bool> SortTerm::IsDescending(FieldType type) const {
  if (type == FieldType::kList || type == FieldType::kObject)
    return FailUsage("--sort: '{}' holds several values, so it has no order", name);
  return descending.value_or(type != FieldType::kText);
}

Result<std::vector<SortTerm>> ParseSortTerms(std::string_view text) {
  std::vector<SortTerm> terms;
  for (const std::string_view part : Split(text, ',')) {
    SortTerm& term = terms.emplace_back(SortTerm{.name = Trim(Before(part, ":"))});
    std::string_view direction = Trim(After(part, ":"));
    if (Consume(term.name, "-")) direction = "desc";
    if (Consume(term.name, "+")) direction = "asc";
    if (!IsOneOf(direction, {"", "asc", "desc"}))
      return FailUsage("--sort: expected 'asc' or 'desc' after the colon in '{}'", part);
    if (!direction.empty()) term.descending = direction == "desc";
  }
  return terms;
}

std::vector<size_t> SortOrder(const std::vector<Value>& values, bool descending) {
  std::vector<size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](size_t left, size_t right) {
    if (values[left].is_null() != values[right].is_null()) return values[right].is_null();
    const std::partial_ordering relation = Compare(values[left], values[right]);
    if (relation < 0 || relation > 0) return (relation > 0) == descending;
    return left < right;
  });
  return order;
}

}  // namespace kw

#include "profile/raw_metrics.h"

#include <algorithm>
#include <cmath>

#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {
namespace {

// Below this a double holds every whole number, and sums of a few cannot overflow.
constexpr double kLargestWhole = 0x1p53;

}  // namespace

void RawMetrics::SetNumber(std::string name, double number) {
  const bool is_whole = std::abs(number) < kLargestWhole && number == std::floor(number);
  Value value = is_whole ? Value(static_cast<int64_t>(number)) : Value(number);
  Set(std::move(name), std::isfinite(number) ? std::move(value) : Value());
}

const Value& RawMetrics::operator[](std::string_view name) const {
  static const Value kNone;
  const auto found = values_.find(name);
  return found == values_.end() ? kNone : found->second;
}

Figure RawMetrics::Number(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (const Figure number = (*this)[name].number(); number >= 0 && number < kLargestWhole)
      return number;
  }
  return std::nullopt;
}

Count RawMetrics::Whole(std::initializer_list<std::string_view> names) const {
  const Figure number = Number(names);
  return number ? Count(std::llround(*number)) : std::nullopt;
}

std::vector<std::pair<std::string_view, double>> RawMetrics::Between(
    std::string_view prefix, std::string_view suffix) const {
  std::vector<std::pair<std::string_view, double>> found;
  for (auto entry = values_.lower_bound(prefix);
       entry != values_.end() && entry->first.starts_with(prefix); ++entry) {
    const std::string_view rest = std::string_view(entry->first).substr(prefix.size());
    if (const Figure number = entry->second.number(); number && rest.ends_with(suffix))
      found.emplace_back(rest.substr(0, rest.size() - suffix.size()), *number);
  }
  return found;
}

Value RawMetrics::Choose(const std::vector<Regex>& patterns) const {
  if (patterns.empty()) return {};
  Value::Object chosen;
  for (const auto& [name, value] : values_) {
    const std::string lower = Lowercase(name);
    if (std::ranges::any_of(patterns, [&](const Regex& pattern) { return pattern.FoundIn(lower); }))
      chosen.push_back({name, value});
  }
  return chosen;
}

Figure ShareOf(Figure part, Figure whole) {
  return part && whole > 0 ? Tidy(100 * *part / *whole) : std::nullopt;
}

Figure Tidy(Figure figure) { return figure ? Figure(Rounded(*figure, 3)) : std::nullopt; }

std::optional<StallShares> LeadingShares(std::vector<std::pair<std::string_view, double>> amounts,
                                         double whole, size_t most) {
  if (whole <= 0) return std::nullopt;
  std::ranges::stable_sort(amounts, std::greater(), &std::pair<std::string_view, double>::second);
  StallShares shares;
  for (const auto& [name, amount] : amounts) {
    if (shares.size() < most && amount * 100 >= whole)
      shares.emplace_back(name, Rounded(100 * amount / whole, 1));
  }
  return shares;
}

}  // namespace kw

#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

namespace kw {

constexpr int64_t DivideCeil(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr int64_t AlignUp(int64_t value, int64_t unit) { return DivideCeil(value, unit) * unit; }
constexpr int64_t AlignDown(int64_t value, int64_t unit) { return value / unit * unit; }

// False where the figure is unknown. A plain `figure <= limit` would be true there, because an
// empty optional is less than every number.
template <typename Number, typename Limit>
constexpr bool KnownAbove(const std::optional<Number>& figure, Limit limit) {
  return figure.has_value() && *figure > limit;
}
template <typename Number, typename Limit>
constexpr bool KnownBelow(const std::optional<Number>& figure, Limit limit) {
  return figure.has_value() && *figure < limit;
}

inline double Rounded(double value, int decimals) {
  const double scale = std::pow(10, decimals);
  return std::round(value * scale) / scale;
}

// `part` as a percentage of `whole`, rounded to two decimals. Both are positive or zero.
constexpr double Percent(int64_t part, int64_t whole) {
  if (whole == 0) return 0;
  const int64_t hundredths = (part * 10000 + whole / 2) / whole;
  return static_cast<double>(hundredths) / 100;
}

}  // namespace kw

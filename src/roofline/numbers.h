// Rooflines are worked out in doubles, and rounded only as they are reported. A figure that is not
// finite is reported as unknown.
#pragma once

#include <algorithm>
#include <cmath>

#include "model/field.h"

namespace kw {

constexpr double AsDouble(int64_t number) { return static_cast<double>(number); }

inline Figure RoundedWhole(Figure number) {
  if (!number || !std::isfinite(*number)) return std::nullopt;
  return std::round(*number);
}

// Two decimals, and more where that would leave under four digits: 1234.57, 1.235, 0.001235.
inline Figure RoundedFigure(Figure number) {
  constexpr int kMostDecimals = 15;
  if (!number || !std::isfinite(*number)) return std::nullopt;
  const double size = std::abs(*number);
  if (size >= 10 || size == 0) return Rounded(*number, 2);
  const int exponent = static_cast<int>(std::floor(std::log10(size)));
  return Rounded(*number, std::min(3 - exponent, kMostDecimals));
}

// For a field's `.round`.
inline Value ToFigure(double number) { return RoundedFigure(number); }

// Likewise. It keeps a large count from being printed as 2e+16.
inline Value IntegerIfWhole(double number) {
  constexpr double kLargest = 0x1p62;
  if (number != std::floor(number) || std::abs(number) >= kLargest) return number;
  return static_cast<int64_t>(number);
}

// The field of a count that is held in a double, because a product of a config's sizes can
// overflow any integer.
template <auto Pointer>
constexpr auto BindWhole(const FieldInfo& info) {
  auto field = Bind<Pointer>(info);
  field.type = FieldType::kInteger;
  field.round = IntegerIfWhole;
  return field;
}

}  // namespace kw

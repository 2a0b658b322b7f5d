#pragma once

#include <optional>
#include <string_view>

#include "eval/sweep/units.h"

namespace kw {

// The last number that follows `label`, with its unit, as in "ms=1.5", "time: 1.5 us" or
// "\"ms\": 1.5". Empty if there is none, or if it could be read in two ways.
std::optional<Quantity> FindMetric(std::string_view output, std::string_view label);

}  // namespace kw

#pragma once

#include <cstdint>

#include "support/enum_names.h"

namespace kw {

enum class Vendor : uint8_t { kAmd, kNvidia };
template <>
inline constexpr auto kEnumNames<Vendor> = Names("amd", "nvidia");

}  // namespace kw

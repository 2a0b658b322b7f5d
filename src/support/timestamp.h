#pragma once

#include <chrono>
#include <string>

namespace kw {

using Instant = std::chrono::system_clock::time_point;

// In UTC, to the second, as in "2026-03-01T12:00:00Z".
std::string Timestamp(Instant instant = std::chrono::system_clock::now());

}  // namespace kw

// Which code runs on a GPU that it was not built for. docs/hardware.md gives the sources.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace kw {

enum class CodeForm : uint8_t { kMachineCode, kPtx };

// Whether `actual` is the architecture `wanted`, or a variant of it as sm_90a is of sm_90.
bool CoversArchitecture(std::string_view wanted, std::string_view actual);

// Empty if code that was built for `built_for` does not run on `gpu`. Otherwise 0 for its own
// machine code, and more the later a driver would choose it among several builds.
std::optional<int> CompatibilityRank(std::string_view built_for, CodeForm form,
                                     std::string_view gpu);

}  // namespace kw

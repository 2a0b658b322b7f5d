// NVIDIA does not publish its encoding, so instructions come from the user's own nvdisasm.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support/result.h"

namespace kw {

// From each function's name to its instructions in order, as in "@P0 LDG.E.128 R4, [R2.64]".
using SassListing = std::map<std::string, std::vector<std::string>, std::less<>>;
Result<SassListing> DisassembleCubin(std::string_view cubin);

}  // namespace kw

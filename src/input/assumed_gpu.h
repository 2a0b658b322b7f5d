#pragma once

#include <string>
#include <string_view>

#include "hardware/gpus.h"
#include "hardware/vendor.h"

namespace kw {

// True where either is unknown. `stated` may be PyTorch's "gfx94x".
bool MayBeOneArchitecture(std::string_view stated, std::string_view other);

// A note for the user if the GPU of --gpu contradicts the vendor or the architecture that a file
// states, and otherwise empty. Either of those may be empty.
std::string WhyNotAssumed(const Gpu& gpu, std::optional<Vendor> vendor,
                          std::string_view architecture);

// The name that a file states, unless that names no product and the GPU of --gpu does.
std::string NameWithAssumed(std::string_view stated, const Gpu& gpu);

}  // namespace kw

#pragma once

#include <string>
#include <string_view>

#include "input/reader.h"

namespace kw {

// ROCm's archives of code objects that were split out of host libraries.
extern const Reader kKpackReader;

// Adds the code that a host library's .rocm_kpack_ref section points to. If none is found, the
// error says where it was expected.
Status FollowKpackReference(const std::string& library_path, std::string_view reference,
                            const ReadOptions& options, Contents& contents);

}  // namespace kw

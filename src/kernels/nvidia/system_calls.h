#pragma once

#include <string_view>

#include "support/text.h"

namespace kw {

// The driver supplies these functions. They are no part of the user's code, and are the same in
// every build.
inline bool IsSystemCall(std::string_view name) {
  return IsOneOf(name, {"vprintf", "malloc", "free", "__assertfail", "__profile",
                        "cudaGraphSetConditional"}) ||
         StartsWithAny(name, {"__cuda_syscall", "__cudaCDP", "cnp"});
}

}  // namespace kw

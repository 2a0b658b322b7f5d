#pragma once

#include <string_view>
#include <vector>

#include "input/reader.h"

namespace kw {

// AMD assembly, from a compiler or written by hand.
extern const Reader kAssemblyReader;

// A record for each "; Kernel info:" block, with only `kernel_name` and `kernel_info` set.
std::vector<Kernel> ReadKernelInfo(std::string_view assembly);

}  // namespace kw

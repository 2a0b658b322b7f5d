#pragma once

#include <string_view>
#include <vector>

#include "input/reader.h"

namespace kw {

// AMD assembly, from a compiler or written by hand.
extern const Reader kAssemblyReader;

// As that reader, but gives the relocatable object too, with a line table. Every directive that
// bears on a launch is kept, and a line that does not assemble is an error.
Result<Blob> ReadAssemblyToRun(const Input& input, const ReadOptions& options, Contents& contents);

// A record for each "; Kernel info:" block, with only `kernel_name` and `kernel_info` set.
std::vector<Kernel> ReadKernelInfo(std::string_view assembly);

}  // namespace kw

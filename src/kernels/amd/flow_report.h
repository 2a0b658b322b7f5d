#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "isa/amd/code.h"
#include "model/kernel.h"
#include "object/descriptor.h"

namespace kw {

// "path:line" for the instruction at a byte offset in the kernel, or empty.
using SourceLookup = std::function<std::string(uint32_t)>;

// Runs the flow analyses, and fills in the kernel's fields down to `depth`.
Status ReportFlow(const Code& code, const KernelDescriptor& descriptor, Depth depth,
                  const SourceLookup& source_at, Kernel& kernel);

}  // namespace kw

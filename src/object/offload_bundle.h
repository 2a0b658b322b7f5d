#pragma once

#include "input/reader.h"

namespace kw {

// Clang's names for HIP code that the runtime compiles for whichever AMD GPU it finds.
inline constexpr std::string_view kSpirvArchitecture = "amdgcnspirv";
inline constexpr std::string_view kSpirvTriple = "spirv64-amd-";

// One or more of clang's offload bundles back to back, each plain, compressed, or in the newer
// "offload binary" form. A HIP library's .hip_fatbin section is such a run.
extern const Reader kOffloadBundleReader;

// What `clang -S` writes for several targets: their assembly or IR between marker comments.
extern const Reader kTextBundleReader;

// Whether an entry with this ID, as in "hipv4-amdgcn-amd-amdhsa--gfx942", holds code that we read.
bool IsGpuBundleEntry(std::string_view id);

inline constexpr std::string_view kBundleMagic = "__CLANG_OFFLOAD_BUNDLE__";

}  // namespace kw

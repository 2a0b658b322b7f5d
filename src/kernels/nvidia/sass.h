#pragma once

#include <map>

#include "kernels/nvidia/sass_encoding.h"
#include "kernels/reader.h"

namespace kw {

// A kernel or a function, and the code that counts towards its mix.
struct MixRequest {
  Kernel* kernel = nullptr;
  std::vector<SassRange> code;
  std::vector<std::string> unfollowed;  // What it calls besides.
};

// Adds each kernel's instruction mix, from the user's nvdisasm. NVIDIA does not publish the
// encoding, so without that program the kernels get a note instead.
void AddSassMix(const Input& cubin, const ReadOptions& options,
                const std::vector<MixRequest>& requests);

// From each function's name to its instructions in order, as in "@P0 LDG.E.128 R4, [R2.64]".
using SassListing = std::map<std::string, std::vector<std::string>, std::less<>>;
Result<SassListing> DisassembleCubin(std::string_view cubin);

}  // namespace kw

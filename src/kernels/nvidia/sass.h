#pragma once

#include <map>

#include "input/reader.h"
#include "isa/sass/encoding.h"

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

}  // namespace kw

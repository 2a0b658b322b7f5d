// Lays out the arguments of a launch.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "emulate/buffers.h"
#include "emulate/signature.h"

namespace kw::emulate {

struct GivenArguments {
  std::vector<std::string> values;        // Each --arg.
  std::vector<std::string> placed_files;  // Each --map.
  uint64_t seed = 0;
  bool is_read_only = false;  // Then no file may be mapped.
};

// What the arguments depend on beside the kernel.
struct LaunchExtent {
  int64_t workgroups = 1;
  int64_t lds_bytes = 0;  // Static and dynamic.
};

struct ArgumentSegment {
  std::string bytes;            // Of the explicit arguments.
  int64_t added_lds_bytes = 0;  // For the pointers to LDS.

  // Offsets by kind, for a kernel whose metadata is missing and whose size shows that it has them.
  std::map<std::string, uint64_t, std::less<>> implied_hidden_arguments;
  std::vector<std::string> notes;
};

// A wrong number, size or kind of arguments is a usage error that ends with the signature.
Result<ArgumentSegment> LayOutArguments(const Signature& signature, const GivenArguments& given,
                                        const AmdTarget& target, LaunchExtent extent,
                                        LaunchBuffers& buffers);

}  // namespace kw::emulate

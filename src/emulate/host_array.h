// The memory behind a kernel's buffer: read from a file, generated, or a file mapped in place.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "emulate/npy.h"
#include "hardware/amd_targets.h"
#include "support/result.h"

namespace kw::emulate {

struct HostArray {
  // The file itself does not change.
  static Result<HostArray> FromNpy(const std::string& path);

  // What is written to it goes to the file.
  static Result<HostArray> Mapped(const std::string& path);

  // From "zeros:f32:1024", "ones:f16:8x8", "random:f16:256x64" or "random:i32:1024:0..256". A seed
  // gives the same bytes on every machine.
  static bool IsRecipe(std::string_view text);
  static Result<HostArray> Generate(std::string_view recipe, uint64_t seed,
                                    const AmdTarget& target);

  // Whole or not at all.
  Status SaveAsNpy(const std::string& path) const;

  ArrayLayout layout;
  std::span<char> bytes;
  std::shared_ptr<void> storage;
  bool was_reordered = false;  // The file has it in Fortran's order.
};

}  // namespace kw::emulate

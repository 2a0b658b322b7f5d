#pragma once

#include "hardware/amd_targets.h"
#include "input/reader.h"

namespace kw {

// AMD code objects, versions 3 to 6, linked or not.
extern const Reader kCodeObjectReader;

// Where an object came from our own assembler.
struct AssemblyOrigin {
  const AmdTarget* target;  // It may be one that LLVM only stands in for.
  int wave_size;            // For code that has no descriptor.
  bool is_fragment;         // The text has no descriptors, so its functions are the kernels.
};

Status ReadAssembledObject(const Input& object, const AssemblyOrigin& origin,
                           const ReadOptions& options, Contents& contents);

}  // namespace kw

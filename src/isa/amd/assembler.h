// Assembly is read by assembling it with LLVM and reading the object. That gives macros, .set and
// .long for free, and makes a kernel's assembly and its code object agree by construction.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "hardware/amd_targets.h"
#include "support/isolation.h"
#include "support/result.h"

namespace kw {

// The file name in line tables that refer to the assembly text itself.
inline constexpr std::string_view kAssemblyFileName = "<assembly>";

// The assembler takes a metadata block under this directive without checking it against a schema,
// because hand-written blocks omit things and newer compilers add them.
inline constexpr std::string_view kUncheckedMetadataDirective = ".unchecked_amdgpu_metadata";

struct AssemblyRequest {
  const AmdTarget* target = nullptr;
  int wave_size = 64;
  std::string features;  // As in "+xnack,-sramecc".
  std::string include_folder;
  bool line_table = false;  // Make one, unless the text has its own .loc directives.
};

struct AssemblyError {
  int64_t line = 0;  // 0 if it belongs to no line.
  int64_t column = 0;
  std::string message;
};

// Has a relocatable ELF object, or errors.
struct Assembled {
  std::string object;
  std::vector<AssemblyError> errors;
};

Result<Assembled> Assemble(const AssemblyRequest& request, std::string_view text);

extern const IsolatedTask kAssembleTask;

}  // namespace kw

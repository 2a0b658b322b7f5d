#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "isa/amd/code.h"

namespace kw {

// An address that code works out from its own program counter.
struct CodeAddress {
  int64_t offset = 0;  // From the start of the code.

  // Where the constant that was added lies in the code, and its value. Before linking it is a
  // placeholder, and a relocation at that place names the target.
  std::optional<uint32_t> literal_offset;
  int32_t literal = 0;

  bool is_loaded = false;  // The target is the pointer that is stored at `offset`.

  auto operator<=>(const CodeAddress&) const = default;
};

struct CallSite {
  int instruction = 0;
  std::vector<CodeAddress> targets;  // Each that some path can give it. Empty if one is unknown.
};

enum class CodeRole : uint8_t { kKernel, kFunction };

// Calls, and the jumps to a computed address that may be tail calls. A target may lie in the code
// itself, as that of a long jump or of a hand-written subroutine does.
std::vector<CallSite> FindCalls(const Code& code, CodeRole role);

// The length of a function that has no symbol, where `code` runs on into those that follow it.
uint32_t FunctionBytes(const Code& code);

}  // namespace kw

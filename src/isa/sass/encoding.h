// The little that is read from SASS without nvdisasm. NVIDIA does not publish the encoding; the
// tests check what follows from it against ptxas -v. All of it is for sm_70 and later.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

namespace kw {

inline constexpr uint32_t kSassInstructionBytes = 16;

// The instructions from byte `begin` to byte `end` of a code section.
struct SassRange {
  std::string_view section_name;
  std::string_view section;
  uint32_t begin = 0;
  uint32_t end = 0;

  std::string_view bytes() const { return section.substr(begin, end - begin); }
};

struct SassSpills {
  SassSpills& operator+=(const SassSpills& other);

  int64_t local_store_bytes = 0;
  int64_t local_load_bytes = 0;
  int64_t shared_store_bytes = 0;
  int64_t instructions = 0;
};

// Without the NOPs that pad the code to a cache line.
int64_t CountInstructions(const SassRange& code);

// `marks` holds the offsets in the section that ptxas marked as spills and refills.
SassSpills CountMarkedSpills(const SassRange& code, const std::set<uint32_t>& marks);

// The registers that a called function saves for its caller. ptxas -v reports these as spills too,
// but does not mark them.
SassSpills CountSavedRegisters(const SassRange& function, const std::set<uint32_t>& marks);

// By how much the code lowers the stack pointer.
int64_t OwnFrameBytes(const SassRange& code);

bool StoresToLocalMemory(const SassRange& code);
bool UsesSharedMemory(const SassRange& code);

// The offsets in the section that its relative calls go to.
std::vector<int64_t> RelativeCallTargets(const SassRange& code, int sm);

// The columns that each tcgen05.alloc asks for, or nothing where that is no constant.
std::vector<std::optional<int64_t>> TensorMemoryAllocations(const SassRange& code);

}  // namespace kw

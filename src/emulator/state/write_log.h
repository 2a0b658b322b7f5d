// A workgroup's way to change global memory.
//
// While workgroups run side by side, none of them changes memory. Each logs its stores, and the
// logs are committed in the workgroups' order, so the result does not depend on which thread was
// faster. An atomic that returns nothing is logged too. In its own turn a workgroup is alone, and
// its writes go straight to memory. scheduler.cc says when that is.
#pragma once

#include <cstdint>
#include <cstring>
#include <unordered_set>
#include <vector>

#include "emulator/state/memory_access.h"

namespace kw::emulator {

// What memory holds after an atomic, given what it held and the instruction's operands.
using AtomicFunction = uint64_t (*)(uint64_t old, uint64_t data, uint64_t compare);

struct AtomicUpdate {
  AtomicFunction function = nullptr;
  uint64_t data = 0;
  uint64_t compare = 0;
};

class WriteLog {
 public:
  // The range must lie in `buffer`.
  void Store(const Memory::Buffer& buffer, uint64_t address, const void* data, uint32_t size);

  // `size` is at most 8. What memory held is returned only if the log is direct.
  uint64_t Update(const Memory::Buffer& buffer, uint64_t address, const AtomicUpdate& update,
                  uint32_t size);

  // Whether a read of `ranges` might miss a write that is only in the log.
  bool Overlaps(const LaneRanges& ranges);

  // Applies the log to memory, and empties it.
  void Commit();

  void set_direct(bool is_direct) { is_direct_ = is_direct; }
  size_t size_bytes() const { return data_bytes_ + (entries_.size() * sizeof(Entry)); }

  // How many writes have given memory a new value.
  uint64_t changes() const { return changes_; }

 private:
  struct Entry {
    char* place = nullptr;
    uint64_t address = 0;
    uint32_t size = 0;

    // 0 for a store. Otherwise it is one atomic on each of a run of values of this size, and its
    // data are an operand for each.
    uint8_t atomic_bytes = 0;

    // Its data start with an AtomicHeader, which holds for later entries too.
    bool has_header = false;
  };

  struct AtomicHeader {
    bool operator==(const AtomicHeader&) const = default;

    AtomicFunction function = nullptr;
    uint64_t compare = 0;
  };

  // The least range of one buffer that holds all that is logged for it.
  struct Extent {
    const Memory::Buffer* buffer = nullptr;
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
  };

  void Extend(const Memory::Buffer& buffer, uint64_t address, uint32_t size);
  bool JoinLast(const Entry& next);
  void Append(const void* data, uint32_t size);
  void CommitAtomics(const Entry& entry, AtomicHeader header, const char* operands);
  void Put(char* place, const void* data, uint32_t size);
  uint64_t Apply(char* place, const AtomicUpdate& update, uint32_t size);
  bool MeetsAnExtent(const LaneRanges& ranges) const;

  bool is_direct_ = false;
  uint64_t changes_ = 0;
  std::vector<Entry> entries_;
  std::vector<char> data_;  // Those of each entry in turn, and then room for more.
  size_t data_bytes_ = 0;
  AtomicHeader last_header_;
  std::vector<Extent> extents_;

  // Few kernels read among what they have written, so entries are put in here only once one does.
  std::unordered_set<uint64_t> written_blocks_;
  size_t indexed_entries_ = 0;
};

}  // namespace kw::emulator

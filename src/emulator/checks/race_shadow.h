// What the waves of a workgroup did to LDS in one interval, the time from one barrier to the next.
//
// Nothing orders two waves within an interval, so it is enough to keep which wave read or wrote
// which bytes, and the order in which they are told does not matter. Each 16 bytes of LDS have a
// short list of marks:
//
//   bytes 32 to 47:  wave 0 wrote 0x00FF  ->  wave 0 read 0xFF00  ->  wave 2 read 0xF000
//
// An access walks the lists of its lanes, and adds a mark where it is its wave's first of that kind
// to touch a byte. Two things make that cheap. A list belongs to the interval only if its epoch is
// the interval's, so nothing is cleared. And LDS is divided into 64 pages: reads of pages that
// nobody has written are put aside, and are marked only if a write to one of those follows. In a
// kernel that keeps its reads and writes apart, as a GEMM does, none ever is.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "emulator/checks/wait_queues.h"
#include "emulator/state/memory_access.h"

namespace kw::emulator {

enum class LdsUse : uint8_t { kRead, kWrite, kAtomic };

// One wave's running of one instruction that reaches LDS.
struct LdsAccessor {
  uint64_t address = 0;
  uint8_t wave = 0;
  LdsUse use = LdsUse::kRead;
  bool may_be_poll = false;  // See race_polls.h.
  bool is_load_to_lds = false;
  bool is_one_of_pair = false;  // As in ds_read2.
  WaitLimit wait;               // That would cover it.

  // Of a write: the address of a read of the same bytes just before it, as in `++bins[x]`, or 0.
  uint64_t updated_read = 0;

  // It was issued before the barrier at this address, but not awaited.
  bool is_carried = false;
  uint64_t barrier_address = 0;
};

// The bytes that it touches.
struct LdsFootprint {
  // `ranges` reaches LDS in at least one lane.
  LdsFootprint(const LaneRanges& ranges, size_t lds_bytes);

  // The first that touches a byte from `from` up to `to`, or kMostLanes.
  int LaneWithin(uint32_t from, uint32_t to) const;

  LdsAccessor accessor;
  WaitTicket ticket;
  LaneMask lanes;
  uint32_t lane_bytes;
  uint32_t start = 0;
  uint32_t end = 0;
  uint64_t pages = 0;  // A bit for each from that of `start` to that of `end`.
  std::array<uint32_t, kMostLanes> addresses;
};

struct LdsConflict {
  LdsAccessor other;
  uint32_t byte = 0;
  std::optional<int> other_lane;
};

class IntervalShadow {
 public:
  // What Add found.
  struct Overlaps {
    // One for each instruction of another wave. Atomics do not conflict with atomics, nor writes
    // that all leave a byte with one value. A wave may read such a byte if it is one of its
    // writers.
    std::vector<LdsConflict> conflicts;
    bool meets_change = false;  // Another wave has written some of the bytes, or used an atomic.
  };

  // Forgets everything. `lds` is the workgroup's.
  void Start(int64_t number, std::span<const char> lds);
  int64_t number() const { return number_; }

  // A write must have taken effect. The result is valid until the next call.
  const Overlaps& Add(const LdsFootprint& footprint);

 private:
  static constexpr uint32_t kGranuleBytes = 16;
  static constexpr uint32_t kNoMark = UINT32_MAX;

  using ByteMask = uint16_t;
  using GranuleBytes = std::array<uint64_t, 2>;

  struct AccessMark {
    uint32_t accessor = 0;    // In `accessors_`.
    uint32_t next = kNoMark;  // In `marks_`.
    ByteMask bytes = 0;
    uint8_t wave = 0;
    LdsUse use = LdsUse::kRead;

    // Only the first of its lanes is kept, for the report.
    ByteMask lane_bytes = 0;
    uint8_t lane = 0;
  };

  struct Granule {
    uint32_t epoch = 0;
    ByteMask changed = 0;  // By a write or an atomic.
    ByteMask varied = 0;   // Of those: the ones that were not given one value throughout.
    AccessMark first;
  };

  void MarkAside();
  void Mark(const LdsFootprint& footprint);
  void MarkGranule(uint32_t index, AccessMark mark);
  void JoinGranule(uint32_t index, AccessMark mark);
  void NoteChange(uint32_t index, ByteMask bytes);
  void KeepValue(uint32_t index);
  void FindConflicts(uint32_t index, const AccessMark& mark);
  AccessMark* After(const AccessMark& mark) {
    return mark.next == kNoMark ? nullptr : &marks_[mark.next];
  }

  int64_t number_ = -1;
  uint32_t epoch_ = 0;
  std::span<const char> lds_;
  std::vector<Granule> granules_;
  std::vector<GranuleBytes> values_;  // Of each granule, after its last change.
  std::vector<AccessMark> marks_;
  std::vector<LdsAccessor> accessors_;
  bool is_accessor_used_ = false;  // A mark refers to the last of those.

  uint64_t changed_pages_ = 0;
  uint64_t aside_pages_ = 0;
  std::vector<LdsFootprint> aside_;
  Overlaps overlaps_;
};

}  // namespace kw::emulator

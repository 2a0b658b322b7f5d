// What a memory instruction is about to touch. It is worked out before anything moves, so that the
// scheduler can hold the instruction back, and so that observers need not know how addresses are
// formed.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "emulator/state/bits.h"
#include "emulator/state/memory.h"

namespace kw::emulator {

enum class Space : uint8_t { kGlobal, kLds, kScratch };

// One range of bytes for each of some lanes, in one space. A scalar instruction has lane 0 alone.
struct LaneRanges {
  // Those that really reach memory.
  LaneMask reaching() const { return lanes & ~stray; }
  uint32_t BytesOf(int lane) const { return HasBit(clipped, lane) ? kept_bytes[lane] : bytes; }

  Space space = Space::kGlobal;
  bool reads = false;
  bool writes = false;  // An atomic does both.
  uint8_t bytes = 0;    // For each lane.

  // Without the lanes that EXEC disables, or that a buffer resource's range check drops whole.
  LaneMask lanes = 0;

  // Of `lanes`: outside what was allocated, or writing what is read-only. Their stores are dropped,
  // and they load zeros.
  LaneMask stray = 0;

  // Of `lanes`: those that move only their first `kept_bytes`, because of a resource's range check
  // or because an allocation ends within their word.
  LaneMask clipped = 0;

  // In global memory, the one that all of reaching() lie in. Null if there are several.
  const Memory::Buffer* buffer = nullptr;

  // Entries for other lanes mean nothing. In LDS and scratch these count from 0, and each lane has
  // a scratch of its own.
  std::array<uint64_t, kMostLanes> addresses;
  std::array<uint8_t, kMostLanes> kept_bytes;
};

// Most instructions have one part. ds_read2 has one for each offset, a load to LDS reads in the
// first and writes in the second, and a flat instruction has one for each space that it reaches.
struct MemoryAccess {
  std::span<const LaneRanges> parts() const { return {storage.data(), count}; }

  size_t count = 0;
  std::array<LaneRanges, 3> storage;
};

}  // namespace kw::emulator

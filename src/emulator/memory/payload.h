// Data on their way between registers and memory. A register holds one word of every lane, while
// memory holds all of a lane's words together. A payload is in memory's order, with no gaps:
//
//   v[4:5]   v4 = a0 a1 a2 ...   v5 = b0 b1 b2 ...        payload   a0 b0 a1 b1 a2 b2 ...
//
// So a load is Gather and then Unpack, a store is Pack and then Scatter, and a load to LDS is
// Gather and then Scatter. Lanes with consecutive addresses are one run of bytes in it.
#pragma once

#include <span>

#include "emulator/memory/access_form.h"

namespace kw::emulator {

struct alignas(64) Payload {
  static constexpr size_t kMostWordsInLane = 4;  // A scalar access has 16, but only one lane.

  char* bytes() { return reinterpret_cast<char*>(words.data()); }
  const char* bytes() const { return reinterpret_cast<const char*>(words.data()); }

  std::array<uint32_t, kMostLanes * kMostWordsInLane> words;
};

// Reads what `parts` reach, which all have one size. What they leave of `lanes` becomes zeros.
void Gather(Wave& wave, std::span<const LaneRanges> parts, LaneMask lanes, Payload& payload);

// In the order of the lanes, so the highest wins where several have one address.
void Scatter(Wave& wave, const LaneRanges& ranges, const Payload& payload);

// Between a payload and `words` registers from `slot`, which may be scalar. Unpack writes only the
// active lanes of a vector register.
void Pack(const Wave& wave, int slot, int words, Payload& payload);
void Unpack(const Payload& payload, int slot, int words, Wave& wave);

// Where a lane of reaching() lies in the host's memory. Global memory must not be written there.
char* HostAddress(Wave& wave, const LaneRanges& ranges, int lane);

// The one that a lane of reaching() lies in, in global memory.
inline const Memory::Buffer& BufferOf(const Wave& wave, const LaneRanges& ranges, int lane) {
  return ranges.buffer != nullptr ? *ranges.buffer : *wave.memory->Find(ranges.addresses[lane]);
}

}  // namespace kw::emulator

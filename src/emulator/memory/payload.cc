#include "emulator/memory/payload.h"

#include <cstring>

#include "emulator/state/constant_size.h"
#include "emulator/state/host_simd.h"

namespace kw::emulator {
namespace {

// Like ForEachLane, but as a plain loop where all lanes are there.
KW_INLINE void VisitLanes(LaneMask lanes, int lane_count, const auto& visit) {
  if (lanes != UINT64_MAX >> (kMostLanes - lane_count)) return ForEachLane(lanes, visit);
  constexpr int kUnrolled = 4;
  for (int first = 0; first < lane_count; first += kUnrolled) {
    for (int i = 0; i < kUnrolled; ++i) visit(first + i);
  }
}

// How a part's addresses lead into the host's memory, unless it lies in several buffers.
struct HostWindow {
  char* At(uint64_t address, int lane) const {
    return start + (address - first_address) + (lane * lane_bytes);
  }

  char* start = nullptr;
  uint64_t first_address = 0;
  size_t lane_bytes = 0;  // Each lane has a scratch of its own.
};

HostWindow WindowOf(Wave& wave, const LaneRanges& ranges, int lane) {
  switch (ranges.space) {
    case Space::kLds:
      return {.start = wave.lds.data()};
    case Space::kScratch:
      return {.start = wave.scratch.data(), .lane_bytes = wave.scratch_bytes};
    case Space::kGlobal:
      break;
  }
  const Memory::Buffer& buffer = BufferOf(wave, ranges, lane);
  return {.start = buffer.bytes.data(), .first_address = buffer.address};
}

// The lanes that move all their bytes, through one window.
LaneMask PlainLanes(const LaneRanges& ranges) {
  if (ranges.space == Space::kGlobal && ranges.buffer == nullptr) return 0;
  return ranges.reaching() & ~ranges.clipped;
}

void GatherPart(Wave& wave, const LaneRanges& ranges, char* __restrict to) {
  const LaneMask plain = PlainLanes(ranges);
  ForEachLane(ranges.reaching() & ~plain, [&](int lane) {
    std::memcpy(to + (lane * ranges.bytes), HostAddress(wave, ranges, lane), ranges.BytesOf(lane));
  });
  if (plain == 0) return;
  const HostWindow window = WindowOf(wave, ranges, 0);
  const uint64_t* addresses = ranges.addresses.data();
  WithConstantSize(ranges.bytes, [&](auto size) {
    VisitLanes(plain, wave.lane_count, [=](int lane) {
      std::memcpy(to + (lane * size), window.At(addresses[lane], lane), size);
    });
  });
}

// Gives the log each run of lanes whose addresses follow one another.
void ScatterGlobal(Wave& wave, const LaneRanges& ranges, const char* from) {
  const LaneMask plain = PlainLanes(ranges);
  for (LaneMask left = ranges.reaching(); left != 0;) {
    const int first = std::countr_zero(left);
    const int end_of_plain = first + std::countr_one(plain >> first);
    const uint64_t start = ranges.addresses[first];
    uint32_t size = ranges.BytesOf(first);
    int end = first + 1;
    for (; end < end_of_plain && ranges.addresses[end] == start + size; ++end) size += ranges.bytes;
    wave.writes->Store(BufferOf(wave, ranges, first), start, from + (first * ranges.bytes), size);
    left &= ~Low(UINT64_MAX, end);
  }
}

template <int kWords>
KW_INLINE void PackLoop(const Lanes* __restrict registers, int lanes, uint32_t* __restrict words) {
  for (int lane = 0; lane < lanes; ++lane) {
    for (int i = 0; i < kWords; ++i) words[(lane * kWords) + i] = registers[i][lane];
  }
}

template <int kWords>
KW_INLINE void UnpackLoop(const uint32_t* __restrict words, int lanes,
                          Lanes* __restrict registers) {
  for (int lane = 0; lane < lanes; ++lane) {
    for (int i = 0; i < kWords; ++i) registers[i][lane] = words[(lane * kWords) + i];
  }
}

}  // namespace

char* HostAddress(Wave& wave, const LaneRanges& ranges, int lane) {
  return WindowOf(wave, ranges, lane).At(ranges.addresses[lane], lane);
}

void Gather(Wave& wave, std::span<const LaneRanges> parts, LaneMask lanes, Payload& payload) {
  LaneMask unfilled = lanes;
  for (const LaneRanges& ranges : parts) unfilled &= ~ranges.reaching() | ranges.clipped;
  if (unfilled != 0)
    std::memset(payload.bytes(), 0, size_t{parts.front().bytes} * std::bit_width(lanes));
  for (const LaneRanges& ranges : parts) GatherPart(wave, ranges, payload.bytes());
}

void Scatter(Wave& wave, const LaneRanges& ranges, const Payload& payload) {
  const char* from = payload.bytes();
  if (ranges.space == Space::kGlobal) return ScatterGlobal(wave, ranges, from);
  const HostWindow window = WindowOf(wave, ranges, 0);
  const uint64_t* addresses = ranges.addresses.data();
  WithConstantSize(ranges.bytes, [&](auto size) {
    VisitLanes(ranges.reaching(), wave.lane_count, [=](int lane) {
      std::memcpy(window.At(addresses[lane], lane), from + (lane * size), size);
    });
  });
}

void Pack(const Wave& wave, int slot, int words, Payload& payload) {
  static const std::array loops{ForThisHost<PackLoop<1>>(), ForThisHost<PackLoop<2>>(),
                                ForThisHost<PackLoop<3>>(), ForThisHost<PackLoop<4>>()};
  if (IsVectorSlot(slot))
    loops[words - 1](&wave.Vector(slot), wave.lane_count, payload.words.data());
  else
    std::copy_n(&wave.scalars[slot], words, payload.words.data());
}

void Unpack(const Payload& payload, int slot, int words, Wave& wave) {
  static const std::array loops{ForThisHost<UnpackLoop<1>>(), ForThisHost<UnpackLoop<2>>(),
                                ForThisHost<UnpackLoop<3>>(), ForThisHost<UnpackLoop<4>>()};
  if (!IsVectorSlot(slot)) {
    std::copy_n(payload.words.data(), words, &wave.scalars[slot]);
    return;
  }
  Lanes* registers = &wave.Vector(slot);
  if (wave.exec() == wave.all_lanes())
    return loops[words - 1](payload.words.data(), wave.lane_count, registers);
  for (int i = 0; i < words; ++i) {
    ForEachLane(wave.exec(),
                [&](int lane) { registers[i][lane] = payload.words[(lane * words) + i]; });
  }
}

}  // namespace kw::emulator

#include "emulator/checks/twin_state.h"

#include <algorithm>

#include "emulator/state/constant_size.h"
#include "emulator/state/host_simd.h"

namespace kw::emulator {
namespace {

using Half = Argument::Half;

static_assert(std::endian::native == std::endian::little, "AnyDiffers reads bytes as a word");

// What a twin has in a word that nothing has written. As f32, f16 and bf16 alike, the two that are
// not zero are finite and beyond any usual value. Each bit of the real fills is flipped in some
// twin, since a register may be a mask of lanes.
uint32_t UnwrittenWord(int twin, size_t place) {
  constexpr std::array<uint32_t, kTwins> kFills = {0, 0x7A007A00, 0xFA3FFA3F};
  constexpr int kVariedTwin = 1;
  if (twin != kVariedTwin) return kFills[twin];
  // Two unwritten words must not cancel, or compare equal.
  const uint32_t noise = U32((place * 0x9E3779B97F4A7C15) >> 32);
  return kFills[twin] ^ (noise & 0x01FF01FF);
}

// The others are set by the hardware or the trap handler.
bool StartsUnwritten(const WorkgroupShape& shape, int slot) {
  if (shape.initial_registers[slot]) return false;
  if (IsVectorSlot(slot)) return shape.IsAllocated(slot);
  const int sgprs = shape.processor.generation() >= 10 ? kVccLow : kFlatScratchLow;
  return slot < sgprs || slot == kVccLow || slot == kVccLow + 1 || slot == kM0 || slot == kScc;
}

KW_INLINE void BlendHalves(TwinRegisters::Difference taken, const Lanes& from, Lanes& to) {
  for (uint64_t lane = 0; lane < kMostLanes; ++lane) {
    const uint32_t low_bits = HasBit(taken.low, lane) ? 0x0000FFFF : 0;
    const uint32_t high_bits = HasBit(taken.high, lane) ? 0xFFFF0000 : 0;
    to[lane] ^= (to[lane] ^ from[lane]) & (low_bits | high_bits);
  }
}

// Like ForEachLane, but a run of lanes from 0 takes a counted loop, which the compiler unrolls.
KW_INLINE void ForEachLaneQuickly(LaneMask lanes, const auto& visit) {
  if ((lanes & (lanes + 1)) != 0) return ForEachLane(lanes, visit);
  const int count = std::countr_one(lanes);
  for (int lane = 0; lane < count; ++lane) visit(lane);
}

}  // namespace

TwinRegisters::Differences TwinRegisters::Differences::Initial(const WorkgroupShape& shape) {
  const LaneMask all_lanes = UINT64_MAX >> (kMostLanes - shape.processor.wave_size);
  Differences initial;
  for (int slot = 0; slot < kSlots; ++slot) {
    const LaneMask lanes = IsVectorSlot(slot) ? all_lanes : 1;
    if (StartsUnwritten(shape, slot)) initial.Set(slot, {.low = lanes, .high = lanes});
  }
  return initial;
}

void TwinRegisters::Differences::Set(int slot, const Difference& difference) {
  by_slot[slot] = difference;
  const uint8_t flag = 1U << (slot % 8);
  flags[slot / 8] &= ~flag;
  if (difference.lanes() != 0) flags[slot / 8] |= flag;
}

LaneMask TwinRegisters::DifferingLanes(int slot, Half half) const {
  const Difference& difference = differences_.by_slot[slot];
  if (half == Half::kWhole) return difference.lanes();
  return half == Half::kLow ? difference.low : difference.high;
}

void TwinRegisters::MakeEqual(const RegisterUse& use, LaneMask lanes) {
  const bool is_vector = IsVectorSlot(use.slot);
  for (int slot = use.slot; slot < use.slot + use.count; ++slot) {
    Difference left = is_vector ? differences_.by_slot[slot] : Difference{};
    if (use.half != Half::kHigh) left.low &= ~lanes;
    if (use.half != Half::kLow) left.high &= ~lanes;
    SetDifference(slot, left);
  }
}

void TwinRegisters::MakeUnknown(const Wave& wave, int slot, int lane, uint64_t address,
                                int known_bytes, const FirstRead& origin) {
  const uint32_t value = IsVectorSlot(slot) ? wave.Vector(slot)[lane] : wave.scalars[slot];
  const uint32_t unknown = UINT32_MAX << (8 * known_bytes);
  Difference difference = differences_.by_slot[slot];
  difference.low |= LaneMask{1} << lane;
  difference.high |= LaneMask{1} << lane;
  SetDifference(slot, difference);
  Contents& contents = ContentsOf(slot);
  contents.origins[lane] = origin;
  for (int twin = 0; twin < kTwins; ++twin) {
    // The wave itself has zeros there.
    const uint32_t fill =
        twin == kTwinOfZeros ? UINT32_MAX : UnwrittenWord(twin, address / sizeof value);
    contents.values[twin][lane] = (value & ~unknown) | (fill & unknown);
  }
}

TwinRegisters::Contents& TwinRegisters::ContentsOf(int slot) {
  if (has_contents_[slot]) return *contents_[slot];
  has_contents_.set(slot);
  if (!contents_[slot]) contents_[slot] = std::make_unique<Contents>();
  Contents& contents = *contents_[slot];
  const int lanes = IsVectorSlot(slot) ? kMostLanes : 1;
  std::fill_n(contents.origins.begin(), lanes, FirstRead{});
  for (int twin = 0; twin < kTwins; ++twin) {
    for (int lane = 0; lane < lanes; ++lane)
      contents.values[twin][lane] = UnwrittenWord(twin, (slot * kMostLanes) + lane);
    if (slot == kScc) contents.values[twin][0] = 1;
  }
  return contents;
}

void TwinRegisters::Overlay(int twin, int slot, Lanes& value) {
  const Difference& difference = differences_.by_slot[slot];
  if (difference.lanes() == 0) return;
  static const auto blend = ForThisHost<BlendHalves>();
  blend(difference, ContentsOf(slot).values[twin], value);
}

void TwinRegisters::Overlay(int twin, int slot, uint32_t& value) {
  if (differences_.by_slot[slot].lanes() != 0) value = ContentsOf(slot).values[twin][0];
}

void TwinMemory::Reset(size_t bytes, size_t lane_stride) {
  lane_stride_ = lane_stride;
  states_.assign(bytes, kUnwritten);
  states_.resize(bytes +
                 sizeof(uint32_t));  // A lane that is clipped to the last word may look there.
  pages_.resize((bytes / kPageBytes) + 1);
}

bool TwinMemory::AnyDiffers(const LaneRanges& ranges) const {
  constexpr uint64_t kInEveryByte = 0x0101010101010101;
  uint64_t seen = 0;
  WithConstantSize(ranges.bytes, [&](auto bytes) {
    uint64_t merged = 0;
    ForEachLaneQuickly(ranges.reaching(), [&](int lane) {
      const uint8_t* states = states_.data() + IndexOf(ranges, lane);
      for (size_t done = 0; done < bytes; done += sizeof merged) {
        uint64_t some = 0;
        std::memcpy(&some, states + done, std::min<size_t>(bytes - done, sizeof some));
        merged |= some;
      }
    });
    seen = merged;
  });
  return (seen & (kDiffering * kInEveryByte)) != 0;
}

void TwinMemory::MakeEqual(const LaneRanges& ranges, int writer) {
  WithConstantSize(ranges.bytes, [&](auto bytes) {
    // These are copies, so that the compiler need not load them again after each store.
    const auto mark = [&ranges, bytes, writer, states = states_.data(),
                       stride = lane_stride_](int lane) {
      std::memset(states + (lane * stride) + ranges.addresses[lane], writer, bytes);
    };
    ForEachLaneQuickly(ranges.reaching(), mark);
  });
}

void TwinMemory::SetDifferent(size_t index, const std::array<char, kTwins>& values,
                              const FirstRead& origin) {
  states_[index] |= kDerived;
  std::unique_ptr<Page>& page = pages_[index / kPageBytes];
  if (!page) page = std::make_unique<Page>();
  page->values[index % kPageBytes] = values;
  page->origins[index % kPageBytes / sizeof(uint32_t)] = origin;
}

char TwinMemory::ValueAt(int twin, size_t index) const {
  if ((states_[index] & kDerived) != 0)
    return pages_[index / kPageBytes]->values[index % kPageBytes][twin];
  const uint32_t word = UnwrittenWord(twin, index / sizeof word);
  return static_cast<char>(word >> (8 * (index % sizeof word)));
}

FirstRead TwinMemory::OriginAt(size_t index) const {
  if ((states_[index] & kDerived) == 0) return {};
  return pages_[index / kPageBytes]->origins[index % kPageBytes / sizeof(uint32_t)];
}

}  // namespace kw::emulator

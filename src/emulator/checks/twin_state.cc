#include "emulator/checks/twin_state.h"

#include <algorithm>
#include <type_traits>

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

// Calls `visit` with `bytes`, as a constant if it is a usual width, so that a lane takes one move.
void WithWidth(size_t bytes, const auto& visit) {
  switch (bytes) {
    case 2:
      return visit(std::integral_constant<size_t, 2>());
    case 4:
      return visit(std::integral_constant<size_t, 4>());
    case 8:
      return visit(std::integral_constant<size_t, 8>());
    case 16:
      return visit(std::integral_constant<size_t, 16>());
    default:
      return visit(bytes);
  }
}

}  // namespace

void TwinRegisters::Reset(const WorkgroupShape& shape) {
  const LaneMask all_lanes = UINT64_MAX >> (kMostLanes - shape.processor.wave_size);
  for (int slot = 0; slot < kSlots; ++slot) {
    const LaneMask lanes = IsVectorSlot(slot) ? all_lanes : 1;
    const LaneMask unwritten = StartsUnwritten(shape, slot) ? lanes : 0;
    SetDifference(slot, {.low = unwritten, .high = unwritten});
  }
  has_contents_.reset();
}

LaneMask TwinRegisters::DifferingLanes(int slot, Half half) const {
  const Difference& difference = differences_[slot];
  if (half == Half::kWhole) return difference.lanes();
  return half == Half::kLow ? difference.low : difference.high;
}

void TwinRegisters::SetDifference(int slot, const Difference& difference) {
  differences_[slot] = difference;
  const uint8_t flag = 1U << (slot % 8);
  flags_[slot / 8] &= ~flag;
  if (difference.lanes() != 0) flags_[slot / 8] |= flag;
}

void TwinRegisters::MakeEqual(const RegisterUse& use, LaneMask lanes) {
  const bool is_vector = IsVectorSlot(use.slot);
  for (int slot = use.slot; slot < use.slot + use.count; ++slot) {
    Difference left = is_vector ? differences_[slot] : Difference{};
    if (use.half != Half::kHigh) left.low &= ~lanes;
    if (use.half != Half::kLow) left.high &= ~lanes;
    SetDifference(slot, left);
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
  const Difference& difference = differences_[slot];
  if (difference.lanes() == 0) return;
  const Lanes& own = ContentsOf(slot).values[twin];
  ForEachLane(difference.lanes(), [&](int lane) {
    const uint32_t low_bits = HasBit(difference.low, lane) ? 0x0000FFFF : 0;
    const uint32_t high_bits = HasBit(difference.high, lane) ? 0xFFFF0000 : 0;
    value[lane] ^= (value[lane] ^ own[lane]) & (low_bits | high_bits);
  });
}

void TwinRegisters::Overlay(int twin, int slot, uint32_t& value) {
  if (differences_[slot].lanes() != 0) value = ContentsOf(slot).values[twin][0];
}

void TwinMemory::Reset(size_t bytes, size_t lane_stride) {
  lane_stride_ = lane_stride;
  states_.assign(bytes, kUnwritten);
  pages_.resize((bytes / kPageBytes) + 1);
}

bool TwinMemory::AnyDiffers(const LaneRanges& ranges) const {
  constexpr uint64_t kInEveryByte = 0x0101010101010101;
  uint64_t seen = 0;
  WithWidth(ranges.bytes, [&](auto bytes) {
    ForEachLane(ranges.reaching(), [&](int lane) {
      const uint8_t* states = states_.data() + IndexOf(ranges, lane);
      for (size_t done = 0; done < bytes; done += sizeof seen) {
        uint64_t some = 0;
        std::memcpy(&some, states + done, std::min<size_t>(bytes - done, sizeof some));
        seen |= some;
      }
    });
  });
  return (seen & (kDiffering * kInEveryByte)) != 0;
}

void TwinMemory::MakeEqual(const LaneRanges& ranges, int writing_wave) {
  // Copies, which the stores below cannot be taken to change.
  uint8_t* const states = states_.data();
  const size_t lane_stride = lane_stride_;
  WithWidth(ranges.bytes, [&](auto bytes) {
    ForEachLane(ranges.reaching(), [&](int lane) {
      std::memset(states + (lane * lane_stride) + ranges.addresses[lane], writing_wave, bytes);
    });
  });
}

void TwinMemory::SetDifferent(size_t index, const std::array<char, kTwins>& values,
                              const FirstRead& origin) {
  states_[index] = kDerived;
  std::unique_ptr<Page>& page = pages_[index / kPageBytes];
  if (!page) page = std::make_unique<Page>();
  page->values[index % kPageBytes] = values;
  page->origins[index % kPageBytes / sizeof(uint32_t)] = origin;
}

char TwinMemory::ValueAt(int twin, size_t index) const {
  if (states_[index] == kDerived)
    return pages_[index / kPageBytes]->values[index % kPageBytes][twin];
  const uint32_t word = UnwrittenWord(twin, index / sizeof word);
  return static_cast<char>(word >> (8 * (index % sizeof word)));
}

FirstRead TwinMemory::OriginAt(size_t index) const {
  if (states_[index] != kDerived) return {};
  return pages_[index / kPageBytes]->origins[index % kPageBytes / sizeof(uint32_t)];
}

}  // namespace kw::emulator

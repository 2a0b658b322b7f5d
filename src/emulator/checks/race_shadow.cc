#include "emulator/checks/race_shadow.h"

#include <algorithm>
#include <cstring>

#include "emulator/state/host_simd.h"

namespace kw::emulator {
namespace {

constexpr size_t kPages = 64;

// More reads than this are marked after all, which bounds the memory of an endless interval.
constexpr size_t kMostAside = 1024;

KW_INLINE void CopyAddresses(const LaneRanges& ranges, LdsFootprint& footprint) {
  std::array<uint32_t, kMostLanes>& addresses = footprint.addresses;
  for (int lane = 0; lane < kMostLanes; ++lane) addresses[lane] = U32(ranges.addresses[lane]);

  // Idle lanes repeat an active one, so that the loop below needs no mask.
  const uint32_t active = addresses[std::countr_zero(footprint.lanes)];
  LaneMask idle = ~footprint.lanes;
  if (footprint.lanes <= UINT32_MAX) {
    std::fill(addresses.begin() + (kMostLanes / 2), addresses.end(), active);
    idle &= UINT32_MAX;
  }
  ForEachLane(idle, [&](int lane) { addresses[lane] = active; });

  uint32_t lowest = active;
  uint32_t highest = active;
  for (const uint32_t address : addresses) {
    lowest = std::min(lowest, address);
    highest = std::max(highest, address);
  }
  footprint.start = lowest;
  footprint.end = highest + footprint.lane_bytes;
}

// A bit for each byte that is not 0.
uint32_t NonzeroBytes(uint64_t word) {
  constexpr uint64_t kLowBits = 0x7F7F7F7F7F7F7F7F;
  constexpr uint64_t kGatherTopBits = 0x0002040810204081;  // Moves bit 8i + 7 to bit 56 + i.
  const uint64_t top_bits = (((word & kLowBits) + kLowBits) | word) & ~kLowBits;
  return (top_bits * kGatherTopBits) >> 56;
}

uint32_t DifferingBytes(const std::array<uint64_t, 2>& one, const std::array<uint64_t, 2>& other) {
  return NonzeroBytes(one[0] ^ other[0]) | (NonzeroBytes(one[1] ^ other[1]) << 8);
}

// Whether a conflict with one is judged as a conflict with the other is.
bool IsSameKind(const LdsAccessor& one, const LdsAccessor& other) {
  return one.use == other.use && one.may_be_poll == other.may_be_poll &&
         one.is_load_to_lds == other.is_load_to_lds && one.is_carried == other.is_carried;
}

}  // namespace

LdsFootprint::LdsFootprint(const LaneRanges& ranges, size_t lds_bytes)
    : lanes(ranges.reaching()), lane_bytes(ranges.bytes) {
  static const auto kCopyAddresses = ForThisHost<CopyAddresses>();
  kCopyAddresses(ranges, *this);
  end = std::min(end, U32(lds_bytes));  // A lane may be clipped to LDS's last word.
  const auto page_shift = std::bit_width((lds_bytes - 1) / kPages);
  const uint64_t below_start = Low(UINT64_MAX, uint64_t{start} >> page_shift);
  pages = Low(UINT64_MAX, (uint64_t{end - 1} >> page_shift) + 1) & ~below_start;
}

int LdsFootprint::LaneWithin(uint32_t from, uint32_t to) const {
  for (LaneMask left = lanes; left != 0; left &= left - 1) {
    const int lane = std::countr_zero(left);
    if (addresses[lane] < to && from < addresses[lane] + lane_bytes) return lane;
  }
  return kMostLanes;
}

void IntervalShadow::Start(int64_t number, std::span<const char> lds) {
  number_ = number;
  lds_ = lds;
  ++epoch_;
  if (epoch_ == 0) {
    granules_.clear();
    epoch_ = 1;
  }
  marks_.clear();
  accessors_.clear();
  aside_.clear();
  changed_pages_ = 0;
  aside_pages_ = 0;
}

const IntervalShadow::Overlaps& IntervalShadow::Add(const LdsFootprint& footprint) {
  const bool is_read = footprint.accessor.use == LdsUse::kRead;
  const bool can_wait = is_read && (footprint.pages & changed_pages_) == 0;
  const bool meets_aside = !is_read && (footprint.pages & aside_pages_) != 0;
  if (meets_aside || aside_.size() == kMostAside) MarkAside();
  overlaps_.conflicts.clear();
  overlaps_.meets_change = false;
  if (can_wait) {
    aside_.push_back(footprint);
    aside_pages_ |= footprint.pages;
    return overlaps_;
  }
  if (!is_read) changed_pages_ |= footprint.pages;
  Mark(footprint);
  return overlaps_;
}

// They meet no write, or they would not be there.
void IntervalShadow::MarkAside() {
  for (const LdsFootprint& read : aside_) Mark(read);
  aside_.clear();
  aside_pages_ = 0;
}

void IntervalShadow::KeepValue(uint32_t index) {
  const size_t start = size_t{index} * kGranuleBytes;
  if (start + kGranuleBytes <= lds_.size()) [[likely]]
    std::memcpy(values_[index].data(), &lds_[start], kGranuleBytes);
  else
    std::memcpy(values_[index].data(), &lds_[start], lds_.size() - start);
}

inline void IntervalShadow::MarkGranule(uint32_t index, AccessMark mark) {
  Granule& granule = granules_[index];
  if (granule.epoch == epoch_) return JoinGranule(index, mark);
  const bool is_read = mark.use == LdsUse::kRead;
  granule = {.epoch = epoch_, .changed = is_read ? ByteMask{0} : mark.bytes, .first = mark};
  is_accessor_used_ = true;
  if (!is_read) KeepValue(index);
}

void IntervalShadow::Mark(const LdsFootprint& footprint) {
  if (granules_.empty()) {
    granules_.resize((lds_.size() + kGranuleBytes - 1) / kGranuleBytes);
    values_.resize(granules_.size());
  }
  AccessMark mark{.accessor = U32(accessors_.size()),
                  .wave = footprint.accessor.wave,
                  .use = footprint.accessor.use};
  accessors_.push_back(footprint.accessor);
  is_accessor_used_ = false;

  // Neighbouring lanes often share a granule, and then make one mark.
  uint32_t index = UINT32_MAX;
  const uint64_t lane_bytes = Low(UINT64_MAX, std::min(footprint.lane_bytes, 2 * kGranuleBytes));
  for (LaneMask left = footprint.lanes; left != 0; left &= left - 1) {
    const int lane = std::countr_zero(left);
    const uint32_t address = footprint.addresses[lane];
    uint32_t next_index = address / kGranuleBytes;
    for (uint64_t bytes = lane_bytes << (address % kGranuleBytes); bytes != 0;
         bytes >>= kGranuleBytes) {
      if (next_index != index) {
        if (mark.bytes != 0) MarkGranule(index, mark);
        index = next_index;
        mark.bytes = 0;
        mark.lane_bytes = static_cast<ByteMask>(bytes);
        mark.lane = lane;
      }
      mark.bytes |= static_cast<ByteMask>(bytes);
      ++next_index;
    }
  }
  MarkGranule(index, mark);
  if (!is_accessor_used_) accessors_.pop_back();
}

// For a granule that already has marks.
void IntervalShadow::JoinGranule(uint32_t index, AccessMark mark) {
  Granule& granule = granules_[index];
  const LdsAccessor& accessor = accessors_.back();
  ByteMask known = 0;  // Where this access can have no conflict that an earlier one lacks.
  ByteMask changed_by_others = 0;
  ByteMask read_by_others = 0;
  AccessMark* same_instruction = nullptr;
  for (AccessMark* old = &granule.first; old != nullptr; old = After(*old)) {
    if (old->wave != mark.wave) {
      (old->use == LdsUse::kRead ? read_by_others : changed_by_others) |= old->bytes;
      continue;
    }
    const LdsAccessor& earlier = accessors_[old->accessor];
    const bool is_same_kind = IsSameKind(earlier, accessor);
    const bool reads_own_write = mark.use == LdsUse::kRead && old->use == LdsUse::kWrite;
    if (is_same_kind || reads_own_write) known |= old->bytes;
    if (is_same_kind && earlier.address == accessor.address) same_instruction = old;
  }

  if ((mark.bytes & changed_by_others) != 0) overlaps_.meets_change = true;
  ByteMask contested = changed_by_others;
  if (mark.use == LdsUse::kRead) {
    mark.bytes &= ~known;
  } else {
    NoteChange(index, mark.bytes);
    contested |= read_by_others;
  }
  if ((mark.bytes & contested) != 0) FindConflicts(index, mark);

  mark.bytes &= ~known;
  if (mark.bytes == 0) return;
  if (same_instruction != nullptr) {
    same_instruction->bytes |= mark.bytes;
    return;
  }
  mark.next = granule.first.next;
  granule.first.next = U32(marks_.size());
  marks_.push_back(mark);
  is_accessor_used_ = true;
}

void IntervalShadow::NoteChange(uint32_t index, ByteMask bytes) {
  Granule& granule = granules_[index];
  const GranuleBytes old = values_[index];
  KeepValue(index);
  // The instruction's later lanes have taken effect too, so this looks beyond `bytes`.
  granule.varied |= granule.changed & DifferingBytes(old, values_[index]);
  granule.changed |= bytes;
}

void IntervalShadow::FindConflicts(uint32_t index, const AccessMark& mark) {
  Granule& granule = granules_[index];
  for (const AccessMark* old = &granule.first; old != nullptr; old = After(*old)) {
    if (old->wave == mark.wave) continue;
    ByteMask bytes = old->bytes & mark.bytes;
    if (old->use == mark.use) bytes &= mark.use == LdsUse::kWrite ? granule.varied : ByteMask{0};
    if (bytes == 0) continue;
    const LdsAccessor& other = accessors_[old->accessor];
    const bool is_listed = std::ranges::any_of(overlaps_.conflicts, [&](const LdsConflict& listed) {
      return listed.other.address == other.address && IsSameKind(listed.other, other);
    });
    if (is_listed) continue;
    LdsConflict conflict{.other = other};
    if ((bytes & old->lane_bytes) != 0) {
      bytes &= old->lane_bytes;
      conflict.other_lane = old->lane;
    }
    conflict.byte = (index * kGranuleBytes) + std::countr_zero(bytes);
    overlaps_.conflicts.push_back(conflict);
  }
}

}  // namespace kw::emulator

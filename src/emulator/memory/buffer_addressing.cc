// Buffer instructions reach memory through a resource: four SGPRs that hold a base, a stride, a
// number of records and some flags. A lane's address is
//
//   base + scalar offset + index * stride + (lane's offset + instruction's offset)
//
// where only the sum in brackets wraps at 32 bits. What fails the resource's range check is
// dropped, or read as zero, word by word. That is no fault: Triton masks a lane by giving it an
// offset of 0x80000000, and GEMMs read past a matrix's edge in the same way.
//
// Where AMD's guides and hardware differ, this follows what AMD's simulator, rocjitsu, records of
// gfx950, gfx1100 and gfx1201. In particular the scalar offset counts in the range check.
#include "emulator/memory/addressing.h"
#include "emulator/state/addresses.h"
#include "emulator/state/host_simd.h"
#include "support/format.h"

namespace kw::emulator {
namespace {

using enum OperandRole;

// gfx10 and later choose the range check in the resource.
enum class OobSelect : uint8_t { kIndexAndOffset, kIndex, kEmptyOnly, kRaw };

struct ResourceWords {
  uint64_t base() const { return Low(low, 48); }
  uint32_t stride() const { return Low(low >> 48, 14); }
  uint32_t records() const { return U32(high); }
  uint32_t Flags(int first_bit, int width) const { return Low(high >> (32 + first_bit), width); }

  uint32_t gfx9_data_format() const { return Flags(15, 4); }
  uint32_t gfx11_format() const { return Flags(12, 6); }
  uint32_t swizzled_indices() const { return 8U << Flags(21, 2); }
  bool adds_lane() const { return Flags(23, 1) != 0; }
  OobSelect oob_select() const { return static_cast<OobSelect>(Flags(28, 2)); }
  bool is_image() const { return Flags(30, 2) != 0; }
  uint32_t swizzle_bits() const { return low >> 62; }

  uint64_t low = 0;
  uint64_t high = 0;
};

ResourceWords ReadResource(const Wave& wave, const Argument& registers) {
  return {.low = wave.Pair(registers.slot), .high = wave.Pair(registers.slot + 2)};
}

// What a resource means to one instruction, on any generation.
struct BufferView {
  static constexpr uint64_t kUnchecked = uint64_t{1} << 40;

  uint64_t stride = 0;
  bool adds_lane = false;         // To the index.
  uint32_t swizzled_bytes = 0;    // Of an element. 0 if records are not interleaved.
  uint64_t indices = kUnchecked;  // An index must be less.
  uint64_t bytes = kUnchecked;    // A lane's offset and size must add up to no more.
  std::string_view unknown;       // What is not emulated, if anything.
};

uint64_t RecordsAfter(const ResourceWords& resource, uint32_t scalar_offset) {
  return resource.records() - std::min(resource.records(), scalar_offset);
}

BufferView Gfx9View(const ResourceWords& resource, const AccessForm& form, uint32_t scalar_offset) {
  const bool is_swizzled = HasBit(resource.swizzle_bits(), 1);  // The other bit is the cache's.
  BufferView view{.stride = resource.stride()};
  if (is_swizzled && !resource.adds_lane()) view.unknown = "swizzling without ADD_TID_ENABLE";
  if (is_swizzled) view.swizzled_bytes = kBytesInWord;
  view.adds_lane = resource.adds_lane() && (is_swizzled || !form.has_lane_index);
  if (view.adds_lane) view.stride |= resource.gfx9_data_format() << 14;

  if (resource.adds_lane() && !form.has_lane_index) return view;
  if (!resource.adds_lane() && resource.gfx9_data_format() == 0)
    view.bytes = 0;  // A resource with no format is not bound to memory.
  else if (form.has_lane_index && resource.stride() != 0)
    view.indices = resource.records();
  else
    view.bytes = RecordsAfter(resource, scalar_offset);
  return view;
}

BufferView Gfx11View(const ResourceWords& resource, const AccessForm& form,
                     uint32_t scalar_offset) {
  BufferView view{.stride = resource.stride(),
                  .adds_lane = resource.adds_lane() && !form.has_lane_index};
  if (resource.is_image()) view.unknown = "a resource that is no buffer's";
  if (form.generation >= 12 && resource.Flags(18, 2) != 0) view.unknown = "a scaled stride";
  if (resource.swizzle_bits() != 0 && (form.has_lane_index || resource.adds_lane()))
    view.swizzled_bytes = resource.swizzle_bits() == 3 ? 4 * kBytesInWord : kBytesInWord;

  switch (resource.oob_select()) {
    case OobSelect::kIndexAndOffset:
      view.indices = resource.records();
      view.bytes = view.stride;
      break;
    case OobSelect::kIndex:
      view.indices = resource.records();
      break;
    case OobSelect::kEmptyOnly:
      if (resource.records() == 0) view.bytes = 0;
      break;
    case OobSelect::kRaw:
      view.bytes = RecordsAfter(resource, scalar_offset);
      if (view.swizzled_bytes != 0 && view.stride != 0) {
        view.indices = view.bytes;
        view.bytes = view.stride;
      }
      break;
  }
  if (resource.gfx11_format() == 0) view.bytes = 0;
  return view;
}

// Keeps the whole words of the lane's access that fit in `room`. An atomic is all or nothing.
void ClipLane(const AccessForm& form, int lane, uint64_t room, LaneRanges& ranges) {
  if (room >= form.bytes) return;
  const LaneMask bit = LaneMask{1} << lane;
  if (room < kBytesInWord || form.verb == AccessForm::Verb::kAtomic) {
    ranges.lanes &= ~bit;
    return;
  }
  ranges.clipped |= bit;
  ranges.kept_bytes[lane] = room - (room % kBytesInWord);
}

KW_INLINE bool AllEndByLoop(const uint64_t* addresses, int lanes, uint64_t last_start) {
  uint64_t signs = 0;
  for (int lane = 0; lane < lanes; ++lane) signs |= last_start - addresses[lane];
  return I64(signs) >= 0;
}

// The range check on offsets. The addresses are `start` plus those.
void CheckOffsets(const Wave& wave, const AccessForm& form, uint64_t start, uint64_t size,
                  LaneRanges& ranges) {
  static const auto all_end_by = ForThisHost<AllEndByLoop>();
  const uint64_t end = start + size;
  if (all_end_by(ranges.addresses.data(), wave.lane_count, end - form.bytes)) return;
  ForEachLane(ranges.lanes, [&](int lane) {
    ClipLane(form, lane, end - std::min(end, ranges.addresses[lane]), ranges);
  });
}

// Swizzling interleaves the elements of a group of records. With elements of a word and groups of
// 8, memory holds word 0 of records 0 to 7, then word 1 of the same records, and so on.
uint64_t SwizzledOffset(const BufferView& view, uint64_t group, uint64_t index, uint64_t offset) {
  const uint64_t within_element = offset % view.swizzled_bytes;
  const uint64_t group_start = (index / group) * view.stride * group;
  const uint64_t element_start = (offset - within_element) * group;
  return group_start + element_start + ((index % group) * view.swizzled_bytes) + within_element;
}

// Turns `start` plus each lane's offset into its place in the record that its index names.
void ApplyIndices(Wave& wave, const Operation& operation, const AccessForm& form,
                  const BufferView& view, uint64_t start, LaneRanges& ranges) {
  const int index_slot = form.Operand(operation, kAddress).slot;
  const uint64_t group = ReadResource(wave, form.Operand(operation, kBase)).swizzled_indices();
  ForEachLane(ranges.lanes, [&](int lane) {
    const uint32_t given = form.has_lane_index ? wave.Vector(index_slot)[lane] : 0;
    const uint32_t index = given + (view.adds_lane ? lane : 0);
    const uint32_t checked = form.has_lane_index ? given : index;
    if (checked >= view.indices) {
      ranges.lanes &= ~(LaneMask{1} << lane);
      ranges.clipped &= ranges.lanes;
      return;
    }
    if (view.swizzled_bytes == 0) {
      ranges.addresses[lane] += index * view.stride;
      return;
    }
    const uint64_t offset = ranges.addresses[lane] - start;
    if ((offset % view.swizzled_bytes) + form.bytes > view.swizzled_bytes) {
      wave.Stop("unknown_instruction",
                "an access that spans several elements of a swizzled buffer is not emulated");
    }
    ranges.addresses[lane] = start + SwizzledOffset(view, group, index, offset);
  });
}

// The VGPR with each lane's offset. It follows that of the index, if there is one.
Argument LaneOffsets(const Operation& operation, const AccessForm& form) {
  if (!form.has_lane_offset) return {};
  Argument offsets = form.Operand(operation, kAddress);
  if (form.has_lane_index) ++offsets.slot;
  return offsets;
}

// gfx90a's scratch is a swizzled buffer, in which a scalar offset, such as the stack pointer,
// counts the bytes of all lanes together.
void LocateScratchBuffer(Wave& wave, const Operation& operation, const AccessForm& form,
                         uint32_t wave_offset) {
  if (form.has_lane_index || wave_offset % (kBytesInWord * wave.lane_count) != 0) {
    return wave.Stop("unknown_instruction",
                     "an access to another lane's scratch through a resource is not emulated");
  }
  LaneRanges& ranges = AddPart(wave, form, Space::kScratch, wave.exec());
  const uint32_t offset = (wave_offset / wave.lane_count) + form.offset;
  SetAddresses(wave, 0, LaneOffsets(operation, form), offset, ranges);
  FindStrays(wave, ranges);
}

}  // namespace

void LocateBuffer(Wave& wave, const Operation& operation, const AccessForm& form) {
  const ResourceWords resource = ReadResource(wave, form.Operand(operation, kBase));
  const uint32_t scalar_offset = wave.ReadScalar(form.Operand(operation, kScalarOffset));
  const uint64_t start = resource.base() + scalar_offset;
  if (IsInRegion(resource.base(), kScratchResourceBase))
    return LocateScratchBuffer(wave, operation, form, U32(start));

  const BufferView view = form.generation >= 11 ? Gfx11View(resource, form, scalar_offset)
                                                : Gfx9View(resource, form, scalar_offset);
  if (!view.unknown.empty() && wave.exec() != 0) {
    return wave.Stop("unknown_instruction",
                     Format("{} with {} is not emulated", operation.mnemonic, view.unknown));
  }
  LaneRanges& ranges = AddPart(wave, form, Space::kGlobal, wave.exec());
  SetAddresses(wave, start, LaneOffsets(operation, form), form.offset, ranges);
  CheckOffsets(wave, form, start, view.bytes, ranges);
  if (form.has_lane_index || view.adds_lane || view.indices == 0)
    ApplyIndices(wave, operation, form, view, start, ranges);
  FindStrays(wave, ranges);
}

// A scalar access heeds only the base and the size.
void LocateScalarBuffer(Wave& wave, const Operation& operation, const AccessForm& form) {
  const ResourceWords resource = ReadResource(wave, form.Operand(operation, kBase));
  const uint64_t size = uint64_t{std::max(resource.stride(), 1U)} * resource.records();
  const uint64_t offset = AlignScalarAddress(ScalarOffset(wave, operation, form), form);
  LaneRanges& ranges = AddPart(wave, form, Space::kGlobal, 1);
  ranges.addresses[0] = AlignScalarAddress(resource.base(), form) + offset;
  ClipLane(form, 0, size - std::min(size, offset), ranges);
  if (ranges.lanes != 0) FindScalarStray(wave, ranges);
}

}  // namespace kw::emulator

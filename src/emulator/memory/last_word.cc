#include "emulator/memory/last_word.h"

#include <cstring>

#include "emulator/memory/atomics.h"
#include "emulator/memory/payload.h"

namespace kw::emulator {
namespace {

uint32_t MaskOfBytes(uint64_t bytes) { return U32(Low(UINT32_MAX, 8 * bytes)); }

// Whether the lane's atomic neither changes nor depends on the bits that are not in `kept`. Memory
// is not consulted, since other workgroups' atomics may come first.
bool StaysWithin(const Wave& wave, const Operation& operation, const AccessForm& form, Space space,
                 int lane, uint32_t kept) {
  const Argument& operand = form.Operand(operation, OperandRole::kData);
  if (!operand.is_vector()) return false;
  const uint32_t data = wave.Vector(operand.slot)[lane];
  if (form.atomic->has_second_operand) {
    const uint32_t second = wave.Vector(form.SecondOperandSlot(operation))[lane];
    return form.atomic->name == "cmpswap_b32" && ((data ^ second) & ~kept) == 0;
  }

  // A small and a large one of each sign, all finite as floats.
  constexpr std::array<uint32_t, 4> kNeighbours = {0, 0x7B7B7B7B, 0x84848484, 0xFBFBFBFB};
  const AtomicFunction function = AtomicFunctionFor(form, space, wave.mode);
  for (const uint32_t inside : {0U, kept}) {
    const uint32_t alone = U32(function(inside, data, 0)) & kept;
    for (const uint32_t neighbour : kNeighbours) {
      const uint32_t beyond = neighbour & ~kept;
      if (U32(function(inside | beyond, data, 0)) != (alone | beyond)) return false;
    }
  }
  return true;
}

// The bytes from a lane's address to the end of what it may reach there.
uint64_t RoomAt(const Wave& wave, const LaneRanges& ranges, int lane) {
  const uint64_t address = ranges.addresses[lane];
  if (ranges.space == Space::kLds) return address < wave.lds.size() ? wave.lds.size() - address : 0;
  const Memory::Buffer* buffer = wave.memory->Find(address);
  if (buffer == nullptr || (ranges.writes && !buffer->is_writable)) return 0;
  return buffer->address + buffer->bytes.size() - address;
}

}  // namespace

void AdmitLastWords(const Wave& wave, const Operation& operation, const AccessForm& form,
                    LaneRanges& ranges) {
  if (ranges.space == Space::kScratch || form.is_pair || operation.unit != Unit::kMemory ||
      form.bytes != kBytesInWord || form.verb == AccessForm::Verb::kStore)
    return;
  ForEachLane(ranges.stray, [&](int lane) {
    const uint64_t address = ranges.addresses[lane];
    const uint64_t room = RoomAt(wave, ranges, lane);
    if (room == 0 || address % kBytesInWord != 0) return;
    if (ranges.writes && !StaysWithin(wave, operation, form, ranges.space, lane, MaskOfBytes(room)))
      return;
    if (ranges.space == Space::kGlobal) {
      const Memory::Buffer* buffer = wave.memory->Find(address);
      const bool is_only_buffer = ranges.reaching() == 0 || ranges.buffer == buffer;
      ranges.buffer = is_only_buffer ? buffer : nullptr;
    }
    ranges.stray &= ~(LaneMask{1} << lane);
    ranges.clipped |= LaneMask{1} << lane;
    ranges.kept_bytes[lane] = room;
  });
}

// A compare-and-swap finds beyond the buffer what it expects there.
uint64_t UpdateLastWord(Wave& wave, const LaneRanges& ranges, int lane, AtomicUpdate update) {
  const uint32_t bytes = ranges.kept_bytes[lane];
  const uint32_t kept = MaskOfBytes(bytes);
  const uint64_t beyond = update.compare & ~kept;
  update.data &= kept;
  update.compare &= kept;
  if (ranges.space == Space::kGlobal) {
    const Memory::Buffer& buffer = BufferOf(wave, ranges, lane);
    return wave.writes->Update(buffer, ranges.addresses[lane], update, bytes) | beyond;
  }
  char* place = HostAddress(wave, ranges, lane);
  uint64_t old = 0;
  std::memcpy(&old, place, bytes);
  const uint64_t updated = update.function(old, update.data, update.compare);
  std::memcpy(place, &updated, bytes);
  return old | beyond;
}

}  // namespace kw::emulator

#include "emulator/memory/transfers.h"

#include <cstring>

#include "emulator/memory/atomics.h"
#include "emulator/memory/last_word.h"
#include "emulator/memory/payload.h"

namespace kw::emulator {
namespace {

using enum OperandRole;
using Half = Argument::Half;

constexpr int kHalfBits = 16;

LaneMask ActiveLanes(const Wave& wave, const Operation& operation) {
  return operation.unit == Unit::kScalarMemory ? 1 : wave.exec();
}

int ShiftOf(Half half) { return half == Half::kHigh ? kHalfBits : 0; }

template <typename Narrow>
void Extend(const Payload& narrow, int lanes, Payload& wide) {
  for (int lane = 0; lane < lanes; ++lane) {
    Narrow value;
    std::memcpy(&value, narrow.bytes() + (lane * sizeof value), sizeof value);
    wide.words[lane] = static_cast<uint32_t>(int32_t{value});
  }
}

template <typename Narrow>
void Truncate(const Lanes& values, int lanes, int shift, Payload& narrow) {
  for (int lane = 0; lane < lanes; ++lane) {
    const auto value = static_cast<Narrow>(values[lane] >> shift);
    std::memcpy(narrow.bytes() + (lane * sizeof value), &value, sizeof value);
  }
}

// Like Gather, but a byte or two become a word.
void GatherWords(Wave& wave, std::span<const LaneRanges> parts, LaneMask lanes,
                 const AccessForm& form, Payload& payload) {
  if (form.bytes >= kBytesInWord) return Gather(wave, parts, lanes, payload);
  const int count = static_cast<int>(std::bit_width(lanes));
  Payload narrow;
  Gather(wave, parts, Low(UINT64_MAX, count), narrow);
  if (form.bytes == 1)
    (form.is_signed ? Extend<int8_t> : Extend<uint8_t>)(narrow, count, payload);
  else
    (form.is_signed ? Extend<int16_t> : Extend<uint16_t>)(narrow, count, payload);
}

void WriteHalves(const Payload& payload, const AccessForm& form, LaneMask lanes, Lanes& result) {
  const int shift = ShiftOf(form.half);
  const uint32_t kept = form.keeps_other_half ? ~(0xFFFFU << shift) : 0;
  ForEachLane(lanes, [&](int lane) {
    result[lane] = (result[lane] & kept) | (Low(payload.words[lane], kHalfBits) << shift);
  });
}

uint64_t ValueIn(const Payload& payload, int lane, int words) {
  const uint32_t* first = &payload.words[lane * words];
  return words == 1 ? first[0] : first[0] | (uint64_t{first[1]} << 32);
}

template <typename Word>
uint64_t UpdateInPlace(const AtomicUpdate& update, char* place) {
  Word old = 0;
  std::memcpy(&old, place, sizeof old);
  const auto updated = static_cast<Word>(update.function(old, update.data, update.compare));
  std::memcpy(place, &updated, sizeof updated);
  return old;
}

// Returns what memory held.
uint64_t UpdateLane(Wave& wave, const LaneRanges& ranges, int lane, const AtomicUpdate& update) {
  if (HasBit(ranges.clipped, lane)) return UpdateLastWord(wave, ranges, lane, update);
  if (ranges.space == Space::kGlobal) {
    return wave.writes->Update(BufferOf(wave, ranges, lane), ranges.addresses[lane], update,
                               ranges.bytes);
  }
  char* place = HostAddress(wave, ranges, lane);
  return ranges.bytes == kBytesInWord ? UpdateInPlace<uint32_t>(update, place)
                                      : UpdateInPlace<uint64_t>(update, place);
}

}  // namespace

void RunLoad(Wave& wave, const Operation& operation, const AccessForm& form) {
  const Argument& result = form.Operand(operation, kResult);
  if (!result.is_register()) return;
  Payload payload;
  GatherWords(wave, wave.access.parts(), ActiveLanes(wave, operation), form, payload);
  if (form.half == Half::kWhole)
    Unpack(payload, result.slot, form.words(), wave);
  else
    WriteHalves(payload, form, wave.exec(), wave.Vector(result.slot));
}

void RunStore(Wave& wave, const Operation& operation, const AccessForm& form) {
  const int slot = form.Operand(operation, kData).slot;
  Payload payload;
  if (form.bytes == 1)
    Truncate<uint8_t>(wave.Vector(slot), wave.lane_count, ShiftOf(form.half), payload);
  else if (form.bytes == 2)
    Truncate<uint16_t>(wave.Vector(slot), wave.lane_count, ShiftOf(form.half), payload);
  else
    Pack(wave, slot, form.words(), payload);
  for (const LaneRanges& ranges : wave.access.parts()) Scatter(wave, ranges, payload);
}

// The lanes go in order, which is one of the orders that hardware may choose.
void RunAtomic(Wave& wave, const Operation& operation, const AccessForm& form) {
  const int words = form.words();
  const bool has_second = form.atomic->has_second_operand;
  Payload first;
  Payload second;
  Pack(wave, form.Operand(operation, kData).slot, words, first);
  if (has_second) Pack(wave, form.SecondOperandSlot(operation), words, second);

  Payload returned;
  if (operation.returns_value) std::fill_n(returned.words.begin(), words * wave.lane_count, 0);
  for (const LaneRanges& ranges : wave.access.parts()) {
    AtomicUpdate update{.function = AtomicFunctionFor(form, ranges.space, wave.mode)};
    ForEachLane(ranges.reaching(), [&](int lane) {
      update.data = ValueIn(first, lane, words);
      if (has_second) update.compare = ValueIn(second, lane, words);
      if (form.compares_with_first) std::swap(update.data, update.compare);
      const uint64_t old = UpdateLane(wave, ranges, lane, update);
      returned.words[lane * words] = U32(old);
      if (words > 1) returned.words[(lane * words) + 1] = U32(old >> 32);
    });
  }
  if (operation.returns_value) Unpack(returned, form.Operand(operation, kResult).slot, words, wave);
}

void RunLoadToLds(Wave& wave, const Operation& /*operation*/, const AccessForm& form) {
  const std::span<const LaneRanges> parts = wave.access.parts();
  Payload payload;
  GatherWords(wave, parts.first(1), parts.back().lanes, form, payload);
  Scatter(wave, parts.back(), payload);
}

void RunPair(Wave& wave, const Operation& operation, const AccessForm& form) {
  const std::span<const LaneRanges> parts = wave.access.parts();
  const int words = form.words();
  std::array<Payload, 2> data;
  if (form.verb != AccessForm::Verb::kLoad) {
    Pack(wave, form.Operand(operation, kData).slot, words, data[0]);
    Pack(wave, form.Operand(operation, kSecondData).slot, words, data[1]);
  }
  if (form.verb == AccessForm::Verb::kStore) {
    Scatter(wave, parts[0], data[0]);
    // With equal offsets there is one access, of the first data.
    if (form.offset != form.second_offset) Scatter(wave, parts[1], data[1]);
    return;
  }

  std::array<Payload, 2> loaded;
  const auto load = [&](LaneMask lanes) {
    for (size_t i = 0; i < parts.size(); ++i) Gather(wave, parts.subspan(i, 1), lanes, loaded[i]);
  };
  load(wave.exec());
  if (form.verb == AccessForm::Verb::kAtomic) {
    // An exchange: each lane sees what the lanes before it have written.
    ForEachLane(wave.exec(), [&](int lane) {
      const size_t start = lane * size_t{form.bytes};
      for (size_t i = 0; i < parts.size(); ++i) {
        if (HasBit(parts[i].reaching(), lane))
          std::memcpy(loaded[i].bytes() + start, HostAddress(wave, parts[i], lane), form.bytes);
      }
      for (size_t i = 0; i < parts.size(); ++i) {
        if (HasBit(parts[i].reaching(), lane))
          std::memcpy(HostAddress(wave, parts[i], lane), data[i].bytes() + start, form.bytes);
      }
    });
  }
  const int slot = form.Operand(operation, kResult).slot;
  Unpack(loaded[0], slot, words, wave);
  Unpack(loaded[1], slot + words, words, wave);
}

// The counter moves by the number of active lanes, and all of them get its old value.
void RunCounter(Wave& wave, const Operation& operation, const AccessForm& form) {
  const LaneRanges& ranges = wave.access.parts().front();
  const AtomicUpdate update{.function = AtomicFunctionFor(form, Space::kLds, wave.mode),
                            .data = static_cast<uint64_t>(std::popcount(wave.exec()))};
  uint32_t old = 0;
  ForEachLane(ranges.reaching(), [&](int lane) { old = UpdateLane(wave, ranges, lane, update); });
  Lanes& result = wave.Vector(form.Operand(operation, kResult).slot);
  ForEachLane(wave.exec(), [&](int lane) { result[lane] = old; });
}

}  // namespace kw::emulator

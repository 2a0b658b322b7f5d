#include "emulator/checks/twin_run.h"

#include <algorithm>

namespace kw::emulator {
namespace {

using Kind = Consequence::Kind;

bool HasHalted(const Wave& wave) { return wave.state == Wave::State::kHalted; }

LaneMask LanesOfPart(const MemoryAccess& access, size_t part) {
  return part < access.count ? access.storage[part].lanes : 0;
}

// A load in other lanes is none yet, since what they load may never be used.
std::optional<Consequence> CompareAccesses(const MemoryAccess& baseline, const MemoryAccess& twin) {
  for (size_t part = 0; part < std::max(baseline.count, twin.count); ++part) {
    const LaneRanges& ours = baseline.storage[part];
    const LaneRanges& theirs = twin.storage[part];
    LaneMask moved = 0;
    ForEachLane(LanesOfPart(baseline, part) & LanesOfPart(twin, part), [&](int lane) {
      if (ours.space != theirs.space || ours.addresses[lane] != theirs.addresses[lane])
        moved |= LaneMask{1} << lane;
    });
    if (moved != 0) return Consequence{.kind = Kind::kAddress, .lanes = moved};
    const LaneMask switched = LanesOfPart(baseline, part) ^ LanesOfPart(twin, part);
    const bool writes = part < baseline.count ? ours.writes : theirs.writes;
    if (writes && switched != 0) return Consequence{.kind = Kind::kStoringLanes, .lanes = switched};
  }
  return std::nullopt;
}

// Whether each run of `bytes`, a bit for each byte from `address`, could be the gap before a field
// or a struct's end: it is shorter than the alignment that it leads to, which is at most 8.
bool IsShapedAsPadding(uint32_t bytes, uint64_t address) {
  constexpr uint32_t kLargestAlignment = 8;
  while (bytes != 0) {
    const int first = std::countr_zero(bytes);
    const uint32_t length = std::countr_one(bytes >> first);
    const uint32_t alignment = std::bit_ceil(length + 1);
    if (alignment > kLargestAlignment || (address + first + length) % alignment != 0) return false;
    bytes &= UINT32_MAX << (first + length);
  }
  return true;
}

}  // namespace

// A twin whose values are beyond what is emulated proves nothing.
const Wave& TwinRun::twin(int number) const {
  const Wave& wave = sandboxes_[number]->wave;
  return HasHalted(wave) || HasHalted(baseline()) ? baseline() : wave;
}

std::optional<Consequence> TwinRun::Run(const Step& step, TwinState& state) {
  const Operation& operation = step.operation;
  for (int number = 0; number <= kBaseline; ++number) {
    if (!sandboxes_[number]) sandboxes_[number] = std::make_unique_for_overwrite<Sandbox>();
    CopyRegisters(number, step, state.registers);
    if (operation.accesses_memory())
      operation.behavior->Locate(sandboxes_[number]->wave, operation);
  }
  for (int number = 0; number < kTwins; ++number) {
    if (const auto consequence = CompareAccesses(baseline().access, twin(number).access))
      return consequence;
  }
  for (int number = 0; number <= kBaseline; ++number) {
    Wave& wave = sandboxes_[number]->wave;
    if (HasHalted(wave)) continue;
    CopyMemory(number, step.wave, state);
    operation.behavior->Run(wave, operation);
  }
  for (int number = 0; number < kTwins; ++number) {
    if (&twin(number) == &baseline()) continue;
    std::optional<Consequence> consequence = CompareEffects(*sandboxes_[number]);
    if (!consequence) continue;
    const bool is_plain_store = consequence->kind == Kind::kStoredValue && !operation.is_atomic;
    if (is_plain_store && StoresOnlyPadding(step.wave.access))
      consequence->kind = Kind::kStoredPadding;
    return consequence;
  }
  return std::nullopt;
}

void TwinRun::CopyRegisters(int number, const Step& step, TwinRegisters& registers) {
  const Wave& real = step.wave;
  Sandbox& sandbox = *sandboxes_[number];
  Wave& wave = sandbox.wave;
  wave.scalars = real.scalars;
  wave.mode = real.mode;
  wave.pc = real.pc;
  wave.lane_count = real.lane_count;
  wave.index = real.index;
  wave.state = Wave::State::kRunning;
  wave.instructions = real.instructions;
  wave.memory = real.memory;
  wave.writes = &sandbox.writes;
  wave.access.count = 0;
  if (step.operation.accesses_memory()) {
    sandbox.lds.resize(real.lds.size());
    wave.lds = sandbox.lds;
    wave.scratch.resize(real.scratch.size());
    wave.scratch_bytes = real.scratch_bytes;
  }

  const auto copy = [&](int slot) {
    if (IsVectorSlot(slot)) wave.Vector(slot) = real.Vector(slot);
    if (number == kBaseline) return;
    if (IsVectorSlot(slot))
      registers.Overlay(number, slot, wave.Vector(slot));
    else
      registers.Overlay(number, slot, wave.scalars[slot]);
  };
  copy(kExecLow);
  copy(kExecLow + 1);
  for (const RegisterUse& use : step.operation.uses()) {
    for (int slot = use.slot; slot < use.slot + use.count; ++slot) copy(slot);
  }
}

void TwinRun::CopyMemory(int number, const Wave& real, TwinState& state) {
  Sandbox& sandbox = *sandboxes_[number];
  Wave& wave = sandbox.wave;
  for (LaneRanges& ranges : std::span(wave.access.storage.data(), wave.access.count)) {
    const TwinMemory* memory = state.MemoryOf(ranges.space);
    if (memory == nullptr) {
      if (ranges.writes) DivertStore(sandbox, ranges);
      continue;
    }
    const char* from = BytesIn(real, ranges.space);
    char* to = ranges.space == Space::kLds ? wave.lds.data() : wave.scratch.data();
    ForEachLane(ranges.reaching(), [&](int lane) {
      const size_t first = memory->IndexOf(ranges, lane);
      for (size_t index = first; index < first + ranges.BytesOf(lane); ++index) {
        const bool is_own = number != kBaseline && memory->Differs(index);
        to[index] = is_own ? memory->ValueAt(number, index) : from[index];
      }
    });
  }
}

// An atomic finds there what memory holds.
void TwinRun::DivertStore(Sandbox& sandbox, LaneRanges& ranges) {
  if (ranges.bytes > kMostStoredBytes) ranges.stray = ranges.lanes;
  sandbox.stored.fill(0);
  sandbox.buffer.bytes = sandbox.stored;
  sandbox.buffer.is_writable = true;
  sandbox.writes.set_direct(true);
  ForEachLane(ranges.reaching(), [&](int lane) {
    uint64_t& address = ranges.addresses[lane];
    const uint64_t diverted = lane * kMostStoredBytes;
    if (ranges.reads) {
      const char* held = sandbox.wave.memory->Find(address)->At(address);
      std::memcpy(sandbox.buffer.At(diverted), held, ranges.BytesOf(lane));
    }
    address = diverted;
  });
  ranges.buffer = &sandbox.buffer;
}

// Copying a struct copies its padding. Every lane then stores the same few unwritten bytes, as they
// were, beside written ones. A missed element of a tile shows only in some lanes, and a value that
// was computed from an unwritten one is not still zero in the twin that started with zeros.
bool TwinRun::StoresOnlyPadding(const MemoryAccess& real) const {
  const LaneRanges& ranges = real.parts().front();
  if (ranges.space != Space::kGlobal || ranges.bytes > kMostStoredBytes) return false;
  if (ranges.bytes <= sizeof(uint32_t)) return false;  // Likelier a value that is half written.
  std::optional<uint32_t> common;
  for (LaneMask rest = ranges.reaching(); rest != 0; rest &= rest - 1) {
    const int lane = std::countr_zero(rest);
    uint32_t differing = 0;
    for (uint32_t byte = 0; byte < ranges.bytes; ++byte) {
      const size_t index = (lane * kMostStoredBytes) + byte;
      const auto differs = [&](const std::unique_ptr<Sandbox>& sandbox) {
        return sandbox->stored[index] != sandboxes_[kBaseline]->stored[index];
      };
      if (std::ranges::none_of(sandboxes_, differs)) continue;
      if (sandboxes_[kTwinOfZeros]->stored[index] != 0) return false;
      differing |= 1U << byte;
    }
    if (std::popcount(differing) == ranges.bytes || differing != common.value_or(differing) ||
        !IsShapedAsPadding(differing, ranges.addresses[lane]))
      return false;
    common = differing;
  }
  return true;
}

std::optional<Consequence> TwinRun::CompareEffects(const Sandbox& sandbox) const {
  if (sandbox.wave.pc != baseline().pc)
    return Consequence{.kind = Kind::kBranch, .lanes = UINT64_MAX};
  LaneMask differing = 0;
  for (const LaneRanges& ranges : baseline().access.parts()) {
    if (ranges.space != Space::kGlobal || !ranges.writes) continue;
    ForEachLane(ranges.reaching(), [&](int lane) {
      const size_t offset = lane * kMostStoredBytes;
      const char* expected = &sandboxes_[kBaseline]->stored[offset];
      if (std::memcmp(&sandbox.stored[offset], expected, kMostStoredBytes) != 0)
        differing |= LaneMask{1} << lane;
    });
  }
  if (differing == 0) return std::nullopt;
  return Consequence{.kind = Kind::kStoredValue, .lanes = differing};
}

}  // namespace kw::emulator

#include "emulator/checks/twin_origins.h"

#include <algorithm>

#include "emulator/state/host_simd.h"

namespace kw::emulator {
namespace {

using Kind = FirstRead::Kind;
using Difference = TwinRegisters::Difference;

constexpr int kWordBytes = 4;

void Prefer(FirstRead& best, const FirstRead& other) {
  if (other.kind > best.kind) best = other;
}

KW_INLINE Difference CompareHalves(const Lanes& one, const Lanes& other) {
  Difference difference;
  for (uint64_t lane = 0; lane < kMostLanes; ++lane) {
    const uint32_t bits = one[lane] ^ other[lane];
    difference.low |= LaneMask{(bits << 16) != 0} << lane;
    difference.high |= LaneMask{(bits >> 16) != 0} << lane;
  }
  return difference;
}

Difference Compare(const Lanes& one, const Lanes& other) {
  static const auto compare = ForThisHost<CompareHalves>();
  return compare(one, other);
}

}  // namespace

FirstRead OriginTracer::ReadHere(Kind kind, size_t place, int lane) const {
  return {.address = U32(step_.address),
          .place = U32(place),
          .wave = static_cast<uint8_t>(step_.wave.index),
          .lane = static_cast<uint8_t>(lane),
          .kind = kind};
}

FirstRead OriginTracer::BlameRegisters(const RegisterUse& use, LaneMask lanes, int word) {
  TwinRegisters& registers = state_.registers;
  const LaneMask read_lanes = IsVectorSlot(use.slot) ? lanes : 1;
  FirstRead earlier;
  FirstRead here;
  for (int i = 0; i < use.count; ++i) {
    const int slot = use.slot + ((word + i) % use.count);
    ForEachLane(registers.DifferingLanes(slot, use.half) & read_lanes, [&](int lane) {
      const FirstRead& origin = registers.ContentsOf(slot).origins[lane];
      Prefer(earlier, origin);
      if (origin.kind == Kind::kNotReadYet) Prefer(here, ReadHere(Kind::kRegister, slot, lane));
    });
  }
  Prefer(earlier, here);
  return earlier;
}

FirstRead OriginTracer::BlameMemory(const LaneRanges& ranges, LaneMask lanes, int word) {
  const TwinMemory* memory = state_.MemoryOf(ranges.space);
  if (memory == nullptr || !ranges.reads) return {};
  for (LaneMask rest = lanes & ranges.reaching(); rest != 0; rest &= rest - 1) {
    const int lane = std::countr_zero(rest);
    for (int i = 0; i < ranges.bytes; ++i) {
      const int offset = ((word * kWordBytes) + i) % ranges.bytes;
      const size_t index = memory->IndexOf(ranges, lane) + offset;
      if (!memory->Differs(index)) continue;
      const FirstRead earlier = memory->OriginAt(index);
      if (earlier.kind != Kind::kNotReadYet) return earlier;
      const Kind kind = ranges.space == Space::kLds ? Kind::kLds : Kind::kScratch;
      const FirstRead origin = ReadHere(kind, ranges.addresses[lane] + offset, lane);
      if (kind == Kind::kLds) reports_.NoteLdsRead(origin);
      return origin;
    }
  }
  return {};
}

FirstRead OriginTracer::Blame(LaneMask lanes, int word) {
  const Operation& operation = step_.operation;
  FirstRead best;
  for (const RegisterUse& use : operation.uses()) {
    if (use.is_read) Prefer(best, BlameRegisters(use, lanes, word));
  }
  if (operation.unit != Unit::kScalar) {
    const auto exec_registers = static_cast<uint8_t>(step_.wave.lane_count / 32);
    Prefer(best, BlameRegisters({.slot = kExecLow, .count = exec_registers}, lanes, 0));
  }
  if (!operation.accesses_memory()) return best;
  // The later words of ds_read2 come from its second part.
  const std::span<const LaneRanges> parts = step_.wave.access.parts();
  const bool is_in_second = parts.size() > 1 && word * kWordBytes >= parts[0].bytes;
  if (is_in_second) Prefer(best, BlameMemory(parts[1], lanes, word));
  for (const LaneRanges& ranges : parts) Prefer(best, BlameMemory(ranges, lanes, word));
  return best;
}

FirstRead OriginTracer::BlameForLane(int lane, int word) {
  return common_origin_ ? *common_origin_ : Blame(LaneMask{1} << lane, word);
}

// A lane keeps its origin if the instruction left it alone, or merged only equal values into it.
OriginTracer::TracedRegister OriginTracer::TraceVector(const TwinRun& run, int slot, int word) {
  TracedRegister result{.slot = slot};
  const LaneMask all_lanes = step_.wave.all_lanes();
  for (int twin = 0; twin < kTwins; ++twin) {
    const Difference difference = Compare(run.twin(twin).Vector(slot), run.baseline().Vector(slot));
    result.difference.low |= difference.low & all_lanes;
    result.difference.high |= difference.high & all_lanes;
  }
  if (result.difference.lanes() == 0) return result;

  LaneMask changed = Compare(run.baseline().Vector(slot), step_.wave.Vector(slot)).lanes();
  for (int twin = 0; twin < kTwins; ++twin) {
    Lanes before = step_.wave.Vector(slot);
    state_.registers.Overlay(twin, slot, before);
    changed |= Compare(run.twin(twin).Vector(slot), before).lanes();
  }
  result.origins = state_.registers.ContentsOf(slot).origins;
  ForEachLane(changed & result.difference.lanes(), [&](int lane) {
    const FirstRead origin = BlameForLane(lane, word);
    if (origin.kind != Kind::kNotReadYet) result.origins[lane] = origin;
  });
  return result;
}

OriginTracer::TracedRegister OriginTracer::TraceScalar(const TwinRun& run, int slot, int word) {
  TracedRegister result{.slot = slot};
  for (int twin = 0; twin < kTwins; ++twin) {
    if (run.twin(twin).scalars[slot] != run.baseline().scalars[slot])
      result.difference = {.low = 1, .high = 1};
  }
  if (result.difference.lanes() == 0) return result;
  result.origins[0] = common_origin_ ? *common_origin_ : Blame(step_.wave.exec(), word);
  if (result.origins[0].kind == Kind::kNotReadYet)
    result.origins[0] = state_.registers.ContentsOf(slot).origins[0];
  return result;
}

void OriginTracer::KeepMemory(const TwinRun& run, const LaneRanges& ranges) {
  TwinMemory& memory = *state_.MemoryOf(ranges.space);
  const char* baseline = BytesIn(run.baseline(), ranges.space);
  // An atomic reads what it writes, so the origins are found before anything changes.
  std::array<FirstRead, kMostLanes> origins;
  ForEachLane(ranges.reaching(), [&](int lane) { origins[lane] = BlameForLane(lane, 0); });
  memory.MakeEqual(ranges, WriterOf(step_));
  ForEachLane(ranges.reaching(), [&](int lane) {
    if (origins[lane].kind == Kind::kNotReadYet) return;
    const size_t first = memory.IndexOf(ranges, lane);
    for (size_t index = first; index < first + ranges.BytesOf(lane); ++index) {
      std::array<char, kTwins> values{};
      for (int twin = 0; twin < kTwins; ++twin)
        values[twin] = BytesIn(run.twin(twin), ranges.space)[index];
      if (std::ranges::count(values, baseline[index]) < kTwins)
        memory.SetDifferent(index, values, origins[lane]);
    }
  });
}

void OriginTracer::Keep(const TwinRun& run, bool crosses_lanes) {
  if (crosses_lanes) common_origin_ = Blame(step_.wave.all_lanes());

  // A destination may also be an input, so all are traced before any is kept.
  thread_local std::vector<TracedRegister> results;
  results.clear();
  for (const RegisterUse& use : step_.operation.uses()) {
    if (!use.is_written) continue;
    for (int word = 0; word < use.count; ++word) {
      const int slot = use.slot + word;
      results.push_back(IsVectorSlot(slot) ? TraceVector(run, slot, word)
                                           : TraceScalar(run, slot, word));
    }
  }
  for (const LaneRanges& ranges : run.baseline().access.parts()) {
    if (ranges.writes && ranges.space != Space::kGlobal) KeepMemory(run, ranges);
  }
  for (const TracedRegister& result : results) {
    const int slot = result.slot;
    state_.registers.SetDifference(slot, result.difference);
    if (result.difference.lanes() == 0) continue;
    TwinRegisters::Contents& contents = state_.registers.ContentsOf(slot);
    contents.origins = result.origins;
    for (int twin = 0; twin < kTwins; ++twin) {
      if (IsVectorSlot(slot))
        contents.values[twin] = run.twin(twin).Vector(slot);
      else
        contents.values[twin][0] = run.twin(twin).scalars[slot];
    }
  }
}

}  // namespace kw::emulator

// One wave's registers, and the running of one instruction on them.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "emulator/cdna/fault.h"
#include "emulator/cdna/hazard_check.h"
#include "emulator/cdna/memory.h"
#include "emulator/cdna/operation.h"
#include "emulator/cdna/register_slots.h"
#include "emulator/cdna/shared_memory.h"
#include "emulator/cdna/wait_check.h"

namespace kw::cdna {

using Lanes = std::array<uint32_t, kLanes>;

// Where the code is, in a wave's addresses.
inline constexpr uint64_t kCodeBase = uint64_t{1} << 46;

// While VGPR indexing is on, M0 holds the index and says which operands it moves.
inline constexpr uint32_t kM0IndexMask = 0xFF;
inline constexpr int kM0FirstSourceBit = 12;  // Then one for each further source.
inline constexpr int kM0DestinationBit = 15;

class Wave {
 public:
  enum class State : uint8_t { kRunning, kAtBarrier, kEnded, kFaulted };

  // `family` must have a table of hazards.
  Wave(const AmdFamily& family, Memory& global, SharedMemory& local, std::string_view code)
      : memory(global),
        shared(local),
        image(code),
        waits(*family.wait_counters),
        hazards(*family.hazards) {}

  void Reset(uint32_t wave_index, const RegisterSlots& slots, size_t scratch_bytes_per_lane);

  // Checks `operation`, at `pc`, and runs it.
  void Step(const Operation& operation);

  // Only the first one counts.
  void Raise(FindingId id, std::string message);

  // The argument's register number `i`.
  Lanes& Vector(const Argument& argument, int i = 0) {
    return vectors[slots_.OfVector(argument) + i];
  }
  uint32_t& Word(const Argument& argument, int i, int lane) {
    return argument.is_vector() ? Vector(argument, i)[lane] : scalars[argument.first + i];
  }

  uint64_t Pair(int first) const { return scalars[first] | (uint64_t{scalars[first + 1]} << 32); }
  void SetPair(int first, uint64_t value) {
    scalars[first] = static_cast<uint32_t>(value);
    scalars[first + 1] = static_cast<uint32_t>(value >> 32);
  }
  uint64_t exec() const { return Pair(kExecLow); }

  // Up to 64 bits of an argument, without its modifiers.
  uint64_t Read(const Argument& argument, int lane = 0) const {
    if (argument.is_vector()) {
      const int slot = slots_.OfVector(argument);
      const uint64_t high = argument.count > 1 ? vectors[slot + 1][lane] : 0;
      return vectors[slot][lane] | (high << 32);
    }
    if (argument.kind == Argument::Kind::kScalar)
      return argument.count > 1 ? Pair(argument.first) : scalars[argument.first];
    return argument.kind == Argument::Kind::kScc ? uint64_t{scc} : argument.constant;
  }

  void Write(const Argument& argument, int lane, uint64_t value) {
    for (int i = 0; i < std::min<int>(argument.count, 2); ++i)
      Word(argument, i, lane) = static_cast<uint32_t>(value >> (32 * i));
  }

  // For those that EXEC enables, until one raises a fault.
  void ForEachLane(const auto& visit) {
    for (uint64_t lanes = exec(); lanes != 0 && state == State::kRunning; lanes &= lanes - 1)
      visit(std::countr_zero(lanes));
  }

  // How far this wave has waited for its accesses to LDS, and the number of its latest on a path.
  SharedMemory::Progress DoneInLds() const;
  uint32_t LatestOn(SharedMemory::Path path) const { return QueueOf(path).issued; }
  uint32_t DoneOn(SharedMemory::Path path) const { return QueueOf(path).done; }

  Memory& memory;
  SharedMemory& shared;
  std::string_view image;
  uint32_t index = 0;
  State state = State::kRunning;
  uint64_t pc = 0;  // In the image. While an operation runs, it is that of the next.
  std::array<uint32_t, kScalarRegisters> scalars{};
  bool scc = false;
  bool is_indexing = false;  // M0 then moves the VGPRs that vector instructions name.
  std::vector<Lanes> vectors;
  std::string scratch;
  size_t scratch_bytes = 0;  // For each lane.
  FlatTargets flat_targets;  // Of the operation that is running.
  WaitCheck waits;
  HazardCheck hazards;
  std::optional<Fault> fault;  // Set in the state kFaulted.

 private:
  const WaitCheck::Queue& QueueOf(SharedMemory::Path path) const {
    if (path == SharedMemory::Path::kDirect)
      return waits.queue(AmdCounter::kLoad, /*in_order=*/true);
    return waits.queue(AmdCounter::kLds, /*in_order=*/path == SharedMemory::Path::kLds);
  }
  Operation WithIndexedRegisters(const Operation& operation) const;
  void Check(const Operation& operation);
  void Execute(const Operation& operation);

  RegisterSlots slots_;
};

}  // namespace kw::cdna

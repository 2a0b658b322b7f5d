// What a workgroup's twins hold where they differ from it. uninitialized_check.cc says what twins
// are for. Nearly everything that a kernel uses is equal in all of them, so only a flag is kept up
// to date, and values are stored only where it is set.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "emulator/observer.h"

namespace kw::emulator {

// One has zeros in everything unwritten, one large positive numbers, and one large negative ones.
// The real wave has NaNs. No one value would do: a NaN and a negative number both lose a maximum,
// and all but zero pass `if (flag)`.
inline constexpr int kTwins = 3;
inline constexpr int kTwinOfZeros = 0;

// The read that let an unwritten value into the computation.
struct FirstRead {
  // Compilers read unwritten registers all the time, and memory only if the source does. So of
  // several origins the later kind is the likelier cause.
  enum class Kind : uint8_t { kNotReadYet, kRegister, kScratch, kLds, kBeyondBuffer };

  uint32_t address = 0;  // Of the instruction.
  uint32_t place = 0;    // A slot, a byte, or the number of a noted overrun.
  uint8_t wave = 0;
  uint8_t lane = 0;
  Kind kind = Kind::kNotReadYet;
};

// The registers of one wave's twins. A scalar register has lane 0 alone.
class TwinRegisters {
 public:
  // The halves are apart because 16-bit code may never write the upper one.
  struct Difference {
    LaneMask lanes() const { return low | high; }

    LaneMask low = 0;
    LaneMask high = 0;
  };

  // They mean something only in the lanes and halves that differ.
  struct Contents {
    std::array<Lanes, kTwins> values;
    std::array<FirstRead, kMostLanes> origins;
  };

  // Which registers differ, and where.
  struct Differences {
    // As a wave starts.
    static Differences Initial(const WorkgroupShape& shape);

    void Set(int slot, const Difference& difference);

    std::array<Difference, kSlots> by_slot{};
    std::array<uint8_t, (kSlots / 8) + sizeof(uint64_t)> flags{};  // A bit for each slot.
  };

  void Reset(const Differences& initial) {
    differences_ = initial;
    has_contents_.reset();
  }

  // Whether any of at most 56 registers differs anywhere. This is all that most instructions cost.
  bool AnyDiffers(int slot, int count) const {
    uint64_t window = 0;
    std::memcpy(&window, &differences_.flags[slot / 8], sizeof window);
    return ((window >> (slot % 8)) & ((uint64_t{1} << count) - 1)) != 0;
  }

  LaneMask DifferingLanes(int slot, Argument::Half half = Argument::Half::kWhole) const;
  void SetDifference(int slot, const Difference& difference) { differences_.Set(slot, difference); }
  void MakeEqual(const RegisterUse& use, LaneMask lanes);

  // Of a register whose `lane` has just been loaded from `address`, in `wave`: all but its first
  // `known_bytes` come from nowhere. A twin finds the same there each time.
  void MakeUnknown(const Wave& wave, int slot, int lane, uint64_t address, int known_bytes,
                   const FirstRead& origin);

  Contents& ContentsOf(int slot);

  // Turns the real wave's value of a register into a twin's.
  void Overlay(int twin, int slot, Lanes& value);
  void Overlay(int twin, int slot, uint32_t& value);

 private:
  Differences differences_;
  std::bitset<kSlots> has_contents_;  // Since the wave started.
  std::array<std::unique_ptr<Contents>, kSlots> contents_;
};

// The twins' LDS, or the scratch of one wave's twins.
class TwinMemory {
 public:
  static constexpr int kAtomicWriter = 0x3F;

  // `lane_stride` is 0 if the lanes share their addresses.
  void Reset(size_t bytes, size_t lane_stride);

  size_t IndexOf(const LaneRanges& ranges, int lane) const {
    return (lane * lane_stride_) + ranges.addresses[lane];
  }

  bool AnyDiffers(const LaneRanges& ranges) const;
  bool Differs(size_t index) const { return (states_[index] & kDiffering) != 0; }
  bool WasStoredByAnother(size_t index, int wave) const {
    const int writer = states_[index] & ~kDerived;
    return writer < kAtomicWriter && writer != wave;
  }

  // `writer` is a wave's number, or kAtomicWriter.
  void MakeEqual(const LaneRanges& ranges, int writer);

  // Of a byte that has just been made equal.
  void SetDifferent(size_t index, const std::array<char, kTwins>& values, const FirstRead& origin);

  // Of a byte that differs.
  char ValueAt(int twin, size_t index) const;
  FirstRead OriginAt(size_t index) const;

 private:
  // A byte's state is kUnwritten or its last writer, to which kDerived may be added.
  static constexpr uint8_t kUnwritten = 0x80;
  static constexpr uint8_t kDerived = 0x40;  // What was written to it differs.
  static constexpr uint8_t kDiffering = kUnwritten | kDerived;

  static constexpr size_t kPageBytes = 256;
  struct Page {
    std::array<std::array<char, kTwins>, kPageBytes> values;
    std::array<FirstRead, kPageBytes / sizeof(uint32_t)> origins;
  };

  size_t lane_stride_ = 0;
  std::vector<uint8_t> states_;
  std::vector<std::unique_ptr<Page>> pages_;  // Null until one of its bytes is derived.
};

// Atomics do not race with each other, so their waves need not be told apart.
inline int WriterOf(const Step& step) {
  return step.operation.is_atomic ? TwinMemory::kAtomicWriter : step.wave.index;
}

// What one wave's twins can reach.
struct TwinState {
  // Null for global memory, which they share with the real wave.
  TwinMemory* MemoryOf(Space space) {
    if (space == Space::kGlobal) return nullptr;
    return space == Space::kLds ? lds : &scratch;
  }

  TwinRegisters registers;
  TwinMemory scratch;
  TwinMemory* lds = nullptr;
};

}  // namespace kw::emulator

// One wave's state. It is plain data: what instructions mean is in scalar/, vector/, memory/ and
// matrix/, and what is wrong with them is in checks/.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "emulator/decode/argument.h"
#include "emulator/state/bits.h"
#include "emulator/state/memory_access.h"
#include "emulator/state/write_log.h"
#include "model/findings/registry.h"

namespace kw::emulator {

// What nothing has written is NaN as a float and as either kind of half, so that its use shows.
inline constexpr uint32_t kUnsetRegister = 0x7FC07FC0;
inline constexpr char kUnsetByte = '\xFF';  // In LDS and scratch.

// The hardware's MODE register.
struct FloatMode {
  enum class Rounding : uint8_t { kNearestEven, kUp, kDown, kTowardZero };

  // Each has one field for f32, and one for f64 and f16 together.
  Rounding rounding(int width) const { return static_cast<Rounding>(Field(0, width)); }
  bool flushes_inputs(int width) const { return !HasBit(Field(4, width), 0); }
  bool flushes_outputs(int width) const { return !HasBit(Field(4, width), 1); }

  bool clamps_nan_to_zero() const { return HasBit(bits, 8); }   // DX10_CLAMP, before gfx12.
  bool is_ieee() const { return HasBit(bits, 9); }              // Before gfx12.
  bool saturates_overflow() const { return HasBit(bits, 23); }  // FP16_OVFL, also for fp8.

  // To nearest, with denormals.
  bool is_plain() const { return Low(bits, 8) == 0xF0; }

  uint32_t Field(int first_bit, int width) const {
    return (bits >> (first_bit + (width == 32 ? 0 : 2))) & 3;
  }

  uint32_t bits = 0xF0;
};

struct Wave {
  enum class State : uint8_t { kRunning, kAtBarrier, kEnded, kHalted };

  // Why the launch cannot go on.
  struct Halt {
    FindingId id;
    std::string message;
  };

  Lanes& Vector(int slot) { return vectors[slot - kVgpr0]; }
  const Lanes& Vector(int slot) const { return vectors[slot - kVgpr0]; }

  uint64_t Pair(int slot) const { return scalars[slot] | (uint64_t{scalars[slot + 1]} << 32); }
  void SetPair(int slot, uint64_t value) {
    scalars[slot] = U32(value);
    scalars[slot + 1] = U32(value >> 32);
  }

  // A mask of lanes takes one SGPR in a wave of 32, and two in a wave of 64.
  LaneMask all_lanes() const { return UINT64_MAX >> (kMostLanes - lane_count); }
  LaneMask Mask(int slot) const { return Pair(slot) & all_lanes(); }
  void SetMask(int slot, LaneMask lanes) {
    scalars[slot] = U32(lanes);
    if (lane_count == kMostLanes) scalars[slot + 1] = U32(lanes >> 32);
  }
  LaneMask exec() const { return Mask(kExecLow); }

  bool scc() const { return scalars[kScc] != 0; }
  void set_scc(bool value) { scalars[kScc] = value ? 1 : 0; }

  // Up to 64 bits of an argument that is no vector register, without its modifiers.
  uint64_t ReadScalar(const Argument& argument) const {
    if (argument.kind != Argument::Kind::kScalar) return argument.constant;
    return argument.count > 1 ? Pair(argument.slot) : scalars[argument.slot];
  }
  void WriteScalar(const Argument& argument, uint64_t value) {
    if (argument.kind != Argument::Kind::kScalar) return;
    scalars[argument.slot] = U32(value);
    if (argument.count > 1) scalars[argument.slot + 1] = U32(value >> 32);
  }

  // Ends the launch, as for a trap or for a use of an instruction that is not emulated.
  void Stop(FindingId id, std::string message) {
    state = State::kHalted;
    halt = Halt{.id = id, .message = std::move(message)};
  }

  // Only those that the kernel asks for are set at the start.
  std::array<Lanes, kVectorSlots> vectors;
  std::array<uint32_t, kScalarSlots> scalars{};
  FloatMode mode;
  uint64_t pc = 0;  // In the image. While an operation runs, it is that of the next.
  int lane_count = kMostLanes;
  int index = 0;  // In its workgroup.
  State state = State::kRunning;
  bool is_indexing = false;    // After s_set_gpr_idx_on, M0 moves the VGPRs of VALU instructions.
  bool skips_vectors = false;  // After s_setvskip, only scalar instructions are issued.
  int64_t instructions = 0;    // That it has run. It also serves as its clock.
  int64_t clock_reads = 0;

  // Barriers are numbered from 1. A wave at one waits until every wave that has not ended has
  // signalled as many as it has awaited.
  int64_t barriers_signalled = 0;
  int64_t barriers_awaited = 0;

  const Memory* memory = nullptr;
  WriteLog* writes = nullptr;  // The only way to change `memory`.
  std::span<char> lds;
  std::vector<char> scratch;  // Each lane's in turn.
  size_t scratch_bytes = 0;   // For each lane.

  MemoryAccess access;       // Of the memory instruction that is running.
  std::optional<Halt> halt;  // Set in the state kHalted.
};

}  // namespace kw::emulator

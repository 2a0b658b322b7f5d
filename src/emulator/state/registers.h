// How a wave's registers are numbered.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace kw::emulator {

inline constexpr int kMostLanes = 64;

// One vector register. A wave of 32 lanes uses the first half.
struct alignas(64) Lanes : std::array<uint32_t, kMostLanes> {};

// Bit i stands for lane i.
using LaneMask = uint64_t;

// All registers are numbered in one range of "slots". The special ones lie among the SGPRs, as they
// do in gfx9's encodings.
inline constexpr int kFlatScratchLow = 102;  // Before gfx10. Later these are plain SGPRs.
inline constexpr int kXnackMaskLow = 104;    // Likewise.
inline constexpr int kVccLow = 106;
inline constexpr int kTtmp0 = 108;
inline constexpr int kM0 = 124;
inline constexpr int kExecLow = 126;
inline constexpr int kScc = 128;  // Holds 0 or 1.
inline constexpr int kScalarSlots = 160;

inline constexpr int kRegistersInFile = 256;
inline constexpr int kVgpr0 = kScalarSlots;
inline constexpr int kAgpr0 = kVgpr0 + kRegistersInFile;
inline constexpr int kVectorSlots = 2 * kRegistersInFile;
inline constexpr int kSlots = kScalarSlots + kVectorSlots;

constexpr bool IsVectorSlot(int slot) { return slot >= kVgpr0; }

// "v7", "vcc_lo" or "scc".
std::string SlotName(int slot);

}  // namespace kw::emulator

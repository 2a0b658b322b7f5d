// Registers as the types that instructions see in them.
#pragma once

#include <bit>
#include <cstdint>

#include "emulator/state/registers.h"

namespace kw::emulator {

constexpr uint32_t U32(uint64_t bits) { return static_cast<uint32_t>(bits); }
constexpr int32_t I32(uint64_t bits) { return static_cast<int32_t>(bits); }
constexpr int64_t I64(uint64_t bits) { return static_cast<int64_t>(bits); }
constexpr float F32(uint64_t bits) { return std::bit_cast<float>(U32(bits)); }
constexpr double F64(uint64_t bits) { return std::bit_cast<double>(bits); }

constexpr uint32_t Bits(float value) { return std::bit_cast<uint32_t>(value); }
constexpr uint64_t Bits(double value) { return std::bit_cast<uint64_t>(value); }

// The lowest `width` bits, without and with their sign extended.
constexpr uint64_t Low(uint64_t bits, uint64_t width) {
  return width >= 64 ? bits : bits & ((uint64_t{1} << width) - 1);
}
constexpr int64_t Signed(uint64_t bits, uint64_t width) {
  return width == 0 ? 0 : I64(bits << (64 - width)) >> (64 - width);
}

constexpr bool HasBit(uint64_t bits, uint64_t position) { return ((bits >> position) & 1) != 0; }

// Calls `visit` with the number of each lane in `lanes`, from the lowest.
void ForEachLane(LaneMask lanes, const auto& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

}  // namespace kw::emulator

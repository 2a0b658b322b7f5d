// Registers as the types that instructions see in them.
#pragma once

#include <bit>
#include <cstdint>

#include "emulator/cdna/operation.h"
#include "support/small_floats.h"

namespace kw::cdna {

constexpr uint32_t U32(uint64_t bits) { return static_cast<uint32_t>(bits); }
constexpr int64_t I32(uint64_t bits) { return static_cast<int32_t>(bits); }
constexpr int64_t I64(uint64_t bits) { return static_cast<int64_t>(bits); }

// The lowest `width` bits, without and with their sign extended.
constexpr uint64_t Low(uint64_t bits, uint64_t width) {
  return width >= 64 ? bits : bits & ((uint64_t{1} << width) - 1);
}
constexpr int64_t Signed(uint64_t bits, uint64_t width) {
  return width == 0 ? 0 : I64(bits << (64 - width)) >> (64 - width);
}

constexpr bool HasBit(uint64_t bits, uint64_t position) { return ((bits >> position) & 1) != 0; }

constexpr uint64_t WithLowHalf(uint64_t word, uint64_t half) { return (word & 0xFFFF0000) | half; }
constexpr uint64_t WithHighHalf(uint64_t word, uint64_t half) {
  return Low(word, 16) | (half << 16);
}

constexpr float F32(uint64_t bits) { return std::bit_cast<float>(U32(bits)); }
constexpr double F64(uint64_t bits) { return std::bit_cast<double>(bits); }
inline float F16(uint64_t bits) { return DecodeFloat(U32(bits), kHalf); }

constexpr uint64_t Bits(float value) { return std::bit_cast<uint32_t>(value); }
constexpr uint64_t Bits(double value) { return std::bit_cast<uint64_t>(value); }
inline uint64_t HalfBits(float value) { return EncodeFloat(value, kHalf); }

// Passes on a 32-bit sum or difference that was worked out in 64 bits, and sets the flag if it
// carried or borrowed.
inline uint64_t WithCarry(Inputs& in, uint64_t wide) {
  in.flag = (wide >> 32) != 0;
  return wide;
}

}  // namespace kw::cdna

// The Function of a row in an instruction table. The expression calls its Inputs `in`.
#define KW_COMPUTES(...) []([[maybe_unused]] Inputs& in) -> uint64_t { return __VA_ARGS__; }

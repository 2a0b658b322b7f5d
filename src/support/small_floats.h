// Floating-point formats narrower than 32 bits. llvm::APFloat defines every conversion. It is too
// slow for an emulator, so its answers are kept in tables, which any thread may use.
#pragma once

#include <cstdint>
#include <span>

namespace kw {

// FNUZ formats have no infinity and no negative zero, whose bits mean NaN.
enum class SmallFloat : uint8_t { kHalf, kBfloat16, kFp8Fnuz, kBf8Fnuz };

struct FloatFormat {
  int exponent_bits = 0;
  int mantissa_bits = 0;
  SmallFloat id = SmallFloat::kHalf;

  constexpr int bits() const { return 1 + exponent_bits + mantissa_bits; }
};

inline constexpr FloatFormat kHalf{
    .exponent_bits = 5, .mantissa_bits = 10, .id = SmallFloat::kHalf};
inline constexpr FloatFormat kBfloat16{
    .exponent_bits = 8, .mantissa_bits = 7, .id = SmallFloat::kBfloat16};
inline constexpr FloatFormat kFp8Fnuz{
    .exponent_bits = 4, .mantissa_bits = 3, .id = SmallFloat::kFp8Fnuz};
inline constexpr FloatFormat kBf8Fnuz{
    .exponent_bits = 5, .mantissa_bits = 2, .id = SmallFloat::kBf8Fnuz};

// The value of each pattern of bits. A NaN is quiet, and has no payload.
std::span<const float> ValuesOf(const FloatFormat& format);

// Ignores bits above the format's own.
float DecodeFloat(uint32_t bits, const FloatFormat& format);

// To the nearest, and a tie to even. What is too large becomes infinity, or NaN where there is
// none. A NaN loses its payload.
uint32_t EncodeFloat(float value, const FloatFormat& format);

}  // namespace kw

// Floating-point formats narrower than 32 bits. llvm::APFloat defines every conversion. It is too
// slow for an emulator, so its answers are kept in tables, which any thread may use.
#pragma once

#include <cstdint>
#include <span>

namespace kw {

// FNUZ formats have no infinity and no negative zero, whose bits mean NaN. The last five are the
// Open Compute Project's. Of those, only bf8 has infinities, and only fp8 and bf8 have NaNs.
enum class SmallFloat : uint8_t {
  kHalf,
  kBfloat16,
  kFp8Fnuz,
  kBf8Fnuz,
  kFp8,
  kBf8,
  kFp6,
  kBf6,
  kFp4,
};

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
inline constexpr FloatFormat kFp8{.exponent_bits = 4, .mantissa_bits = 3, .id = SmallFloat::kFp8};
inline constexpr FloatFormat kBf8{.exponent_bits = 5, .mantissa_bits = 2, .id = SmallFloat::kBf8};
inline constexpr FloatFormat kFp6{.exponent_bits = 2, .mantissa_bits = 3, .id = SmallFloat::kFp6};
inline constexpr FloatFormat kBf6{.exponent_bits = 3, .mantissa_bits = 2, .id = SmallFloat::kBf6};
inline constexpr FloatFormat kFp4{.exponent_bits = 2, .mantissa_bits = 1, .id = SmallFloat::kFp4};

// The value of each pattern of bits. A NaN is quiet, and has no payload.
std::span<const float> ValuesOf(const FloatFormat& format);

// Ignores bits above the format's own.
float DecodeFloat(uint32_t bits, const FloatFormat& format);

// To the nearest, and a tie to even. What is too large becomes infinity, or NaN where there is
// none. A NaN loses its payload. A format with neither gives its largest value for both.
uint32_t EncodeFloat(float value, const FloatFormat& format);

}  // namespace kw

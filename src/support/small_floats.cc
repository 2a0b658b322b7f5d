#include "support/small_floats.h"

#include <llvm/ADT/APFloat.h>

#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <vector>

namespace kw {
namespace {

using llvm::APFloat;

constexpr int kFloatMantissaBits = 23;

const llvm::fltSemantics& SemanticsOf(const FloatFormat& format) {
  switch (format.id) {
    case SmallFloat::kHalf:
      return APFloat::IEEEhalf();
    case SmallFloat::kBfloat16:
      return APFloat::BFloat();
    case SmallFloat::kFp8Fnuz:
      return APFloat::Float8E4M3FNUZ();
    case SmallFloat::kBf8Fnuz:
      return APFloat::Float8E5M2FNUZ();
    case SmallFloat::kFp8:
      return APFloat::Float8E4M3FN();
    case SmallFloat::kBf8:
      return APFloat::Float8E5M2();
    case SmallFloat::kFp6:
      return APFloat::Float6E2M3FN();
    case SmallFloat::kBf6:
      return APFloat::Float6E3M2FN();
    case SmallFloat::kFp4:
      break;
  }
  return APFloat::Float4E2M1FN();
}

float DecodeSlowly(uint32_t bits, const FloatFormat& format) {
  const APFloat value(SemanticsOf(format), llvm::APInt(format.bits(), bits));
  if (!value.isNaN()) return value.convertToFloat();
  // The top bit of an FNUZ format's only NaN is no sign.
  const bool nan_has_sign = format.id != SmallFloat::kFp8Fnuz && format.id != SmallFloat::kBf8Fnuz;
  return nan_has_sign && value.isNegative() ? -NAN : NAN;
}

uint32_t EncodeSlowly(float value, const FloatFormat& format) {
  APFloat number(value);
  if (!number.isFinite() && !APFloat::semanticsHasNaN(SemanticsOf(format))) {
    number = APFloat::getLargest(SemanticsOf(format), number.isNegative());
  } else if (number.isNaN()) {
    number = APFloat::getQNaN(SemanticsOf(format), number.isNegative());
  } else {
    bool is_inexact = false;
    number.convert(SemanticsOf(format), APFloat::rmNearestTiesToEven, &is_inexact);
  }
  return number.bitcastToAPInt().getZExtValue();
}

std::vector<float> DecodeAll(const FloatFormat& format) {
  std::vector<float> values(size_t{1} << format.bits());
  for (size_t bits = 0; bits < values.size(); ++bits) values[bits] = DecodeSlowly(bits, format);
  return values;
}

template <const FloatFormat& kFormat>
std::span<const float> KeptValues() {
  static const std::vector<float> kValues = DecodeAll(kFormat);
  return kValues;
}

// Rounding looks at the mantissa bits that the format keeps and at the next one. Of the bits below
// that, it only asks whether any is set. So a float's top bits and that one "sticky" bit decide the
// answer, and are the key of a table: 21 bits for a half. Entries are filled as they are asked for.
template <const FloatFormat& kFormat>
uint32_t Encode(float value) {
  constexpr int kStickyBits = kFloatMantissaBits - kFormat.mantissa_bits - 1;
  constexpr int kKeyBits = 32 - kStickyBits + 1;
  // The answer plus one, so that 0 is an empty entry. No answer is 0xFFFF, a NaN with a payload.
  static std::array<std::atomic<uint16_t>, size_t{1} << kKeyBits> answers;

  const auto bits = std::bit_cast<uint32_t>(value);
  const bool is_sticky = (bits & ((1U << kStickyBits) - 1)) != 0;
  std::atomic<uint16_t>& entry = answers[((bits >> kStickyBits) << 1) | uint32_t{is_sticky}];
  const uint16_t known = entry.load(std::memory_order_relaxed);
  if (known != 0) return known - 1;
  const uint32_t answer = EncodeSlowly(value, kFormat);
  entry.store(answer + 1, std::memory_order_relaxed);
  return answer;
}

struct Tables {
  std::span<const float> (*values)();
  uint32_t (*encode)(float value);
};

template <const FloatFormat&... kFormats>
constexpr auto TablesById() {
  std::array<Tables, sizeof...(kFormats)> tables{};
  ((tables[static_cast<size_t>(kFormats.id)] = {KeptValues<kFormats>, Encode<kFormats>}), ...);
  return tables;
}

const Tables& TablesOf(const FloatFormat& format) {
  static constexpr auto kTables =
      TablesById<kHalf, kBfloat16, kFp8Fnuz, kBf8Fnuz, kFp8, kBf8, kFp6, kBf6, kFp4>();
  return kTables[static_cast<size_t>(format.id)];
}

}  // namespace

std::span<const float> ValuesOf(const FloatFormat& format) { return TablesOf(format).values(); }

float DecodeFloat(uint32_t bits, const FloatFormat& format) {
  const std::span<const float> values = ValuesOf(format);
  return values[bits & (values.size() - 1)];
}

uint32_t EncodeFloat(float value, const FloatFormat& format) {
  return TablesOf(format).encode(value);
}

}  // namespace kw

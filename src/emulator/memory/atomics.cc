// Float atomics always round to nearest, whatever the MODE register says. Hosts differ in which NaN
// an addition gives, so NaNs are dealt with here and never left to the host.
#include "emulator/memory/atomics.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <type_traits>

#include "support/format.h"
#include "support/small_floats.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

using Denormals = AtomicRule::Denormals;

// The integer operations. `Word` is uint32_t or uint64_t, and a function's result is cut to it.
enum class IntegerAtomic : uint8_t {
  kSwap,
  kCompareSwap,
  kAdd,
  kSubtract,
  kSubtractReversed,
  kSubtractClamped,
  kSubtractIfEnough,
  kWrap,
  kIncrement,
  kDecrement,
  kSignedMin,
  kSignedMax,
  kUnsignedMin,
  kUnsignedMax,
  kAnd,
  kOr,
  kXor,
  kMaskOr,
};

template <typename Word, IntegerAtomic kOperation>
uint64_t UpdateInteger(uint64_t old, uint64_t data, uint64_t second) {
  using enum IntegerAtomic;
  using SignedWord = std::make_signed_t<Word>;
  const bool is_less = static_cast<SignedWord>(data) < static_cast<SignedWord>(old);
  switch (kOperation) {
    case kSwap:
      return data;
    case kCompareSwap:
      return old == second ? data : old;
    case kAdd:
      return old + data;
    case kSubtract:
      return old - data;
    case kSubtractReversed:
      return data - old;
    case kSubtractClamped:
      return old - std::min(old, data);
    case kSubtractIfEnough:
      return old >= data ? old - data : old;
    case kWrap:
      return old >= data ? old - data : old + second;
    case kIncrement:
      return old >= data ? 0 : old + 1;
    case kDecrement:
      return old == 0 || old > data ? data : old - 1;
    case kSignedMin:
      return is_less ? data : old;
    case kSignedMax:
      return is_less ? old : data;
    case kUnsignedMin:
      return std::min(old, data);
    case kUnsignedMax:
      return std::max(old, data);
    case kAnd:
      return old & data;
    case kOr:
      return old | data;
    case kXor:
      return old ^ data;
    case kMaskOr:
      return (old & ~data) | second;
  }
  return old;
}

// A float of any width, as its bits.
template <int kBits, int kMantissaBits>
struct AtomicFloat {
  static constexpr int kWidth = kBits;
  static constexpr uint64_t kSign = uint64_t{1} << (kBits - 1);
  static constexpr uint64_t kSmallestNormal = uint64_t{1} << kMantissaBits;
  static constexpr uint64_t kInfinity = kSign - kSmallestNormal;
  static constexpr uint64_t kQuiet = kSmallestNormal / 2;

  static uint64_t Magnitude(uint64_t bits) { return bits & (kSign - 1); }
  static bool IsNan(uint64_t bits) { return Magnitude(bits) > kInfinity; }
  static bool IsSignalling(uint64_t bits) { return IsNan(bits) && (bits & kQuiet) == 0; }
  static uint64_t Flushed(uint64_t bits, bool flushes) {
    return flushes && Magnitude(bits) < kSmallestNormal ? bits & kSign : bits;
  }

  // It orders numbers as they compare, with -0 below +0.
  static int64_t Rank(uint64_t bits) {
    return (bits & kSign) != 0 ? -1 - I64(Magnitude(bits)) : I64(bits);
  }

  // A float holds more than twice the bits of a 16-bit one, so rounding twice does no harm.
  static uint64_t Sum(uint64_t a, uint64_t b) {
    if constexpr (kBits == 64) return Bits(F64(a) + F64(b));
    if constexpr (kBits == 32) return Bits(F32(a) + F32(b));
    const FloatFormat& format = kMantissaBits == kHalf.mantissa_bits ? kHalf : kBfloat16;
    return EncodeFloat(DecodeFloat(a, format) + DecodeFloat(b, format), format);
  }
};

using AtomicF16 = AtomicFloat<16, 10>;
using AtomicBf16 = AtomicFloat<16, 7>;
using AtomicF32 = AtomicFloat<32, 23>;
using AtomicF64 = AtomicFloat<64, 52>;

// gfx12's "num" forms ignore any NaN. The earlier ones ignore only a quiet one.
enum class FloatAtomic : uint8_t { kAdd, kMin, kMax, kMinNumber, kMaxNumber, kCompareSwap };

template <typename Float>
uint64_t AddFloats(uint64_t old, uint64_t data, int flushing) {
  if (Float::IsNan(old)) return old | Float::kQuiet;
  if (Float::IsNan(data)) return data | Float::kQuiet;
  const bool flushes_inputs = (flushing & AtomicRule::kFlushesInputs) != 0;
  const uint64_t sum =
      Float::Sum(Float::Flushed(old, flushes_inputs), Float::Flushed(data, flushes_inputs));
  if (Float::IsNan(sum)) return Float::kSign | Float::kInfinity | Float::kQuiet;
  return Float::Flushed(sum, (flushing & AtomicRule::kFlushesOutputs) != 0);
}

// Flushing affects the comparison, but the one that is chosen keeps its bits.
template <typename Float>
uint64_t ChooseFloat(uint64_t old, uint64_t data, FloatAtomic operation, bool flushes) {
  using enum FloatAtomic;
  if (operation == kMin || operation == kMax) {
    if (Float::IsSignalling(old)) return old | Float::kQuiet;
    if (Float::IsSignalling(data)) return data | Float::kQuiet;
    if (Float::IsNan(data)) return old;
  }
  if (Float::IsNan(old)) return Float::IsNan(data) ? data | Float::kQuiet : data;
  if (Float::IsNan(data)) return old;
  const int64_t old_rank = Float::Rank(Float::Flushed(old, flushes));
  const int64_t data_rank = Float::Rank(Float::Flushed(data, flushes));
  const bool wants_least = operation == kMin || operation == kMinNumber;
  const bool is_better = wants_least ? data_rank < old_rank : data_rank > old_rank;
  return is_better ? data : old;
}

template <typename Float>
uint64_t SwapIfEqual(uint64_t old, uint64_t data, uint64_t compare, bool flushes) {
  const uint64_t left = Float::Flushed(old, flushes);
  const uint64_t right = Float::Flushed(compare, flushes);
  const bool are_zeros = Float::Magnitude(left | right) == 0;
  const bool are_equal = are_zeros || (left == right && !Float::IsNan(left));
  return Float::Flushed(are_equal ? data : old, flushes);
}

template <typename Float, FloatAtomic kOperation, int kFlushing>
uint64_t UpdateFloat(uint64_t old, uint64_t data, uint64_t compare) {
  constexpr bool kFlushes = (kFlushing & AtomicRule::kFlushesInputs) != 0;
  if constexpr (Float::kWidth == 16) {
    const uint64_t low = AddFloats<Float>(Low(old, 16), Low(data, 16), kFlushing);
    return low | (AddFloats<Float>(old >> 16, data >> 16, kFlushing) << 16);
  } else if constexpr (kOperation == FloatAtomic::kAdd) {
    return AddFloats<Float>(old, data, kFlushing);
  } else if constexpr (kOperation == FloatAtomic::kCompareSwap) {
    return SwapIfEqual<Float>(old, data, compare, kFlushes);
  } else {
    return ChooseFloat<Float>(old, data, kOperation, kFlushes);
  }
}

template <typename Word, IntegerAtomic kOperation>
constexpr AtomicRule IntegerRule(std::string_view name) {
  using enum IntegerAtomic;
  return {.name = name,
          .bytes = sizeof(Word),
          .has_second_operand =
              kOperation == kCompareSwap || kOperation == kWrap || kOperation == kMaskOr,
          .functions = {UpdateInteger<Word, kOperation>}};
}

constexpr Denormals DenormalsOf(FloatAtomic operation, int width) {
  if (operation != FloatAtomic::kAdd) return Denormals::kComparison;
  if (width == 16) return Denormals::kPackedAdd;
  return width == 32 ? Denormals::kF32Add : Denormals::kF64Add;
}

template <typename Float, FloatAtomic kOperation>
constexpr AtomicRule FloatRule(std::string_view name) {
  return {.name = name,
          .bytes = std::max(Float::kWidth, 32) / 8,
          .has_second_operand = kOperation == FloatAtomic::kCompareSwap,
          .denormals = DenormalsOf(kOperation, Float::kWidth),
          .element_bits = Float::kWidth,
          .functions = {UpdateFloat<Float, kOperation, AtomicRule::kFlushesNone>,
                        UpdateFloat<Float, kOperation, AtomicRule::kFlushesInputs>,
                        UpdateFloat<Float, kOperation, AtomicRule::kFlushesOutputs>,
                        UpdateFloat<Float, kOperation, AtomicRule::kFlushesBoth>}};
}

constexpr auto kAtomicRules = std::to_array<AtomicRule>({
    IntegerRule<uint32_t, IntegerAtomic::kSwap>("swap_b32"),
    IntegerRule<uint64_t, IntegerAtomic::kSwap>("swap_b64"),
    IntegerRule<uint32_t, IntegerAtomic::kCompareSwap>("cmpswap_b32"),
    IntegerRule<uint64_t, IntegerAtomic::kCompareSwap>("cmpswap_b64"),
    IntegerRule<uint32_t, IntegerAtomic::kAdd>("add_u32"),
    IntegerRule<uint64_t, IntegerAtomic::kAdd>("add_u64"),
    IntegerRule<uint32_t, IntegerAtomic::kSubtract>("sub_u32"),
    IntegerRule<uint64_t, IntegerAtomic::kSubtract>("sub_u64"),
    IntegerRule<uint32_t, IntegerAtomic::kSubtractReversed>("rsub_u32"),
    IntegerRule<uint64_t, IntegerAtomic::kSubtractReversed>("rsub_u64"),
    IntegerRule<uint32_t, IntegerAtomic::kSubtractClamped>("sub_clamp_u32"),
    IntegerRule<uint32_t, IntegerAtomic::kSubtractIfEnough>("cond_sub_u32"),
    IntegerRule<uint32_t, IntegerAtomic::kWrap>("wrap_b32"),
    IntegerRule<uint32_t, IntegerAtomic::kIncrement>("inc_u32"),
    IntegerRule<uint64_t, IntegerAtomic::kIncrement>("inc_u64"),
    IntegerRule<uint32_t, IntegerAtomic::kDecrement>("dec_u32"),
    IntegerRule<uint64_t, IntegerAtomic::kDecrement>("dec_u64"),
    IntegerRule<uint32_t, IntegerAtomic::kSignedMin>("min_i32"),
    IntegerRule<uint64_t, IntegerAtomic::kSignedMin>("min_i64"),
    IntegerRule<uint32_t, IntegerAtomic::kSignedMax>("max_i32"),
    IntegerRule<uint64_t, IntegerAtomic::kSignedMax>("max_i64"),
    IntegerRule<uint32_t, IntegerAtomic::kUnsignedMin>("min_u32"),
    IntegerRule<uint64_t, IntegerAtomic::kUnsignedMin>("min_u64"),
    IntegerRule<uint32_t, IntegerAtomic::kUnsignedMax>("max_u32"),
    IntegerRule<uint64_t, IntegerAtomic::kUnsignedMax>("max_u64"),
    IntegerRule<uint32_t, IntegerAtomic::kAnd>("and_b32"),
    IntegerRule<uint64_t, IntegerAtomic::kAnd>("and_b64"),
    IntegerRule<uint32_t, IntegerAtomic::kOr>("or_b32"),
    IntegerRule<uint64_t, IntegerAtomic::kOr>("or_b64"),
    IntegerRule<uint32_t, IntegerAtomic::kXor>("xor_b32"),
    IntegerRule<uint64_t, IntegerAtomic::kXor>("xor_b64"),
    IntegerRule<uint32_t, IntegerAtomic::kMaskOr>("mskor_b32"),
    IntegerRule<uint64_t, IntegerAtomic::kMaskOr>("mskor_b64"),
    FloatRule<AtomicF16, FloatAtomic::kAdd>("pk_add_f16"),
    FloatRule<AtomicBf16, FloatAtomic::kAdd>("pk_add_bf16"),
    FloatRule<AtomicF32, FloatAtomic::kAdd>("add_f32"),
    FloatRule<AtomicF64, FloatAtomic::kAdd>("add_f64"),
    FloatRule<AtomicF32, FloatAtomic::kMin>("min_f32"),
    FloatRule<AtomicF64, FloatAtomic::kMin>("min_f64"),
    FloatRule<AtomicF32, FloatAtomic::kMax>("max_f32"),
    FloatRule<AtomicF64, FloatAtomic::kMax>("max_f64"),
    FloatRule<AtomicF32, FloatAtomic::kMinNumber>("min_num_f32"),
    FloatRule<AtomicF64, FloatAtomic::kMinNumber>("min_num_f64"),
    FloatRule<AtomicF32, FloatAtomic::kMaxNumber>("max_num_f32"),
    FloatRule<AtomicF64, FloatAtomic::kMaxNumber>("max_num_f64"),
    FloatRule<AtomicF32, FloatAtomic::kCompareSwap>("cmpswap_f32"),
    FloatRule<AtomicF64, FloatAtomic::kCompareSwap>("cmpswap_f64"),
});

// gfx9 gives an integer atomic in memory no type, and marks the wide one with _x2.
std::string WithType(std::string_view name) {
  const std::string_view bits = name.ends_with("_x2") ? "64" : "32";
  std::string_view stem = Before(name, "_x2");
  if (IsOneOf(stem, {"swap", "cmpswap", "and", "or", "xor"})) return Format("{}_b{}", stem, bits);
  if (IsOneOf(stem, {"add", "sub", "inc", "dec"})) return Format("{}_u{}", stem, bits);
  if (IsOneOf(stem, {"smin", "smax"})) return Format("{}_i{}", stem.substr(1), bits);
  if (IsOneOf(stem, {"umin", "umax"})) return Format("{}_u{}", stem.substr(1), bits);
  return std::string(name);
}

std::string ModernName(std::string_view name) {
  if (Consume(name, "wrxchg_") || Consume(name, "storexchg_")) return Format("swap_{}", name);
  if (Consume(name, "cmpst_") || Consume(name, "cmpstore_")) return Format("cmpswap_{}", name);
  if (Consume(name, "csub_")) return Format("sub_clamp_{}", name);
  return WithType(name);
}

int FlushingByMode(FloatMode mode, int width) {
  const int inputs = mode.flushes_inputs(width) ? AtomicRule::kFlushesInputs : 0;
  const int outputs = mode.flushes_outputs(width) ? AtomicRule::kFlushesOutputs : 0;
  return inputs | outputs;
}

// LDS follows the MODE register. The caches, where other atomics are done, mostly do not.
int FlushingOf(const AccessForm& form, Space space, FloatMode mode) {
  const AtomicRule& rule = *form.atomic;
  const bool is_in_lds = space == Space::kLds;
  switch (rule.denormals) {
    case Denormals::kNotFloat:
    case Denormals::kF64Add:
      return AtomicRule::kFlushesNone;
    case Denormals::kF32Add:
      if (!is_in_lds && form.generation < 12) return AtomicRule::kFlushesInputs;
      break;
    case Denormals::kComparison:
      if (form.generation == 11) return FlushingByMode(mode, rule.element_bits);
      break;
    case Denormals::kPackedAdd:
      break;
  }
  return is_in_lds ? FlushingByMode(mode, rule.element_bits) : AtomicRule::kFlushesNone;
}

}  // namespace

const AtomicRule* FindAtomicRule(std::string_view name) {
  const std::string modern = ModernName(name);
  const auto found = std::ranges::find(kAtomicRules, modern, &AtomicRule::name);
  return found == kAtomicRules.end() ? nullptr : &*found;
}

AtomicFunction AtomicFunctionFor(const AccessForm& form, Space space, FloatMode mode) {
  return form.atomic->functions[FlushingOf(form, space, mode)];
}

}  // namespace kw::emulator

// The loop over a wave's lanes, and the templates that make one from a function of one lane.
// rule.h shows their use.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "emulator/state/host_simd.h"
#include "emulator/state/wave.h"
#include "hardware/amd_targets.h"

namespace kw::emulator {

struct Float16 {
  uint16_t bits = 0;
};
struct Bfloat16 {
  uint16_t bits = 0;
};

template <size_t kCount>
using Words = std::array<uint32_t, kCount>;

template <typename T>
struct Old {
  T value;
};

// An integer result, which wraps around to a T, or under `clamp` saturates.
template <typename T>
struct Saturable {
  int64_t exact = 0;
};

// A result with a bit for a second destination, which is a mask.
template <typename T>
struct WithFlag {
  T value;
  bool flag = false;
};

// Those that a rule may apply itself. A mask has bit i for the printed source i.
struct VectorModifiers {
  uint8_t op_sel = 0;         // As printed, so the destination's bit follows those of the sources.
  uint8_t op_sel_hi = 0b111;  // Where it is not printed, `prepare` may set another default.
  uint8_t neg_lo = 0;
  uint8_t neg_hi = 0;
  uint8_t negated = 0;  // These two are of Words<N>.
  uint8_t absolute = 0;
  uint8_t byte_sel = 0;  // These two are for `prepare` to set.
  uint8_t truth_table = 0;
  bool clamp = false;
};

struct LaneContext {
  int lane = 0;
  int lane_count = kMostLanes;
  FloatMode mode;
  VectorModifiers modifiers;
  uint8_t generation = 0;
  MatrixUnit matrix_unit = MatrixUnit::kNone;  // It tells the members of a generation apart.
};

inline constexpr size_t kMostParameters = 5;
inline constexpr size_t kMostResultWords = 32;

// What a loop works on.
struct LaneInputs {
  // The first register of each parameter. A 16-bit value is in the low half, beside bits that mean
  // nothing, and a bool is zero or not.
  std::array<const Lanes*, kMostParameters> sources;
  LaneContext context;
};

// `result` overlaps no source. A 16-bit value is written with zeros above it, and a bool as 0 or
// all ones. The flag of a WithFlag follows the registers of its value.
using LaneLoop = void (*)(const LaneInputs& inputs, Lanes* __restrict result);

struct LaneType {
  enum class Kind : uint8_t { kNone, kUnsigned, kSigned, kFloat, kBfloat, kWords, kMask };

  constexpr bool is_float() const { return kind == Kind::kFloat || kind == Kind::kBfloat; }
  constexpr int words() const { return (bits + 31) / 32; }

  Kind kind = Kind::kNone;
  bool is_old = false;
  uint16_t bits = 0;
};

struct RuleSignature {
  LaneType result;
  bool gives_flag = false;
  std::array<LaneType, kMostParameters> parameters{};
};

// How a T lies in registers.
template <typename T>
struct LaneAccess {
  using Narrow = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;

  static constexpr LaneType::Kind KindOf() {
    if (std::is_same_v<T, Bfloat16>) return LaneType::Kind::kBfloat;
    if (!std::is_integral_v<T>) return LaneType::Kind::kFloat;
    return std::is_signed_v<T> ? LaneType::Kind::kSigned : LaneType::Kind::kUnsigned;
  }
  static constexpr LaneType kType{.kind = KindOf(), .bits = 8 * sizeof(T)};

  KW_INLINE static T Load(const Lanes* source, int lane) {
    if constexpr (sizeof(T) == 8)
      return std::bit_cast<T>(source[0][lane] | (uint64_t{source[1][lane]} << 32));
    else
      return std::bit_cast<T>(static_cast<Narrow>(source[0][lane]));
  }
  KW_INLINE static void Store(Lanes* result, int lane, T value) {
    if constexpr (sizeof(T) == 8) {
      result[0][lane] = U32(std::bit_cast<uint64_t>(value));
      result[1][lane] = U32(std::bit_cast<uint64_t>(value) >> 32);
    } else {
      result[0][lane] = std::bit_cast<Narrow>(value);
    }
  }
};

template <>
struct LaneAccess<bool> {
  static constexpr LaneType kType{.kind = LaneType::Kind::kMask, .bits = 1};

  KW_INLINE static bool Load(const Lanes* source, int lane) { return source[0][lane] != 0; }
  KW_INLINE static void Store(Lanes* result, int lane, bool value) {
    result[0][lane] = value ? UINT32_MAX : 0;
  }
};

template <size_t kCount>
struct LaneAccess<Words<kCount>> {
  static constexpr LaneType kType{.kind = LaneType::Kind::kWords, .bits = 32 * kCount};

  KW_INLINE static Words<kCount> Load(const Lanes* source, int lane) {
    Words<kCount> words;
    for (size_t i = 0; i < kCount; ++i) words[i] = source[i][lane];
    return words;
  }
  KW_INLINE static void Store(Lanes* result, int lane, const Words<kCount>& words) {
    for (size_t i = 0; i < kCount; ++i) result[i][lane] = words[i];
  }
};

template <typename T>
struct LaneAccess<Old<T>> {
  static constexpr LaneType kType{
      .kind = LaneAccess<T>::kType.kind, .is_old = true, .bits = LaneAccess<T>::kType.bits};

  KW_INLINE static Old<T> Load(const Lanes* source, int lane) {
    return {LaneAccess<T>::Load(source, lane)};
  }
};

template <>
struct LaneAccess<LaneContext> {
  static constexpr LaneType kType{};
};

// How a function's result is stored.
template <typename T>
struct LaneResult {
  static constexpr LaneType kType = LaneAccess<T>::kType;
  static constexpr bool kHasFlag = false;
  static constexpr bool kCanSaturate = false;

  template <bool kSaturates>
  KW_INLINE static void Store(Lanes* result, int lane, const T& value) {
    LaneAccess<T>::Store(result, lane, value);
  }
};

template <typename T>
struct LaneResult<Saturable<T>> : LaneResult<T> {
  static constexpr bool kCanSaturate = true;

  template <bool kSaturates>
  KW_INLINE static void Store(Lanes* result, int lane, Saturable<T> value) {
    using Limits = std::numeric_limits<T>;
    if (kSaturates) value.exact = std::clamp<int64_t>(value.exact, Limits::min(), Limits::max());
    LaneAccess<T>::Store(result, lane, static_cast<T>(value.exact));
  }
};

template <typename T>
struct LaneResult<WithFlag<T>> : LaneResult<T> {
  static constexpr bool kHasFlag = true;

  template <bool kSaturates>
  KW_INLINE static void Store(Lanes* result, int lane, const WithFlag<T>& both) {
    LaneResult<T>::template Store<kSaturates>(result, lane, both.value);
    LaneAccess<bool>::Store(result + LaneResult<T>::kType.words(), lane, both.flag);
  }
};

template <typename Signature>
inline constexpr RuleSignature kSignatureOf;

template <typename Return, typename... Parameters>
inline constexpr RuleSignature kSignatureOf<Return(Parameters...)>{
    .result = LaneResult<Return>::kType,
    .gives_flag = LaneResult<Return>::kHasFlag,
    .parameters = {LaneAccess<std::remove_cvref_t<Parameters>>::kType...}};

// 32 or 64, in a form from which the compiler sees that a loop has no remainder.
KW_INLINE int WholeLanes(int lane_count) { return lane_count & (32 | 64); }

template <typename Function, typename Call = decltype(&Function::operator())>
struct LoopOver;

template <typename Function, typename Return, typename... Parameters>
struct LoopOver<Function, Return (Function::*)(Parameters...) const> {
  static constexpr RuleSignature kSignature = kSignatureOf<Return(Parameters...)>;
  static constexpr bool kCanSaturate = LaneResult<Return>::kCanSaturate;

  template <bool kSaturates>
  KW_INLINE static void Run(const LaneInputs& inputs, Lanes* __restrict result) {
    RunWith<kSaturates>(inputs, result, std::index_sequence_for<Parameters...>());
  }

 private:
  template <typename T>
  KW_INLINE static T Load(const Lanes* const& source, const LaneContext& context) {
    if constexpr (std::is_same_v<T, LaneContext>)
      return context;
    else
      return LaneAccess<T>::Load(source, context.lane);
  }

  template <bool kSaturates, size_t... kIndex>
  [[gnu::flatten]] KW_INLINE static void RunWith(const LaneInputs& inputs, Lanes* __restrict result,
                                                 std::index_sequence<kIndex...> /*indices*/) {
    LaneContext context = inputs.context;
    const int lane_count = WholeLanes(context.lane_count);
    for (int lane = 0; lane < lane_count; ++lane) {
      context.lane = lane;
      const Return value =
          Function()(Load<std::remove_cvref_t<Parameters>>(inputs.sources[kIndex], context)...);
      LaneResult<Return>::template Store<kSaturates>(result, lane, value);
    }
  }
};

// A function as a type, as a lambda is.
template <auto kFunction, typename Pointer = decltype(kFunction)>
struct Calling;

template <auto kFunction, typename Return, typename... Parameters>
struct Calling<kFunction, Return (*)(Parameters...)> {
  [[gnu::flatten]] KW_INLINE Return operator()(Parameters... parameters) const {
    return kFunction(parameters...);
  }
};

}  // namespace kw::emulator

// Whole registers to and from scalars, masks and each other. Each loop is over 32 lanes, which the
// compiler turns into a few vector instructions, and is done once or twice.
#pragma once

#include <array>
#include <cstdint>

#include "emulator/state/bits.h"
#include "emulator/state/host_simd.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace kw::emulator {

inline constexpr int kLanesInWord = 32;  // Of a mask.

inline constexpr std::array<uint32_t, kLanesInWord> kLaneBits = [] {
  std::array<uint32_t, kLanesInWord> bits{};
  for (int lane = 0; lane < kLanesInWord; ++lane) bits[lane] = 1U << lane;
  return bits;
}();

// Calls `visit` with the number of the first lane of each 32.
KW_INLINE void ForEachWord(int lane_count, const auto& visit) {
  visit(0);
  if (lane_count > kLanesInWord) visit(kLanesInWord);
}

// A lambda is compiled for the plain host unless it is inlined.
#define KW_INLINE_LAMBDA __attribute__((always_inline))

KW_INLINE void Broadcast(uint32_t value, int lane_count, Lanes& to) {
  ForEachWord(lane_count, [&](int first) KW_INLINE_LAMBDA {
    for (int i = 0; i < kLanesInWord; ++i) to[first + i] = value;
  });
}

// A lane is zero unless it is in `mask`.
KW_INLINE void ExpandMask(LaneMask mask, int lane_count, Lanes& to) {
  ForEachWord(lane_count, [&](int first) KW_INLINE_LAMBDA {
    for (int i = 0; i < kLanesInWord; ++i) to[first + i] = U32(mask >> first) & kLaneBits[i];
  });
}

// Each lane must be zero or all ones.
KW_INLINE LaneMask PackMask(const Lanes& from, int lane_count) {
  LaneMask mask = 0;
  ForEachWord(lane_count, [&](int first) KW_INLINE_LAMBDA {
    uint32_t word = 0;
    for (int i = 0; i < kLanesInWord; ++i) word |= from[first + i] & kLaneBits[i];
    mask |= LaneMask{word} << first;
  });
  return mask;
}

KW_INLINE void CopyAllLanes(const Lanes& __restrict from, int lane_count, Lanes& __restrict to) {
  ForEachWord(lane_count, [&](int first) KW_INLINE_LAMBDA {
    __builtin_memcpy(&to[first], &from[first], kLanesInWord * sizeof(uint32_t));
  });
}

// The other lanes of `to` stay as they are, and in these the bits of `kept` do.
KW_INLINE void CopyLanes(const Lanes& __restrict from, LaneMask lanes, int lane_count,
                         Lanes& __restrict to, uint32_t kept = 0) {
  for (int first = 0; first < lane_count; first += kLanesInWord) {
    const uint32_t word = U32(lanes >> first);
    for (int i = 0; i < kLanesInWord; ++i) {
      const uint32_t changed = (word & kLaneBits[i]) != 0 ? ~kept : 0;
      to[first + i] ^= (to[first + i] ^ from[first + i]) & changed;
    }
  }
}

#ifdef __x86_64__
// For loops that are written in AVX2. `first` is a multiple of 8.
KW_WIDE KW_INLINE __m256i LoadEight(const Lanes& from, int first) {
  return _mm256_load_si256(reinterpret_cast<const __m256i*>(&from[first]));
}
KW_WIDE KW_INLINE void StoreEight(__m256i values, Lanes& to, int first) {
  _mm256_store_si256(reinterpret_cast<__m256i*>(&to[first]), values);
}
#endif

}  // namespace kw::emulator

// Arithmetic on integers.
#include <algorithm>

#include "emulator/vector/rule.h"

namespace kw::emulator {
namespace {

template <typename T>
Saturable<T> Sum(T a, T b) {
  return {int64_t{a} + b};
}

template <typename T>
Saturable<T> Difference(T a, T b) {
  return {int64_t{a} - b};
}

template <typename T>
Saturable<T> ReversedDifference(T a, T b) {
  return Difference(b, a);
}

template <typename Factor, typename T>
Saturable<T> MultiplyAdd(Factor a, Factor b, T c) {
  return {(int64_t{a} * b) + c};
}

// The flag is worked out in 32 bits, since the host's vectors then hold twice as many lanes.
using WithCarry = WithFlag<Saturable<uint32_t>>;

WithCarry AddWithCarry(uint32_t a, uint32_t b, bool carry) {
  const uint32_t sum = a + b + uint32_t{carry};
  return {.value = {int64_t{a} + b + int64_t{carry}}, .flag = carry ? sum <= a : sum < a};
}

WithCarry SubtractWithBorrow(uint32_t a, uint32_t b, bool borrow) {
  return {.value = {int64_t{a} - b - int64_t{borrow}}, .flag = borrow ? a <= b : a < b};
}

int64_t I24(uint32_t bits) { return I32(bits << 8) >> 8; }
int64_t U24(uint32_t bits) { return bits & 0xFF'FFFF; }

// The flag is bit 64 of the exact sum.
WithFlag<uint64_t> MultiplyAddU64(uint32_t a, uint32_t b, uint64_t c, const LaneContext& context) {
  const uint64_t sum = (uint64_t{a} * b) + c;
  const bool overflows = sum < c;
  return {.value = overflows && context.modifiers.clamp ? UINT64_MAX : sum, .flag = overflows};
}

// Here that bit is the exact sum's sign.
WithFlag<int64_t> MultiplyAddI64(int32_t a, int32_t b, int64_t c, const LaneContext& context) {
  const int64_t product = int64_t{a} * b;
  const int64_t sum = I64(static_cast<uint64_t>(product) + static_cast<uint64_t>(c));
  const bool overflows = ((sum ^ product) & (sum ^ c)) < 0;
  const int64_t limit = c < 0 ? INT64_MIN : INT64_MAX;
  return {.value = overflows && context.modifiers.clamp ? limit : sum,
          .flag = (sum < 0) != overflows};
}

template <typename T>
T Least(T a, T b) {
  return std::min(a, b);
}

template <typename T>
T Greatest(T a, T b) {
  return std::max(a, b);
}

// v_min3 and its kin: one choice between the first two sources, and another with the third.
template <typename T, T (*kFirst)(T, T), T (*kSecond)(T, T)>
T ChooseTwice(T a, T b, T c) {
  return kSecond(kFirst(a, b), c);
}

template <typename T>
constexpr auto kLeastOfThree = ChooseTwice<T, Least<T>, Least<T>>;

template <typename T>
constexpr auto kGreatestOfThree = ChooseTwice<T, Greatest<T>, Greatest<T>>;

template <typename T>
T Median(T a, T b, T c) {
  return Greatest(Least(a, b), Least(Greatest(a, b), c));
}

uint32_t Distance(uint32_t a, uint32_t b) { return a > b ? a - b : b - a; }

// The sum of the distances between fields of `kWidth` bits. A masked sum leaves out those that are
// zero in `reference`.
template <int kWidth, bool kIsMasked = false>
int64_t SumOfDistances(uint32_t a, uint32_t reference) {
  uint32_t sum = 0;
  for (int shift = 0; shift < 32; shift += kWidth) {
    const uint32_t field = U32(Low(reference >> shift, kWidth));
    if (!kIsMasked || field != 0) sum += Distance(U32(Low(a >> shift, kWidth)), field);
  }
  return sum;
}

template <int kWidth, bool kIsMasked = false>
Saturable<uint32_t> Sad(uint32_t a, uint32_t b, uint32_t c) {
  return {SumOfDistances<kWidth, kIsMasked>(a, b) + c};
}

// Four sums, for the windows of 4 bytes that start at bytes 0 to 3 of `a`.
template <bool kIsMasked>
uint64_t QuadSad16(uint64_t a, uint32_t b, uint64_t c) {
  uint64_t sums = 0;
  for (int i = 0; i < 4; ++i) {
    const uint64_t sum = SumOfDistances<8, kIsMasked>(U32(a >> (8 * i)), b) + (c >> (16 * i));
    sums |= Low(sum, 16) << (16 * i);
  }
  return sums;
}

Words<4> MaskedQuadSad32(uint64_t a, uint32_t b, Words<4> sums) {
  for (int i = 0; i < 4; ++i) sums[i] += U32(SumOfDistances<8, true>(U32(a >> (8 * i)), b));
  return sums;
}

// The lowest bit of each byte of `c` says whether a half is rounded up.
uint32_t AverageBytes(uint32_t a, uint32_t b, uint32_t c) {
  uint32_t averages = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    const uint32_t sum = U32(Low(a >> shift, 8) + Low(b >> shift, 8) + Low(c >> shift, 1));
    averages |= (sum / 2) << shift;
  }
  return averages;
}

// Saturates both to a `Byte`.
template <typename Byte>
uint16_t PackBytes(int32_t low, int32_t high) {
  using Limits = std::numeric_limits<Byte>;
  const auto narrow = [](int32_t value) {
    return Low(std::clamp<int32_t>(value, Limits::min(), Limits::max()), 8);
  };
  return static_cast<uint16_t>(narrow(low) | (narrow(high) << 8));
}

template <typename Byte>
uint16_t ShiftAndPack(int32_t a, int32_t b, uint32_t count) {
  return PackBytes<Byte>(a >> (count % 32), b >> (count % 32));
}

constexpr auto kRows = std::to_array<Rule>({
    Row<Sum<uint16_t>>("v_add_u16 v_add_nc_u16"),
    Row<Sum<int16_t>>("v_add_i16 v_add_nc_i16"),
    Row<Sum<uint32_t>>("v_add_u32 v_add_nc_u32"),
    Row<Sum<int32_t>>("v_add_i32 v_add_nc_i32"),
    Row<Difference<uint16_t>>("v_sub_u16 v_sub_nc_u16"),
    Row<Difference<int16_t>>("v_sub_i16 v_sub_nc_i16"),
    Row<Difference<uint32_t>>("v_sub_u32 v_sub_nc_u32"),
    Row<Difference<int32_t>>("v_sub_i32 v_sub_nc_i32"),
    Row<ReversedDifference<uint16_t>>("v_subrev_u16"),
    Row<ReversedDifference<uint32_t>>("v_subrev_u32 v_subrev_nc_u32"),
    Row("v_add3_u32", [](uint32_t a, uint32_t b, uint32_t c) { return a + b + c; }),
    Row("v_xad_u32", [](uint32_t a, uint32_t b, uint32_t c) { return (a ^ b) + c; }),
    Row("v_add_lshl_u32", [](uint32_t a, uint32_t b, uint32_t c) { return (a + b) << (c % 32); }),
    Row("v_lshl_add_u32", [](uint32_t a, uint32_t b, uint32_t c) { return (a << (b % 32)) + c; }),
    Row("v_lshl_add_u64", [](uint64_t a, uint32_t b, uint64_t c) { return (a << (b % 8)) + c; }),

    Row("v_add_co_u32", [](uint32_t a, uint32_t b) { return AddWithCarry(a, b, false); }),
    Row("v_sub_co_u32", [](uint32_t a, uint32_t b) { return SubtractWithBorrow(a, b, false); }),
    Row("v_subrev_co_u32", [](uint32_t a, uint32_t b) { return SubtractWithBorrow(b, a, false); }),
    Row<AddWithCarry>("v_addc_co_u32 v_add_co_ci_u32"),
    Row<SubtractWithBorrow>("v_subb_co_u32 v_sub_co_ci_u32"),
    Row("v_subbrev_co_u32 v_subrev_co_ci_u32",
        [](uint32_t a, uint32_t b, bool borrow) { return SubtractWithBorrow(b, a, borrow); }),

    Row("v_mul_lo_u16", [](uint16_t a, uint16_t b) { return static_cast<uint16_t>(U32(a) * b); }),
    Row("v_mul_lo_u32", [](uint32_t a, uint32_t b) { return a * b; }),
    Row("v_mul_hi_u32", [](uint32_t a, uint32_t b) { return U32((uint64_t{a} * b) >> 32); }),
    Row("v_mul_hi_i32", [](int32_t a, int32_t b) { return I32((int64_t{a} * b) >> 32); }),
    Row("v_mul_u32_u24",
        [](uint32_t a, uint32_t b) { return Saturable<uint32_t>{U24(a) * U24(b)}; }),
    Row("v_mul_i32_i24",
        [](uint32_t a, uint32_t b) { return Saturable<int32_t>{I24(a) * I24(b)}; }),
    Row("v_mul_hi_u32_u24", [](uint32_t a, uint32_t b) { return U32((U24(a) * U24(b)) >> 32); }),
    Row("v_mul_hi_i32_i24", [](uint32_t a, uint32_t b) { return I32((I24(a) * I24(b)) >> 32); }),

    Row<MultiplyAdd<uint16_t, uint16_t>>("v_mad_u16 v_mad_legacy_u16"),
    Row<MultiplyAdd<int16_t, int16_t>>("v_mad_i16 v_mad_legacy_i16"),
    Row<MultiplyAdd<uint16_t, uint32_t>>("v_mad_u32_u16"),
    Row<MultiplyAdd<int16_t, int32_t>>("v_mad_i32_i16"),
    Row("v_mad_u32_u24",
        [](uint32_t a, uint32_t b, uint32_t c) { return MultiplyAdd(U24(a), U24(b), c); }),
    Row("v_mad_i32_i24",
        [](uint32_t a, uint32_t b, int32_t c) { return MultiplyAdd(I24(a), I24(b), c); }),
    Row<MultiplyAddU64>("v_mad_u64_u32 v_mad_co_u64_u32", {.owns_clamp = true}),
    Row<MultiplyAddI64>("v_mad_i64_i32 v_mad_co_i64_i32", {.owns_clamp = true}),

    Row<Least<uint16_t>>("v_min_u16"),
    Row<Least<int16_t>>("v_min_i16"),
    Row<Least<uint32_t>>("v_min_u32"),
    Row<Least<int32_t>>("v_min_i32"),
    Row<Greatest<uint16_t>>("v_max_u16"),
    Row<Greatest<int16_t>>("v_max_i16"),
    Row<Greatest<uint32_t>>("v_max_u32"),
    Row<Greatest<int32_t>>("v_max_i32"),
    Row<kLeastOfThree<uint16_t>>("v_min3_u16"),
    Row<kLeastOfThree<int16_t>>("v_min3_i16"),
    Row<kLeastOfThree<uint32_t>>("v_min3_u32"),
    Row<kLeastOfThree<int32_t>>("v_min3_i32"),
    Row<kGreatestOfThree<uint16_t>>("v_max3_u16"),
    Row<kGreatestOfThree<int16_t>>("v_max3_i16"),
    Row<kGreatestOfThree<uint32_t>>("v_max3_u32"),
    Row<kGreatestOfThree<int32_t>>("v_max3_i32"),
    Row<Median<uint16_t>>("v_med3_u16"),
    Row<Median<int16_t>>("v_med3_i16"),
    Row<Median<uint32_t>>("v_med3_u32"),
    Row<Median<int32_t>>("v_med3_i32"),
    Row<ChooseTwice<uint32_t, Least, Greatest>>("v_minmax_u32"),
    Row<ChooseTwice<int32_t, Least, Greatest>>("v_minmax_i32"),
    Row<ChooseTwice<uint32_t, Greatest, Least>>("v_maxmin_u32"),
    Row<ChooseTwice<int32_t, Greatest, Least>>("v_maxmin_i32"),

    Row<Sad<8>>("v_sad_u8"),
    Row<Sad<16>>("v_sad_u16"),
    Row<Sad<32>>("v_sad_u32"),
    Row<Sad<8, /*kIsMasked=*/true>>("v_msad_u8"),
    Row("v_sad_hi_u8",
        [](uint32_t a, uint32_t b, uint32_t c) {
          return Saturable<uint32_t>{(SumOfDistances<8>(a, b) << 16) + c};
        }),
    Row<QuadSad16</*kIsMasked=*/false>>("v_qsad_pk_u16_u8"),
    Row<QuadSad16</*kIsMasked=*/true>>("v_mqsad_pk_u16_u8"),
    Row<MaskedQuadSad32>("v_mqsad_u32_u8", {.suits_any_rounding = true}),
    Row<AverageBytes>("v_lerp_u8"),

    Row("v_sat_pk_u8_i16",
        [](uint32_t a) { return PackBytes<uint8_t>(I32(a << 16) >> 16, I32(a) >> 16); }),
    Row<ShiftAndPack<uint8_t>>("v_ashr_pk_u8_i32"),
    Row<ShiftAndPack<int8_t>>("v_ashr_pk_i8_i32"),
});

}  // namespace

void AddIntegerRules(RuleTable& table) { table.Add(kRows); }

}  // namespace kw::emulator

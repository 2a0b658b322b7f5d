// Moves, logic, shifts and fields of bits.
#include <bit>
#include <functional>

#include "emulator/vector/lane_moves.h"
#include "emulator/vector/pseudorandom.h"
#include "emulator/vector/rule.h"

namespace kw::emulator {
namespace {

template <typename T>
T Same(T a) {
  return a;
}

template <typename T>
T Inverted(T a) {
  return static_cast<T>(~a);
}

template <typename T, typename Operator>
T Combined(T a, T b) {
  return static_cast<T>(Operator()(a, b));
}

// The count comes first, and only as many of its bits are used as the width needs.
template <typename T>
using ShiftCount = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;

template <typename T>
T ShiftedLeft(ShiftCount<T> count, T value) {
  return static_cast<T>(value << (count % uint32_t{8 * sizeof(T)}));
}

template <typename T>
T ShiftedRight(ShiftCount<T> count, T value) {
  return static_cast<T>(value >> (count % uint32_t{8 * sizeof(T)}));
}

uint32_t LowOnes(uint32_t count) { return (1U << (count % 32)) - 1; }

uint32_t ExtractUnsigned(uint32_t a, uint32_t offset, uint32_t width) {
  return (a >> (offset % 32)) & LowOnes(width);
}

uint32_t ExtractSigned(int32_t a, uint32_t offset, uint32_t width) {
  const uint32_t field = U32(a >> (offset % 32)) & LowOnes(width);
  const uint32_t sign = (LowOnes(width) + 1) / 2;
  return (field ^ sign) - sign;
}

uint32_t Mixed(uint32_t mask, uint32_t where_set, uint32_t where_clear) {
  return (mask & where_set) | (~mask & where_clear);
}

// The 32 bits from `count` on, of the pair high:low. Two steps make a count of 0 need no branch.
uint32_t AlignBits(uint32_t high, uint32_t low, uint32_t count) {
  return (low >> (count % 32)) | ((high << 1) << (31 - (count % 32)));
}

// A selector of v_perm_b32 from 0 to 7 names a byte of high:low. From 8 to 11 it fills the byte
// with the sign of one of their four halves, 12 gives 0, and the rest 0xFF.
constexpr uint8_t kFirstSignSelector = 8;
constexpr uint8_t kZeroSelector = 12;

uint32_t PermuteBytes(uint32_t high, uint32_t low, uint32_t selectors) {
  const auto select = [&](int shift) {
    const uint32_t selector = (selectors >> shift) & 0xFF;
    const bool is_sign = selector >= kFirstSignSelector;
    const uint32_t index = is_sign ? (2 * selector) + 1 : selector;
    uint32_t byte = ((index & 4) != 0 ? high : low) >> (8 * (index % 4));
    if (is_sign) byte = U32(I32(byte << 24) >> 31);
    if (selector >= kZeroSelector) byte = selector == kZeroSelector ? 0 : 0xFF;
    return (byte & 0xFF) << shift;
  };
  return select(0) | select(8) | select(16) | select(24);
}

#ifdef __x86_64__
// The same for 32 bytes at a time. Kernels pack 16-bit numbers with it in their inner loops, and no
// compiler finds the host's own shuffle of bytes in the form above.
KW_WIDE void ShuffleBytes(const LaneInputs& inputs, Lanes* __restrict result) {
  constexpr int kWidth = 8;
  constexpr int kHighBitToSign = 5;
  const __m256i first_byte_of_lane = _mm256_setr_epi32(0, 0x04040404, 0x08080808, 0x0C0C0C0C, 0,
                                                       0x04040404, 0x08080808, 0x0C0C0C0C);
  const __m256i zero_selector = _mm256_set1_epi8(kZeroSelector);
  for (int first = 0; first < inputs.context.lane_count; first += kWidth) {
    const __m256i high = LoadEight(*inputs.sources[0], first);
    const __m256i low = LoadEight(*inputs.sources[1], first);
    const __m256i selector =
        _mm256_min_epu8(LoadEight(*inputs.sources[2], first), _mm256_set1_epi8(kZeroSelector + 1));
    const __m256i is_sign = _mm256_cmpgt_epi8(selector, _mm256_set1_epi8(kFirstSignSelector - 1));
    const __m256i sign_index =
        _mm256_or_si256(_mm256_add_epi8(selector, selector), _mm256_set1_epi8(1));
    const __m256i index = _mm256_blendv_epi8(selector, sign_index, is_sign);
    const __m256i place =
        _mm256_or_si256(_mm256_and_si256(index, _mm256_set1_epi8(3)), first_byte_of_lane);
    __m256i bytes =
        _mm256_blendv_epi8(_mm256_shuffle_epi8(low, place), _mm256_shuffle_epi8(high, place),
                           _mm256_slli_epi32(index, kHighBitToSign));
    bytes = _mm256_blendv_epi8(bytes, _mm256_cmpgt_epi8(_mm256_setzero_si256(), bytes), is_sign);
    bytes = _mm256_andnot_si256(_mm256_cmpeq_epi8(selector, zero_selector), bytes);
    StoreEight(_mm256_or_si256(bytes, _mm256_cmpgt_epi8(selector, zero_selector)), *result, first);
  }
}
#endif

LaneLoop PermuteBytesLoop() {
#ifdef __x86_64__
  if (HasWideVectors()) return ShuffleBytes;
#endif
  return HostForms<LoopOver<Calling<PermuteBytes>>::Run</*kSaturates=*/false>>::Plain;
}

uint32_t ReverseBits(uint32_t bits) {
  const auto swap_groups = [&](int width, uint32_t low_groups) {
    bits = ((bits >> width) & low_groups) | ((bits & low_groups) << width);
  };
  swap_groups(1, 0x5555'5555);
  swap_groups(2, 0x3333'3333);
  swap_groups(4, 0x0F0F'0F0F);
  return __builtin_bswap32(bits);
}

// These give -1 if no bit ends the run.
int32_t LeadingZeros(uint32_t a) { return a == 0 ? -1 : std::countl_zero(a); }
int32_t TrailingZeros(uint32_t a) { return a == 0 ? -1 : std::countr_zero(a); }
int32_t LeadingSigns(int32_t a) { return LeadingZeros(a < 0 ? ~a : a); }

// `mask` stands for the 32 lanes from kFirstLane. It counts those that are below this lane.
template <int kFirstLane>
uint32_t CountLowerLanes(uint32_t mask, uint32_t addend, const LaneContext& context) {
  const int lower_lanes = std::max(context.lane - kFirstLane, 0);
  if (lower_lanes < 32) mask &= LowOnes(lower_lanes);
  return std::popcount(mask) + addend;
}

// The bits of a, b and c, from the highest, are an index into the truth table.
template <typename T>
T ByTruthTable(T a, T b, T c, const LaneContext& context) {
  const auto entry = [&](int index) {
    return 0U - ((context.modifiers.truth_table >> index) & 1U);
  };
  const auto by_c = [&](int first) { return Mixed(c, entry(first + 1), entry(first)); };
  return static_cast<T>(Mixed(a, Mixed(b, by_c(6), by_c(4)), Mixed(b, by_c(2), by_c(0))));
}

bool TakeTruthTable(const Processor& /*processor*/, Statement& statement,
                    VectorModifiers& modifiers) {
  modifiers.truth_table = statement.TakeInteger("bitop3").value_or(0);
  return true;
}

// Their sources are floats only so that they take abs and neg.
constexpr RuleTraits kMovesBits{.input_denormals = Denormals::kKept};

constexpr auto kRows = std::to_array<Rule>({
    Row(
        "v_mov_b16", [](Float16 a) { return a.bits; }, kMovesBits),
    Row<Same<uint32_t>>("v_mov_b32 v_movreld_b32 v_movrels_b32 v_movrelsd_b32 "
                        "v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32"),
    Row<Same<uint64_t>>("v_mov_b64"),
    Row(
        "v_cndmask_b16", [](Float16 a, Float16 b, bool is_set) { return is_set ? b.bits : a.bits; },
        kMovesBits),
    Row(
        "v_cndmask_b32", [](float a, float b, bool is_set) { return is_set ? Bits(b) : Bits(a); },
        kMovesBits),

    Row<Inverted<uint16_t>>("v_not_b16"),
    Row<Inverted<uint32_t>>("v_not_b32"),
    Row<Combined<uint16_t, std::bit_and<>>>("v_and_b16"),
    Row<Combined<uint32_t, std::bit_and<>>>("v_and_b32"),
    Row<Combined<uint16_t, std::bit_or<>>>("v_or_b16"),
    Row<Combined<uint32_t, std::bit_or<>>>("v_or_b32"),
    Row<Combined<uint16_t, std::bit_xor<>>>("v_xor_b16"),
    Row<Combined<uint32_t, std::bit_xor<>>>("v_xor_b32"),
    Row("v_xnor_b32", [](uint32_t a, uint32_t b) { return ~(a ^ b); }),
    Row("v_or3_b32", [](uint32_t a, uint32_t b, uint32_t c) { return a | b | c; }),
    Row("v_xor3_b32", [](uint32_t a, uint32_t b, uint32_t c) { return a ^ b ^ c; }),
    Row("v_and_or_b32", [](uint32_t a, uint32_t b, uint32_t c) { return (a & b) | c; }),
    Row<ByTruthTable<uint16_t>>("v_bitop3_b16", {.prepare = TakeTruthTable}),
    Row<ByTruthTable<uint32_t>>("v_bitop3_b32", {.prepare = TakeTruthTable}),

    Row<ShiftedLeft<uint16_t>>("v_lshlrev_b16"),
    Row<ShiftedLeft<uint32_t>>("v_lshlrev_b32"),
    Row<ShiftedLeft<uint64_t>>("v_lshlrev_b64"),
    Row<ShiftedRight<uint16_t>>("v_lshrrev_b16"),
    Row<ShiftedRight<uint32_t>>("v_lshrrev_b32"),
    Row<ShiftedRight<uint64_t>>("v_lshrrev_b64"),
    Row<ShiftedRight<int16_t>>("v_ashrrev_i16"),
    Row<ShiftedRight<int32_t>>("v_ashrrev_i32"),
    Row<ShiftedRight<int64_t>>("v_ashrrev_i64"),
    Row("v_lshl_or_b32", [](uint32_t a, uint32_t b, uint32_t c) { return (a << (b % 32)) | c; }),

    Row<ExtractUnsigned>("v_bfe_u32"),
    Row<ExtractSigned>("v_bfe_i32"),
    Row<Mixed>("v_bfi_b32"),
    Row("v_bfm_b32",
        [](uint32_t width, uint32_t offset) { return LowOnes(width) << (offset % 32); }),
    Row("v_alignbit_b32", [](uint32_t a, uint32_t b, uint16_t c) { return AlignBits(a, b, c); }),
    Row("v_alignbyte_b32",
        [](uint32_t a, uint32_t b, uint16_t c) { return AlignBits(a, b, 8 * c); }),
    WaveRow<decltype(PermuteBytes)>("v_perm_b32", PermuteBytesLoop),
    Row<ReverseBits>("v_bfrev_b32"),

    Row<LeadingZeros>("v_ffbh_u32 v_clz_i32_u32"),
    Row<TrailingZeros>("v_ffbl_b32 v_ctz_i32_b32"),
    Row<LeadingSigns>("v_ffbh_i32 v_cls_i32"),
    Row("v_bcnt_u32_b32", [](uint32_t a, uint32_t b) { return std::popcount(a) + b; }),
    Row<CountLowerLanes<0>>("v_mbcnt_lo_u32_b32"),
    Row<CountLowerLanes<32>>("v_mbcnt_hi_u32_b32"),
    Row<NextPseudorandom>("v_prng_b32"),
});

}  // namespace

void AddBitRules(RuleTable& table) { table.Add(kRows); }

}  // namespace kw::emulator

// The scalar unit's integer and bit instructions, under gfx9's names. Later names lead to those.
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <map>

#include "emulator/scalar/scalar_rule.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

using enum SccUse;
using enum ConstantFormat;

constexpr uint64_t kNotFound = UINT64_MAX;

constexpr uint64_t Unsigned(uint64_t bits) { return U32(bits); }
constexpr int64_t Widened(uint64_t bits) { return I32(bits); }

// These pass on a 32-bit sum or difference that was worked out in 64 bits, and set SCC if it
// carried or borrowed, or if it overflowed.
uint64_t WithCarry(ScalarInputs& in, uint64_t wide) {
  in.scc = (wide >> 32) != 0;
  return wide;
}
uint64_t WithOverflow(ScalarInputs& in, int64_t wide) {
  in.scc = wide != I32(wide);
  return wide;
}

uint64_t ShiftAndAdd(ScalarInputs& in, int shift) {
  return WithCarry(in, (Unsigned(in.a) << shift) + U32(in.b));
}

// For s_min and s_max, where SCC says whether the first source was chosen.
uint64_t SelectAndSetScc(ScalarInputs& in, bool takes_first) {
  in.scc = takes_first;
  return takes_first ? in.a : in.b;
}

uint64_t FirstOne(uint64_t bits) { return bits == 0 ? kNotFound : std::countr_zero(bits); }

template <typename Word>
uint64_t LeadingZeros(Word bits) {
  return bits == 0 ? kNotFound : std::countl_zero(bits);
}

// The place, from the top, of the first bit that differs from the sign.
template <typename Word>
uint64_t LeadingSignBits(Word bits) {
  const bool is_negative = std::countl_zero(bits) == 0;
  return LeadingZeros<Word>(is_negative ? ~bits : bits);
}

// The second source of s_bfe has the field's width from bit 16.
uint64_t FieldWidth(const ScalarInputs& in) { return std::min<uint64_t>((in.b >> 16) & 127, 64); }

// A bit for each group of four that is not all zeros.
uint64_t QuadMask(uint64_t bits) {
  uint64_t quads = 0;
  for (int quad = 0; quad < 16; ++quad) {
    if (Low(bits >> (4 * quad), 4) != 0) quads |= uint64_t{1} << quad;
  }
  return quads;
}

// Each of the lowest bits, `times` times in a row.
uint64_t Replicate(uint64_t bits, int times) {
  uint64_t replicated = 0;
  for (int position = 0; position < 64; ++position) {
    if (HasBit(bits, position / times)) replicated |= uint64_t{1} << position;
  }
  return replicated;
}

uint64_t Pack(uint64_t low, uint64_t high) { return Low(low, 16) | (high << 16); }

using Rules = std::map<std::string_view, ScalarRule>;

const Rules& ArithmeticRules() {
  static const Rules kRules{
      {"s_add_u32", {KW_SCALAR(WithCarry(in, Unsigned(in.a) + U32(in.b))), kWrites}},
      {"s_sub_u32", {KW_SCALAR(WithCarry(in, Unsigned(in.a) - U32(in.b))), kWrites}},
      {"s_addc_u32",
       {KW_SCALAR(WithCarry(in, Unsigned(in.a) + U32(in.b) + in.scc)), kReadsAndWrites}},
      {"s_subb_u32",
       {KW_SCALAR(WithCarry(in, Unsigned(in.a) - U32(in.b) - in.scc)), kReadsAndWrites}},
      {"s_add_i32", {KW_SCALAR(WithOverflow(in, Widened(in.a) + I32(in.b))), kWrites}},
      {"s_sub_i32", {KW_SCALAR(WithOverflow(in, Widened(in.a) - I32(in.b))), kWrites}},
      {"s_add_nc_u64", {KW_SCALAR(in.a + in.b), kNone, kU64, kU64}},
      {"s_sub_nc_u64", {KW_SCALAR(in.a - in.b), kNone, kU64, kU64}},
      {"s_lshl1_add_u32", {KW_SCALAR(ShiftAndAdd(in, 1)), kWrites}},
      {"s_lshl2_add_u32", {KW_SCALAR(ShiftAndAdd(in, 2)), kWrites}},
      {"s_lshl3_add_u32", {KW_SCALAR(ShiftAndAdd(in, 3)), kWrites}},
      {"s_lshl4_add_u32", {KW_SCALAR(ShiftAndAdd(in, 4)), kWrites}},
      {"s_mul_i32", {KW_SCALAR(in.a * in.b)}},
      {"s_mul_u64", {KW_SCALAR(in.a * in.b), kNone, kU64, kU64}},
      {"s_mul_hi_u32", {KW_SCALAR((Unsigned(in.a) * U32(in.b)) >> 32)}},
      {"s_mul_hi_i32", {KW_SCALAR((Widened(in.a) * I32(in.b)) >> 32)}},
      {"s_min_u32", {KW_SCALAR(SelectAndSetScc(in, U32(in.a) < U32(in.b))), kWrites}},
      {"s_min_i32", {KW_SCALAR(SelectAndSetScc(in, I32(in.a) < I32(in.b))), kWrites}},
      {"s_max_u32", {KW_SCALAR(SelectAndSetScc(in, U32(in.a) >= U32(in.b))), kWrites}},
      {"s_max_i32", {KW_SCALAR(SelectAndSetScc(in, I32(in.a) >= I32(in.b))), kWrites}},
      {"s_abs_i32", {KW_SCALAR(std::abs(Widened(in.a))), kTestsResult}},
      {"s_absdiff_i32", {KW_SCALAR(std::abs(Widened(in.a - in.b))), kTestsResult}},
      {"s_movk_i32", {.function = KW_SCALAR(in.a), .has_short_constant = true}},
      {"s_cmovk_i32",
       {.function = KW_SCALAR(in.scc ? in.a : in.old),
        .scc = kReads,
        .reads_destination = true,
        .has_short_constant = true}},
      {"s_addk_i32",
       {.function = KW_SCALAR(WithOverflow(in, Widened(in.old) + I32(in.a))),
        .scc = kWrites,
        .reads_destination = true,
        .has_short_constant = true}},
      {"s_mulk_i32",
       {.function = KW_SCALAR(in.old * in.a),
        .reads_destination = true,
        .has_short_constant = true}}};
  return kRules;
}

const Rules& BitRules() {
  const auto on_destination = [](auto function) {
    return ScalarRule{.function = function, .reads_destination = true};
  };
  static const Rules kRules{
      {"s_lshl_b32", {KW_SCALAR(in.a << (in.b & 31)), kTestsResult}},
      {"s_lshl_b64", {KW_SCALAR(in.a << (in.b & 63)), kTestsResult, kU64}},
      {"s_lshr_b32", {KW_SCALAR(U32(in.a) >> (in.b & 31)), kTestsResult}},
      {"s_lshr_b64", {KW_SCALAR(in.a >> (in.b & 63)), kTestsResult, kU64}},
      {"s_ashr_i32", {KW_SCALAR(I32(in.a) >> (in.b & 31)), kTestsResult}},
      {"s_ashr_i64", {KW_SCALAR(I64(in.a) >> (in.b & 63)), kTestsResult, kI64}},
      {"s_bfm_b32", {KW_SCALAR(Low(UINT64_MAX, in.a & 31) << (in.b & 31))}},
      {"s_bfm_b64", {KW_SCALAR(Low(UINT64_MAX, in.a & 63) << (in.b & 63))}},
      {"s_bfe_u32", {KW_SCALAR(Low(U32(in.a) >> (in.b & 31), FieldWidth(in))), kTestsResult}},
      {"s_bfe_i32", {KW_SCALAR(Signed(I32(in.a) >> (in.b & 31), FieldWidth(in))), kTestsResult}},
      {"s_bfe_u64", {KW_SCALAR(Low(in.a >> (in.b & 63), FieldWidth(in))), kTestsResult, kU64}},
      {"s_bfe_i64",
       {KW_SCALAR(Signed(I64(in.a) >> (in.b & 63), FieldWidth(in))), kTestsResult, kI64}},
      {"s_bitset0_b32", on_destination(KW_SCALAR(in.old & ~(1U << (in.a & 31))))},
      {"s_bitset1_b32", on_destination(KW_SCALAR(in.old | (1U << (in.a & 31))))},
      {"s_bitset0_b64", on_destination(KW_SCALAR(in.old & ~(uint64_t{1} << (in.a & 63))))},
      {"s_bitset1_b64", on_destination(KW_SCALAR(in.old | (uint64_t{1} << (in.a & 63))))},
      {"s_brev_b32", {KW_SCALAR(llvm::reverseBits(U32(in.a)))}},
      {"s_brev_b64", {KW_SCALAR(llvm::reverseBits(in.a)), kNone, kU64}},
      {"s_bcnt0_i32_b32", {KW_SCALAR(std::popcount(U32(~in.a))), kTestsResult}},
      {"s_bcnt0_i32_b64", {KW_SCALAR(std::popcount(~in.a)), kTestsResult, kU64}},
      {"s_bcnt1_i32_b32", {KW_SCALAR(std::popcount(U32(in.a))), kTestsResult}},
      {"s_bcnt1_i32_b64", {KW_SCALAR(std::popcount(in.a)), kTestsResult, kU64}},
      {"s_ff0_i32_b32", {KW_SCALAR(FirstOne(U32(~in.a)))}},
      {"s_ff0_i32_b64", {KW_SCALAR(FirstOne(~in.a)), kNone, kU64}},
      {"s_ff1_i32_b32", {KW_SCALAR(FirstOne(U32(in.a)))}},
      {"s_ff1_i32_b64", {KW_SCALAR(FirstOne(in.a)), kNone, kU64}},
      {"s_flbit_i32_b32", {KW_SCALAR(LeadingZeros(U32(in.a)))}},
      {"s_flbit_i32_b64", {KW_SCALAR(LeadingZeros(in.a)), kNone, kU64}},
      {"s_flbit_i32", {KW_SCALAR(LeadingSignBits(U32(in.a)))}},
      {"s_flbit_i32_i64", {KW_SCALAR(LeadingSignBits(in.a)), kNone, kI64}},
      {"s_sext_i32_i8", {KW_SCALAR(Signed(in.a, 8))}},
      {"s_sext_i32_i16", {KW_SCALAR(Signed(in.a, 16))}},
      {"s_quadmask_b32", {KW_SCALAR(QuadMask(U32(in.a))), kTestsResult}},
      {"s_quadmask_b64", {KW_SCALAR(QuadMask(in.a)), kTestsResult, kU64}},
      {"s_bitreplicate_b64_b32", {KW_SCALAR(Replicate(in.a, 2))}},
      {"s_pack_ll_b32_b16", {KW_SCALAR(Pack(in.a, in.b))}},
      {"s_pack_lh_b32_b16", {KW_SCALAR(Pack(in.a, in.b >> 16))}},
      {"s_pack_hl_b32_b16", {KW_SCALAR(Pack(in.a >> 16, in.b))}},
      {"s_pack_hh_b32_b16", {KW_SCALAR(Pack(in.a >> 16, in.b >> 16))}}};
  return kRules;
}

std::string_view Gfx9Name(std::string_view mnemonic) {
  static const std::map<std::string_view, std::string_view> kRenamed{
      {"s_add_co_u32", "s_add_u32"},        {"s_sub_co_u32", "s_sub_u32"},
      {"s_add_co_i32", "s_add_i32"},        {"s_sub_co_i32", "s_sub_i32"},
      {"s_add_co_ci_u32", "s_addc_u32"},    {"s_sub_co_ci_u32", "s_subb_u32"},
      {"s_addk_co_i32", "s_addk_i32"},      {"s_ctz_i32_b32", "s_ff1_i32_b32"},
      {"s_ctz_i32_b64", "s_ff1_i32_b64"},   {"s_clz_i32_u32", "s_flbit_i32_b32"},
      {"s_clz_i32_u64", "s_flbit_i32_b64"}, {"s_cls_i32", "s_flbit_i32"},
      {"s_cls_i32_i64", "s_flbit_i32_i64"}};
  const auto renamed = kRenamed.find(mnemonic);
  return renamed == kRenamed.end() ? mnemonic : renamed->second;
}

std::optional<ScalarRule> Find(const Rules& rules, std::string_view name) {
  const auto found = rules.find(name);
  if (found == rules.end()) return std::nullopt;
  return found->second;
}

}  // namespace

// gfx9 counts the operand that is inverted from 1, and later generations from 0.
std::optional<ScalarRule> BitwiseScalarRule(std::string_view verb) {
  static const Rules kRules{
      {"mov", {KW_SCALAR(in.a)}},
      {"movrels", {KW_SCALAR(in.a)}},
      {"movreld", {KW_SCALAR(in.a)}},
      {"cmov",
       {.function = KW_SCALAR(in.scc ? in.a : in.old), .scc = kReads, .reads_destination = true}},
      {"cselect", {KW_SCALAR(in.scc ? in.a : in.b), kReads}},
      {"wqm", {KW_SCALAR(Replicate(QuadMask(in.a), 4)), kTestsResult}},
      {"not", {KW_SCALAR(~in.a), kTestsResult}},
      {"and", {KW_SCALAR(in.a & in.b), kTestsResult}},
      {"or", {KW_SCALAR(in.a | in.b), kTestsResult}},
      {"xor", {KW_SCALAR(in.a ^ in.b), kTestsResult}},
      {"nand", {KW_SCALAR(~(in.a & in.b)), kTestsResult}},
      {"nor", {KW_SCALAR(~(in.a | in.b)), kTestsResult}},
      {"xnor", {KW_SCALAR(~(in.a ^ in.b)), kTestsResult}},
      {"andn1", {KW_SCALAR(~in.a & in.b), kTestsResult}},
      {"and_not0", {KW_SCALAR(~in.a & in.b), kTestsResult}},
      {"andn2", {KW_SCALAR(in.a & ~in.b), kTestsResult}},
      {"and_not1", {KW_SCALAR(in.a & ~in.b), kTestsResult}},
      {"orn1", {KW_SCALAR(~in.a | in.b), kTestsResult}},
      {"or_not0", {KW_SCALAR(~in.a | in.b), kTestsResult}},
      {"orn2", {KW_SCALAR(in.a | ~in.b), kTestsResult}},
      {"or_not1", {KW_SCALAR(in.a | ~in.b), kTestsResult}}};
  return Find(kRules, verb);
}

std::optional<ScalarRule> IntegerScalarRule(std::string_view mnemonic) {
  mnemonic = Gfx9Name(mnemonic);
  if (const auto rule = Find(ArithmeticRules(), mnemonic)) return rule;
  if (const auto rule = Find(BitRules(), mnemonic)) return rule;
  const bool is_wide = mnemonic.ends_with("_b64");
  if (!is_wide && !mnemonic.ends_with("_b32")) return std::nullopt;
  std::optional<ScalarRule> rule = BitwiseScalarRule(Before(After(mnemonic, "s_"), "_b"));
  if (rule && is_wide) {
    rule->a_format = kU64;
    rule->b_format = kU64;
  }
  return rule;
}

}  // namespace kw::emulator

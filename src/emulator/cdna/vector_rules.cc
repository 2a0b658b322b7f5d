// After chapter 6 of AMD's CDNA3 guide. Results are rounded to nearest with denormals kept, and
// transcendentals are the host's, which are a little more exact than the hardware's. A result may
// have stray bits above its destination's width, which are dropped when it is written.
#include "emulator/cdna/vector_rules.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "emulator/cdna/numbers.h"

namespace kw::cdna {
namespace {

// Adds `c` in 64 bits, and sets the flag if that carries.
uint64_t AddWithCarry(Inputs& in, uint64_t product) {
  const uint64_t sum = product + in.c;
  in.flag = sum < product;
  return sum;
}

uint64_t TruncateAndSaturate(double value, double least, double most) {
  return std::isnan(value) ? 0 : static_cast<int64_t>(std::clamp(value, least, most));
}

// Selectors 0 to 7 take that byte, 8 to 11 spread the sign of a 16-bit word, 12 gives 0, and the
// rest give 0xFF.
uint64_t SelectByte(uint64_t bytes, uint64_t selector) {
  if (selector < 8) return Low(bytes >> (8 * selector), 8);
  if (selector < 12) return HasBit(bytes, (16 * (selector - 8)) + 15) ? 0xFF : 0;
  return selector == 12 ? 0 : 0xFF;
}

// v_perm_b32: each byte of `c` is a selector among the eight bytes of `a` and `b`, with `b` lowest.
uint64_t PermuteBytes(const Inputs& in) {
  const uint64_t bytes = (in.a << 32) | U32(in.b);
  uint64_t result = 0;
  for (int i = 0; i < 4; ++i) result |= SelectByte(bytes, Low(in.c >> (8 * i), 8)) << (8 * i);
  return result;
}

template <typename T>
T Median(T a, T b, T c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

// `c` is op_sel, whose bit for the destination chooses the half. That bit follows those of the
// sources, of which the text may list two or three.
uint64_t PackTwoBytes(const Inputs& in, const FloatFormat& format) {
  const uint64_t pair = EncodeFloat(F32(in.a), format) | (EncodeFloat(F32(in.b), format) << 8);
  const bool goes_high = HasBit(in.c, 2) || HasBit(in.c, 3);
  return goes_high ? WithHighHalf(in.old, pair) : WithLowHalf(in.old, pair);
}

uint64_t UnpackTwoBytes(uint64_t pair, const FloatFormat& format) {
  const uint64_t first = Bits(DecodeFloat(Low(pair, 8), format));
  const uint64_t second = Bits(DecodeFloat(Low(pair >> 8, 8), format));
  return first | (second << 32);
}

// Halves of one sign are in the order of their bits, so one less is one step toward zero.
uint64_t HalfTowardZero(float value) {
  const uint64_t nearest = HalfBits(value);
  return std::abs(F16(nearest)) > std::abs(value) ? nearest - 1 : nearest;
}

// In the order of the bits of v_cmp_class's mask.
enum class FloatClass : uint8_t {
  kSignallingNan,
  kQuietNan,
  kNegativeInfinity,
  kNegativeNormal,
  kNegativeDenormal,
  kNegativeZero,
  kPositiveZero,
  kPositiveDenormal,
  kPositiveNormal,
  kPositiveInfinity,
};

FloatClass Classify(uint32_t bits) {
  using enum FloatClass;
  constexpr int kQuietBit = 22;
  const bool is_negative = std::signbit(F32(bits));
  switch (std::fpclassify(F32(bits))) {
    case FP_NAN:
      return HasBit(bits, kQuietBit) ? kQuietNan : kSignallingNan;
    case FP_INFINITE:
      return is_negative ? kNegativeInfinity : kPositiveInfinity;
    case FP_SUBNORMAL:
      return is_negative ? kNegativeDenormal : kPositiveDenormal;
    case FP_ZERO:
      return is_negative ? kNegativeZero : kPositiveZero;
    default:
      return is_negative ? kNegativeNormal : kPositiveNormal;
  }
}

using Table = std::map<std::string_view, VectorRule>;

const Table& IntegerRules() {
  using enum VectorForm;
  static const Table kRules{
      {"mov_b32", {KW_COMPUTES(in.a)}},
      {"mov_b64", {KW_COMPUTES(in.a)}},
      {"accvgpr_read_b32", {KW_COMPUTES(in.a)}},
      {"accvgpr_write_b32", {KW_COMPUTES(in.a)}},
      {"accvgpr_mov_b32", {KW_COMPUTES(in.a)}},
      {"cndmask_b32", {KW_COMPUTES(in.flag ? in.b : in.a), kTakesMask}},
      {"not_b32", {KW_COMPUTES(~in.a)}},
      {"and_b32", {KW_COMPUTES(in.a & in.b)}},
      {"or_b32", {KW_COMPUTES(in.a | in.b)}},
      {"xor_b32", {KW_COMPUTES(in.a ^ in.b)}},
      {"or3_b32", {KW_COMPUTES(in.a | in.b | in.c)}},
      {"and_or_b32", {KW_COMPUTES((in.a & in.b) | in.c)}},
      {"xad_u32", {KW_COMPUTES((in.a ^ in.b) + in.c)}},
      {"bfi_b32", {KW_COMPUTES((in.a & in.b) | (~in.a & in.c))}},
      {"bfe_u32", {KW_COMPUTES(Low(U32(in.a) >> (in.b & 31), in.c & 31))}},
      {"bfe_i32", {KW_COMPUTES(Signed(I32(in.a) >> (in.b & 31), in.c & 31))}},
      {"bfrev_b32", {KW_COMPUTES(llvm::reverseBits(U32(in.a)))}},
      {"ffbh_u32", {KW_COMPUTES(U32(in.a) == 0 ? -1 : std::countl_zero(U32(in.a)))}},
      {"perm_b32", {KW_COMPUTES(PermuteBytes(in))}},
      {"alignbit_b32", {KW_COMPUTES(((in.a << 32) | U32(in.b)) >> (in.c & 31))}},
      {"alignbyte_b32", {KW_COMPUTES(((in.a << 32) | U32(in.b)) >> (8 * (in.c & 3)))}},
      {"lshlrev_b16", {KW_COMPUTES(Low(in.b << (in.a & 15), 16))}},
      {"lshrrev_b16", {KW_COMPUTES(Low(in.b, 16) >> (in.a & 15))}},
      {"lshlrev_b32", {KW_COMPUTES(in.b << (in.a & 31))}},
      {"lshrrev_b32", {KW_COMPUTES(U32(in.b) >> (in.a & 31))}},
      {"ashrrev_i32", {KW_COMPUTES(I32(in.b) >> (in.a & 31))}},
      {"lshlrev_b64", {KW_COMPUTES(in.b << (in.a & 63))}},
      {"lshrrev_b64", {KW_COMPUTES(in.b >> (in.a & 63))}},
      {"ashrrev_i64", {KW_COMPUTES(I64(in.b) >> (in.a & 63))}},
      {"lshl_or_b32", {KW_COMPUTES((in.a << (in.b & 31)) | in.c)}},
      {"lshl_add_u32", {KW_COMPUTES((in.a << (in.b & 31)) + in.c)}},
      {"lshl_add_u64", {KW_COMPUTES((in.a << (in.b & 7)) + in.c)}},
      {"add_lshl_u32", {KW_COMPUTES((in.a + in.b) << (in.c & 31))}},
      {"add_u16", {KW_COMPUTES(Low(in.a + in.b, 16))}},
      {"sub_u16", {KW_COMPUTES(Low(in.a - in.b, 16))}},
      {"mul_lo_u16", {KW_COMPUTES(Low(in.a * in.b, 16))}},
      {"add_u32", {KW_COMPUTES(in.a + in.b)}},
      {"add_i32", {KW_COMPUTES(in.a + in.b)}},
      {"add3_u32", {KW_COMPUTES(in.a + in.b + in.c)}},
      {"sub_u32", {KW_COMPUTES(in.a - in.b)}},
      {"sub_i32", {KW_COMPUTES(in.a - in.b)}},
      {"subrev_u32", {KW_COMPUTES(in.b - in.a)}},
      {"add_co_u32", {KW_COMPUTES(WithCarry(in, Low(in.a, 32) + U32(in.b))), kGivesMask}},
      {"sub_co_u32", {KW_COMPUTES(WithCarry(in, Low(in.a, 32) - U32(in.b))), kGivesMask}},
      {"subrev_co_u32", {KW_COMPUTES(WithCarry(in, Low(in.b, 32) - U32(in.a))), kGivesMask}},
      {"addc_co_u32",
       {KW_COMPUTES(WithCarry(in, Low(in.a, 32) + U32(in.b) + uint64_t{in.flag})),
        kTakesAndGivesMask}},
      {"subb_co_u32",
       {KW_COMPUTES(WithCarry(in, Low(in.a, 32) - U32(in.b) - uint64_t{in.flag})),
        kTakesAndGivesMask}},
      {"subbrev_co_u32",
       {KW_COMPUTES(WithCarry(in, Low(in.b, 32) - U32(in.a) - uint64_t{in.flag})),
        kTakesAndGivesMask}},
      {"mul_lo_u32", {KW_COMPUTES(in.a * in.b)}},
      {"mul_hi_u32", {KW_COMPUTES((Low(in.a, 32) * U32(in.b)) >> 32)}},
      {"mul_hi_i32", {KW_COMPUTES((I32(in.a) * I32(in.b)) >> 32)}},
      {"mul_u32_u24", {KW_COMPUTES(Low(in.a, 24) * Low(in.b, 24))}},
      {"mul_hi_u32_u24", {KW_COMPUTES((Low(in.a, 24) * Low(in.b, 24)) >> 32)}},
      {"mul_i32_i24", {KW_COMPUTES(Signed(in.a, 24) * Signed(in.b, 24))}},
      {"mad_u32_u24", {KW_COMPUTES((Low(in.a, 24) * Low(in.b, 24)) + in.c)}},
      {"mad_i32_i24", {KW_COMPUTES((Signed(in.a, 24) * Signed(in.b, 24)) + I32(in.c))}},
      {"mad_u64_u32", {KW_COMPUTES(AddWithCarry(in, Low(in.a, 32) * U32(in.b))), kGivesMask}},
      {"mad_i64_i32", {KW_COMPUTES(AddWithCarry(in, I32(in.a) * I32(in.b))), kGivesMask}},
      {"min_u32", {KW_COMPUTES(std::min(U32(in.a), U32(in.b)))}},
      {"max_u32", {KW_COMPUTES(std::max(U32(in.a), U32(in.b)))}},
      {"min_i32", {KW_COMPUTES(std::min(I32(in.a), I32(in.b)))}},
      {"max_i32", {KW_COMPUTES(std::max(I32(in.a), I32(in.b)))}},
      {"med3_i32", {KW_COMPUTES(Median(I32(in.a), I32(in.b), I32(in.c)))}},
      {"mbcnt_lo_u32_b32",
       {KW_COMPUTES(std::popcount(Low(U32(in.a), in.c)) + in.b), kTakesLaneNumber}},
      {"mbcnt_hi_u32_b32",
       {KW_COMPUTES(std::popcount(Low(in.a << 32, in.c)) + in.b), kTakesLaneNumber}}};
  return kRules;
}

const Table& FloatRules() {
  using enum VectorForm;
  static const Table kRules{
      {"add_f32", {KW_COMPUTES(Bits(F32(in.a) + F32(in.b)))}},
      {"sub_f32", {KW_COMPUTES(Bits(F32(in.a) - F32(in.b)))}},
      {"subrev_f32", {KW_COMPUTES(Bits(F32(in.b) - F32(in.a)))}},
      {"mul_f32", {KW_COMPUTES(Bits(F32(in.a) * F32(in.b)))}},
      {"fma_f32", {KW_COMPUTES(Bits(std::fma(F32(in.a), F32(in.b), F32(in.c))))}},
      {"fmamk_f32", {KW_COMPUTES(Bits(std::fma(F32(in.a), F32(in.b), F32(in.c))))}},
      {"fmaak_f32", {KW_COMPUTES(Bits(std::fma(F32(in.a), F32(in.b), F32(in.c))))}},
      {"fmac_f32", {KW_COMPUTES(Bits(std::fma(F32(in.a), F32(in.b), F32(in.old))))}},
      {"mac_f32",
       {KW_COMPUTES(Bits(static_cast<float>(double{F32(in.a)} * F32(in.b)) + F32(in.old)))}},
      {"mad_f32",
       {KW_COMPUTES(Bits(static_cast<float>(double{F32(in.a)} * F32(in.b)) + F32(in.c)))}},
      {"min_f32", {KW_COMPUTES(Bits(std::fmin(F32(in.a), F32(in.b))))}},
      {"max_f32", {KW_COMPUTES(Bits(std::fmax(F32(in.a), F32(in.b))))}},
      {"med3_f32", {KW_COMPUTES(Bits(Median(F32(in.a), F32(in.b), F32(in.c))))}},
      {"rcp_f32", {KW_COMPUTES(Bits(1 / F32(in.a)))}},
      {"rcp_iflag_f32", {KW_COMPUTES(Bits(1 / F32(in.a)))}},
      {"sqrt_f32", {KW_COMPUTES(Bits(std::sqrt(F32(in.a))))}},
      {"rsq_f32", {KW_COMPUTES(Bits(1 / std::sqrt(F32(in.a))))}},
      {"exp_f32", {KW_COMPUTES(Bits(std::exp2(F32(in.a))))}},
      {"log_f32", {KW_COMPUTES(Bits(std::log2(F32(in.a))))}},
      {"trunc_f32", {KW_COMPUTES(Bits(std::trunc(F32(in.a))))}},
      {"floor_f32", {KW_COMPUTES(Bits(std::floor(F32(in.a))))}},
      {"ceil_f32", {KW_COMPUTES(Bits(std::ceil(F32(in.a))))}},
      {"rndne_f32", {KW_COMPUTES(Bits(std::nearbyint(F32(in.a))))}},
      {"ldexp_f32", {KW_COMPUTES(Bits(std::ldexp(F32(in.a), static_cast<int32_t>(in.b))))}},
      {"add_f64", {KW_COMPUTES(Bits(F64(in.a) + F64(in.b)))}},
      {"mul_f64", {KW_COMPUTES(Bits(F64(in.a) * F64(in.b)))}},
      {"fma_f64", {KW_COMPUTES(Bits(std::fma(F64(in.a), F64(in.b), F64(in.c))))}},
      {"fmac_f64", {KW_COMPUTES(Bits(std::fma(F64(in.a), F64(in.b), F64(in.old))))}},
      {"min_f64", {KW_COMPUTES(Bits(std::fmin(F64(in.a), F64(in.b))))}},
      {"max_f64", {KW_COMPUTES(Bits(std::fmax(F64(in.a), F64(in.b))))}},
      {"rcp_f64", {KW_COMPUTES(Bits(1 / F64(in.a)))}},
      {"add_f16", {KW_COMPUTES(HalfBits(F16(in.a) + F16(in.b)))}},
      {"sub_f16", {KW_COMPUTES(HalfBits(F16(in.a) - F16(in.b)))}},
      {"mul_f16", {KW_COMPUTES(HalfBits(F16(in.a) * F16(in.b)))}},
      {"fma_f16",
       {KW_COMPUTES(WithLowHalf(in.old, HalfBits(std::fma(F16(in.a), F16(in.b), F16(in.c)))))}},
      {"min_f16", {KW_COMPUTES(HalfBits(std::fmin(F16(in.a), F16(in.b))))}},
      {"max_f16", {KW_COMPUTES(HalfBits(std::fmax(F16(in.a), F16(in.b))))}},
      {"rcp_f16", {KW_COMPUTES(HalfBits(1 / F16(in.a)))}},
      {"exp_f16", {KW_COMPUTES(HalfBits(std::exp2(F16(in.a))))}},
      {"pack_b32_f16", {KW_COMPUTES(WithHighHalf(in.a, in.b))}},
      {"cvt_f32_u32", {KW_COMPUTES(Bits(static_cast<float>(U32(in.a))))}},
      {"cvt_f32_i32", {KW_COMPUTES(Bits(static_cast<float>(I32(in.a))))}},
      {"cvt_f32_ubyte0", {KW_COMPUTES(Bits(static_cast<float>(Low(in.a, 8))))}},
      {"cvt_u32_f32", {KW_COMPUTES(TruncateAndSaturate(F32(in.a), 0, UINT32_MAX))}},
      {"cvt_i32_f32", {KW_COMPUTES(TruncateAndSaturate(F32(in.a), INT32_MIN, INT32_MAX))}},
      {"cvt_f64_u32", {KW_COMPUTES(Bits(static_cast<double>(U32(in.a))))}},
      {"cvt_f64_i32", {KW_COMPUTES(Bits(static_cast<double>(I32(in.a))))}},
      {"cvt_u32_f64", {KW_COMPUTES(TruncateAndSaturate(F64(in.a), 0, UINT32_MAX))}},
      {"cvt_i32_f64", {KW_COMPUTES(TruncateAndSaturate(F64(in.a), INT32_MIN, INT32_MAX))}},
      {"cvt_f32_f64", {KW_COMPUTES(Bits(static_cast<float>(F64(in.a))))}},
      {"cvt_f64_f32", {KW_COMPUTES(Bits(double{F32(in.a)}))}},
      {"cvt_f32_f16", {KW_COMPUTES(Bits(F16(in.a)))}},
      {"cvt_f16_f32", {KW_COMPUTES(HalfBits(F32(in.a)))}},
      {"cvt_pkrtz_f16_f32",
       {KW_COMPUTES(HalfTowardZero(F32(in.a)) | (HalfTowardZero(F32(in.b)) << 16))}},
      {"cvt_f32_fp8", {KW_COMPUTES(UnpackTwoBytes(in.a, kFp8Fnuz))}},
      {"cvt_f32_bf8", {KW_COMPUTES(UnpackTwoBytes(in.a, kBf8Fnuz))}},
      {"cvt_pk_f32_fp8", {KW_COMPUTES(UnpackTwoBytes(in.a, kFp8Fnuz))}},
      {"cvt_pk_f32_bf8", {KW_COMPUTES(UnpackTwoBytes(in.a, kBf8Fnuz))}},
      {"cvt_pk_fp8_f32", {KW_COMPUTES(PackTwoBytes(in, kFp8Fnuz)), kTakesOpSel}},
      {"cvt_pk_bf8_f32", {KW_COMPUTES(PackTwoBytes(in, kBf8Fnuz)), kTakesOpSel}}};
  return kRules;
}

}  // namespace

const VectorRule* FindVectorRule(std::string_view name) {
  for (const Table* table : {&FloatRules(), &IntegerRules()}) {
    const auto rule = table->find(name);
    if (rule != table->end()) return &rule->second;
  }
  return nullptr;
}

uint64_t IsInClass(Inputs& in) {
  const FloatClass kind = Classify(U32(in.a));
  return HasBit(in.b, static_cast<uint64_t>(kind)) ? 1 : 0;
}

}  // namespace kw::cdna

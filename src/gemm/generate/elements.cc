#include "gemm/generate/elements.h"

#include "codegen/arithmetic.h"
#include "gemm/generate/design.h"

namespace kw::gemm {
namespace {

using codegen::Log2;
using enum Type;
using BySize = std::array<std::string_view, 5>;

constexpr int kHalfBits = 16;

// Sets VCC in the lanes where x is not NaN.
void TestForNumber(Program& program, Operand x) {
  program.Emit("v_cmp_o_f32", {Operand::Vcc(), x, x});
}

// A bf16 is the high half of an f32. To round to nearest, this adds just under half of the last bit
// that is kept, and one more if that bit is set, so that ties go to even: 0x3F808000 stays 0x3F80,
// and 0x3F818000 becomes 0x3F82. That could carry a NaN over to an infinity or a zero, so NaN is
// replaced.
void RoundToBf16(Program& program, Operand quad) {
  constexpr uint32_t kNan = 0x7FFF0000;
  constexpr uint32_t kJustUnderHalf = 0x7FFF;
  const Operand nan = program.Vector("v_mov_b32", {kNan});
  for (int i = 0; i < kQuad; ++i) {
    const Operand x = quad[i];
    TestForNumber(program, x);
    const Operand last_bit = VectorField(program, x, {.first = kHalfBits, .width = 1});
    const Operand rounded = program.Vector("v_add3_u32", {x, last_bit, kJustUnderHalf});
    program.Emit("v_cndmask_b32", {x, nan, rounded, Operand::Vcc()});
  }
}

// The conversion would make NaN of what is too large. A real NaN is kept, as v_min_f32 would drop
// it.
void ClampToFloat8(Program& program, Operand quad, Type to) {
  constexpr float kLargestFp8 = 240;
  constexpr float kLargestBf8 = 57344;
  const float largest = to == kFp8 ? kLargestFp8 : kLargestBf8;
  for (int i = 0; i < kQuad; ++i) {
    const Operand x = quad[i];
    TestForNumber(program, x);
    const Operand capped = program.Vector("v_min_f32", {largest, x});
    const Operand clamped = program.Vector("v_max_f32", {-largest, capped});
    program.Emit("v_cndmask_b32", {x, x, clamped, Operand::Vcc()});
  }
}

void RoundToInteger(Program& program, Operand quad, Type from, Type to) {
  for (int i = 0; i < kQuad; ++i) {
    const Operand x = quad[i];
    if (from == kF32) {
      const Operand rounded = program.Vector("v_rndne_f32", {x});
      program.Emit("v_cvt_i32_f32", {x, rounded});
    }
    if (to == kI8) {
      const Operand capped = program.Vector("v_min_i32", {INT8_MAX, x});
      program.Emit("v_max_i32", {x, INT8_MIN, capped});
    }
  }
}

// The high half of `low` must be zero.
void JoinHalves(Program& program, Operand word, Operand low, Operand high) {
  program.Emit("v_lshl_or_b32", {word, high, kHalfBits, low});
}

}  // namespace

std::string_view BufferLoad(int bytes) {
  return BySize{"buffer_load_ubyte", "buffer_load_ushort", "buffer_load_dword",
                "buffer_load_dwordx2", "buffer_load_dwordx4"}[Log2(bytes)];
}
std::string_view BufferStore(int bytes) {
  return BySize{"buffer_store_byte", "buffer_store_short", "buffer_store_dword",
                "buffer_store_dwordx2", "buffer_store_dwordx4"}[Log2(bytes)];
}
std::string_view LdsRead(int bytes) {
  return BySize{"ds_read_u8", "ds_read_u16", "ds_read_b32", "ds_read_b64",
                "ds_read_b128"}[Log2(bytes)];
}
std::string_view LdsWrite(int bytes) {
  return BySize{"ds_write_b8", "ds_write_b16", "ds_write_b32", "ds_write_b64",
                "ds_write_b128"}[Log2(bytes)];
}

void Widen(Program& program, Operand target, Operand word, int index, Type from, Type to) {
  constexpr std::array<std::string_view, kWordBytes> kByteSelectors{
      "src0_sel:BYTE_0", "src0_sel:BYTE_1", "src0_sel:BYTE_2", "src0_sel:BYTE_3"};
  constexpr uint32_t kHighHalfMask = 0xFFFF0000;
  switch (from) {
    case kF16:
      if (index == 0) return program.Emit("v_cvt_f32_f16", {target, word});
      return program.Emit("v_cvt_f32_f16_sdwa", {target, word},
                          "dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:WORD_1");
    case kBf16:
      if (index == 0) return program.Emit("v_lshlrev_b32", {target, kHalfBits, word});
      return program.Emit("v_and_b32", {target, kHighHalfMask, word});
    case kFp8:
      return program.Emit("v_cvt_f32_fp8_sdwa", {target, word}, kByteSelectors[index]);
    case kBf8:
      return program.Emit("v_cvt_f32_bf8_sdwa", {target, word}, kByteSelectors[index]);
    case kI8:
      program.Emit("v_bfe_i32", {target, word, kByteBits * index, kByteBits});
      if (to == kF32) program.Emit("v_cvt_f32_i32", {target, target});
      return;
    case kI32:
      if (to == kF32) program.Emit("v_cvt_f32_i32", {target, word});
      return;
    default:
      return;
  }
}

Operand Narrow(Program& program, Operand quad, Type from, Type to) {
  switch (to) {
    case kF16:
      for (int i = 0; i < kQuad; ++i) program.Emit("v_cvt_f16_f32", {quad[i], quad[i]});
      JoinHalves(program, quad[0], quad[0], quad[1]);
      JoinHalves(program, quad[1], quad[2], quad[3]);
      break;
    case kBf16:
      RoundToBf16(program, quad);
      program.Emit("v_perm_b32", {quad[0], quad[1], quad[0], kHighHalves});
      program.Emit("v_perm_b32", {quad[1], quad[3], quad[2], kHighHalves});
      break;
    case kFp8:
    case kBf8:
      ClampToFloat8(program, quad, to);
      PackFloat8Pair(program, quad[0], /*half=*/0, quad[0], quad[1], to);
      PackFloat8Pair(program, quad[0], /*half=*/1, quad[2], quad[3], to);
      break;
    case kI8:
      RoundToInteger(program, quad, from, to);
      program.Emit("v_perm_b32", {quad[0], quad[1], quad[0], kLowestBytes});
      program.Emit("v_perm_b32", {quad[1], quad[3], quad[2], kLowestBytes});
      JoinHalves(program, quad[0], quad[0], quad[1]);
      break;
    case kI32:
      RoundToInteger(program, quad, from, to);
      break;
    default:
      break;
  }
  return quad.Part(0, kQuad * BytesOf(to) / kWordBytes);
}

void PackFloat8Pair(Program& program, Operand word, int half, Operand first, Operand second,
                    Type to) {
  const std::string_view name = to == kFp8 ? "v_cvt_pk_fp8_f32" : "v_cvt_pk_bf8_f32";
  const std::string_view modifiers = half == 0 ? "" : "op_sel:[0,0,1]";
  program.Emit(name, {word, first, second}, modifiers);
}

}  // namespace kw::gemm

// The layouts are those of the "Microcode Formats" chapter in AMD's ISA guides. encoding_test.cc
// holds the lengths against LLVM's decoder.
//
// The top bits of an instruction's first word give its encoding family: 0 for the short vector
// ones, 10 for the scalar ones, and 11 with four or six more bits for the rest. The family gives a
// length, to which a source operand may add: 0x7e0002ff is a v_mov_b32 (short vector, one word)
// whose source is 255 (a literal follows), so it has two words.
#include "isa/amd/encoding.h"

#include <algorithm>
#include <cstring>
#include <initializer_list>

namespace kw {
namespace {

void SetField(uint32_t& word, int first_bit, int bits, uint32_t value) {
  const uint32_t mask = ((1U << bits) - 1) << first_bit;
  word = (word & ~mask) | (value << first_bit);
}

// It is the only family with s_set_vgpr_msb.
bool IsGfx125(const AmdFamily& family) { return family.generation == 12 && family.vgpr_msb; }

// v_wmma_ld_scale_paired_b32 and its 16-bit form, which are also the first half of v_wmma_scale*.
bool IsScaleLoad(uint32_t word) { return word >> 16 == 0xcc35 || word >> 16 == 0xcc3a; }

// tensor_load_to_lds and tensor_store_from_lds, in the VIMAGE encoding.
bool IsTensorMove(uint32_t word) {
  const uint32_t opcode = WordField(word, 14, 8);
  return word >> 26 == 0b110100 && (opcode == 0xc4 || opcode == 0xc5);
}

// v_wmma_f32_32x16x128_f4 has one format, so the bit that elsewhere selects B's is unused.
void NormalizeFp4Matrix(uint32_t& word) {
  if (word >> 16 == 0xcc88) SetField(word, 14, 1, 1);
}

// Source operands that stand for further words.
constexpr uint32_t kDpp8 = 233;
constexpr uint32_t kDpp8FetchInactive = 234;
constexpr uint32_t kSdwa = 249;
constexpr uint32_t kDpp16 = 250;
constexpr uint32_t kLiteral64 = 254;
constexpr uint32_t kLiteral = 255;

// All of an instruction's sources share one literal.
int LiteralWords(const AmdFamily& family, std::initializer_list<uint32_t> sources) {
  if (IsGfx125(family) && std::ranges::count(sources, kLiteral64) > 0) return 2;
  return std::ranges::count(sources, kLiteral) > 0 ? 1 : 0;
}

bool IsDpp(const AmdFamily& family, uint32_t source) {
  if (source == kDpp16) return true;
  return family.generation >= 10 && (source == kDpp8 || source == kDpp8FetchInactive);
}

// VOP1, VOP2 and VOPC.
int ShortVectorWords(const AmdFamily& family, uint32_t word) {
  const uint32_t source = WordField(word, 0, 9);
  if (IsDpp(family, source) || (source == kSdwa && family.generation <= 10)) return 2;
  return 1 + LiteralWords(family, {source});
}

int ScalarWords(const AmdFamily& family, uint32_t word) {
  constexpr uint32_t kSop1 = 0b101111101;
  constexpr uint32_t kSopc = 0b101111110;
  const uint32_t first = WordField(word, 0, 8);
  const uint32_t second = WordField(word, 8, 8);
  if (word >> 23 == kSop1) return 1 + LiteralWords(family, {first});
  const bool is_sopk_or_sopp = word >> 28 == 0b1011 && word >> 23 != kSopc;
  return is_sopk_or_sopp ? 1 : 1 + LiteralWords(family, {first, second});
}

// VOP3 and VOP3P, from gfx10. Earlier ones always have two words.
int LongVectorWords(const AmdFamily& family, uint32_t operands) {
  const uint32_t first = WordField(operands, 0, 9);
  if (family.generation >= 11 && IsDpp(family, first)) return 3;
  const bool has_literal = first == kLiteral || WordField(operands, 9, 9) == kLiteral ||
                           WordField(operands, 18, 9) == kLiteral;
  return has_literal ? 3 : 2;
}

int Gfx8Words(uint32_t word) {
  switch (word >> 26) {
    case 0b110000:  // SMEM
    case 0b110001:  // EXP
    case 0b110100:  // VOP3 and VOP3P
    case 0b110110:  // DS
    case 0b110111:  // FLAT
    case 0b111000:  // MUBUF
    case 0b111010:  // MTBUF
    case 0b111100:  // MIMG
      return 2;
    default:
      return 1;
  }
}

// The families that gfx12 replaced with longer ones.
int Gfx10MemoryWords(const AmdFamily& family, uint32_t word) {
  switch (word >> 26) {
    case 0b110111:  // FLAT
    case 0b111000:  // MUBUF
    case 0b111010:  // MTBUF
      return 2;
    case 0b111100:  // MIMG, which states how many words of addresses follow.
      return 2 + static_cast<int>(family.generation == 10 ? WordField(word, 1, 2)
                                                          : WordField(word, 0, 1));
    default:
      return 1;
  }
}

int Gfx12MemoryWords(uint32_t word) {
  switch (word >> 26) {
    case 0b110001:  // VBUFFER
    case 0b110100:  // VIMAGE
    case 0b111001:  // VSAMPLE
    case 0b111011:  // VFLAT, VGLOBAL and VSCRATCH
      return 3;
    default:
      return 1;
  }
}

int Gfx10Words(const AmdFamily& family, const LeadingWords& words) {
  switch (words[0] >> 24) {
    case 0xcc:  // VOP3P
      return LongVectorWords(family, words[1]);
    case 0xcd:  // VINTERP
      return family.generation >= 11 ? 2 : 1;
    case 0xcf:  // VOPD3
      return IsGfx125(family) ? 3 : 1;
    default:
      break;
  }
  switch (words[0] >> 26) {
    case 0b110010:  // VOPD, or on gfx10 VINTRP
      if (family.generation == 10) return 1;
      return WordField(words[0], 0, 9) == kLiteral || WordField(words[1], 0, 9) == kLiteral ? 3 : 2;
    case 0b110101:  // VOP3
      return LongVectorWords(family, words[1]);
    case 0b110110:  // DS
    case 0b111101:  // SMEM
    case 0b111110:  // EXP
      return 2;
    default:
      if (family.generation >= 12) return Gfx12MemoryWords(words[0]);
      return Gfx10MemoryWords(family, words[0]);
  }
}

}  // namespace

void NormalizeUnusedFields(const AmdFamily& family, LeadingWords& words) {
  if (!IsGfx125(family)) return;
  if (IsScaleLoad(words[0])) {
    constexpr uint32_t kVgpr0 = 0x100;
    SetField(words[1], 18, 9, kVgpr0);  // src2. Newer LLVM writes the constant 0.
    NormalizeFp4Matrix(words[2]);
  } else if (IsTensorMove(words[0])) {
    constexpr uint32_t kNullRegister = 0x7c;
    SetField(words[0], 0, 3, 1);               // dim
    SetField(words[0], 22, 4, 1);              // dmask
    SetField(words[1], 24, 8, kNullRegister);  // vaddr4
  } else {
    NormalizeFp4Matrix(words[0]);
  }
}

bool IsReservedSdwa(const AmdFamily& family, const LeadingWords& words) {
  // Of the top seven bits, lower values are VOP2's opcodes.
  constexpr uint32_t kVopc = 0x3e;
  constexpr uint32_t kVop1 = 0x3f;
  constexpr uint32_t kReservedSelector = 7;
  constexpr uint32_t kReservedDstUnused = 3;
  const uint32_t form = words[0] >> 25;
  if (family.generation > 10 || WordField(words[0], 0, 9) != kSdwa || form > kVop1) return false;

  const uint32_t dst_sel = WordField(words[1], 8, 3);
  const uint32_t dst_unused = WordField(words[1], 11, 2);
  const uint32_t src0_sel = WordField(words[1], 16, 3);
  const uint32_t src1_sel = WordField(words[1], 24, 3);
  if (src0_sel == kReservedSelector) return true;
  if (form != kVop1 && src1_sel == kReservedSelector) return true;
  return form != kVopc && (dst_sel == kReservedSelector || dst_unused == kReservedDstUnused);
}

bool HasHalfConstant(const AmdFamily& family, uint32_t first_word) {
  const uint32_t madmk_f16 = family.generation <= 9 ? 0x24 : 0x37;
  const uint32_t madak_f16 = madmk_f16 + 1;
  const uint32_t vop2_opcode = first_word >> 25;
  return vop2_opcode == madmk_f16 || vop2_opcode == madak_f16;
}

bool SelectsHighDestination(const AmdFamily& family, uint32_t first_word) {
  constexpr int kDestinationOpSelBit = 14;
  if (family.generation < 9) return false;
  const uint32_t vop3 = family.generation == 9 ? 0b110100 : 0b110101;
  return first_word >> 26 == vop3 && WordField(first_word, kDestinationOpSelBit, 1) == 1;
}

int WordsByEncoding(const AmdFamily& family, const LeadingWords& words) {
  if (words[0] >> 31 == 0) return ShortVectorWords(family, words[0]);
  if (words[0] >> 30 == 0b10) return ScalarWords(family, words[0]);
  return family.generation <= 9 ? Gfx8Words(words[0]) : Gfx10Words(family, words);
}

LeadingWords LeadingWordsOf(std::string_view code) {
  LeadingWords words{};
  std::memcpy(words.data(), code.data(), std::min(code.size(), sizeof(words)));
  return words;
}

}  // namespace kw

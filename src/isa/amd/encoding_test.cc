#include "isa/amd/encoding.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "isa/amd/disassembler.h"
#include "support/text.h"

namespace kw {
namespace {

// Most fields must be zero for an instruction to decode, and a few sources lengthen it. LLVM also
// decodes literals where the hardware has no room for one, so those are not made.
LeadingWords PlausibleWords(int generation, std::mt19937& random) {
  constexpr std::array<uint32_t, 6> kSpecialSources{233, 234, 249, 250, 254, 255};
  constexpr uint32_t kLiteral64 = 254;
  constexpr uint32_t kOneBitOfEachSource = 4U | (4U << 9) | (4U << 18);
  const auto sparse = [&] {
    uint32_t word = random();
    word &= random();
    word &= random();
    return word & ~kOneBitOfEachSource;
  };
  const uint32_t top_byte = random() % 256;
  LeadingWords words{(sparse() & 0xffffff) | (top_byte << 24), sparse(), sparse(), 0};
  if (random() % 2 == 0) return words;

  const uint32_t source = kSpecialSources[random() % kSpecialSources.size()];
  const bool is_short = top_byte < 0xc0;
  const bool is_vinterp_or_vopd3 = top_byte == 0xcd || top_byte == 0xcf;
  if (!is_short && (generation < 10 || is_vinterp_or_vopd3 || source == kLiteral64)) return words;
  const bool is_vopd = top_byte >> 2 == 0b110010;
  const bool in_first_word = is_short || (is_vopd && random() % 2 == 0);
  uint32_t& word = words[in_first_word ? 0 : 1];
  word = (word & ~0x1ffU) | source;
  return words;
}

TEST(Encoding, LengthsAreThoseThatLlvmDecodes) {
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed): the cases must repeat.
  for (const char* name : {"gfx803", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250"}) {
    const AmdTarget& target = *FindAmdTarget(name);
    const auto llvm = Disassembler::Create(target, target.family->native_wave_size()).value();
    int compared = 0;
    std::map<std::string, std::string> wrong;
    for (int i = 0; i < 40000; ++i) {
      const LeadingWords words = PlausibleWords(target.family->generation, random);
      const std::optional<Instruction> decoded =
          llvm->Decode({reinterpret_cast<const char*>(words.data()), sizeof(words)});
      if (!decoded) continue;
      const std::string& mnemonic = decoded->opcode->mnemonic;
      const bool opcode_implies_words =
          ContainsAny(mnemonic, {"madmk", "madak", "fmamk", "fmaak", "_imm32", "_scale"});
      const bool ignores_src0 =
          StartsWithAny(mnemonic, {"v_nop", "v_pipeflush", "v_clrexcp", "v_interp_p1_",
                                   "v_interp_p2_f32_e64", "v_interp_mov"});
      // On later targets LLVM still takes gfx9's encoding of these.
      const bool is_foreign = target.family->generation >= 10 && words[0] >> 24 == 0xd3 &&
                              mnemonic.starts_with("v_fma_mix");
      if (opcode_implies_words || ignores_src0 || is_foreign) continue;
      ++compared;
      if (WordsByEncoding(*target.family, words) != decoded->size_words)
        wrong[mnemonic] = Format("{:08x} {:08x}", words[0], words[1]);
    }
    EXPECT_GT(compared, 10000) << name;
    EXPECT_THAT(wrong, testing::IsEmpty()) << name;
  }
}

}  // namespace
}  // namespace kw

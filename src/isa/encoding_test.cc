#include "isa/encoding.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "isa/disassembler.h"
#include "support/text.h"

namespace kw {
namespace {

// Most fields must be zero for an instruction to decode, and a few sources lengthen it.
LeadingWords PlausibleWords(std::mt19937& random) {
  constexpr std::array<uint32_t, 6> kSpecialSources{233, 234, 249, 250, 254, 255};
  const auto sparse = [&] { return static_cast<uint32_t>(random() & random() & random()); };
  LeadingWords words{sparse() | static_cast<uint32_t>(random() << 24), sparse(), sparse(), 0};
  if (random() % 2 == 0) {
    uint32_t& word = words[random() % 2];
    word = (word & ~0x1ffU) | kSpecialSources[random() % kSpecialSources.size()];
  }
  return words;
}

TEST(Encoding, LengthsAreThoseThatLlvmDecodes) {
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed): the cases must repeat.
  for (const char* name : {"gfx803", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250"}) {
    const AmdTarget& target = *FindAmdTarget(name);
    const auto llvm = Disassembler::Create(target, target.family->native_wave_size()).value();
    int compared = 0;
    std::set<std::string> wrong;
    for (int i = 0; i < 40000; ++i) {
      const LeadingWords words = PlausibleWords(random);
      const std::optional<Instruction> decoded =
          llvm->Decode({reinterpret_cast<const char*>(words.data()), sizeof(words)});
      if (!decoded) continue;
      const std::string& mnemonic = decoded->opcode->mnemonic;
      const bool opcode_implies_words =
          ContainsAny(mnemonic, {"madmk", "madak", "fmamk", "fmaak", "_imm32", "_scale"});
      if (opcode_implies_words) continue;
      ++compared;
      if (WordsByEncoding(*target.family, words) != decoded->size_words) wrong.insert(mnemonic);
    }
    EXPECT_GT(compared, 10000) << name;
    EXPECT_EQ(wrong, std::set<std::string>()) << name;
  }
}

}  // namespace
}  // namespace kw

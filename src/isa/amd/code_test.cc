#include "isa/amd/code.h"

#include <gtest/gtest.h>

#include <random>

#include "isa/amd/disassembler.h"
#include "isa/amd/encoding.h"

namespace kw {
namespace {

std::string_view BytesOf(const std::vector<uint32_t>& words) {
  return {reinterpret_cast<const char*>(words.data()), 4 * words.size()};
}

// Words drawn from a small pool repeat in new company, which is what could mislead the cache.
TEST(Code, TheCacheAgreesWithPlainDecoding) {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): the cases must repeat.
  for (const char* name : {"gfx906", "gfx950", "gfx1030", "gfx1201", "gfx1250"}) {
    std::vector<uint32_t> pool(400);
    for (uint32_t& word : pool) word = random() % 3 == 0 ? random() | 0xff : random() | 1;
    std::vector<uint32_t> words(20000);
    for (uint32_t& word : words) word = pool[random() % pool.size()];
    const AmdTarget& target = *FindAmdTarget(name);
    const int wave_size = target.family->wave64 ? 64 : 32;
    const Code code = Code::Decode(target, wave_size, BytesOf(words)).value();
    const auto plain = Disassembler::Create(target, wave_size).value();
    std::string_view rest = BytesOf(words);
    int undecoded_words_left = 0;
    for (int i = 0; i < code.size(); ++i) {
      std::optional<Instruction> expected;
      if (undecoded_words_left == 0) expected = plain->Decode(rest);
      if (undecoded_words_left == 0 && !expected)
        undecoded_words_left = WordsByEncoding(*target.family, LeadingWordsOf(rest));
      if (!expected) --undecoded_words_left;
      ASSERT_EQ(code[i].opcode->mnemonic, expected ? expected->opcode->mnemonic : ".long")
          << name << " at " << i;
      ASSERT_EQ(code[i].size_bytes(), expected ? expected->size_bytes() : 4);
      rest.remove_prefix(code[i].size_bytes());
    }
    EXPECT_TRUE(rest.empty());
  }
}

// Before gfx10 a 64-bit encoding has no room for a literal. llvm-mc 22 crashes on this one.
TEST(Code, ALiteralThatCannotFollowIsUndecodable) {
  const std::vector<uint32_t> words{0xd1010000, 0x000000ff, 0, 0};
  EXPECT_FALSE(Disassembler::Create(*FindAmdTarget("gfx906"), 64).value()->Decode(BytesOf(words)));
}

TEST(Code, RandomWordsNeverCrashTheDecoder) {
  std::mt19937 random(4);  // NOLINT(bugprone-random-generator-seed): the cases must repeat.
  for (const char* name : {"gfx803", "gfx908", "gfx942", "gfx1010", "gfx1100", "gfx1250"}) {
    std::vector<uint32_t> words(50000);
    for (uint32_t& word : words) word = random() | (random() % 2 * 0xfe);
    EXPECT_GT(
        Code::Decode(*FindAmdTarget(name), name[3] == '1' ? 32 : 64, BytesOf(words)).value().size(),
        10000);
  }
}

TEST(Code, InstructionsOutliveAFullCache) {
  constexpr uint32_t kMoveLiteral = 0xbe8000ff;  // s_mov_b32 s0, <literal>
  std::vector<uint32_t> words;
  for (uint32_t literal = 1000; literal < 251000; ++literal)
    words.insert(words.end(), {kMoveLiteral, literal});
  const AmdTarget& target = *FindAmdTarget("gfx900");
  const Code first = Code::Decode(target, 64, BytesOf(words)).value();
  const Code second = Code::Decode(target, 64, BytesOf(words).substr(8, 8)).value();
  ASSERT_EQ(first.size(), 250000);
  EXPECT_EQ(first[249999].immediates[0], 250999);
  EXPECT_EQ(second[0].immediates[0], first[1].immediates[0]);
}

TEST(Code, AZeroLiteralAtTheEndIsNotPadding) {
  const std::vector<uint32_t> words{0xbe8000ff, 0, 0, 0xbf800000};
  EXPECT_EQ(Code::Decode(*FindAmdTarget("gfx942"), 64, BytesOf(words)).value().bytes().size(), 8);
}

TEST(Code, TargetsThatLlvmCannotDecodeAreErrors) {
  EXPECT_FALSE(Code::Decode(*FindAmdTarget("gfx700"), 64, "abcd"));
  EXPECT_FALSE(Code::Decode(*FindAmdTarget("gfx1310"), 32, "abcd"));
}

}  // namespace
}  // namespace kw

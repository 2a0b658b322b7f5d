// Prints every mnemonic that LLVM decodes for a target, and whether the emulator runs it:
//
//   emulated_instructions gfx1201 32
//
// It tries each value of every encoding's opcode field with a few kinds of operands, and so knows
// nothing of how the emulator's tables are laid out. tests/test_emulated_coverage.py reads it.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <vector>

#include "emulator/decode/decoder.h"
#include "emulator/decode/statement.h"
#include "support/text.h"

namespace {

using Words = std::array<uint32_t, 5>;

// Wherever a format keeps its opcode, it is among these 16 bits of the first word.
std::vector<uint32_t> FirstWords() {
  std::vector<uint32_t> words;
  for (uint32_t high = 0; high <= 0xFFFF; ++high) words.push_back(high << 16);
  // SOP1 has it at bit 8 and VOP1 at bit 9. Then come the fields of other formats at bits 13 to 15.
  for (uint32_t opcode = 0; opcode < 256; ++opcode) {
    words.push_back(0xBE800000 | (opcode << 8));
    words.push_back(0x7E000000 | (opcode << 9));
  }
  for (uint32_t high = 0xC000; high <= 0xFFFF; ++high) {
    for (uint32_t field = 1; field < 8; ++field) words.push_back((high << 16) | (field << 13));
  }
  return words;
}

// Operands that are all s0 or v0, sources that are VGPRs, and a flat access with no scalar base.
std::vector<Words> Encodings(uint32_t first) {
  const bool is_one_word = first >> 30 != 3;
  if (is_one_word)
    return {{first}, {first | 0x100}, {first | 1}, {first | 3}, {first | 0xC1}, {first | 0xFFFF}};
  return {{first},           {first | 0x7C},           {first | 0x100, 0x100}, {first, 0x100},
          {first, 0x20100},  {first, 0x4020100},       {first, 0x1C020100},    {first, 0x7F0000},
          {first, 0x7C0000}, {first | 0x7C, 0x100000}, {first, 0x900000}};
}

// A scaled MFMA is two instructions in a row, which the sweep does not reach.
constexpr auto kLongEncodings = std::to_array<Words>({
    {0xD3AC0000, 0x20100, 0xD3AD0800, 0x4020100},
    {0xD3AC0000, 0x20100, 0xD3AE0800, 0x4020100},
});

}  // namespace

int main(int argc, char** argv) {
  const kw::AmdTarget* target = argc == 3 ? kw::FindAmdTarget(argv[1]) : nullptr;
  if (target == nullptr) {
    std::fputs("usage: emulated_instructions ARCH WAVE_SIZE\n", stderr);
    return 2;
  }
  const int wave_size = static_cast<int>(kw::ParseInteger(argv[2]).value_or(64));
  kw::emulator::Decoder decoder({.target = target, .wave_size = wave_size});
  const auto disassembler = kw::Disassembler::Create(*target, wave_size).value();
  std::map<std::string, bool> is_emulated;
  std::map<const kw::Opcode*, int> tries;
  const auto try_encoding = [&](const Words& words) {
    constexpr int kMostTries = 64;  // Of one opcode, which most of the sweep only repeats.
    const std::string_view code(reinterpret_cast<const char*>(words.data()), sizeof words);
    const std::optional<kw::Instruction> instruction = disassembler->Decode(code);
    if (!instruction || ++tries[instruction->opcode] > kMostTries) return;
    const bool binds = decoder.Decode(code).has_value();
    const std::string_view both = instruction->opcode->mnemonic;
    for (const std::string_view half : {kw::Before(both, "::"), kw::After(both, "::")}) {
      if (!half.empty())
        is_emulated[std::string(kw::emulator::ParseStatement(half).mnemonic)] |= binds;
    }
  };
  for (const uint32_t first : FirstWords()) {
    for (const Words& words : Encodings(first)) try_encoding(words);
  }
  for (const Words& words : kLongEncodings) try_encoding(words);
  for (const auto& [mnemonic, binds] : is_emulated)
    std::printf("%s %s\n", binds ? "emulated" : "lacking", mnemonic.c_str());
}

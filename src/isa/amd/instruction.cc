#include "isa/amd/instruction.h"

#include <algorithm>

#include "support/text.h"

namespace kw {
namespace {

using enum Counter;

struct CounterInfo {
  std::string_view name;
  std::string_view name_before_gfx12;
  int bits;  // In an instruction that waits for this counter alone.
};
constexpr std::array<CounterInfo, kCounterCount> kCounters{{
    {"loadcnt", "vmcnt", 6},
    {"storecnt", "vscnt", 6},
    {"dscnt", "lgkmcnt", 6},
    {"kmcnt", "", 5},
    {"expcnt", "expcnt", 3},
    {"samplecnt", "", 6},
    {"bvhcnt", "", 3},
    {"xcnt", "", 6},
    {"asynccnt", "", 6},
    {"tensorcnt", "", 6},
}};

// A field of all ones means no wait.
void AddLimit(Instruction& instruction, Counter counter, uint32_t field, int bits) {
  const uint32_t all_ones = (1U << bits) - 1;
  if ((field & all_ones) == all_ones) return;
  instruction.wait_storage[instruction.wait_count++] = {counter,
                                                        static_cast<uint8_t>(field & all_ones)};
}

void DecodeCombinedWait(int generation, uint32_t fields, Instruction& instruction) {
  if (generation >= 11) {
    AddLimit(instruction, kLoad, fields >> 10, 6);
    AddLimit(instruction, kExport, fields, 3);
    AddLimit(instruction, kLds, fields >> 4, 6);
    return;
  }
  // gfx9 widened vmcnt with two bits at the top of the word.
  AddLimit(instruction, kLoad, (fields & 0xf) | ((fields >> 14) << 4), generation >= 9 ? 6 : 4);
  AddLimit(instruction, kExport, fields >> 4, 3);
  AddLimit(instruction, kLds, fields >> 8, generation >= 10 ? 6 : 4);
}

}  // namespace

std::string_view CounterName(Counter counter, int generation) {
  const CounterInfo& info = kCounters[static_cast<size_t>(counter)];
  return generation >= 12 ? info.name : info.name_before_gfx12;
}

bool Instruction::IsFullStall() const {
  return std::ranges::any_of(waits(), [](WaitLimit wait) { return wait.limit == 0; });
}

void DecodeWait(int generation, Instruction& instruction) {
  const std::string_view mnemonic = instruction.opcode->mnemonic;
  const uint32_t fields = instruction.words[0] & 0xffff;
  if (mnemonic == "s_waitcnt") {
    DecodeCombinedWait(generation, fields, instruction);
  } else if (mnemonic == "s_wait_idle") {
    for (const Counter counter : {kLoad, kStore, kLds, kScalar})
      AddLimit(instruction, counter, 0, 1);
  } else if (mnemonic.ends_with("cnt_dscnt")) {
    AddLimit(instruction, Contains(mnemonic, "load") ? kLoad : kStore, fields >> 8, 6);
    AddLimit(instruction, kLds, fields, 6);
  } else {
    const std::string_view name = mnemonic.substr(mnemonic.rfind('_') + 1);
    for (int i = 0; i < kCounterCount; ++i) {
      if (IsOneOf(name, {kCounters[i].name, kCounters[i].name_before_gfx12})) {
        AddLimit(instruction, static_cast<Counter>(i), fields, kCounters[i].bits);
      }
    }
  }
}

}  // namespace kw

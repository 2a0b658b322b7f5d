#include "emulator/memory/mnemonics.h"

#include <algorithm>

#include "emulator/memory/atomics.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

using Verb = AccessForm::Verb;

std::optional<AccessPath> TakePath(std::string_view& mnemonic) {
  if (Consume(mnemonic, "s_buffer_")) return AccessPath::kScalarBuffer;
  if (Consume(mnemonic, "s_")) return AccessPath::kScalar;
  if (Consume(mnemonic, "buffer_")) return AccessPath::kBuffer;
  if (Consume(mnemonic, "global_")) return AccessPath::kGlobal;
  if (Consume(mnemonic, "flat_")) return AccessPath::kFlat;
  if (Consume(mnemonic, "scratch_")) return AccessPath::kScratch;
  if (Consume(mnemonic, "ds_")) return AccessPath::kLds;
  return std::nullopt;
}

// 0 if `word` names no size.
uint8_t BytesNamed(std::string_view word) {
  struct Width {
    std::string_view names;
    uint8_t bytes;
  };
  constexpr auto kWidths = std::to_array<Width>({
      {.names = "byte ubyte sbyte b8 u8 i8", .bytes = 1},
      {.names = "short ushort sshort b16 u16 i16", .bytes = 2},
      {.names = "dword b32", .bytes = 4},
      {.names = "dwordx2 b64", .bytes = 8},
      {.names = "dwordx3 b96", .bytes = 12},
      {.names = "dwordx4 b128", .bytes = 16},
      {.names = "dwordx8 b256", .bytes = 32},
      {.names = "dwordx16 b512", .bytes = 64},
  });
  const auto found =
      std::ranges::find_if(kWidths, [&](const Width& one) { return IsAmong(word, one.names); });
  return found == kWidths.end() ? 0 : found->bytes;
}

// One of the words after the verb, which generations put in different orders.
bool ReadQualifier(std::string_view word, AccessName& name) {
  AccessForm& form = name.form;
  if (word == "d16") {
    form.half = Argument::Half::kLow;
  } else if (word == "hi") {
    form.half = Argument::Half::kHigh;
  } else if (word == "addtid") {
    name.is_by_lane = true;
  } else if (word == "lds") {
    name.is_to_lds = true;
  } else if (word == "2addr") {
    form.is_pair = true;
  } else if (word == "stride64") {
    name.pair_stride = 64;
  } else if (form.bytes == 0 && BytesNamed(word) != 0) {
    form.bytes = BytesNamed(word);
    form.is_signed = IsOneOf(word, {"sbyte", "sshort", "i8", "i16"});
  } else {
    return false;
  }
  return true;
}

// "load_d16_hi_u8", "read2st64_b32" or "storexchg_2addr_b64".
bool ReadTransfer(std::string_view text, AccessName& name) {
  AccessForm& form = name.form;
  if (Consume(text, "load") || Consume(text, "read"))
    form.verb = Verb::kLoad;
  else if (Consume(text, "wrxchg") || Consume(text, "storexchg"))
    form.verb = Verb::kAtomic;
  else if (Consume(text, "store") || Consume(text, "write"))
    form.verb = Verb::kStore;
  else
    return false;
  form.is_pair = Consume(text, "2");
  if (Consume(text, "st64")) name.pair_stride = 64;
  if (!Consume(text, "_")) return false;
  for (const std::string_view word : Split(text, '_')) {
    if (!ReadQualifier(word, name)) return false;
  }
  return form.bytes != 0 && (form.verb == Verb::kLoad || !name.is_to_lds);
}

bool ReadTransposedLoad(std::string_view mnemonic, AccessForm& form) {
  struct Transposed {
    std::string_view mnemonic;
    uint8_t bytes;
    uint8_t element_bits;
  };
  constexpr auto kLoads = std::to_array<Transposed>({
      {.mnemonic = "ds_read_b64_tr_b4", .bytes = 8, .element_bits = 4},
      {.mnemonic = "ds_read_b96_tr_b6", .bytes = 12, .element_bits = 6},
      {.mnemonic = "ds_read_b64_tr_b8", .bytes = 8, .element_bits = 8},
      {.mnemonic = "ds_read_b64_tr_b16", .bytes = 8, .element_bits = 16},
      {.mnemonic = "global_load_tr_b64", .bytes = 8, .element_bits = 8},
      {.mnemonic = "global_load_tr_b128", .bytes = 16, .element_bits = 16},
  });
  const auto found = std::ranges::find(kLoads, mnemonic, &Transposed::mnemonic);
  if (found == kLoads.end()) return false;
  form.bytes = found->bytes;
  form.transposed_bits = found->element_bits;
  return true;
}

bool ReadAtomic(std::string_view text, AccessName& name) {
  if (name.path != AccessPath::kLds && !Consume(text, "atomic_")) return false;
  name.is_counter = IsOneOf(text, {"append", "consume"});
  if (name.is_counter) text = text == "append" ? "add_u32" : "sub_u32";
  AccessForm& form = name.form;
  form.atomic = FindAtomicRule(text);
  if (form.atomic == nullptr) return false;
  form.verb = Verb::kAtomic;
  form.bytes = form.atomic->bytes;
  form.compares_with_first = text.starts_with("cmpst_");
  return true;
}

}  // namespace

std::optional<AccessName> ParseAccessName(std::string_view mnemonic) {
  std::string_view rest = mnemonic;
  const std::optional<AccessPath> path = TakePath(rest);
  if (!path) return std::nullopt;
  AccessName name{.path = *path, .says_return = Contains(rest, "_rtn")};
  const std::string words = Replaced(rest, "_rtn", "");
  const bool is_known = ReadTransposedLoad(mnemonic, name.form) || ReadAtomic(words, name) ||
                        ReadTransfer(words, name);
  if (!is_known) return std::nullopt;
  return name;
}

}  // namespace kw::emulator

#include "emulator/decode/statement.h"

#include <algorithm>
#include <charconv>

#include "emulator/state/addresses.h"
#include "emulator/state/bits.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

using Kind = Argument::Kind;
using Spelling = Argument::Spelling;

// The offset of a scalar access may be negative, as in "-0x4".
std::optional<uint64_t> ParseHexadecimal(std::string_view text) {
  const bool is_negative = Consume(text, "-");
  if (!Consume(text, "0x")) return std::nullopt;
  const char* end = text.data() + text.size();
  uint64_t number = 0;
  if (std::from_chars(text.data(), end, number, 16).ptr != end) return std::nullopt;
  return is_negative ? -number : number;
}

// Leaves "v1" of "sext(v1)" or "|v1|", given what opens it.
bool Unwrap(std::string_view& text, std::string_view opening) {
  if (text.size() <= opening.size() || !Consume(text, opening)) return false;
  text.remove_suffix(1);
  return true;
}

bool SetConstant(Spelling spelling, uint64_t bits, Argument& argument) {
  argument.kind = Kind::kConstant;
  argument.spelling = spelling;
  argument.constant = bits;
  return true;
}

bool ReadConstant(std::string_view text, Argument& argument) {
  Unwrap(text, "lit(");
  if (const std::optional<uint64_t> literal = ParseHexadecimal(text))
    return SetConstant(Spelling::kLiteral, *literal, argument);
  if (const std::optional<int64_t> integer = ParseInteger(text))
    return SetConstant(Spelling::kInteger, *integer, argument);
  const char* end = text.data() + text.size();
  float number = 0;
  if (!Contains(text, ".") || std::from_chars(text.data(), end, number).ptr != end) return false;
  return SetConstant(Spelling::kFloat, Bits(number), argument);
}

bool ReadAperture(std::string_view text, Argument& argument) {
  if (!Consume(text, "src_") || !StartsWithAny(text, {"shared_", "private_"})) return false;
  const uint64_t base = text.starts_with("shared_") ? kSharedAperture : kPrivateAperture;
  const uint64_t address = text.ends_with("_limit") ? base + UINT32_MAX : base;
  return SetConstant(Spelling::kInteger, address, argument);
}

// "vcc", "exec_hi" or "m0".
bool ReadSpecialRegister(std::string_view text, Argument& argument) {
  struct Special {
    std::string_view name;
    uint16_t slot;
    uint8_t count;
  };
  constexpr auto kSpecials = std::to_array<Special>({
      {.name = "vcc", .slot = kVccLow, .count = 2},
      {.name = "exec", .slot = kExecLow, .count = 2},
      {.name = "flat_scratch", .slot = kFlatScratchLow, .count = 2},
      {.name = "xnack_mask", .slot = kXnackMaskLow, .count = 2},
      {.name = "m0", .slot = kM0, .count = 1},
      {.name = "src_scc", .slot = kScc, .count = 1},
  });
  for (const Special& special : kSpecials) {
    if (!text.starts_with(special.name)) continue;
    const std::string_view half = text.substr(special.name.size());
    if (!IsOneOf(half, {"", "_lo", "_hi"})) continue;
    argument.kind = Kind::kScalar;
    argument.slot = special.slot + (half == "_hi" ? 1 : 0);
    argument.count = half.empty() ? special.count : 1;
    return true;
  }
  return false;
}

// "v7", "v7.h" or "s[4:7]".
bool ReadNumberedRegisters(std::string_view text, Argument& argument) {
  struct File {
    std::string_view prefix;
    int first_slot;
    int size;
  };
  constexpr auto kFiles = std::to_array<File>({
      {.prefix = "v", .first_slot = kVgpr0, .size = kRegistersInFile},
      {.prefix = "a", .first_slot = kAgpr0, .size = kRegistersInFile},
      {.prefix = "s", .first_slot = 0, .size = kTtmp0},
      {.prefix = "ttmp", .first_slot = kTtmp0, .size = kM0 - kTtmp0},
  });
  const auto file =
      std::ranges::find_if(kFiles, [&](const File& one) { return text.starts_with(one.prefix); });
  if (file == kFiles.end()) return false;
  text.remove_prefix(file->prefix.size());
  Consume(text, "[");
  const std::optional<int64_t> first = LeadingInteger(text);
  if (!first || *first < 0) return false;
  const int64_t last = LeadingInteger(After(text, ":")).value_or(*first);
  if (last < *first || last >= file->size) return false;
  argument.slot = file->first_slot + *first;
  argument.kind = IsVectorSlot(argument.slot) ? Kind::kVector : Kind::kScalar;
  argument.count = last - *first + 1;
  if (text.ends_with(".l")) argument.half = Argument::Half::kLow;
  if (text.ends_with(".h")) argument.half = Argument::Half::kHigh;
  return true;
}

std::optional<Argument> ParseArgument(std::string_view text) {
  Argument argument;
  // In "-4" the sign is the constant's own, and in "-v4" it is a modifier.
  const bool has_minus_modifier = text.size() > 1 && text[0] == '-' && !IsDigit(text[1]);
  if (has_minus_modifier) text.remove_prefix(1);
  argument.is_negated = has_minus_modifier || Unwrap(text, "neg(");
  argument.is_absolute = Unwrap(text, "|");
  argument.is_sign_extended = Unwrap(text, "sext(");
  const bool is_known = IsOneOf(text, {"off", "null"}) || ReadNumberedRegisters(text, argument) ||
                        ReadSpecialRegister(text, argument) || ReadConstant(text, argument) ||
                        ReadAperture(text, argument);
  if (!is_known) return std::nullopt;
  return argument;
}

Statement::Modifier ParseModifier(std::string_view word) {
  const size_t end = std::min(word.find_first_of(":("), word.size());
  std::string_view value = word.substr(end);
  Consume(value, ":");
  return {.name = word.substr(0, end), .value = value};
}

// Words end at a space or comma that is outside all brackets. Empty when none is left.
std::string_view TakeOperand(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" ,\t"), text.size()));
  int depth = 0;
  size_t end = 0;
  for (; end < text.size(); ++end) {
    const char character = text[end];
    if (character == '(' || character == '[') ++depth;
    if (character == ')' || character == ']') --depth;
    if (depth <= 0 && (character == ',' || IsSpace(character))) break;
  }
  const std::string_view word = text.substr(0, end);
  text.remove_prefix(end);
  return word;
}

}  // namespace

std::optional<std::string_view> Statement::Take(std::string_view name) {
  const auto found = std::ranges::find(modifiers, name, &Modifier::name);
  if (found == modifiers.end()) return std::nullopt;
  const std::string_view value = found->value;
  modifiers.erase(found);
  return value;
}

std::optional<int64_t> Statement::TakeInteger(std::string_view name) {
  const auto found = std::ranges::find(modifiers, name, &Modifier::name);
  if (found == modifiers.end()) return std::nullopt;
  std::optional<int64_t> number = ParseHexadecimal(found->value);
  if (!number) number = ParseInteger(found->value);
  if (number) modifiers.erase(found);
  return number;
}

std::optional<std::vector<int>> Statement::TakeList(std::string_view name) {
  const std::optional<std::string_view> list = Take(name);
  if (!list) return std::nullopt;
  std::vector<int> items;
  for (const std::string_view item : Split(Before(After(*list, "["), "]"), ','))
    items.push_back(static_cast<int>(ParseInteger(item).value_or(0)));
  return items;
}

std::optional<uint32_t> Statement::TakeBits(std::string_view name) {
  const std::optional<std::vector<int>> items = TakeList(name);
  if (!items) return std::nullopt;
  uint32_t bits = 0;
  for (size_t i = 0; i < items->size(); ++i) {
    if ((*items)[i] != 0) bits |= 1U << i;
  }
  return bits;
}

Statement ParseStatement(std::string_view text) {
  Statement statement{.mnemonic = TakeOperand(text)};
  for (const std::string_view suffix : {"_e64_dpp", "_dpp", "_e32", "_e64", "_sdwa"}) {
    if (!statement.mnemonic.ends_with(suffix)) continue;
    statement.mnemonic.remove_suffix(suffix.size());
    statement.suffix = suffix.substr(1);
    break;
  }
  for (std::string_view word = TakeOperand(text); !word.empty(); word = TakeOperand(text)) {
    if (const std::optional<Argument> argument = ParseArgument(word))
      statement.arguments.push_back(*argument);
    else
      statement.modifiers.push_back(ParseModifier(word));
  }
  return statement;
}

}  // namespace kw::emulator

// A type is read from left to right, with C's rules of layout. "{ i8, [3 x float], <3 x half> }"
// has its fields at 0, 4 and 16, and 24 bytes in all, since a vector is padded to a power of two.
#include "kernels/ir/llvm_types.h"

#include <algorithm>
#include <bit>

#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr int kMaxDepth = 64;
constexpr int64_t kMaxBytes = int64_t{1} << 31;

// AMDGPU's address spaces whose pointers have 32 bits.
constexpr int64_t kLdsSpace = 3;
constexpr int64_t kPrivateSpace = 5;
constexpr int64_t kConstant32BitSpace = 6;

bool TakeToken(std::string_view& text, std::string_view token) {
  text = Trim(text);
  return Consume(text, token);
}

int64_t PowerOfTwo(int64_t bytes) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(bytes)));
}

std::optional<int64_t> ScalarBytes(std::string_view name, std::string_view& rest) {
  if (IsOneOf(name, {"half", "bfloat"})) return 2;
  if (name == "float") return 4;
  if (name == "double") return 8;
  if (name == "ptr") {
    if (!TakeToken(rest, "addrspace(")) return 8;
    const int64_t space = LeadingInteger(rest).value_or(0);
    rest = After(rest, ")");
    const bool is_short =
        space == kLdsSpace || space == kPrivateSpace || space == kConstant32BitSpace;
    return is_short ? 4 : 8;
  }
  const auto bits = Consume(name, "i") ? ParseInteger(name) : std::nullopt;
  if (!bits || *bits < 1 || *bits > 1024) return std::nullopt;
  return PowerOfTwo(DivideCeil(*bits, 8));
}

}  // namespace

std::string_view TakeIrName(std::string_view& text) {
  if (Consume(text, "\"")) {
    const std::string_view name = Before(text, "\"");
    text = After(text, "\"");
    return name;
  }
  const auto ends_name = [](char c) {
    return !IsWordCharacter(c) && c != '.' && c != '$' && c != '-';
  };
  const std::string_view name =
      text.substr(0, std::ranges::find_if(text, ends_name) - text.begin());
  text.remove_prefix(name.size());
  return name;
}

std::optional<LlvmTypes::Layout> LlvmTypes::Take(std::string_view& text, int depth) {
  if (depth > kMaxDepth) return std::nullopt;
  if (TakeToken(text, "<{")) return TakeStruct(text, /*packed=*/true, depth);
  if (TakeToken(text, "{")) return TakeStruct(text, /*packed=*/false, depth);
  if (TakeToken(text, "<")) return TakeSequence(text, /*is_vector=*/true, depth);
  if (TakeToken(text, "[")) return TakeSequence(text, /*is_vector=*/false, depth);
  if (TakeToken(text, "%")) return Named(TakeIrName(text), depth);
  const std::string_view name = TakeIrName(text);
  const std::optional<int64_t> bytes = ScalarBytes(name, text);
  if (!bytes) return std::nullopt;
  return Layout{*bytes, std::min<int64_t>(*bytes, 8)};
}

std::optional<LlvmTypes::Layout> LlvmTypes::TakeStruct(std::string_view& text, bool packed,
                                                       int depth) {
  Layout layout;
  while (!TakeToken(text, packed ? "}>" : "}")) {
    const std::optional<Layout> field = Take(text, depth + 1);
    if (!field || layout.bytes > kMaxBytes) return std::nullopt;
    const int64_t alignment = packed ? 1 : field->alignment;
    layout.bytes = AlignUp(layout.bytes, alignment) + field->bytes;
    layout.alignment = std::max(layout.alignment, alignment);
    TakeToken(text, ",");
  }
  return Layout{AlignUp(layout.bytes, layout.alignment), layout.alignment};
}

std::optional<LlvmTypes::Layout> LlvmTypes::TakeSequence(std::string_view& text, bool is_vector,
                                                         int depth) {
  const std::optional<int64_t> count = ParseInteger(TakeWord(text));
  if (!count || *count < 0 || *count > kMaxBytes || !TakeToken(text, "x")) return std::nullopt;
  const std::optional<Layout> element = Take(text, depth + 1);
  if (!element || element->bytes > kMaxBytes || !TakeToken(text, is_vector ? ">" : "]"))
    return std::nullopt;
  const int64_t bytes = *count * element->bytes;
  if (bytes > kMaxBytes) return std::nullopt;
  return is_vector ? Layout{PowerOfTwo(bytes), PowerOfTwo(bytes)}
                   : Layout{bytes, element->alignment};
}

std::optional<LlvmTypes::Layout> LlvmTypes::Named(std::string_view name, int depth) {
  // The empty entry stands while the type is measured, which ends a cycle.
  const auto [entry, is_new] = known_.try_emplace(name);
  if (is_new) {
    std::string_view definition = definitions_[name];
    entry->second = Take(definition, depth + 1);
  }
  return entry->second;
}

}  // namespace kw

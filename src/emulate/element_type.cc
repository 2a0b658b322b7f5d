#include "emulate/element_type.h"

#include <llvm/ADT/APFloat.h>
#include <llvm/Support/Error.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "support/text.h"

namespace kw::emulate {
namespace {

using enum ElementType::Kind;
using llvm::APFloat;

struct NamedType {
  ElementType type;
  std::string_view other_names;
};

constexpr auto kTypes = std::to_array<NamedType>({
    {{"f64", 8, kFloat, "<f8", APFloat::IEEEdouble}, "fp64 float64 double"},
    {{"f32", 4, kFloat, "<f4", APFloat::IEEEsingle}, "fp32 float32 float"},
    {{"f16", 2, kFloat, "<f2", APFloat::IEEEhalf}, "fp16 float16 half"},
    {{"bf16", 2, kFloat, "<u2", APFloat::BFloat}, "bfloat16"},
    {{"e4m3", 1, kFloat, "|u1", APFloat::Float8E4M3FN}, "e4m3fn f8e4m3fn float8_e4m3fn fp8e4nv"},
    {{"e5m2", 1, kFloat, "|u1", APFloat::Float8E5M2}, "f8e5m2 float8_e5m2 fp8e5"},
    {{"e4m3fnuz", 1, kFloat, "|u1", APFloat::Float8E4M3FNUZ}, "f8e4m3fnuz float8_e4m3fnuz fp8e4b8"},
    {{"e5m2fnuz", 1, kFloat, "|u1", APFloat::Float8E5M2FNUZ},
     "f8e5m2fnuz float8_e5m2fnuz fp8e5b16"},
    {{"i64", 8, kSigned, "<i8"}, "int64"},
    {{"i32", 4, kSigned, "<i4"}, "int32 int"},
    {{"i16", 2, kSigned, "<i2"}, "int16"},
    {{"i8", 1, kSigned, "|i1"}, "int8"},
    {{"u64", 8, kUnsigned, "<u8"}, "uint64"},
    {{"u32", 4, kUnsigned, "<u4"}, "uint32"},
    {{"u16", 2, kUnsigned, "<u2"}, "uint16"},
    {{"u8", 1, kUnsigned, "|u1"}, "uint8"},
    {{"bool", 1, kBool, "|b1"}, "i1"},
});

constexpr auto kIntegersOfAnySign = std::to_array<ElementType>(
    {{"i8", 1, kAnySign}, {"i16", 2, kAnySign}, {"i32", 4, kAnySign}, {"i64", 8, kAnySign}});

struct WholeNumber {
  bool is_negative = false;
  std::optional<uint64_t> magnitude;  // Empty if it needs more than 64 bits.
};

std::optional<WholeNumber> ParseWholeNumber(std::string_view typed) {
  const std::string lower = Lowercase(typed);
  if (IsOneOf(lower, {"true", "false"})) return WholeNumber{.magnitude = lower == "true" ? 1 : 0};
  std::string_view text = lower;
  WholeNumber number{.is_negative = Consume(text, "-")};
  if (!number.is_negative) Consume(text, "+");
  const int base = Consume(text, "0x") ? 16 : 10;
  uint64_t magnitude = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), magnitude, base);
  if (text.empty() || end != text.data() + text.size()) return std::nullopt;
  if (error == std::errc()) number.magnitude = magnitude;
  return number;
}

// In lower case and with no plus sign, which APFloat does not always take.
std::string PlainFloatText(std::string_view typed) {
  Consume(typed, "+");
  return Lowercase(typed);
}

bool IsFloatText(std::string_view typed) {
  const std::string text = PlainFloatText(typed);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error != std::errc::invalid_argument && end == text.data() + text.size();
}

Result<uint64_t> ParseFloat(const ElementType& type, std::string_view typed) {
  std::string text = PlainFloatText(typed);
  if (SpellingOf(typed) == NumberSpelling::kInteger &&
      text.find_first_not_of("-0123456789") != std::string::npos)
    return FailUsage("{} is no {}; write a decimal number, or bits:{} for its bits", typed,
                     type.name, typed);
  if (text.ends_with("infinity")) text = Replaced(text, "infinity", "inf");
  APFloat value(type.semantics());
  if (text.ends_with("inf") && !APFloat::semanticsHasInf(type.semantics()))
    return FailUsage("{} has no infinity", type.name);
  llvm::Expected<APFloat::opStatus> status =
      value.convertFromString(text, APFloat::rmNearestTiesToEven);
  if (!status) {
    llvm::consumeError(status.takeError());
    return FailUsage("'{}' is not a number", typed);
  }
  if ((*status & APFloat::opOverflow) != 0)
    return FailUsage("{} is too large for {}", typed, type.name);
  if ((*status & APFloat::opUnderflow) != 0 && value.isZero())
    return FailUsage("{} is too small for {}, in which it would be 0", typed, type.name);
  return value.bitcastToAPInt().getZExtValue();
}

Result<uint64_t> ParseIntegerAs(const ElementType& type, std::string_view text) {
  const std::optional<WholeNumber> number = ParseWholeNumber(text);
  if (!number) return FailUsage("{} is not a whole number, as {} needs", text, type.name);
  const uint64_t all_bits = UINT64_MAX >> (64 - (8 * type.bytes));
  uint64_t most = all_bits;
  if (type.kind == kSigned) most = all_bits / 2;
  if (type.kind == kBool) most = 1;
  const bool has_sign = type.kind == kSigned || type.kind == kAnySign;
  const uint64_t most_below_zero = has_sign ? (all_bits / 2) + 1 : 0;
  const uint64_t limit = number->is_negative ? most_below_zero : most;
  if (!number->magnitude || *number->magnitude > limit) {
    return FailUsage("{} is out of range for {}, which holds {}{} to {}", text, type.name,
                     has_sign ? "-" : "", most_below_zero, most);
  }
  return (number->is_negative ? 0 - *number->magnitude : *number->magnitude) & all_bits;
}

APFloat RoundedTo(const ElementType& type, double value, APFloat::roundingMode mode) {
  APFloat number(value);
  bool is_inexact = false;
  number.convert(type.semantics(), mode, &is_inexact);
  return number;
}

}  // namespace

const ElementType* FindElementType(std::string_view name, const AmdTarget& target) {
  std::string wanted = Lowercase(name);
  const std::string_view suffix = target.family->rates.matrix == MatrixUnit::kCdna3 ? "fnuz" : "";
  if (IsOneOf(wanted, {"fp8", "f8"})) wanted = Format("e4m3{}", suffix);
  if (wanted == "bf8") wanted = Format("e5m2{}", suffix);
  for (const NamedType& named : kTypes) {
    if (named.type.name == wanted) return &named.type;
    if (!wanted.empty() && IsAmong(wanted, named.other_names)) return &named.type;
  }
  return nullptr;
}

const ElementType* IntegerOfAnySign(uint64_t bytes) {
  const auto found = std::ranges::find_if(kIntegersOfAnySign, [&](const ElementType& type) {
    return std::cmp_equal(type.bytes, bytes);
  });
  return found == kIntegersOfAnySign.end() ? nullptr : &*found;
}

std::string ElementTypeNames() {
  std::vector<std::string> names;
  names.reserve(kTypes.size());
  for (const NamedType& named : kTypes) names.emplace_back(named.type.name);
  return Join(names, ", ") + ", and fp8 and bf8 for the target's own";
}

std::optional<NumberSpelling> SpellingOf(std::string_view text) {
  if (ParseWholeNumber(text)) return NumberSpelling::kInteger;
  if (IsFloatText(text)) return NumberSpelling::kFloat;
  return std::nullopt;
}

Result<uint64_t> ParseAs(const ElementType& type, std::string_view text) {
  if (!SpellingOf(text)) return FailUsage("'{}' is not a number", text);
  return type.is_float() ? ParseFloat(type, text) : ParseIntegerAs(type, text);
}

uint64_t TruncateTo(const ElementType& type, double value) {
  return RoundedTo(type, value, APFloat::rmTowardZero).bitcastToAPInt().getZExtValue();
}

double RoundUpTo(const ElementType& type, double value) {
  return RoundedTo(type, value, APFloat::rmTowardPositive).convertToDouble();
}

double RoundDownTo(const ElementType& type, double value) {
  return RoundedTo(type, value, APFloat::rmTowardNegative).convertToDouble();
}

}  // namespace kw::emulate

// A comparison has four possible outcomes, and each condition is the set of those for which it
// holds. So one function for each type serves all conditions: v_cmp_le_f32 is true if the outcome
// for two floats is in kLess | kEqual.
#include <compare>
#include <map>

#include "emulator/cdna/numbers.h"
#include "support/text.h"

namespace kw::cdna {
namespace {

constexpr uint8_t kLess = 1;
constexpr uint8_t kEqual = 2;
constexpr uint8_t kGreater = 4;
constexpr uint8_t kUnordered = 8;  // One is a NaN.
constexpr uint8_t kOrdered = kLess | kEqual | kGreater;

uint64_t Outcome(std::partial_ordering order) {
  if (std::is_lt(order)) return kLess;
  if (std::is_eq(order)) return kEqual;
  return std::is_gt(order) ? kGreater : kUnordered;
}

}  // namespace

bool BindComparison(std::string_view condition_and_type, Operation& operation) {
  static const std::map<std::string_view, uint8_t> kConditions{
      {"f", 0},
      {"lt", kLess},
      {"eq", kEqual},
      {"le", kLess | kEqual},
      {"gt", kGreater},
      {"lg", kLess | kGreater},
      {"ne", kLess | kGreater},
      {"ge", kGreater | kEqual},
      {"o", kOrdered},
      {"t", kOrdered},
      {"u", kUnordered},
      {"nge", kUnordered | kLess},
      {"nlg", kUnordered | kEqual},
      {"ngt", kUnordered | kLess | kEqual},
      {"nle", kUnordered | kGreater},
      {"neq", kUnordered | kLess | kGreater},
      {"nlt", kUnordered | kGreater | kEqual},
      {"tru", kUnordered | kOrdered}};
  static const std::map<std::string_view, Function> kTypes{
      {"u16", KW_COMPUTES(Outcome(Low(in.a, 16) <=> Low(in.b, 16)))},
      {"i16", KW_COMPUTES(Outcome(Signed(in.a, 16) <=> Signed(in.b, 16)))},
      {"u32", KW_COMPUTES(Outcome(U32(in.a) <=> U32(in.b)))},
      {"i32", KW_COMPUTES(Outcome(I32(in.a) <=> I32(in.b)))},
      {"u64", KW_COMPUTES(Outcome(in.a <=> in.b))},
      {"i64", KW_COMPUTES(Outcome(I64(in.a) <=> I64(in.b)))},
      {"f16", KW_COMPUTES(Outcome(F16(in.a) <=> F16(in.b)))},
      {"f32", KW_COMPUTES(Outcome(F32(in.a) <=> F32(in.b)))},
      {"f64", KW_COMPUTES(Outcome(F64(in.a) <=> F64(in.b)))}};
  const auto condition = kConditions.find(Before(condition_and_type, "_"));
  const auto type = kTypes.find(After(condition_and_type, "_"));
  if (condition == kConditions.end() || type == kTypes.end()) return false;
  operation.function = type->second;
  operation.true_outcomes = condition->second;
  return true;
}

}  // namespace kw::cdna

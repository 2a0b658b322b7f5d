// Two numbers are less, equal, greater or unordered, and a condition is the set of those outcomes
// for which it holds: "le" is less or equal, and "nle" is the other two. So each type needs one
// loop, which is given that set as a truth table.
#include <algorithm>

#include "emulator/vector/number_layout.h"
#include "emulator/vector/rule.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

constexpr uint8_t kLess = 1;
constexpr uint8_t kEqual = 2;
constexpr uint8_t kGreater = 4;
constexpr uint8_t kUnordered = 8;
constexpr uint8_t kOrdered = kLess | kEqual | kGreater;

struct ComparisonCondition {
  std::string_view name;
  uint8_t outcomes = 0;
};

constexpr auto kConditions = std::to_array<ComparisonCondition>({
    {"f", 0},
    {"lt", kLess},
    {"eq", kEqual},
    {"le", kLess | kEqual},
    {"gt", kGreater},
    {"lg", kLess | kGreater},
    {"ne", kLess | kGreater},
    {"ge", kGreater | kEqual},
    {"o", kOrdered},
    {"u", kUnordered},
    {"nge", kUnordered | kLess},
    {"nlg", kUnordered | kEqual},
    {"ngt", kUnordered | kLess | kEqual},
    {"nle", kUnordered | kGreater},
    {"neq", kUnordered | kLess | kGreater},
    {"nlt", kUnordered | kGreater | kEqual},
    {"t", kUnordered | kOrdered},
    {"tru", kUnordered | kOrdered},
});

// "lt_f32" of "v_cmpx_lt_f32".
std::string_view ConditionAndType(std::string_view mnemonic) {
  return After(After(mnemonic, "_"), "_");
}

bool TakeCondition(const Processor& /*processor*/, Statement& statement,
                   VectorModifiers& modifiers) {
  const std::string_view name = Before(ConditionAndType(statement.mnemonic), "_");
  const auto condition = std::ranges::find(kConditions, name, &ComparisonCondition::name);
  if (condition == kConditions.end()) return false;
  modifiers.truth_table = condition->outcomes;
  return true;
}

template <typename T>
bool Compare(T a, T b, const LaneContext& context) {
  uint32_t outcome = std::is_integral_v<T> ? kGreater : kUnordered;
  if (a > b) outcome = kGreater;
  if (a == b) outcome = kEqual;
  if (a < b) outcome = kLess;
  return (outcome & context.modifiers.truth_table) != 0;
}

// A float that compares as the f16 does: its magnitude as an integer, with its sign.
float InOrderOf(Float16 half) {
  const int32_t magnitude = I32(half.bits & F16Layout::kMagnitude);
  if (magnitude > I32(F16Layout::kInfinity)) return std::numeric_limits<float>::quiet_NaN();
  return static_cast<float>((half.bits & F16Layout::kSign) != 0 ? -magnitude : magnitude);
}

bool CompareHalves(Float16 a, Float16 b, const LaneContext& context) {
  return Compare(InOrderOf(a), InOrderOf(b), context);
}

// The bits of v_cmp_class's mask. Those of the numbers mirror each other around the zeros.
enum FloatClassBit : uint8_t {
  kSignallingNanBit = 0,
  kQuietNanBit = 1,
  kNegativeZeroBit = 5,
  kPositiveZeroBit = 6
};

template <typename Layout>
bool IsInClasses(typename Layout::Word bits, uint32_t classes) {
  const auto magnitude = bits & Layout::kMagnitude;
  // A denormal is 1 step from zero, a normal number 2 and infinity 3.
  const int steps = int{magnitude > 0} + int{magnitude >= Layout::kLeastNormal} +
                    int{magnitude >= Layout::kInfinity};
  int bit = (bits & Layout::kSign) != 0 ? kNegativeZeroBit - steps : kPositiveZeroBit + steps;
  if (magnitude > Layout::kInfinity) bit = kSignallingNanBit;
  if (magnitude >= Layout::kLeastQuietNan) bit = kQuietNanBit;
  return ((classes >> bit) & 1) != 0;
}

constexpr RuleTraits kByCondition{.prepare = TakeCondition};
constexpr RuleTraits kSeesDenormals{.input_denormals = Denormals::kKept};

// Each is named by the end of its mnemonics.
constexpr auto kRows = std::to_array<Rule>({
    Row(
        "class_f16", [](Float16 a, uint16_t b) { return IsInClasses<F16Layout>(a.bits, b); },
        kSeesDenormals),
    Row(
        "class_f32", [](float a, uint32_t b) { return IsInClasses<F32Layout>(Bits(a), b); },
        kSeesDenormals),
    Row(
        "class_f64", [](double a, uint32_t b) { return IsInClasses<F64Layout>(Bits(a), b); },
        kSeesDenormals),
    Row<CompareHalves>("_f16", kByCondition),
    Row<Compare<float>>("_f32", kByCondition),
    Row<Compare<double>>("_f64", kByCondition),
    Row<Compare<int16_t>>("_i16", kByCondition),
    Row<Compare<int32_t>>("_i32", kByCondition),
    Row<Compare<int64_t>>("_i64", kByCondition),
    Row<Compare<uint16_t>>("_u16", kByCondition),
    Row<Compare<uint32_t>>("_u32", kByCondition),
    Row<Compare<uint64_t>>("_u64", kByCondition),
});

}  // namespace

const Rule* FindComparisonRule(std::string_view mnemonic) {
  if (!StartsWithAny(mnemonic, {"v_cmp_", "v_cmpx_"})) return nullptr;
  const auto row = std::ranges::find_if(
      kRows, [&](const Rule& rule) { return mnemonic.ends_with(rule.mnemonics); });
  return row == kRows.end() ? nullptr : &*row;
}

}  // namespace kw::emulator

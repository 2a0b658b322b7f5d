// s_cmp, s_cmpk and s_bitcmp. Two numbers stand in one of four relations, and a condition is the
// set of those in which it holds: "le" is less or equal, and "nge" is less or unordered.
#include <map>

#include "emulator/scalar/float_operands.h"
#include "emulator/scalar/scalar.h"
#include "emulator/state/wave.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

constexpr int kLess = 1;
constexpr int kEqual = 2;
constexpr int kGreater = 4;
constexpr int kUnordered = 8;
constexpr int kAnyRelation = kLess | kEqual | kGreater | kUnordered;

template <typename Number>
int Relation(Number left, Number right) {
  if (left < right) return kLess;
  if (left > right) return kGreater;
  return left == right ? kEqual : kUnordered;
}

using Relate = int (*)(uint64_t, uint64_t, FloatMode);

std::optional<int> RelationsOf(std::string_view condition) {
  static const std::map<std::string_view, int> kConditions{{"lt", kLess},
                                                           {"eq", kEqual},
                                                           {"le", kLess | kEqual},
                                                           {"gt", kGreater},
                                                           {"lg", kLess | kGreater},
                                                           {"ge", kGreater | kEqual},
                                                           {"o", kAnyRelation & ~kUnordered},
                                                           {"u", kUnordered}};
  const bool is_negated = Consume(condition, "n");
  const auto found = kConditions.find(condition);
  if (found == kConditions.end()) return std::nullopt;
  return is_negated ? kAnyRelation & ~found->second : found->second;
}

struct ComparedType {
  Relate relate = nullptr;
  ConstantFormat format = ConstantFormat::kWord;
};

std::optional<ComparedType> ComparedTypeOf(std::string_view name) {
  static const std::map<std::string_view, ComparedType> kTypes{
      {"i32", {[](uint64_t a, uint64_t b, FloatMode) { return Relation(I32(a), I32(b)); }}},
      {"u32", {[](uint64_t a, uint64_t b, FloatMode) { return Relation(U32(a), U32(b)); }}},
      {"u64",
       {[](uint64_t a, uint64_t b, FloatMode) { return Relation(a, b); }, ConstantFormat::kU64}},
      {"f32", {[](uint64_t a, uint64_t b, FloatMode mode) {
         return Relation(SingleFrom(a, mode), SingleFrom(b, mode));
       }}},
      {"f16",
       {[](uint64_t a, uint64_t b, FloatMode mode) {
          return Relation(HalfFrom(a, mode), HalfFrom(b, mode));
        },
        ConstantFormat::kF16}}};
  const auto found = kTypes.find(name);
  if (found == kTypes.end()) return std::nullopt;
  return found->second;
}

class ScalarComparison final : public Behavior {
 public:
  ScalarComparison(Relate relate, int relations) : relate_(relate), relations_(relations) {}

  void Run(Wave& wave, const Operation& operation) const override {
    const uint64_t left = wave.ReadScalar(operation.arguments[0]);
    const uint64_t right = wave.ReadScalar(operation.arguments[1]);
    wave.set_scc((relate_(left, right, wave.mode) & relations_) != 0);
  }

 private:
  Relate relate_;
  int relations_;
};

// The chosen bit is compared with 0.
template <int kWidth>
int RelationOfBit(uint64_t bits, uint64_t position, FloatMode /*mode*/) {
  return HasBit(bits, position % kWidth) ? kGreater : kEqual;
}

void BindBitComparison(std::string_view mnemonic, Operation& operation) {
  const bool is_wide = mnemonic.ends_with("_b64");
  if (is_wide) operation.arguments[0].FitConstant(ConstantFormat::kU64);
  const int relations = mnemonic.starts_with("s_bitcmp1") ? kGreater : kEqual;
  operation.behavior = std::make_shared<ScalarComparison>(
      is_wide ? RelationOfBit<64> : RelationOfBit<32>, relations);
}

}  // namespace

bool BindScalarComparison(Statement& statement, Operation& operation) {
  operation.SetArguments(statement.arguments);
  operation.ListUses(0);
  operation.WritesImplicitly(kScc);
  if (statement.mnemonic.starts_with("s_bitcmp")) {
    BindBitComparison(statement.mnemonic, operation);
    return true;
  }
  const std::string_view condition_and_type = After(After(statement.mnemonic, "s_"), "_");
  const std::string_view type_name = After(condition_and_type, "_");
  const std::optional<int> relations = RelationsOf(Before(condition_and_type, "_"));
  const std::optional<ComparedType> type = ComparedTypeOf(type_name);
  if (!relations || !type) return false;
  operation.arguments[0].FitConstant(type->format);
  operation.arguments[1].FitConstant(type->format);
  if (statement.mnemonic.starts_with("s_cmpk")) {
    const uint32_t constant = ShortConstant(operation);
    operation.arguments[1].constant = type_name == "i32" ? Signed(constant, 16) : constant;
  }
  operation.behavior = std::make_shared<ScalarComparison>(type->relate, *relations);
  return true;
}

}  // namespace kw::emulator

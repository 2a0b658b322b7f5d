#include "emulator/decode/binding.h"
#include "emulator/vector/plan.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

std::optional<VectorPlan> PlanByRule(const Processor& processor, std::string_view mnemonic,
                                     Statement& statement, Operation& operation) {
  const Rule* rule = FindRule(mnemonic, processor.generation());
  if (rule == nullptr) return std::nullopt;
  return PlanVector(processor, *rule, statement, operation);
}

// The arguments of a move to whose registers M0 is added.
uint8_t RelativeArguments(std::string_view mnemonic) {
  constexpr uint8_t kDestination = 0b01;
  constexpr uint8_t kSource = 0b10;
  if (mnemonic == "v_movreld_b32") return kDestination;
  if (mnemonic == "v_movrels_b32") return kSource;
  return mnemonic == "v_movrelsd_b32" ? kDestination | kSource : 0;
}

// LLVM prints no op_sel for v_cndmask_b16, so the text does not say which half of an SGPR it reads.
void RestoreHalves(const Instruction& encoded, Statement& statement) {
  constexpr size_t kFirstOpSelBit = 11;
  constexpr size_t kSources = 2;
  for (size_t source = 0; source < kSources && source + 1 < statement.arguments.size(); ++source) {
    if (HasBit(encoded.words[0], kFirstOpSelBit + source))
      statement.arguments[source + 1].half = Argument::Half::kHigh;
  }
}

}  // namespace

bool BindVector(const Processor& processor, Statement& statement, Operation& operation) {
  operation.unit = Unit::kVector;
  if (BindCrossLane(processor, statement, operation)) return true;
  if (statement.mnemonic == "v_cndmask_b16") RestoreHalves(operation.decoded, statement);
  const std::optional<VectorPlan> plan =
      PlanByRule(processor, statement.mnemonic, statement, operation);
  if (!plan) return false;
  operation.behavior = BehaviorOf(*plan);
  operation.relative_arguments = RelativeArguments(statement.mnemonic);
  if (operation.relative_arguments != 0) operation.ReadsImplicitly(kM0);
  return true;
}

bool BindDualIssue(const Processor& processor, Statement& first, Statement& second,
                   Operation& operation) {
  const auto plan_half = [&](Statement& half) {
    return PlanByRule(processor, Replaced(half.mnemonic, "dual_", ""), half, operation);
  };
  const std::optional<VectorPlan> first_plan = plan_half(first);
  const std::optional<VectorPlan> second_plan = plan_half(second);
  if (!first_plan || !second_plan) return false;
  operation.unit = Unit::kVector;
  operation.behavior = BehaviorOf(*first_plan, *second_plan);
  return true;
}

}  // namespace kw::emulator

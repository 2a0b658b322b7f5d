// Runs the rows of the scalar tables.
#include "emulator/scalar/scalar.h"
#include "emulator/scalar/scalar_rule.h"
#include "emulator/state/wave.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

class ScalarComputation final : public Behavior {
 public:
  explicit ScalarComputation(const ScalarRule& rule) : rule_(rule) {}

  void Run(Wave& wave, const Operation& operation) const override {
    const Argument& output = operation.arguments[0];
    ScalarInputs inputs{.a = wave.ReadScalar(operation.arguments[1]),
                        .b = wave.ReadScalar(operation.arguments[2]),
                        .old = wave.ReadScalar(output),
                        .scc = wave.scc()};
    const uint64_t result = rule_.function(inputs);
    // The destination may be `null`, which does not say how wide the result is.
    const bool is_wide =
        output.count > 1 || (output.count == 0 && rule_.a_format != ConstantFormat::kWord);
    if (rule_.scc == SccUse::kTestsResult) inputs.scc = (is_wide ? result : U32(result)) != 0;
    wave.set_scc(inputs.scc);
    wave.WriteScalar(output, result);
  }

 private:
  ScalarRule rule_;
};

// s_and_saveexec_b64 and its kin: EXEC becomes the function of the source and EXEC. The destination
// gets the old EXEC, or for s_*_wrexec the new one.
class ExecUpdate final : public Behavior {
 public:
  ExecUpdate(const ScalarRule& rule, int registers, bool saves_old)
      : rule_(rule), saves_old_(saves_old) {
    exec_ = {.kind = Argument::Kind::kScalar,
             .count = static_cast<uint8_t>(registers),
             .slot = kExecLow};
  }

  void Run(Wave& wave, const Operation& operation) const override {
    ScalarInputs inputs{.a = wave.ReadScalar(operation.arguments[1]), .b = wave.ReadScalar(exec_)};
    const uint64_t result = Low(rule_.function(inputs), uint64_t{32} * exec_.count);
    wave.WriteScalar(exec_, result);
    wave.WriteScalar(operation.arguments[0], saves_old_ ? inputs.b : result);
    wave.set_scc(result != 0);
  }

 private:
  ScalarRule rule_;
  bool saves_old_;
  Argument exec_;
};

bool BindExecUpdate(const Statement& statement, Operation& operation) {
  const bool saves_old = Contains(statement.mnemonic, "_saveexec");
  const std::string_view verb =
      Before(After(statement.mnemonic, "s_"), saves_old ? "_saveexec" : "_wrexec");
  const std::optional<ScalarRule> rule = BitwiseScalarRule(verb);
  if (!rule) return false;
  const int registers = statement.mnemonic.ends_with("_b64") ? 2 : 1;
  operation.SetArguments(statement.arguments);
  if (registers == 2) operation.arguments[1].FitConstant(ConstantFormat::kU64);
  operation.ListUses(1);
  operation.WritesImplicitly(kExecLow, registers).is_read = true;
  operation.WritesImplicitly(kScc);
  operation.behavior = std::make_shared<ExecUpdate>(*rule, registers, saves_old);
  return true;
}

void ListUses(const ScalarRule& rule, Operation& operation) {
  operation.Writes(0).is_read = rule.reads_destination;
  for (int position = 1; position < operation.argument_count; ++position) operation.Reads(position);
  if (rule.scc == SccUse::kReads) {
    operation.ReadsImplicitly(kScc);
  } else if (rule.scc != SccUse::kNone) {
    operation.WritesImplicitly(kScc).is_read = rule.scc == SccUse::kReadsAndWrites;
  }
}

bool BindComputation(const Statement& statement, Operation& operation) {
  const std::optional<ScalarRule> rule = IntegerScalarRule(statement.mnemonic);
  if (!rule) return false;
  operation.SetArguments(statement.arguments);
  operation.arguments[1].FitConstant(rule->a_format);
  operation.arguments[2].FitConstant(rule->b_format);
  if (rule->has_short_constant)
    operation.arguments[1].constant = Signed(ShortConstant(operation), 16);
  ListUses(*rule, operation);
  if (statement.mnemonic.starts_with("s_movrel")) {
    operation.relative_arguments = statement.mnemonic.starts_with("s_movreld") ? 0b01 : 0b10;
    operation.ReadsImplicitly(kM0);
  }
  operation.behavior = std::make_shared<ScalarComputation>(*rule);
  return true;
}

}  // namespace

bool BindScalar(const Processor& processor, Statement& statement, Operation& operation) {
  operation.unit = Unit::kScalar;
  if (!statement.mnemonic.starts_with("s_")) return false;
  if (StartsWithAny(statement.mnemonic, {"s_cmp", "s_bitcmp"}))
    return BindScalarComparison(statement, operation);
  if (ContainsAny(statement.mnemonic, {"_saveexec", "_wrexec"}))
    return BindExecUpdate(statement, operation);
  return BindComputation(statement, operation) ||
         BindScalarFloat(processor, statement, operation) ||
         BindScalarControl(processor, statement, operation) ||
         BindScalarSetting(processor, statement, operation);
}

}  // namespace kw::emulator

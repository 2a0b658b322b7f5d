// From gfx11.5 the scalar unit computes with floats too. Each such instruction means what a VALU
// instruction does in one lane, so it is run by that one's row.
#include <map>

#include "emulator/scalar/float_operands.h"
#include "emulator/scalar/scalar.h"
#include "emulator/vector/rule.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

bool Flushes(Denormals denormals, bool mode_flushes) {
  return denormals == Denormals::kFlushed || (denormals == Denormals::kByMode && mode_flushes);
}

class ScalarFloat final : public Behavior {
 public:
  ScalarFloat(const Rule& row, const Processor& processor, int source_shift)
      : row_(row), loop_(row.loop()), processor_(processor), source_shift_(source_shift) {}

  void Run(Wave& wave, const Operation& operation) const override {
    const LaneType& result_type = row_.signature.result;
    const bool rounds = result_type.is_float() && !row_.traits.suits_any_rounding;
    if (rounds && wave.mode.rounding(result_type.bits) != FloatMode::Rounding::kNearestEven) {
      return wave.Stop("unknown_instruction",
                       Format("{} is not emulated with this rounding mode", operation.mnemonic));
    }
    std::array<Lanes, kMostParameters> sources{};
    LaneInputs inputs{.context = {.lane_count = kMostLanes / 2,
                                  .mode = wave.mode,
                                  .generation = static_cast<uint8_t>(processor_.generation()),
                                  .matrix_unit = processor_.matrix_unit()}};
    for (size_t i = 0; i < kMostParameters; ++i) {
      const LaneType& type = row_.signature.parameters[i];
      const uint32_t bits =
          U32(wave.ReadScalar(operation.arguments[type.is_old ? 0 : i + 1])) >> source_shift_;
      const bool flushes = type.is_float() && Flushes(row_.traits.input_denormals,
                                                      wave.mode.flushes_inputs(type.bits));
      sources[i][0] = flushes ? FlushedScalar(bits, type.bits) : bits;
      inputs.sources[i] = &sources[i];
    }
    Lanes result;
    loop_(inputs, &result);
    const bool flushes =
        result_type.is_float() &&
        Flushes(row_.traits.output_denormals, wave.mode.flushes_outputs(result_type.bits));
    wave.WriteScalar(operation.arguments[0],
                     flushes ? FlushedScalar(result[0], result_type.bits) : result[0]);
  }

 private:
  const Rule& row_;
  LaneLoop loop_;
  Processor processor_;
  int source_shift_;
};

const Rule* RowOf(std::string_view mnemonic, int generation) {
  static const RuleTable kTable = [] {
    RuleTable table;
    AddFloatRules(table);
    return table;
  }();
  static const std::map<std::string_view, std::string_view> kOtherNames{
      {"s_fmaak_f32", "v_fma_f32"},
      {"s_fmamk_f32", "v_fma_f32"},
      {"s_cvt_hi_f32_f16", "v_cvt_f32_f16"}};
  const auto other = kOtherNames.find(mnemonic);
  if (other != kOtherNames.end()) return kTable.Find(other->second, generation);
  return kTable.Find(Format("v_{}", After(mnemonic, "s_")), generation);
}

}  // namespace

bool BindScalarFloat(const Processor& processor, Statement& statement, Operation& operation) {
  if (!ContainsAny(statement.mnemonic, {"_f32", "_f16"})) return false;
  const Rule* row = RowOf(statement.mnemonic, processor.generation());
  if (row == nullptr) return false;
  operation.SetArguments(statement.arguments);
  const auto& parameters = row->signature.parameters;
  operation.Writes(0).is_read = std::ranges::any_of(parameters, &LaneType::is_old);
  const bool takes_high_half = statement.mnemonic == "s_cvt_hi_f32_f16";
  for (int position = 1; position < operation.argument_count; ++position) {
    if (parameters[position - 1].bits == 16 && !takes_high_half)
      operation.arguments[position].FitConstant(ConstantFormat::kF16);
    operation.Reads(position);
  }
  operation.behavior = std::make_shared<ScalarFloat>(*row, processor, takes_high_half ? 16 : 0);
  return true;
}

}  // namespace kw::emulator

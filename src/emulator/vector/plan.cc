// The hardware has three ways to name part of a register, and all become a RegisterField:
//
//   v_add_u16_sdwa v1, v2, v3 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:WORD_1
//   v_add_i16 v1, v2, v3 op_sel:[1,0,1]
//   v_add_nc_u16 v1.h, v2.h, v3.l
//
// A modifier that means nothing for the rule's types is left in the statement, or refused, so that
// the instruction is not emulated.
#include "emulator/vector/plan.h"

#include <algorithm>

#include "support/text.h"

namespace kw::emulator {
namespace {

using Kind = LaneType::Kind;
using Origin = SourcePlan::Origin;

constexpr int kHalfBits = 16;
constexpr RegisterField kLowHalf{.mask = 0xFFFF};
constexpr RegisterField kHighHalf{.mask = 0xFFFF, .shift = kHalfBits};

// MODE's fields for the rounding of f32, and of f16 and f64.
constexpr uint32_t kRounding32 = 0b0011;
constexpr uint32_t kRounding16And64 = 0b1100;

// From "BYTE_2", "WORD_1" or "DWORD".
RegisterField SdwaField(std::string_view select, bool is_sign_extended) {
  if (select == "DWORD") return {};
  const int width = select.starts_with("BYTE") ? 8 : kHalfBits;
  const int shift = (width * LeadingInteger(After(select, "_")).value_or(0)) % 32;
  return {.mask = U32(Low(UINT32_MAX, width)),
          .sign = is_sign_extended ? 1U << (width - 1) : 0,
          .shift = static_cast<uint8_t>(shift)};
}

ConstantFormat ConstantFormatOf(LaneType type, const RuleTraits& traits) {
  switch (type.kind) {
    case Kind::kWords:
      return traits.constants;
    case Kind::kBfloat:
      return ConstantFormat::kBf16;
    case Kind::kFloat:
      if (type.bits == 64) return ConstantFormat::kF64;
      return type.bits == kHalfBits ? ConstantFormat::kF16 : ConstantFormat::kWord;
    case Kind::kSigned:
      return type.bits == 64 ? ConstantFormat::kI64 : ConstantFormat::kWord;
    default:
      return type.bits == 64 ? ConstantFormat::kU64 : ConstantFormat::kWord;
  }
}

// MODE has no say over bf16.
Denormals DenormalsOf(LaneType type, Denormals wanted) {
  return type.kind == Kind::kFloat ? wanted : Denormals::kKept;
}

class Planner {
 public:
  Planner(const Processor& processor, const Rule& rule, Statement& statement, int first_position)
      : processor_(processor),
        rule_(rule),
        traits_(rule.traits),
        statement_(statement),
        first_position_(first_position) {}

  std::optional<VectorPlan> Plan() {
    plan_.loop = rule_.loop();
    plan_.context.lane_count = processor_.wave_size;
    plan_.context.generation = processor_.generation();
    plan_.context.matrix_unit = processor_.matrix_unit();
    if (traits_.prepare != nullptr && !traits_.prepare(processor_, statement_, modifiers()))
      return std::nullopt;
    TakeOpSel();
    plan_.dpp = TakeDpp(statement_);
    if (!PlanResult() || !PlanSources()) return std::nullopt;
    if (plan_.dpp && !CanPermuteFirstSource()) return std::nullopt;
    TakeOmod();
    TakeClamp();
    RequireRounding();
    const bool has_used_all = next_argument_ == statement_.arguments.size() && op_sel_ == 0;
    return has_used_all ? std::optional(plan_) : std::nullopt;
  }

 private:
  VectorModifiers& modifiers() { return plan_.context.modifiers; }

  void TakeBitsInto(std::string_view name, uint8_t& bits) {
    bits = statement_.TakeBits(name).value_or(bits);
  }

  void TakeOpSel() {
    if (traits_.is_packed) {
      TakeBitsInto("op_sel_hi", modifiers().op_sel_hi);
      TakeBitsInto("neg_lo", modifiers().neg_lo);
      TakeBitsInto("neg_hi", modifiers().neg_hi);
    }
    if (traits_.is_packed || traits_.owns_op_sel) return TakeBitsInto("op_sel", modifiers().op_sel);
    const std::vector<int> items = statement_.TakeList("op_sel").value_or(std::vector<int>());
    // The last item is the destination's, but RDNA's v_cmpx has none.
    const bool has_destination =
        processor_.generation() < 10 || !statement_.mnemonic.starts_with("v_cmpx_");
    for (size_t i = 0; i < items.size(); ++i) {
      const size_t bit = has_destination && i + 1 == items.size() ? kDestinationBit : i;
      if (items[i] != 0) op_sel_ |= 1U << bit;
    }
  }

  // Of a 16-bit operand.
  RegisterField TakeHalf(const Argument& argument, size_t op_sel_bit) {
    const bool is_high = argument.half == Argument::Half::kHigh || HasBit(op_sel_, op_sel_bit);
    op_sel_ &= ~(1U << op_sel_bit);
    return is_high ? kHighHalf : kLowHalf;
  }

  // Null if none is left.
  Argument* TakeArgument(uint8_t& position) {
    if (next_argument_ == statement_.arguments.size()) return nullptr;
    position = first_position_ + next_argument_;
    return &statement_.arguments[next_argument_++];
  }

  bool TakeMaskArgument(uint8_t& position) {
    const Argument* argument = TakeArgument(position);
    return argument != nullptr && !argument->is_vector();
  }

  bool PlanResult() {
    ResultPlan& result = plan_.result;
    result.type = rule_.signature.result;
    result.words = result.type.words();
    if (result.type.kind == Kind::kMask) {
      result.place = ResultPlan::Place::kMask;
      result.sets_exec = statement_.mnemonic.starts_with("v_cmpx_");
      if (result.sets_exec && processor_.generation() >= 10) return true;
      return TakeMaskArgument(result.position);
    }
    const Argument* destination = TakeArgument(result.position);
    if (destination == nullptr) return false;
    if (destination->is_register() && destination->count != result.words) return false;
    if (destination->is_vector())
      PlanDestinationField(*destination);
    else
      result.place = ResultPlan::Place::kScalar;
    result.denormals = DenormalsOf(result.type, traits_.output_denormals);
    return !rule_.signature.gives_flag || TakeMaskArgument(result.flag_position);
  }

  // From gfx10 on, none does.
  bool ZeroesOtherHalf() const {
    if (processor_.generation() >= 10 || traits_.keeps_other_half) return false;
    const bool has_short_form = !statement_.suffix.empty();
    return has_short_form || Contains(statement_.mnemonic, "legacy");
  }

  void PlanDestinationField(const Argument& destination) {
    ResultPlan& result = plan_.result;
    bool keeps_the_rest = false;
    if (statement_.suffix == "sdwa") {
      const std::string_view unused = statement_.Take("dst_unused").value_or("");
      const std::string_view select = statement_.Take("dst_sel").value_or("DWORD");
      result.field = SdwaField(select, unused == "UNUSED_SEXT");
      keeps_the_rest = unused == "UNUSED_PRESERVE";
    } else if (result.type.bits == kHalfBits) {
      const RegisterField half = TakeHalf(destination, kDestinationBit);
      keeps_the_rest = half.shift != 0 || !ZeroesOtherHalf();
      if (keeps_the_rest) result.field = half;
    }
    if (keeps_the_rest) result.kept = ~result.field.mask_in_place();
  }

  bool PlanSources() {
    int printed_sources = 0;
    for (size_t i = 0; i < kMostParameters; ++i) {
      const LaneType type = rule_.signature.parameters[i];
      if (type.kind == Kind::kNone) continue;
      plan_.source_count = i + 1;
      SourcePlan& source = plan_.sources[i];
      source.words = type.words();
      source.denormals = DenormalsOf(type, traits_.input_denormals);
      if (type.kind == Kind::kFloat) source.float_bits = type.bits;
      bool is_planned = false;
      if (type.is_old)
        is_planned = PlanOld(type, source);
      else if (type.kind == Kind::kMask)
        is_planned = PlanMask(source);
      else
        is_planned = PlanValue(type, printed_sources++, source);
      if (!is_planned) return false;
      source.is_altered = !source.field.is_whole() || (source.cleared | source.flipped) != 0;
    }
    return true;
  }

  bool CanPermuteFirstSource() const {
    const SourcePlan& source = plan_.sources[0];
    const bool is_old = rule_.signature.parameters[0].is_old;
    return source.origin == Origin::kVector && source.words <= 2 && !is_old;
  }

  bool PlanOld(LaneType type, SourcePlan& source) const {
    const ResultPlan& result = plan_.result;
    source.origin = Origin::kVector;
    source.position = result.position;
    if (type.bits == kHalfBits && result.field.shift == kHalfBits) source.field = kHighHalf;
    return result.place == ResultPlan::Place::kVector && source.words == result.words;
  }

  bool PlanMask(SourcePlan& source) {
    source.origin = Origin::kMask;
    const Argument* argument = TakeArgument(source.position);
    return argument == nullptr || !argument->is_vector();
  }

  // `number` counts the printed sources.
  bool PlanValue(LaneType type, int number, SourcePlan& source) {
    Argument* argument = TakeArgument(source.position);
    if (argument == nullptr) return false;
    argument->FitConstant(ConstantFormatOf(type, traits_));
    source.origin = argument->is_vector() ? Origin::kVector : Origin::kScalar;
    if (argument->is_vector() ? argument->count != source.words : source.words > 2) return false;

    if (statement_.suffix == "sdwa") {
      const std::string_view name = number == 0 ? "src0_sel" : "src1_sel";
      source.field = SdwaField(statement_.Take(name).value_or("DWORD"), argument->is_sign_extended);
      if (source.words > 1) return false;
      return PlanSign(type, *argument, number, source);
    }
    if (argument->is_sign_extended) return false;
    if (type.bits == kHalfBits) {
      // The loop ignores what is above a low half.
      if (TakeHalf(*argument, number).shift != 0) source.field = kHighHalf;
    } else if (argument->half == Argument::Half::kHigh && !traits_.owns_op_sel) {
      return false;
    }
    return PlanSign(type, *argument, number, source);
  }

  bool PlanSign(LaneType type, const Argument& argument, int number, SourcePlan& source) {
    if (!argument.is_negated && !argument.is_absolute) return true;
    if (type.kind == Kind::kWords) {
      if (argument.is_negated) modifiers().negated |= 1U << number;
      if (argument.is_absolute) modifiers().absolute |= 1U << number;
      return true;
    }
    const uint32_t sign = 1U << ((type.bits - 1) % 32);
    if (argument.is_negated) source.flipped = sign;
    if (argument.is_absolute) source.cleared = sign;
    return type.is_float();
  }

  // The hardware ignores it for an integer result. Words<N> could be either.
  void TakeOmod() {
    ResultPlan& result = plan_.result;
    if (result.type.kind == Kind::kWords) return;
    const int64_t factor = statement_.TakeInteger("mul").value_or(1);
    const int64_t divisor = statement_.TakeInteger("div").value_or(1);
    if (result.type.is_float())
      result.omod_exponent = std::countr_zero(U32(factor)) - std::countr_zero(U32(divisor));
  }

  void TakeClamp() {
    ResultPlan& result = plan_.result;
    const bool is_the_rules = traits_.owns_clamp || traits_.is_packed;
    // It is not known to which width the hardware saturates a result that SDWA then narrows.
    const bool is_narrowed = std::popcount(result.field.mask) < std::min<int>(result.type.bits, 32);
    const bool saturates = rule_.saturating_loop != nullptr && !is_narrowed;
    // On a comparison or a conversion to an integer, it only asks for exceptions.
    const bool is_idle = result.type.kind != Kind::kWords && !result.type.is_float() &&
                         rule_.signature.parameters[0].is_float();
    if (!is_the_rules && !saturates && !result.type.is_float() && !is_idle) return;
    modifiers().clamp = statement_.TakeFlag("clamp");
    if (!modifiers().clamp || is_the_rules) return;
    if (saturates) plan_.loop = rule_.saturating_loop();
    result.is_clamped = result.type.is_float();
  }

  void RequireRounding() {
    const LaneType type = plan_.result.type;
    // The rounding says what an overflow by omod becomes.
    if (traits_.suits_any_rounding && plan_.result.omod_exponent <= 0) return;
    if (type.kind == Kind::kFloat)
      plan_.unsupported_mode = type.bits == 32 ? kRounding32 : kRounding16And64;
    if (type.kind == Kind::kWords || type.kind == Kind::kBfloat)
      plan_.unsupported_mode = kRounding32 | kRounding16And64;
  }

  static constexpr size_t kDestinationBit = 3;

  const Processor& processor_;
  const Rule& rule_;
  const RuleTraits& traits_;
  Statement& statement_;
  int first_position_;

  VectorPlan plan_;
  size_t next_argument_ = 0;
  uint32_t op_sel_ = 0;  // The bits that no operand has taken yet.
};

}  // namespace

std::optional<VectorPlan> PlanVector(const Processor& processor, const Rule& rule,
                                     Statement& statement, Operation& operation) {
  const int first_position = operation.argument_count;
  std::optional<VectorPlan> plan = Planner(processor, rule, statement, first_position).Plan();
  if (!plan || first_position + statement.arguments.size() > Operation::kMostArguments)
    return std::nullopt;
  std::ranges::copy(statement.arguments, operation.arguments.begin() + first_position);
  operation.argument_count += statement.arguments.size();
  ListVectorUses(*plan, rule, statement.mnemonic, operation);
  return plan;
}

}  // namespace kw::emulator

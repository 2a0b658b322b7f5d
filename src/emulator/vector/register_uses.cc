// Which registers, and which halves of them, a VALU instruction really touches. The checks rest on
// this being exact. In
//
//   v_pk_mul_f32 v[0:1], v[2:3], v[4:5] op_sel_hi:[0,1]
//
// both products take v2, so the compiler is free to leave v3 unset, or to have a load pending in
// it.
#include <algorithm>

#include "emulator/vector/plan.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

using Half = Argument::Half;

Half HalfHolding(uint32_t bits) {
  if ((bits >> 16) == 0) return Half::kLow;
  return Low(bits, 16) == 0 ? Half::kHigh : Half::kWhole;
}

// The only half of a VOP3P source that is read, if there is one.
Half PackedHalf(std::string_view mnemonic, const VectorModifiers& modifiers, int number) {
  const bool is_selected = HasBit(modifiers.op_sel, number);
  const bool is_selected_for_high = HasBit(modifiers.op_sel_hi, number);
  const Half selected = is_selected ? Half::kHigh : Half::kLow;
  if (mnemonic == "v_pk_mov_b32") return selected;
  // Here op_sel_hi says which sources are f16.
  if (Contains(mnemonic, "_mix")) return is_selected_for_high ? selected : Half::kWhole;
  const bool takes_one = mnemonic.starts_with("v_pk_") && is_selected == is_selected_for_high;
  return takes_one ? selected : Half::kWhole;
}

// The halves of a pair are registers.
void Narrow(RegisterUse& use, Half half) {
  if (half == Half::kWhole || use.count == 0) return;
  if (use.count == 1) {
    use.half = half;
    return;
  }
  use.count = 1;
  if (half == Half::kHigh) ++use.slot;
}

Half HalfRead(const SourcePlan& source, LaneType type) {
  if (source.field.is_whole() && type.bits == 16) return Half::kLow;
  return HalfHolding(source.field.mask_in_place());
}

// DPP leaves some active lanes as they were. It may also do so for a source that EXEC disables.
bool MaySkipLanes(const VectorPlan& plan) {
  if (!plan.dpp) return false;
  const LanePermutation& dpp = *plan.dpp;
  const LaneMask all_lanes = Low(UINT64_MAX, plan.context.lane_count);
  const LaneMask surely_fetching = dpp.fetches_inactive ? dpp.in_range : 0;
  return (dpp.enabled & dpp.Proceeding(surely_fetching) & all_lanes) != all_lanes;
}

void ListResult(const VectorPlan& plan, const Rule& rule, Operation& operation) {
  const ResultPlan& result = plan.result;
  const RuleTraits& traits = rule.traits;
  if (result.position != kNoArgument) {
    RegisterUse& use = operation.Writes(result.position);
    if (result.place == ResultPlan::Place::kVector) {
      use.is_read =
          !traits.is_merged && std::ranges::any_of(rule.signature.parameters, &LaneType::is_old);
      use.half = HalfHolding(~result.kept);
      const bool writes_a_byte = std::popcount(~result.kept) == 8;
      use.is_merged = traits.is_merged || writes_a_byte || MaySkipLanes(plan);
    }
  }
  if (result.flag_position != kNoArgument)
    operation.Writes(result.flag_position).is_merged = plan.dpp && !plan.dpp->zeroes_invalid;
  if (result.sets_exec) operation.WritesImplicitly(kExecLow, plan.context.lane_count / 32);
}

}  // namespace

void ListVectorUses(const VectorPlan& plan, const Rule& rule, std::string_view mnemonic,
                    Operation& operation) {
  ListResult(plan, rule, operation);
  int printed_sources = 0;
  for (size_t i = 0; i < plan.source_count; ++i) {
    const SourcePlan& source = plan.sources[i];
    const LaneType type = rule.signature.parameters[i];
    if (source.origin == SourcePlan::Origin::kNothing || type.is_old) continue;
    if (source.position == kNoArgument) {
      operation.ReadsImplicitly(kVccLow, plan.context.lane_count / 32);
      continue;
    }
    RegisterUse& use = operation.Reads(source.position);
    if (source.origin == SourcePlan::Origin::kMask) continue;
    const int number = printed_sources++;
    if (!rule.traits.is_packed)
      use.half = HalfRead(source, type);
    else if (use.count == source.words)
      Narrow(use, PackedHalf(mnemonic, plan.context.modifiers, number));
  }
}

}  // namespace kw::emulator

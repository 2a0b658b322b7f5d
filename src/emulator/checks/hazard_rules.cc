#include "emulator/checks/hazard_rules.h"

namespace kw::emulator {
namespace {

constexpr std::string_view kValuResult = "a VALU instruction has just written it";
constexpr std::string_view kMatrixResult = "a matrix instruction has just written it";

// A sparse form adds to its D, and has an index where the others have C.
bool IsAccumulator(const Operation& matrix, const RegisterUse& use) {
  return use.position == (matrix.matrix->is_sparse ? kMatrixD : kMatrixC);
}

HazardNeed MatrixToMatrix(const RecentInstruction& earlier, const Operation& later,
                          const RegisterUse& use) {
  // Matrix instructions write in order, so one's result cannot come too soon.
  if (!use.is_read) return {};
  const MatrixWaitStates& states = earlier.matrix_timing->wait_states;
  if (!IsAccumulator(later, use)) return {states.matrix_input, kMatrixResult};
  if (use.slot == earlier.result.slot && use.count == earlier.result.count)
    return {states.same_c, kMatrixResult};
  return {states.overlapping_c.For(later.matrix_timing->pipeline), kMatrixResult};
}

HazardNeed AfterMatrix(const RecentInstruction& earlier, const Operation& later,
                       const RegisterUse& use) {
  if (later.unit == Unit::kMatrix) return MatrixToMatrix(earlier, later, use);
  const MatrixWaitStates& states = earlier.matrix_timing->wait_states;
  if (!use.is_read) return {states.overwrite, kMatrixResult};
  return {later.unit == Unit::kVector ? states.valu_read : states.memory_read, kMatrixResult};
}

HazardNeed AfterValuSgpr(const AmdHazards& hazards, const Operation& later,
                         const RegisterUse& use) {
  constexpr int kLaneSelect = 2;
  const HazardTraits& traits = later.hazard_traits;
  if (!use.is_read) return {};
  if (traits.selects_lane && use.position == kLaneSelect)
    return {hazards.valu_sgpr_to_lane_select, kValuResult};
  if (traits.is_div_fmas && use.position == RegisterUse::kImplicit)
    return {hazards.valu_vcc_to_div_fmas, kValuResult};
  const int slack = later.unit == Unit::kVector ? traits.after_valu_sgpr : 0;
  return {.wait_states = traits.after_valu_sgpr, .cause = kValuResult, .slack = slack};
}

// A chain of one kind of dot product needs none, if each only adds to the last one's result.
bool ContinuesDotProduct(const RecentInstruction& earlier, const Operation& later,
                         const RegisterUse& use) {
  constexpr int kAddend = 3;
  return earlier.opcode->mnemonic == later.decoded.opcode->mnemonic &&
         (use.is_written || use.position == kAddend);
}

HazardNeed AfterValuVgpr(const AmdHazards& hazards, const RecentInstruction& earlier,
                         const Operation& later, const RegisterUse& use) {
  if (earlier.traits.is_dot_product) {
    if (later.unit == Unit::kMatrix || ContinuesDotProduct(earlier, later, use)) return {};
    return {hazards.dot_product_to_valu, "a dot product has just written it"};
  }
  if (later.unit == Unit::kMemory) return {};
  const HazardTraits& traits = later.hazard_traits;
  if (use.is_read && traits.after_valu_vgpr > 0) {
    // DPP and lane swaps are seen to work with one.
    const int slack = later.unit == Unit::kVector ? traits.after_valu_vgpr - 1 : 0;
    return {.wait_states = traits.after_valu_vgpr, .cause = kValuResult, .slack = slack};
  }
  if (use.is_read && earlier.traits.is_transcendental && !traits.is_transcendental)
    return {hazards.transcendental_to_valu, "a transcendental instruction has just written it"};
  const bool needs_old_value = use.is_read || use.is_merged || use.half != Argument::Half::kWhole;
  if (!needs_old_value || !earlier.traits.writes_part) return {};
  // hipBLASLt's kernels fill the two halves of a register with nothing between.
  return {.wait_states = hazards.partial_write_to_valu,
          .cause = "a VALU instruction has just written part of it",
          .slack = use.is_read ? 0 : hazards.partial_write_to_valu};
}

}  // namespace

HazardNeed NeedAfterWrite(const AmdHazards& hazards, const RecentInstruction& earlier,
                          const Operation& later, const RegisterUse& use) {
  if (earlier.unit == Unit::kMatrix) return AfterMatrix(earlier, later, use);
  if (earlier.unit != Unit::kVector) return {};
  if (!IsVectorSlot(use.slot)) return AfterValuSgpr(hazards, later, use);
  return AfterValuVgpr(hazards, earlier, later, use);
}

HazardNeed NeedAfterValuExec(const Operation& later) {
  return {later.hazard_traits.after_valu_exec, kValuResult};
}

HazardNeed NeedAfterSaluM0(const Operation& later) {
  const int wait_states = later.hazard_traits.after_salu_m0;
  const bool is_load_to_lds = later.decoded.opcode->memory_kind == AmdMemoryKind::kLoad;
  return {.wait_states = wait_states,
          .cause = "a scalar instruction has just written it",
          .slack = is_load_to_lds ? wait_states : 0};
}

HazardNeed NeedAfterSetreg(const Operation& later) {
  return {later.hazard_traits.after_setreg, "s_setreg has just written it"};
}

HazardNeed NeedAfterRead(const AmdHazards& hazards, const RecentInstruction& earlier,
                         const Operation& later) {
  if (earlier.unit == Unit::kMatrix) {
    if (later.unit == Unit::kMatrix) return {};
    return {earlier.matrix_timing->wait_states.overwrite_c,
            "a matrix instruction is still reading it"};
  }
  if (later.unit == Unit::kMemory) return {};
  return {hazards.wide_store_to_overwrite, "a wide store is still reading it"};
}

bool KeepsReading(const Operation& operation, const RegisterUse& use) {
  if (!use.is_read || !IsVectorSlot(use.slot)) return false;
  if (operation.unit == Unit::kMatrix) return IsAccumulator(operation, use);
  return operation.hazard_traits.is_wide_store && use.count > kNarrowStoreRegisters;
}

}  // namespace kw::emulator

#include "emulator/checks/hazard_traits.h"

#include <algorithm>

#include "emulator/checks/hazard_rules.h"
#include "emulator/decode/statement.h"
#include "emulator/state/bits.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

// llc 22 looks back only so many wait states. After gfx950's longest MFMAs it pads 18 up to 20, but
// leaves 19 as they are, so 19 have to do.
constexpr int kLlvmLookBack = 19;

// Whether the result goes through the logic that moves it to a byte or a half of its register.
bool WritesPart(const Operation& operation) {
  const std::string_view mnemonic = operation.mnemonic;
  Statement statement = ParseStatement(operation.text);
  if (const auto part = statement.Take("dst_sel")) return *part != "DWORD";
  if (mnemonic.starts_with("v_cvt_scalef32_sr_pk_fp4")) return true;

  // In these, op_sel is only about the sources.
  if (StartsWithAny(mnemonic, {"v_pk_", "v_dot", "v_fma_mix", "v_mad_mix"})) return false;
  const std::vector<int> op_sel = statement.TakeList("op_sel").value_or(std::vector<int>());
  if (op_sel.empty()) return false;
  // The last entry is the destination's. A conversion that places one byte has two such entries.
  constexpr size_t kLowBitOfByte = 2;
  const bool places_byte = ContainsAny(mnemonic, {"sr_fp8", "sr_bf8"});
  return op_sel.back() != 0 ||
         (places_byte && op_sel.size() > kLowBitOfByte && op_sel[kLowBitOfByte] != 0);
}

// A buffer store with an SGPR for its offset has read its data in time.
bool IsWideStore(const Operation& operation) {
  const bool has_wide_data = std::ranges::any_of(operation.uses(), [](const RegisterUse& use) {
    return use.is_read && IsVectorSlot(use.slot) && use.count > kNarrowStoreRegisters;
  });
  if (!has_wide_data || !Contains(operation.mnemonic, "buffer_")) return has_wide_data;
  return operation.arguments[operation.argument_count - 1].kind != Argument::Kind::kScalar;
}

int LongestAfter(const MatrixWaitStates& states) {
  const MatrixWaitStates::ByPipeline& overlapping = states.overlapping_c;
  return std::max({states.valu_read, states.memory_read, states.overwrite, states.matrix_input,
                   states.same_c, states.overwrite_c, overlapping.xdl, overlapping.sgemm,
                   overlapping.dgemm});
}

HazardTraits MatrixTraits(const AmdHazards& hazards, const Operation& operation) {
  HazardTraits traits;
  traits.after_valu_exec = hazards.valu_exec_to_matrix;
  traits.after_valu_vgpr =
      std::max(hazards.valu_vgpr_to_matrix_input, hazards.valu_vgpr_to_matrix_c);
  traits.after_valu_sgpr = hazards.valu_sgpr_to_valu;
  traits.reach = std::min(LongestAfter(operation.matrix_timing->wait_states), kLlvmLookBack);
  return traits;
}

HazardTraits VectorTraits(const Processor& processor, const Operation& operation) {
  const AmdHazards& hazards = *processor.family().hazards;
  const std::string_view mnemonic = operation.mnemonic;
  HazardTraits traits;
  traits.is_transcendental = operation.decoded.opcode->is_transcendental;
  traits.is_dot_product = hazards.dot_product_to_valu > 0 && mnemonic.starts_with("v_dot");
  traits.writes_part = hazards.partial_write_to_valu > 0 && WritesPart(operation);
  traits.selects_lane = StartsWithAny(mnemonic, {"v_readlane", "v_writelane"});
  traits.is_div_fmas = mnemonic.starts_with("v_div_fmas");
  // llc pads a mask or a carry like any other SGPR, but most of aiter's kernels do not. These can
  // read no other.
  if (!StartsWithAny(mnemonic, {"v_cndmask", "v_addc_", "v_subb"}))
    traits.after_valu_sgpr = hazards.valu_sgpr_to_valu;

  if (Before(operation.text, " ").ends_with("_dpp")) {
    traits.after_valu_vgpr = hazards.valu_vgpr_to_dpp;
    traits.after_valu_exec = hazards.valu_exec_to_dpp;
  } else if (StartsWithAny(mnemonic, {"v_readlane", "v_readfirstlane"})) {
    traits.after_valu_vgpr = hazards.valu_vgpr_to_readlane;
    traits.after_valu_exec = hazards.valu_exec_to_readlane;
  } else if (mnemonic.starts_with("v_writelane")) {
    traits.after_valu_exec = hazards.valu_exec_to_readlane;
  } else if (mnemonic.starts_with("v_permlane") && Contains(mnemonic, "_swap")) {
    traits.after_valu_vgpr = hazards.valu_vgpr_to_lane_swap;
    traits.after_valu_exec = hazards.valu_exec_to_lane_swap;
  }

  int reach = 0;
  if (traits.is_transcendental) {
    const bool has_erratum = TranscendentalUseErratum::Affects(*processor.target);
    reach =
        has_erratum ? TranscendentalUseErratum::kValuInstructions : hazards.transcendental_to_valu;
  }
  if (traits.is_dot_product) reach = hazards.dot_product_to_valu;
  if (traits.writes_part) reach = std::max(reach, hazards.partial_write_to_valu);

  // So few write an SGPR that it is cheaper to mark them than to check every reader of one.
  const bool writes_sgpr = std::ranges::any_of(operation.uses(), [](const RegisterUse& use) {
    return use.is_written && !IsVectorSlot(use.slot);
  });
  if (writes_sgpr) {
    reach = std::max({reach, hazards.valu_sgpr_to_vector_memory, hazards.valu_sgpr_to_valu,
                      hazards.valu_sgpr_to_lane_select, hazards.valu_vcc_to_div_fmas});
  }
  traits.reach = reach;
  return traits;
}

HazardTraits MemoryTraits(const AmdHazards& hazards, const Operation& operation) {
  HazardTraits traits;
  traits.drains_valu = true;
  const bool reads_m0 = std::ranges::any_of(operation.uses(), [](const RegisterUse& use) {
    return use.slot == kM0 && use.position == RegisterUse::kImplicit;
  });
  const bool is_lds = operation.decoded.opcode->memory_kind == AmdMemoryKind::kLds;
  // llc pads a buffer load to LDS too, but most of aiter's kernels do not.
  if (reads_m0 && ContainsAny(operation.mnemonic, {"_addtid", "_load_lds"}))
    traits.after_salu_m0 = hazards.salu_m0_to_lds;
  if (is_lds) return traits;
  traits.after_valu_sgpr = hazards.valu_sgpr_to_vector_memory;
  traits.is_wide_store = hazards.wide_store_to_overwrite > 0 && IsWideStore(operation);
  if (traits.is_wide_store) traits.reach = hazards.wide_store_to_overwrite;
  return traits;
}

HazardTraits ScalarTraits(const AmdHazards& hazards, const Operation& operation) {
  constexpr int kHardwareRegisterBits = 6;
  constexpr uint32_t kValuResultsField = 0xF000;  // va_vdst, in s_waitcnt_depctr.
  const std::string_view mnemonic = operation.mnemonic;
  const uint32_t word = operation.decoded.words[0];
  HazardTraits traits;
  if (mnemonic.starts_with("s_sendmsg")) traits.after_salu_m0 = hazards.salu_m0_to_message;
  if (mnemonic.starts_with("s_movrel")) traits.after_salu_m0 = hazards.salu_m0_to_movrel;
  if (StartsWithAny(mnemonic, {"s_getreg", "s_setreg"})) {
    traits.hardware_register = Low(word, kHardwareRegisterBits);
    traits.sets_hardware_register = mnemonic.starts_with("s_setreg");
    traits.after_setreg =
        traits.sets_hardware_register ? hazards.setreg_to_setreg : hazards.setreg_to_getreg;
  }
  const bool awaits_valu = mnemonic == "s_waitcnt_depctr" && (word & kValuResultsField) == 0;
  traits.drains_valu = awaits_valu || mnemonic.starts_with("buffer_");
  return traits;
}

}  // namespace

HazardTraits HazardTraitsOf(const Processor& processor, const Operation& operation) {
  const AmdHazards* hazards = processor.family().hazards;
  if (hazards == nullptr) return {};
  switch (operation.unit) {
    case Unit::kMatrix:
      return MatrixTraits(*hazards, operation);
    case Unit::kVector:
      return VectorTraits(processor, operation);
    case Unit::kMemory:
      return MemoryTraits(*hazards, operation);
    case Unit::kScalar:
    case Unit::kScalarMemory:
      break;
  }
  return ScalarTraits(*hazards, operation);
}

}  // namespace kw::emulator

#include "isa/amd/opcode.h"

#include <algorithm>
#include <array>

#include "hardware/amd_matrix.h"
#include "support/text.h"

namespace kw {
namespace {

using enum InstructionClass;

struct SizeWord {
  std::string_view word;
  uint8_t bytes;
};
constexpr auto kSizeWords = std::to_array<SizeWord>({
    {"byte", 1},    {"ubyte", 1},    {"sbyte", 1},  {"b8", 1},   {"u8", 1},       {"i8", 1},
    {"short", 2},   {"ushort", 2},   {"sshort", 2}, {"b16", 2},  {"u16", 2},      {"i16", 2},
    {"dword", 4},   {"b32", 4},      {"u32", 4},    {"i32", 4},  {"f32", 4},      {"x", 4},
    {"dwordx2", 8}, {"b64", 8},      {"u64", 8},    {"i64", 8},  {"f64", 8},      {"x2", 8},
    {"xy", 8},      {"dwordx3", 12}, {"b96", 12},   {"xyz", 12}, {"dwordx4", 16}, {"b128", 16},
    {"xyzw", 16},
});

// From the first word of the mnemonic that is a size. ds_read2_b64 moves two of those, so 16 bytes,
// and buffer_load_format_d16_xyzw four channels of 16 bits, not 32, so 8 bytes.
uint8_t BytesPerLane(std::string_view name) {
  if (name.starts_with("image_")) return 0;
  for (const std::string_view word : Split(name, '_')) {
    const auto size = std::ranges::find(kSizeWords, word, &SizeWord::word);
    if (size == kSizeWords.end()) continue;
    if (ContainsAny(name, {"read2", "write2", "wrxchg2", "2addr"})) return 2 * size->bytes;
    if (Contains(name, "format") && Contains(name, "d16")) return size->bytes / 2;
    return size->bytes;
  }
  // An atomic that names no size works on one dword.
  return ContainsAny(name, {"atomic", "pk_add"}) ? 4 : 0;
}

Control ControlOf(std::string_view name) {
  if (name == "s_branch") return Control::kJump;
  if (StartsWithAny(name, {"s_setpc", "s_set_pc", "s_add_pc", "s_rfe", "s_cbranch_g_fork",
                           "s_cbranch_join"})) {
    return Control::kIndirectJump;
  }
  if (StartsWithAny(name, {"s_cbranch", "s_subvector_loop"})) return Control::kConditionalJump;
  if (StartsWithAny(name, {"s_swappc", "s_swap_pc", "s_call"})) return Control::kCall;
  return StartsWithAny(name, {"s_endpgm", "s_code_end"}) ? Control::kEnd : Control::kNone;
}

ScalarOp ScalarOpOf(std::string_view name) {
  using enum ScalarOp;
  if (StartsWithAny(name, {"s_mov_b", "s_movk_"})) return kMove;
  if (StartsWithAny(name, {"s_andn2_", "s_and_not1_"})) return kAndNot;
  if (StartsWithAny(name, {"s_and_b", "s_and_saveexec"})) return kAnd;
  if (StartsWithAny(name, {"s_or_b", "s_or_saveexec"})) return kOr;
  if (StartsWithAny(name, {"s_xor_b", "s_xor_saveexec"})) return kXor;
  if (IsOneOf(name, {"s_add_u32", "s_add_i32", "s_add_co_u32", "s_add_co_i32", "s_add_nc_u64"}))
    return kAdd;
  if (IsOneOf(name, {"s_sub_u32", "s_sub_i32", "s_sub_co_u32", "s_sub_co_i32"})) return kSubtract;
  if (name == "s_abs_i32") return kAbsolute;
  if (StartsWithAny(name, {"s_getpc", "s_get_pc"})) return kGetPc;
  if (name.starts_with("s_add_pc")) return kAddPc;
  return name == "s_set_vgpr_msb" ? kSetVgprMsb : kOther;
}

InstructionClass ScalarClass(std::string_view name, Control control) {
  if (control != Control::kNone) return kBranch;
  // These pad for hazards or steer the scheduler. None waits for memory.
  if (StartsWithAny(name, {"s_nop", "s_delay_alu", "s_waitcnt_depctr", "s_wait_alu", "s_clause"}))
    return kNop;
  if (name.starts_with("s_wait") && name != "s_wait_event") return kWait;
  if (IsOneOf(name, {"s_barrier", "s_barrier_wait"}) || name.starts_with("s_barrier_signal"))
    return kBarrier;
  if (StartsWithAny(name,
                    {"s_load", "s_store", "s_buffer_", "s_atomic", "s_scratch_", "s_dcache",
                     "s_memtime", "s_memrealtime", "s_prefetch", "s_atc_probe", "s_gl1_inv"})) {
    return kScalarMemory;
  }
  if (StartsWithAny(name, {"s_barrier", "s_sendmsg", "s_sleep", "s_setprio", "s_trap", "s_sethalt",
                           "s_setkill", "s_wakeup", "s_icache", "s_ttracedata", "s_incperflevel",
                           "s_decperflevel", "s_inst_prefetch", "s_set_inst_prefetch",
                           "s_wait_event", "s_version", "s_set_vgpr_msb", "s_monitor_sleep"})) {
    return kOther;
  }
  return kSalu;
}

InstructionClass ClassOf(std::string_view name, Control control) {
  if (name.starts_with("s_")) return ScalarClass(name, control);
  if (StartsWithAny(name, {"v_mfma", "v_smfmac", "v_wmma", "v_swmmac"})) {
    // A scale load only hands scales to the matrix instruction that follows it.
    return Contains(name, "_ld_scale") ? kValu : kMatrix;
  }
  if (name.starts_with("v_nop")) return kNop;
  if (name.starts_with("v_")) return name == "v_illegal" ? kOther : kValu;
  if (StartsWithAny(name, {"ds_", "lds_"})) return kLds;
  if (name.starts_with("scratch_")) return kScratch;
  if (StartsWithAny(name,
                    {"global_", "buffer_", "tbuffer_", "flat_", "image_", "cluster_", "tensor_"})) {
    if (Contains(name, "_atomic")) return kGlobalAtomic;
    if (Contains(name, "_store")) return kGlobalStore;
    if (ContainsAny(name, {"_load", "_sample", "_gather", "_bvh"})) return kGlobalLoad;
  }
  return kOther;
}

void DescribeValu(std::string_view name, Opcode& opcode) {
  opcode.is_packed = name.starts_with("v_pk_");
  opcode.is_accumulator_move = name.starts_with("v_accvgpr_");
  opcode.is_fma =
      ContainsAny(name, {"v_fma", "v_pk_fma", "v_dual_fma", "v_madak_f", "v_madmk_f", "v_mad_f",
                         "v_mac_f", "v_mad_mix", "v_mad_legacy_f", "v_mac_legacy_f"});
  opcode.is_transcendental = StartsWithAny(
      name, {"v_exp_", "v_log_", "v_rcp_", "v_rsq_", "v_sqrt_", "v_sin_", "v_cos_", "v_tanh_"});
  opcode.is_double = StartsWithAny(name, {"v_fma_f64", "v_fmac_f64", "v_add_f64", "v_mul_f64"});
  opcode.reads_lane = name.starts_with("v_readlane");
  opcode.writes_lane = name.starts_with("v_writelane");
  opcode.narrows_exec = name.starts_with("v_cmpx_");
}

bool IsVectorMemory(InstructionClass kind) {
  return kind == kGlobalLoad || kind == kGlobalStore || kind == kGlobalAtomic || kind == kScratch;
}

void DescribeAccess(std::string_view name, Opcode& opcode) {
  opcode.bytes_per_lane = BytesPerLane(name);
  opcode.is_store = ContainsAny(name, {"_store", "_write"});
  opcode.is_buffer = name.starts_with("buffer_");
}

HalfWrite HalfWriteOf(std::string_view name, const Opcode& opcode) {
  using enum HalfWrite;
  if (Contains(name, "_mixlo")) return kLow;
  if (Contains(name, "_mixhi")) return kHigh;
  // A load of one 16-bit value.
  if (Contains(name, "_d16") && !ContainsAny(name, {"_xy", "_store", "_write"}))
    return Contains(name, "_d16_hi") ? kHigh : kLow;
  // Two 8-bit floats fill half a register.
  if (StartsWithAny(
          name, {"v_cvt_pk_fp8", "v_cvt_pk_bf8", "v_cvt_scalef32_pk_fp8", "v_cvt_scalef32_pk_bf8"}))
    return kLowOrHigh;
  // Most other 16-bit arithmetic can put its result in the high half, and keep the low one.
  const bool has_op_sel =
      opcode.kind == kValu && !opcode.is_packed && !opcode.reads_destination &&
      ContainsAny(name, {"f16", "u16", "i16", "b16"}) &&
      !ContainsAny(name, {"_mix", "v_dot", "v_cmp", "v_permlane", "v_dual", "v_cvt_s"});
  return has_op_sel ? kWholeOrHigh : kNever;
}

// How much of its destination's old value an instruction uses or keeps.
void DescribeDestination(std::string_view name, Opcode& opcode) {
  opcode.reads_destination =
      StartsWithAny(name, {"v_fmac_", "v_mac_", "v_pk_fmac_", "v_dot2c_", "v_dot2acc_", "v_dot4c_",
                           "v_dot8c_", "v_smfmac_", "v_swmmac_", "v_swap_", "s_fmac_", "s_addk_",
                           "s_mulk_", "s_bitset"}) ||
      Contains(name, "_swap_b32");
  opcode.merges_destination =
      !opcode.reads_destination &&
      StartsWithAny(name, {"s_cmov", "v_writelane", "v_permlane", "v_cvt_pkaccum", "v_cvt_sr_",
                           "v_cvt_scalef32_sr_", "v_cvt_scalef32_pk_fp4"});
  opcode.half_write = HalfWriteOf(name, opcode);
}

}  // namespace

Opcode DescribeOpcode(std::string_view mnemonic, MatrixUnit matrix_unit) {
  Opcode opcode;
  opcode.mnemonic = mnemonic;
  opcode.control = ControlOf(mnemonic);
  opcode.kind = ClassOf(mnemonic, opcode.control);
  opcode.scalar_op = ScalarOpOf(mnemonic);
  if (opcode.kind == kValu) DescribeValu(mnemonic, opcode);
  if (opcode.kind == kMatrix) opcode.matrix_form = FindAmdMatrixForm(matrix_unit, mnemonic);
  if (opcode.kind == kLds || IsVectorMemory(opcode.kind)) DescribeAccess(mnemonic, opcode);
  opcode.memory_kind = AmdMemoryKindOf(mnemonic);
  opcode.is_barrier_half = mnemonic.starts_with("s_barrier_signal");
  opcode.saves_exec = ContainsAny(mnemonic, {"_saveexec_", "_wrexec_"});
  opcode.indexes_registers = ContainsAny(mnemonic, {"_movrel", "s_set_gpr_idx_on", "v_swaprel"});
  DescribeDestination(mnemonic, opcode);
  opcode.is_lane_exchange =
      StartsWithAny(mnemonic, {"ds_bpermute", "ds_permute", "ds_swizzle", "ds_nop"});
  opcode.is_retry = ContainsAny(mnemonic, {"_cmpswap", "ds_cmpst", "s_sleep"});
  return opcode;
}

}  // namespace kw

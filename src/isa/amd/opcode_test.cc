#include "isa/amd/opcode.h"

#include <gtest/gtest.h>

namespace kw {
namespace {

TEST(Opcode, ClassesAndWidths) {
  using enum InstructionClass;
  struct Case {
    const char* mnemonic;
    InstructionClass kind;
    int bytes;
  };
  for (const auto& [mnemonic, kind, bytes] :
       std::initializer_list<Case>{{"v_swmmac_f32_16x16x32_f16", kMatrix, 0},
                                   {"v_mfma_ld_scale_b32", kValu, 0},
                                   {"v_dual_mov_b32 :: v_dual_fmac_f32", kValu, 0},
                                   {"s_buffer_load_dword", kScalarMemory, 0},
                                   {"s_wait_alu", kNop, 0},
                                   {"s_wait_dscnt", kWait, 0},
                                   {"s_setpc_b64", kBranch, 0},
                                   {"global_load_lds_dwordx4", kGlobalLoad, 16},
                                   {"flat_load_d16_hi_u8", kGlobalLoad, 1},
                                   {"buffer_load_format_d16_xyzw", kGlobalLoad, 8},
                                   {"buffer_store_short", kGlobalStore, 2},
                                   {"global_atomic_cmpswap_x2", kGlobalAtomic, 8},
                                   {"global_atomic_pk_add_bf16", kGlobalAtomic, 4},
                                   {"buffer_wbl2", kOther, 0},
                                   {"scratch_store_b96", kScratch, 12},
                                   {"ds_read2st64_b64", kLds, 16},
                                   {"ds_read_b64_tr_b16", kLds, 8}}) {
    const Opcode opcode = DescribeOpcode(mnemonic, MatrixUnit::kNone);
    EXPECT_EQ(opcode.kind, kind) << mnemonic;
    EXPECT_EQ(opcode.bytes_per_lane, bytes) << mnemonic;
  }
}

}  // namespace
}  // namespace kw

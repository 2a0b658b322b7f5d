// Wait states are those that llc 22 inserts (GCNHazardRecognizer.cpp). Cycles are from AMD's matrix
// instruction calculator up to CDNA 3 and for RDNA, and from LLVM's SISchedule.td for the rest.
// A figure that is left out is 0.
#include "hardware/amd_matrix_tables.h"

namespace kw {
namespace {

using enum MatrixPipeline;

// CDNA 1. D is in AGPRs, which only v_accvgpr_read and v_accvgpr_write reach.

constexpr MatrixTiming kCdna1Xdl2Passes{
    .pipeline = kXdl,
    .cycles = 8,
    .wait_states = {
        .valu_read = 4, .overwrite = 1, .matrix_input = 4, .overlapping_c = {.xdl = 2}}};
constexpr MatrixTiming kCdna1Xdl8Passes{.pipeline = kXdl,
                                        .cycles = 32,
                                        .wait_states = {.valu_read = 10,
                                                        .overwrite = 7,
                                                        .matrix_input = 4,
                                                        .overlapping_c = {.xdl = 2},
                                                        .overwrite_c = 5}};
constexpr MatrixTiming kCdna1Xdl16Passes{.pipeline = kXdl,
                                         .cycles = 64,
                                         .wait_states = {.valu_read = 18,
                                                         .overwrite = 15,
                                                         .matrix_input = 4,
                                                         .overlapping_c = {.xdl = 2},
                                                         .overwrite_c = 13}};

// CDNA 2 has these too.
constexpr std::string_view kCdna1Blocks4x4 =
    "v_mfma_f32_4x4x1f32 v_mfma_f32_4x4x4f16 v_mfma_f32_4x4x2bf16 v_mfma_i32_4x4x4i8";
constexpr std::string_view kCdna1Blocks16x16 =
    "v_mfma_f32_16x16x1f32 v_mfma_f32_16x16x4f16 v_mfma_f32_16x16x2bf16 "
    "v_mfma_i32_16x16x4i8";
constexpr std::string_view kCdna1Blocks32x32 =
    "v_mfma_f32_32x32x1f32 v_mfma_f32_32x32x4f16 v_mfma_f32_32x32x2bf16 "
    "v_mfma_i32_32x32x4i8";
constexpr std::string_view kCdna1Single16x16 =
    "v_mfma_f32_16x16x4f32 v_mfma_f32_16x16x16f16 v_mfma_f32_16x16x8bf16 "
    "v_mfma_i32_16x16x16i8";
constexpr std::string_view kCdna1Single32x32 =
    "v_mfma_f32_32x32x2f32 v_mfma_f32_32x32x8f16 v_mfma_f32_32x32x4bf16 "
    "v_mfma_i32_32x32x8i8";

std::vector<MatrixFormGroup> Cdna1Groups() {
  return {
      {.timing = &kCdna1Xdl2Passes, .blocks = 16, .mnemonics = kCdna1Blocks4x4},
      {.timing = &kCdna1Xdl8Passes, .blocks = 4, .mnemonics = kCdna1Blocks16x16},
      {.timing = &kCdna1Xdl16Passes, .blocks = 2, .mnemonics = kCdna1Blocks32x32},
      {.timing = &kCdna1Xdl8Passes, .mnemonics = kCdna1Single16x16},
      {.timing = &kCdna1Xdl16Passes, .mnemonics = kCdna1Single32x32},
  };
}

// CDNA 2.

constexpr MatrixTiming kCdna2Xdl2Passes{.pipeline = kXdl,
                                        .cycles = 8,
                                        .wait_states = {.valu_read = 5,
                                                        .memory_read = 5,
                                                        .overwrite = 5,
                                                        .matrix_input = 5,
                                                        .overlapping_c = {.xdl = 2, .dgemm = 3},
                                                        .overwrite_c = 1}};
constexpr MatrixTiming kCdna2Xdl8Passes{.pipeline = kXdl,
                                        .cycles = 32,
                                        .wait_states = {.valu_read = 11,
                                                        .memory_read = 11,
                                                        .overwrite = 11,
                                                        .matrix_input = 11,
                                                        .overlapping_c = {.xdl = 8, .dgemm = 9},
                                                        .overwrite_c = 7}};
constexpr MatrixTiming kCdna2Xdl16Passes{.pipeline = kXdl,
                                         .cycles = 64,
                                         .wait_states = {.valu_read = 19,
                                                         .memory_read = 19,
                                                         .overwrite = 19,
                                                         .matrix_input = 19,
                                                         .overlapping_c = {.xdl = 16, .dgemm = 17},
                                                         .overwrite_c = 15}};
constexpr MatrixTiming kCdna2Dgemm4Passes{.pipeline = kDgemm,
                                          .cycles = 16,
                                          .wait_states = {.valu_read = 6,
                                                          .memory_read = 9,
                                                          .overwrite = 6,
                                                          .matrix_input = 6,
                                                          .same_c = 4,
                                                          .overlapping_c = {.dgemm = 4}}};
constexpr MatrixTiming kCdna2Dgemm8Passes{.pipeline = kDgemm,
                                          .cycles = 32,
                                          .wait_states = {.valu_read = 11,
                                                          .memory_read = 18,
                                                          .overwrite = 11,
                                                          .matrix_input = 11,
                                                          .overlapping_c = {.dgemm = 9}}};

std::vector<MatrixFormGroup> Cdna2Groups() {
  return {
      {.timing = &kCdna2Xdl2Passes, .blocks = 16, .mnemonics = kCdna1Blocks4x4},
      {.timing = &kCdna2Xdl8Passes, .blocks = 4, .mnemonics = kCdna1Blocks16x16},
      {.timing = &kCdna2Xdl16Passes, .blocks = 2, .mnemonics = kCdna1Blocks32x32},
      {.timing = &kCdna2Xdl8Passes, .mnemonics = kCdna1Single16x16},
      {.timing = &kCdna2Xdl16Passes, .mnemonics = kCdna1Single32x32},
      {.timing = &kCdna2Xdl2Passes, .blocks = 16, .mnemonics = "v_mfma_f32_4x4x4bf16_1k"},
      {.timing = &kCdna2Xdl8Passes, .blocks = 4, .mnemonics = "v_mfma_f32_16x16x4bf16_1k"},
      {.timing = &kCdna2Xdl16Passes, .blocks = 2, .mnemonics = "v_mfma_f32_32x32x4bf16_1k"},
      {.timing = &kCdna2Xdl8Passes, .mnemonics = "v_mfma_f32_16x16x16bf16_1k"},
      {.timing = &kCdna2Xdl16Passes, .mnemonics = "v_mfma_f32_32x32x8bf16_1k"},
      {.timing = &kCdna2Dgemm4Passes, .blocks = 4, .mnemonics = "v_mfma_f64_4x4x4f64"},
      {.timing = &kCdna2Dgemm8Passes, .mnemonics = "v_mfma_f64_16x16x4f64"},
  };
}

// CDNA 3.

constexpr MatrixTiming kCdna3Xdl2Passes{
    .pipeline = kXdl,
    .cycles = 8,
    .wait_states = {.valu_read = 5,
                    .memory_read = 5,
                    .overwrite = 5,
                    .matrix_input = 5,
                    .same_c = 2,
                    .overlapping_c = {.xdl = 3, .sgemm = 3, .dgemm = 3},
                    .overwrite_c = 1}};
constexpr MatrixTiming kCdna3Xdl4Passes{
    .pipeline = kXdl,
    .cycles = 16,
    .wait_states = {.valu_read = 7,
                    .memory_read = 7,
                    .overwrite = 7,
                    .matrix_input = 7,
                    .overlapping_c = {.xdl = 5, .sgemm = 5, .dgemm = 5},
                    .overwrite_c = 3}};
constexpr MatrixTiming kCdna3Xdl8Passes{
    .pipeline = kXdl,
    .cycles = 32,
    .wait_states = {.valu_read = 11,
                    .memory_read = 11,
                    .overwrite = 11,
                    .matrix_input = 11,
                    .overlapping_c = {.xdl = 9, .sgemm = 9, .dgemm = 9},
                    .overwrite_c = 7}};
constexpr MatrixTiming kCdna3Xdl16Passes{
    .pipeline = kXdl,
    .cycles = 64,
    .wait_states = {.valu_read = 19,
                    .memory_read = 19,
                    .overwrite = 19,
                    .matrix_input = 19,
                    .overlapping_c = {.xdl = 17, .sgemm = 17, .dgemm = 17},
                    .overwrite_c = 15}};
constexpr MatrixTiming kCdna3Sgemm2Passes{
    .pipeline = kSgemm,
    .cycles = 8,
    .wait_states = {.valu_read = 4,
                    .memory_read = 4,
                    .overwrite = 4,
                    .matrix_input = 4,
                    .same_c = 2,
                    .overlapping_c = {.sgemm = 2, .dgemm = 2}}};
constexpr MatrixTiming kCdna3Sgemm8Passes{
    .pipeline = kSgemm,
    .cycles = 32,
    .wait_states = {.valu_read = 10,
                    .memory_read = 10,
                    .overwrite = 10,
                    .matrix_input = 10,
                    .overlapping_c = {.sgemm = 8, .dgemm = 8}}};
constexpr MatrixTiming kCdna3Sgemm16Passes{
    .pipeline = kSgemm,
    .cycles = 64,
    .wait_states = {.valu_read = 18,
                    .memory_read = 18,
                    .overwrite = 18,
                    .matrix_input = 18,
                    .overlapping_c = {.sgemm = 16, .dgemm = 16}}};
constexpr MatrixTiming kCdna3Dgemm4Passes{
    .pipeline = kDgemm,
    .cycles = 16,
    .wait_states = {.valu_read = 6,
                    .memory_read = 9,
                    .overwrite = 6,
                    .matrix_input = 6,
                    .same_c = 4,
                    .overlapping_c = {.sgemm = 4, .dgemm = 4}}};
constexpr MatrixTiming kCdna3Dgemm8Passes{
    .pipeline = kDgemm,
    .cycles = 32,
    .wait_states = {.valu_read = 11,
                    .memory_read = 18,
                    .overwrite = 11,
                    .matrix_input = 11,
                    .overlapping_c = {.sgemm = 9, .dgemm = 9}}};

// CDNA 4 has these too.
constexpr std::string_view kCdna3Blocks4x4 =
    "v_mfma_f32_4x4x4_16b_f16 v_mfma_f32_4x4x4_16b_bf16 v_mfma_i32_4x4x4_16b_i8";
constexpr std::string_view kCdna3Blocks16x16 =
    "v_mfma_f32_16x16x4_4b_f16 v_mfma_f32_16x16x4_4b_bf16 v_mfma_i32_16x16x4_4b_i8";
constexpr std::string_view kCdna3Blocks32x32 =
    "v_mfma_f32_32x32x4_2b_f16 v_mfma_f32_32x32x4_2b_bf16 v_mfma_i32_32x32x4_2b_i8";
constexpr std::string_view kCdna3Single16x16 =
    "v_mfma_f32_16x16x16_f16 v_mfma_f32_16x16x16_bf16 v_mfma_i32_16x16x32_i8 "
    "v_mfma_f32_16x16x32_fp8_fp8 v_mfma_f32_16x16x32_fp8_bf8 "
    "v_mfma_f32_16x16x32_bf8_fp8 v_mfma_f32_16x16x32_bf8_bf8 "
    "v_smfmac_f32_16x16x32_f16 v_smfmac_f32_16x16x32_bf16 v_smfmac_i32_16x16x64_i8 "
    "v_smfmac_f32_16x16x64_fp8_fp8 v_smfmac_f32_16x16x64_fp8_bf8 "
    "v_smfmac_f32_16x16x64_bf8_fp8 v_smfmac_f32_16x16x64_bf8_bf8";
constexpr std::string_view kCdna3Single32x32 =
    "v_mfma_f32_32x32x8_f16 v_mfma_f32_32x32x8_bf16 v_mfma_i32_32x32x16_i8 "
    "v_mfma_f32_32x32x16_fp8_fp8 v_mfma_f32_32x32x16_fp8_bf8 "
    "v_mfma_f32_32x32x16_bf8_fp8 v_mfma_f32_32x32x16_bf8_bf8 "
    "v_smfmac_f32_32x32x16_f16 v_smfmac_f32_32x32x16_bf16 v_smfmac_i32_32x32x32_i8 "
    "v_smfmac_f32_32x32x32_fp8_fp8 v_smfmac_f32_32x32x32_fp8_bf8 "
    "v_smfmac_f32_32x32x32_bf8_fp8 v_smfmac_f32_32x32x32_bf8_bf8";

std::vector<MatrixFormGroup> Cdna3Groups() {
  return {
      {.timing = &kCdna3Xdl2Passes, .blocks = 16, .mnemonics = kCdna3Blocks4x4},
      {.timing = &kCdna3Xdl8Passes, .blocks = 4, .mnemonics = kCdna3Blocks16x16},
      {.timing = &kCdna3Xdl16Passes, .blocks = 2, .mnemonics = kCdna3Blocks32x32},
      {.timing = &kCdna3Xdl4Passes, .mnemonics = kCdna3Single16x16},
      {.timing = &kCdna3Xdl8Passes, .mnemonics = kCdna3Single32x32},
      {.timing = &kCdna3Xdl4Passes, .mnemonics = "v_mfma_f32_16x16x8_xf32"},
      {.timing = &kCdna3Xdl8Passes, .mnemonics = "v_mfma_f32_32x32x4_xf32"},
      {.timing = &kCdna3Sgemm2Passes, .blocks = 16, .mnemonics = "v_mfma_f32_4x4x1_16b_f32"},
      {.timing = &kCdna3Sgemm8Passes, .blocks = 4, .mnemonics = "v_mfma_f32_16x16x1_4b_f32"},
      {.timing = &kCdna3Sgemm16Passes, .blocks = 2, .mnemonics = "v_mfma_f32_32x32x1_2b_f32"},
      {.timing = &kCdna3Sgemm8Passes, .mnemonics = "v_mfma_f32_16x16x4_f32"},
      {.timing = &kCdna3Sgemm16Passes, .mnemonics = "v_mfma_f32_32x32x2_f32"},
      {.timing = &kCdna3Dgemm4Passes, .blocks = 4, .mnemonics = "v_mfma_f64_4x4x4_4b_f64"},
      {.timing = &kCdna3Dgemm8Passes, .mnemonics = "v_mfma_f64_16x16x4_f64"},
  };
}

// CDNA 4.

constexpr MatrixTiming kCdna4Xdl2Passes{
    .pipeline = kXdl,
    .cycles = 8,
    .wait_states = {.valu_read = 5,
                    .memory_read = 5,
                    .overwrite = 5,
                    .matrix_input = 5,
                    .same_c = 2,
                    .overlapping_c = {.xdl = 4, .sgemm = 3, .dgemm = 3},
                    .overwrite_c = 1}};
constexpr MatrixTiming kCdna4Xdl4Passes{
    .pipeline = kXdl,
    .cycles = 16,
    .wait_states = {.valu_read = 8,
                    .memory_read = 8,
                    .overwrite = 8,
                    .matrix_input = 8,
                    .overlapping_c = {.xdl = 6, .sgemm = 6, .dgemm = 6},
                    .overwrite_c = 3}};
constexpr MatrixTiming kCdna4Xdl8Passes{
    .pipeline = kXdl,
    .cycles = 32,
    .wait_states = {.valu_read = 12,
                    .memory_read = 12,
                    .overwrite = 12,
                    .matrix_input = 12,
                    .overlapping_c = {.xdl = 10, .sgemm = 10, .dgemm = 10},
                    .overwrite_c = 7}};
constexpr MatrixTiming kCdna4Xdl16Passes{
    .pipeline = kXdl,
    .cycles = 64,
    .wait_states = {.valu_read = 20,
                    .memory_read = 20,
                    .overwrite = 20,
                    .matrix_input = 20,
                    .overlapping_c = {.xdl = 18, .sgemm = 18, .dgemm = 18},
                    .overwrite_c = 15}};
constexpr MatrixTiming kCdna4Dgemm16Passes{
    .pipeline = kDgemm,
    .cycles = 64,
    .wait_states = {.valu_read = 19,
                    .memory_read = 18,
                    .overwrite = 11,
                    .matrix_input = 19,
                    .overlapping_c = {.sgemm = 17, .dgemm = 17}}};

std::vector<MatrixFormGroup> Cdna4Groups() {
  return {
      {.timing = &kCdna4Xdl2Passes, .blocks = 16, .mnemonics = kCdna3Blocks4x4},
      {.timing = &kCdna4Xdl8Passes, .blocks = 4, .mnemonics = kCdna3Blocks16x16},
      {.timing = &kCdna4Xdl16Passes, .blocks = 2, .mnemonics = kCdna3Blocks32x32},
      {.timing = &kCdna4Xdl4Passes, .mnemonics = kCdna3Single16x16},
      {.timing = &kCdna4Xdl8Passes, .mnemonics = kCdna3Single32x32},
      {.timing = &kCdna4Xdl4Passes,
       .mnemonics =
           "v_mfma_f32_16x16x32_f16 v_mfma_f32_16x16x32_bf16 v_mfma_i32_16x16x64_i8 "
           "v_smfmac_f32_16x16x64_f16 v_smfmac_f32_16x16x64_bf16 v_smfmac_i32_16x16x128_i8 "
           "v_smfmac_f32_16x16x128_fp8_fp8 v_smfmac_f32_16x16x128_fp8_bf8 "
           "v_smfmac_f32_16x16x128_bf8_fp8 v_smfmac_f32_16x16x128_bf8_bf8"},
      {.timing = &kCdna4Xdl8Passes,
       .mnemonics = "v_mfma_f32_32x32x16_f16 v_mfma_f32_32x32x16_bf16 v_mfma_i32_32x32x32_i8 "
                    "v_smfmac_f32_32x32x32_f16 v_smfmac_f32_32x32x32_bf16 v_smfmac_i32_32x32x64_i8 "
                    "v_smfmac_f32_32x32x64_fp8_fp8 v_smfmac_f32_32x32x64_fp8_bf8 "
                    "v_smfmac_f32_32x32x64_bf8_fp8 v_smfmac_f32_32x32x64_bf8_bf8"},
      {.timing = &kCdna4Xdl4Passes,
       .timing_with_8_bit_input = &kCdna4Xdl8Passes,
       .mnemonics = "v_mfma_f32_16x16x128_f8f6f4 v_mfma_scale_f32_16x16x128_f8f6f4"},
      {.timing = &kCdna4Xdl8Passes,
       .timing_with_8_bit_input = &kCdna4Xdl16Passes,
       .mnemonics = "v_mfma_f32_32x32x64_f8f6f4 v_mfma_scale_f32_32x32x64_f8f6f4"},
      {.timing = &kCdna3Sgemm2Passes, .blocks = 16, .mnemonics = "v_mfma_f32_4x4x1_16b_f32"},
      {.timing = &kCdna3Sgemm8Passes, .blocks = 4, .mnemonics = "v_mfma_f32_16x16x1_4b_f32"},
      {.timing = &kCdna3Sgemm16Passes, .blocks = 2, .mnemonics = "v_mfma_f32_32x32x1_2b_f32"},
      {.timing = &kCdna3Sgemm8Passes, .mnemonics = "v_mfma_f32_16x16x4_f32"},
      {.timing = &kCdna3Sgemm16Passes, .mnemonics = "v_mfma_f32_32x32x2_f32"},
      {.timing = &kCdna3Dgemm4Passes, .blocks = 4, .mnemonics = "v_mfma_f64_4x4x4_4b_f64"},
      {.timing = &kCdna4Dgemm16Passes, .mnemonics = "v_mfma_f64_16x16x4_f64"},
  };
}

// RDNA 3 and 4.

constexpr MatrixTiming kRdna8Cycles{
    .pipeline = kWmma, .cycles = 8, .wait_states = {.matrix_input = 1}};
constexpr MatrixTiming kRdna16Cycles{
    .pipeline = kWmma, .cycles = 16, .wait_states = {.matrix_input = 1}};
constexpr MatrixTiming kRdna32Cycles{
    .pipeline = kWmma, .cycles = 32, .wait_states = {.matrix_input = 1}};

std::vector<MatrixFormGroup> Rdna3Groups() {
  return {
      {.timing = &kRdna32Cycles,
       .mnemonics = "v_wmma_f32_16x16x16_f16 v_wmma_f32_16x16x16_bf16 v_wmma_f16_16x16x16_f16 "
                    "v_wmma_bf16_16x16x16_bf16 v_wmma_i32_16x16x16_iu8"},
      {.timing = &kRdna16Cycles, .mnemonics = "v_wmma_i32_16x16x16_iu4"},
  };
}

std::vector<MatrixFormGroup> Rdna4Groups() {
  return {
      {.timing = &kRdna16Cycles,
       .mnemonics =
           "v_wmma_f32_16x16x16_f16 v_wmma_f32_16x16x16_bf16 v_wmma_f16_16x16x16_f16 "
           "v_wmma_bf16_16x16x16_bf16 v_swmmac_f32_16x16x32_f16 v_swmmac_f32_16x16x32_bf16 "
           "v_swmmac_f16_16x16x32_f16 v_swmmac_bf16_16x16x32_bf16"},
      {.timing = &kRdna8Cycles,
       .mnemonics =
           "v_wmma_f32_16x16x16_fp8_fp8 v_wmma_f32_16x16x16_fp8_bf8 "
           "v_wmma_f32_16x16x16_bf8_fp8 v_wmma_f32_16x16x16_bf8_bf8 v_wmma_i32_16x16x16_iu8 "
           "v_wmma_i32_16x16x16_iu4 v_wmma_i32_16x16x32_iu4 v_swmmac_f32_16x16x32_fp8_fp8 "
           "v_swmmac_f32_16x16x32_fp8_bf8 v_swmmac_f32_16x16x32_bf8_fp8 "
           "v_swmmac_f32_16x16x32_bf8_bf8 v_swmmac_i32_16x16x32_iu8 "
           "v_swmmac_i32_16x16x32_iu4 v_swmmac_i32_16x16x64_iu4"},
  };
}

// GFX12.5. Where these have 4 cycles, LLVM 22 has 8 and later versions have 4, for f8f6f4 only with
// 4-bit inputs. The lower figure keeps estimates a lower bound. Sparse forms have no figure.

constexpr MatrixTiming kGfx125Fast{
    .pipeline = kWmma,
    .cycles = 4,
    .wait_states = {.valu_read = 4, .overwrite = 4, .matrix_input = 5, .overwrite_input = 4}};
constexpr MatrixTiming kGfx125Plain{
    .pipeline = kWmma,
    .cycles = 8,
    .wait_states = {.valu_read = 4, .overwrite = 4, .matrix_input = 5, .overwrite_input = 4}};
constexpr MatrixTiming kGfx125F8F6F4With8Bits{
    .pipeline = kWmma,
    .cycles = 4,
    .wait_states = {.valu_read = 8, .overwrite = 8, .matrix_input = 9, .overwrite_input = 8}};
constexpr MatrixTiming kGfx125Integer{
    .pipeline = kWmma,
    .cycles = 16,
    .wait_states = {.valu_read = 8, .overwrite = 8, .matrix_input = 9, .overwrite_input = 8}};
constexpr MatrixTiming kGfx125F32{
    .pipeline = kWmma, .cycles = 16, .wait_states = {.matrix_input = 1}};
constexpr MatrixTiming kGfx125Sparse{
    .pipeline = kWmma,
    .wait_states = {.valu_read = 2, .overwrite = 2, .matrix_input = 3, .overwrite_input = 2}};
constexpr MatrixTiming kGfx125SparseInteger{
    .pipeline = kWmma,
    .wait_states = {.valu_read = 4, .overwrite = 4, .matrix_input = 5, .overwrite_input = 4}};

std::vector<MatrixFormGroup> Gfx125Groups() {
  return {
      {.timing = &kGfx125Fast,
       .mnemonics = "v_wmma_f32_16x16x64_fp8_fp8 v_wmma_f32_16x16x64_fp8_bf8 "
                    "v_wmma_f32_16x16x64_bf8_fp8 v_wmma_f32_16x16x64_bf8_bf8 "
                    "v_wmma_f16_16x16x64_fp8_fp8 v_wmma_f16_16x16x64_fp8_bf8 "
                    "v_wmma_f16_16x16x64_bf8_fp8 v_wmma_f16_16x16x64_bf8_bf8"},
      {.timing = &kGfx125Fast,
       .timing_with_8_bit_input = &kGfx125F8F6F4With8Bits,
       .mnemonics = "v_wmma_f32_16x16x128_f8f6f4 v_wmma_scale_f32_16x16x128_f8f6f4 "
                    "v_wmma_scale16_f32_16x16x128_f8f6f4"},
      {.timing = &kGfx125Plain,
       .mnemonics = "v_wmma_f32_16x16x32_f16 v_wmma_f32_16x16x32_bf16 v_wmma_f16_16x16x32_f16 "
                    "v_wmma_bf16_16x16x32_bf16 v_wmma_bf16f32_16x16x32_bf16 "
                    "v_wmma_f32_16x16x128_fp8_fp8 v_wmma_f32_16x16x128_fp8_bf8 "
                    "v_wmma_f32_16x16x128_bf8_fp8 v_wmma_f32_16x16x128_bf8_bf8 "
                    "v_wmma_f16_16x16x128_fp8_fp8 v_wmma_f16_16x16x128_fp8_bf8 "
                    "v_wmma_f16_16x16x128_bf8_fp8 v_wmma_f16_16x16x128_bf8_bf8 "
                    "v_wmma_f32_32x16x128_f4 v_wmma_scale_f32_32x16x128_f4 "
                    "v_wmma_scale16_f32_32x16x128_f4"},
      {.timing = &kGfx125Integer, .mnemonics = "v_wmma_i32_16x16x64_iu8"},
      {.timing = &kGfx125F32, .mnemonics = "v_wmma_f32_16x16x4_f32"},
      {.timing = &kGfx125Sparse,
       .mnemonics =
           "v_swmmac_f32_16x16x64_f16 v_swmmac_f32_16x16x64_bf16 v_swmmac_f16_16x16x64_f16 "
           "v_swmmac_bf16_16x16x64_bf16 v_swmmac_bf16f32_16x16x64_bf16 "
           "v_swmmac_f32_16x16x128_fp8_fp8 v_swmmac_f32_16x16x128_fp8_bf8 "
           "v_swmmac_f32_16x16x128_bf8_fp8 v_swmmac_f32_16x16x128_bf8_bf8 "
           "v_swmmac_f16_16x16x128_fp8_fp8 v_swmmac_f16_16x16x128_fp8_bf8 "
           "v_swmmac_f16_16x16x128_bf8_fp8 v_swmmac_f16_16x16x128_bf8_bf8"},
      {.timing = &kGfx125SparseInteger, .mnemonics = "v_swmmac_i32_16x16x128_iu8"},
  };
}

}  // namespace

std::vector<MatrixFormGroup> MatrixFormGroupsOf(MatrixUnit unit) {
  switch (unit) {
    case MatrixUnit::kCdna1:
      return Cdna1Groups();
    case MatrixUnit::kCdna2:
      return Cdna2Groups();
    case MatrixUnit::kCdna3:
      return Cdna3Groups();
    case MatrixUnit::kCdna4:
      return Cdna4Groups();
    case MatrixUnit::kRdna3:
      return Rdna3Groups();
    case MatrixUnit::kRdna4:
      return Rdna4Groups();
    case MatrixUnit::kGfx1250:
      return Gfx125Groups();
    case MatrixUnit::kNone:
      break;
  }
  return {};
}

}  // namespace kw

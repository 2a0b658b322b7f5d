#include "gemm/generate/architecture.h"

#include <algorithm>
#include <array>

#include "hardware/amd_matrix.h"

namespace kw::gemm {
namespace {

// Their shapes and types come from the hardware's table.
constexpr auto kCdna2Mnemonics = std::to_array<std::string_view>({
    "v_mfma_f32_16x16x4f32",
    "v_mfma_f32_32x32x2f32",
    "v_mfma_f32_16x16x16f16",
    "v_mfma_f32_32x32x8f16",
    "v_mfma_f32_16x16x4f16",
    "v_mfma_f32_32x32x4f16",
    "v_mfma_f32_16x16x16bf16_1k",
    "v_mfma_f32_32x32x8bf16_1k",
    "v_mfma_f32_16x16x4bf16_1k",
    "v_mfma_f32_32x32x4bf16_1k",
    "v_mfma_i32_16x16x16i8",
    "v_mfma_i32_32x32x8i8",
});

constexpr auto kCdna3Mnemonics = std::to_array<std::string_view>({
    "v_mfma_f32_16x16x4_f32",      "v_mfma_f32_32x32x2_f32",      "v_mfma_f32_16x16x8_xf32",
    "v_mfma_f32_32x32x4_xf32",     "v_mfma_f32_16x16x16_f16",     "v_mfma_f32_32x32x8_f16",
    "v_mfma_f32_16x16x4_4b_f16",   "v_mfma_f32_32x32x4_2b_f16",   "v_mfma_f32_16x16x16_bf16",
    "v_mfma_f32_32x32x8_bf16",     "v_mfma_f32_16x16x4_4b_bf16",  "v_mfma_f32_32x32x4_2b_bf16",
    "v_mfma_i32_16x16x32_i8",      "v_mfma_i32_32x32x16_i8",      "v_mfma_f32_16x16x32_fp8_fp8",
    "v_mfma_f32_32x32x16_fp8_fp8", "v_mfma_f32_16x16x32_bf8_bf8", "v_mfma_f32_32x32x16_bf8_bf8",
    "v_mfma_f32_16x16x32_fp8_bf8", "v_mfma_f32_32x32x16_fp8_bf8", "v_mfma_f32_16x16x32_bf8_fp8",
    "v_mfma_f32_32x32x16_bf8_fp8",
});

Type InputTypeOf(const AmdMatrixForm& form) {
  if (form.a != form.b) return form.a == MatrixElement::kFp8 ? Type::kFp8Bf8 : Type::kBf8Fp8;
  return *TypeNamed(NameOf(form.a));
}

std::vector<MatrixInstruction> InstructionsOf(MatrixUnit unit,
                                              std::span<const std::string_view> mnemonics) {
  std::vector<MatrixInstruction> instructions;
  instructions.reserve(mnemonics.size());
  for (const std::string_view mnemonic : mnemonics) {
    const AmdMatrixForm& form = *FindAmdMatrixForm(unit, mnemonic);
    instructions.push_back({.name = mnemonic,
                            .input = InputTypeOf(form),
                            .size = form.shape.m,
                            .depth = form.shape.k,
                            .blocks = form.blocks});
  }
  return instructions;
}

}  // namespace

const Architecture* Architecture::Named(std::string_view name) {
  static const std::array kArchitectures{
      Architecture{.name = "gfx90a",
                   .matrix_instructions = InstructionsOf(MatrixUnit::kCdna2, kCdna2Mnemonics),
                   .has_fp8 = false,
                   .coherent_modifiers = "glc",
                   .returning_modifiers = "glc"},
      Architecture{.name = "gfx942",
                   .matrix_instructions = InstructionsOf(MatrixUnit::kCdna3, kCdna3Mnemonics),
                   .has_fp8 = true,
                   .coherent_modifiers = "sc0 sc1",
                   .returning_modifiers = "sc0"},
  };
  const auto found = std::ranges::find(kArchitectures, name, &Architecture::name);
  return found == kArchitectures.end() ? nullptr : &*found;
}

}  // namespace kw::gemm

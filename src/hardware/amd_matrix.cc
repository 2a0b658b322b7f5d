#include "hardware/amd_matrix.h"

#include <algorithm>
#include <array>
#include <vector>

#include "hardware/amd_matrix_tables.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr size_t kUnitCount = static_cast<size_t>(MatrixUnit::kGfx1250) + 1;

int TakeNumber(std::string_view& text) {
  const int number = static_cast<int>(LeadingInteger(text).value_or(0));
  while (!text.empty() && IsDigit(text.front())) text.remove_prefix(1);
  return number;
}

// Leaves what follows "16x16x4" in `word`.
MatrixShape TakeShape(std::string_view& word) {
  MatrixShape shape;
  shape.m = TakeNumber(word);
  Consume(word, "x");
  shape.n = TakeNumber(word);
  Consume(word, "x");
  shape.k = TakeNumber(word);
  return shape;
}

// A mnemonic names the result's type, the shape, and then one type for both inputs or one for each:
// v_mfma_f32_16x16x32_fp8_bf8. Before CDNA 3 the type is joined to the shape: v_mfma_f32_4x4x1f32.
AmdMatrixForm FormOf(std::string_view mnemonic, const MatrixFormGroup& group) {
  AmdMatrixForm form{.mnemonic = mnemonic,
                     .blocks = group.blocks,
                     .is_sparse = StartsWithAny(mnemonic, {"v_smfmac", "v_swmmac"}),
                     .timing = group.timing,
                     .timing_with_8_bit_input = group.timing_with_8_bit_input};
  std::vector<MatrixElement> types;
  for (std::string_view word : Split(mnemonic, '_')) {
    if (IsDigit(word.front()) && Contains(word, "x")) form.shape = TakeShape(word);
    if (word == "bf16f32") word = "bf16";  // Sums in f32, and rounds the result.
    if (const auto type = EnumNamed<MatrixElement>(word)) types.push_back(*type);
  }
  form.result = types[0];
  form.a = types[1];
  form.b = types.back();
  return form;
}

std::array<std::vector<AmdMatrixForm>, kUnitCount> FormsOfEachUnit() {
  std::array<std::vector<AmdMatrixForm>, kUnitCount> forms;
  for (size_t unit = 0; unit < kUnitCount; ++unit) {
    for (const MatrixFormGroup& group : MatrixFormGroupsOf(static_cast<MatrixUnit>(unit))) {
      for (const std::string_view mnemonic : Split(group.mnemonics, ' '))
        forms[unit].push_back(FormOf(mnemonic, group));
    }
    std::ranges::sort(forms[unit], {}, &AmdMatrixForm::mnemonic);
  }
  return forms;
}

}  // namespace

int MatrixWaitStates::ByPipeline::For(MatrixPipeline pipeline) const {
  if (pipeline == MatrixPipeline::kDgemm) return dgemm;
  return pipeline == MatrixPipeline::kSgemm ? sgemm : xdl;
}

const MatrixTiming& AmdMatrixForm::TimingFor(int widest_input_registers) const {
  if (timing_with_8_bit_input == nullptr) return *timing;
  const int lanes = timing->pipeline == MatrixPipeline::kWmma ? 32 : 64;
  const int element_bits = widest_input_registers * 32 * lanes / (shape.m * shape.k);
  return element_bits >= 8 ? *timing_with_8_bit_input : *timing;
}

std::span<const AmdMatrixForm> AmdMatrixForms(MatrixUnit unit) {
  static const auto kForms = FormsOfEachUnit();
  return kForms[static_cast<size_t>(unit)];
}

const AmdMatrixForm* FindAmdMatrixForm(MatrixUnit unit, std::string_view mnemonic) {
  const std::span<const AmdMatrixForm> forms = AmdMatrixForms(unit);
  const auto found = std::ranges::lower_bound(forms, mnemonic, {}, &AmdMatrixForm::mnemonic);
  return found != forms.end() && found->mnemonic == mnemonic ? &*found : nullptr;
}

}  // namespace kw

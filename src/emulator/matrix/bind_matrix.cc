// The same few bits of an encoding mean different things to different matrix instructions:
//
//                 cbsz            abid            blgp
//   MFMA          which blocks share an A         which lanes B comes from
//   f64 MFMA      -               -               printed as neg, from CDNA 3
//   f8f6f4        A's format      -               B's format
//   SMFMAC        which set of indices            -
//
//                 neg_lo                          neg_hi
//   float WMMA    negates low halves, and C       negates high halves, and takes |C|
//   integer WMMA  A and B have signs              -
//
// A modifier that AMD does not define for an instruction is not taken, so it is not emulated.
#include <algorithm>
#include <array>

#include "emulator/decode/binding.h"
#include "emulator/matrix/matrix_behavior.h"
#include "emulator/matrix/scales.h"
#include "emulator/state/bits.h"
#include "emulator/vector/convert_half.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

constexpr int kWordBits = 32;
constexpr uint32_t kBothHalfSigns = kF32Sign | kF16Sign;

// Positions in a list such as neg_lo:[1,0,1].
enum SourceBit : uint8_t { kBitOfA, kBitOfB, kBitOfC };

bool IsEmulated(MatrixUnit unit) {
  using enum MatrixUnit;
  return unit == kCdna2 || unit == kCdna3 || unit == kCdna4 || unit == kRdna3 || unit == kRdna4;
}

// Unless a modifier says otherwise.
ElementEncoding DefaultEncoding(MatrixElement element, MatrixUnit unit) {
  const bool is_fnuz = unit == MatrixUnit::kCdna3;
  switch (element) {
    case MatrixElement::kF64:
      return ElementEncoding::kF64;
    case MatrixElement::kF32:
      return ElementEncoding::kF32;
    case MatrixElement::kXf32:
      return ElementEncoding::kXf32;
    case MatrixElement::kF16:
      return ElementEncoding::kF16;
    case MatrixElement::kBf16:
      return ElementEncoding::kBf16;
    case MatrixElement::kFp8:
    case MatrixElement::kF8F6F4:
      return is_fnuz ? ElementEncoding::kFp8Fnuz : ElementEncoding::kFp8;
    case MatrixElement::kBf8:
      return is_fnuz ? ElementEncoding::kBf8Fnuz : ElementEncoding::kBf8;
    case MatrixElement::kF4:
      return ElementEncoding::kFp4;
    case MatrixElement::kI32:
      return ElementEncoding::kI32;
    case MatrixElement::kI8:
      return ElementEncoding::kI8;
    case MatrixElement::kIu8:
      return ElementEncoding::kU8;
    case MatrixElement::kIu4:
      break;
  }
  return ElementEncoding::kU4;
}

int TakeField(Statement& statement, std::string_view name) {
  return static_cast<int>(statement.TakeInteger(name).value_or(0));
}

int IndexSets(const MatrixVariant& variant) {
  const int items = variant.layout().InputItems(kMatrixA, BitsOf(variant.a));
  return kWordBits / (items * BitsOf(ElementEncoding::kSparseIndex));
}

// The hardware takes a constant or an SGPR as a scale, but LLVM 22 does not, and prints a
// comment after it: "1.0/*Invalid immediate*/".
void DropComments(std::string_view text, Statement& statement) {
  std::string plain;
  for (; !text.empty(); text = After(text, "*/")) plain += Before(text, "/*");
  const Statement parsed = ParseStatement(plain);
  statement.arguments = parsed.arguments;
  std::erase_if(statement.modifiers, [&](const Statement::Modifier& modifier) {
    return std::ranges::count(parsed.modifiers, modifier.name, &Statement::Modifier::name) == 0;
  });
}

// Those below return false if a modifier has a value that means nothing.

bool TakeFormat(Statement& statement, std::string_view name, ElementEncoding& encoding) {
  constexpr std::array kFormats = {ElementEncoding::kFp8, ElementEncoding::kBf8,
                                   ElementEncoding::kFp6, ElementEncoding::kBf6,
                                   ElementEncoding::kFp4};
  const size_t format = TakeField(statement, name);
  if (format >= kFormats.size()) return false;
  encoding = kFormats[format];
  return true;
}

bool TakeF8F6F4Modifiers(Statement& statement, MatrixVariant& variant) {
  if (variant.is_scaled) {
    const uint32_t low = statement.TakeBits("op_sel").value_or(0);
    const uint32_t high = statement.TakeBits("op_sel_hi").value_or(0);
    variant.a_scale_byte = (2 * HasBit(high, kBitOfA)) + HasBit(low, kBitOfA);
    variant.b_scale_byte = (2 * HasBit(high, kBitOfB)) + HasBit(low, kBitOfB);
  }
  return TakeFormat(statement, "cbsz", variant.a) && TakeFormat(statement, "blgp", variant.b);
}

bool TakeSmfmacModifiers(Statement& statement, MatrixVariant& variant) {
  constexpr int kLargestCbsz = 3;
  const int cbsz = TakeField(statement, "cbsz");
  const int abid = TakeField(statement, "abid");
  if (cbsz == 0) variant.index_set = abid % IndexSets(variant);
  return cbsz <= kLargestCbsz;
}

bool TakeMfmaModifiers(Statement& statement, MatrixVariant& variant) {
  const AmdMatrixForm& form = *variant.form;
  if (form.is_sparse) return TakeSmfmacModifiers(statement, variant);
  if (form.a == MatrixElement::kF8F6F4) return TakeF8F6F4Modifiers(statement, variant);
  if (form.a == MatrixElement::kF64) {
    const uint32_t negated = statement.TakeBits("neg").value_or(0);
    variant.a_signs.flipped_bits = HasBit(negated, kBitOfA) ? kF32Sign : 0;
    variant.b_signs.flipped_bits = HasBit(negated, kBitOfB) ? kF32Sign : 0;
    variant.c_signs.flipped_bits = HasBit(negated, kBitOfC) ? kF32Sign : 0;
    return true;
  }
  if (form.blocks > 1) {
    variant.cbsz = TakeField(statement, "cbsz");
    variant.abid = TakeField(statement, "abid");
  }
  if (form.blocks > 1 || form.a == MatrixElement::kF32 || variant.unit == MatrixUnit::kCdna2)
    variant.blgp = TakeField(statement, "blgp");
  const int sharing_blocks = 1 << variant.cbsz;
  return sharing_blocks <= form.blocks && variant.abid < sharing_blocks;
}

bool TakeIntegerWmmaModifiers(Statement& statement, MatrixVariant& variant) {
  const ElementEncoding with_sign =
      variant.form->a == MatrixElement::kIu8 ? ElementEncoding::kI8 : ElementEncoding::kI4;
  const uint32_t has_sign = statement.TakeBits("neg_lo").value_or(0);
  if (HasBit(has_sign, kBitOfA)) variant.a = with_sign;
  if (HasBit(has_sign, kBitOfB)) variant.b = with_sign;
  variant.clamps = statement.TakeFlag("clamp");
  return !HasBit(has_sign, kBitOfC);
}

bool TakeFloatWmmaModifiers(Statement& statement, MatrixVariant& variant) {
  const uint32_t low = statement.TakeBits("neg_lo").value_or(0);
  const uint32_t high = statement.TakeBits("neg_hi").value_or(0);
  const auto negated_halves = [&](SourceBit source) {
    const uint32_t low_sign = HasBit(low, source) ? kF16Sign : 0;
    return HasBit(high, source) ? low_sign | kF32Sign : low_sign;
  };
  variant.a_signs.flipped_bits = negated_halves(kBitOfA);
  variant.b_signs.flipped_bits = negated_halves(kBitOfB);

  const bool has_half_result = BitsOf(variant.result) == 16;
  const uint32_t c_signs = has_half_result ? kBothHalfSigns : kF32Sign;
  if (HasBit(high, kBitOfC)) variant.c_signs.cleared_bits = c_signs;
  if (HasBit(low, kBitOfC)) variant.c_signs.flipped_bits = c_signs;

  if (has_half_result && variant.unit == MatrixUnit::kRdna3) {
    statement.Take("op_sel_hi");  // It has no effect, nor has op_sel for A and B.
    variant.uses_high_halves = HasBit(statement.TakeBits("op_sel").value_or(0), kBitOfC);
  }

  const uint32_t changed = low | high;
  if (variant.form->is_sparse && HasBit(changed, kBitOfC)) return false;
  return BitsOf(variant.a) == 16 || !(HasBit(changed, kBitOfA) || HasBit(changed, kBitOfB));
}

bool TakeModifiers(Statement& statement, MatrixVariant& variant) {
  if (variant.form->timing->pipeline != MatrixPipeline::kWmma)
    return TakeMfmaModifiers(statement, variant);
  if (variant.form->is_sparse) {
    variant.index_set = TakeField(statement, "index_key");
    if (variant.index_set >= IndexSets(variant)) return false;
  }
  if (variant.result == ElementEncoding::kI32) return TakeIntegerWmmaModifiers(statement, variant);
  return TakeFloatWmmaModifiers(statement, variant);
}

bool IsVectors(const Argument& argument, int count) {
  return argument.is_vector() && argument.count == count;
}

// Nothing is checked as the instruction runs, so each operand must be as long as its layout.
bool FitsLayout(std::span<const Argument> arguments, const MatrixVariant& variant) {
  const size_t last = variant.is_scaled ? kScaleOfB : int{kMatrixC};
  if (arguments.size() != last + 1) return false;
  const MatrixLayout layout = variant.layout();
  for (const MatrixArgument input : {kMatrixA, kMatrixB}) {
    const int bits = BitsOf(variant.EncodingOf(input));
    if (!IsVectors(arguments[input], layout.InputItems(input, bits) * bits / kWordBits))
      return false;
  }
  if (!IsVectors(arguments[kMatrixD], layout.OutputRegisters())) return false;
  const Argument& c = arguments[kMatrixC];
  if (variant.form->is_sparse) return IsVectors(c, 1);
  const bool is_inline_constant =
      c.kind == Argument::Kind::kConstant && c.spelling != Argument::Spelling::kLiteral;
  return is_inline_constant || IsVectors(c, layout.OutputRegisters());
}

ConstantFormat ConstantFormatOf(ElementEncoding result) {
  if (result == ElementEncoding::kF64) return ConstantFormat::kF64;
  if (result == ElementEncoding::kF16) return ConstantFormat::kF16;
  return result == ElementEncoding::kBf16 ? ConstantFormat::kBf16 : ConstantFormat::kWord;
}

void ListUses(const MatrixVariant& variant, Operation& operation) {
  if (variant.unit == MatrixUnit::kRdna3 && BitsOf(variant.result) == 16) {
    const Argument::Half half =
        variant.uses_high_halves ? Argument::Half::kHigh : Argument::Half::kLow;
    operation.arguments[kMatrixC].half = half;
    operation.arguments[kMatrixD].half = half;
  }
  operation.Writes(kMatrixD).is_read = variant.form->is_sparse;
  for (int position = kMatrixA; position < operation.argument_count; ++position)
    operation.Reads(position);
}

}  // namespace

bool BindMatrix(const Processor& processor, Statement& statement, Operation& operation) {
  const MatrixUnit unit = processor.matrix_unit();
  const AmdMatrixForm* form = FindAmdMatrixForm(unit, statement.mnemonic);
  if (form == nullptr || !IsEmulated(unit)) return false;
  MatrixVariant variant{.form = form,
                        .unit = unit,
                        .wave_size = processor.wave_size,
                        .a = DefaultEncoding(form->a, unit),
                        .b = DefaultEncoding(form->b, unit),
                        .result = DefaultEncoding(form->result, unit)};
  variant.is_scaled = statement.mnemonic.starts_with("v_mfma_scale");
  if (variant.is_scaled) DropComments(operation.text, statement);
  if (!TakeModifiers(statement, variant) || !FitsLayout(statement.arguments, variant)) return false;

  operation.SetArguments(statement.arguments);
  operation.arguments[kMatrixC].FitConstant(ConstantFormatOf(variant.result));
  ListUses(variant, operation);
  operation.behavior = BehaviorOf(variant);
  operation.unit = Unit::kMatrix;
  operation.ignores_exec = true;
  operation.matrix = form;
  operation.matrix_timing = &form->TimingFor(
      std::max(operation.arguments[kMatrixA].count, operation.arguments[kMatrixB].count));
  return true;
}

}  // namespace kw::emulator

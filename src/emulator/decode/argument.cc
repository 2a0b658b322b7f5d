#include "emulator/decode/argument.h"

#include "emulator/state/bits.h"
#include "support/small_floats.h"

namespace kw::emulator {
namespace {

// 1 / (2 pi) is the only inline constant that a float does not hold exactly.
constexpr uint32_t kInverseTwoPi = 0x3E22F983;
constexpr uint64_t kInverseTwoPiAsDouble = 0x3FC45F306DC9C882;

uint64_t InlineFloatAs(ConstantFormat format, uint32_t single) {
  switch (format) {
    case ConstantFormat::kWord:
      return single;
    case ConstantFormat::kF16:
      return EncodeFloat(F32(single), kHalf);
    case ConstantFormat::kBf16:
      return single >> 16;
    default:
      return single == kInverseTwoPi ? kInverseTwoPiAsDouble : Bits(double{F32(single)});
  }
}

}  // namespace

void Argument::FitConstant(ConstantFormat format) {
  if (kind != Kind::kConstant) return;
  if (spelling == Spelling::kFloat) constant = InlineFloatAs(format, U32(constant));
  if (spelling != Spelling::kLiteral || constant > UINT32_MAX) return;
  if (format == ConstantFormat::kF64) constant <<= 32;
  if (format == ConstantFormat::kI64) constant = Signed(constant, 32);
}

}  // namespace kw::emulator

#include "emulator/matrix/packed_matrix.h"

#include <cmath>
#include <cstring>

#include "emulator/state/bits.h"
#include "emulator/state/host_simd.h"
#include "emulator/vector/convert_half.h"
#include "support/small_floats.h"

namespace kw::emulator {
namespace {

using Strip = PackedMatrix::Strip;
using Unpacker = void (*)(const PackedMatrix&, const Lanes*, float*);
using Packer = void (*)(const PackedMatrix&, const float*, Lanes*);

constexpr int kWordBits = 32;
constexpr int kF32MantissaBits = 23;
constexpr int kF32Bias = 127;
constexpr uint32_t kF32ResultNan = 0xFFC00000;
constexpr uint64_t kF64ResultNan = 0xFFF8000000000000;
constexpr uint32_t kXf32Bits = 0xFFFFE000;  // Those of an f32 that it keeps.

// DecodeFloat without its table, which vector instructions are slow to look up.
template <const FloatFormat& kFormat>
KW_INLINE float FromSmallFloat(uint32_t bits) {
  constexpr bool kIsFnuz = kFormat.id == SmallFloat::kFp8Fnuz || kFormat.id == SmallFloat::kBf8Fnuz;
  constexpr int kBias = (1 << (kFormat.exponent_bits - 1)) - (kIsFnuz ? 0 : 1);
  constexpr int32_t kSign = 1 << (kFormat.bits() - 1);
  constexpr int32_t kLeastNormal = 1 << kFormat.mantissa_bits;
  constexpr float kLeastDenormal = 2.0F / (1 << (kBias + kFormat.mantissa_bits));
  constexpr uint32_t kRebias = (kF32Bias - kBias) << kF32MantissaBits;

  const int32_t magnitude = I32(bits) & (kSign - 1);
  const uint32_t normal = (magnitude << (kF32MantissaBits - kFormat.mantissa_bits)) + kRebias;
  const uint32_t denormal = Bits(static_cast<float>(magnitude) * kLeastDenormal);
  // Masks, since g++ does not vectorise a choice between results that might raise exceptions.
  const uint32_t is_denormal = magnitude < kLeastNormal ? UINT32_MAX : 0;
  uint32_t result = (denormal & is_denormal) | (normal & ~is_denormal);
  if constexpr (kIsFnuz) result |= (I32(bits) & ((2 * kSign) - 1)) == kSign ? kF32ResultNan : 0;
  if constexpr (kFormat.id == SmallFloat::kFp8)
    result |= magnitude == kSign - 1 ? kF32ResultNan : 0;
  if constexpr (kFormat.id == SmallFloat::kBf8)
    result |= magnitude >= kSign - kLeastNormal ? kF32Infinity : 0;
  return F32(result | ((bits & kSign) << (kWordBits - kFormat.bits())));
}

template <int kBits>
KW_INLINE float FromSigned(uint32_t bits) {
  return static_cast<float>(I32(bits << (kWordBits - kBits)) >> (kWordBits - kBits));
}

template <int kBits>
KW_INLINE float FromUnsigned(uint32_t bits) {
  return static_cast<float>(I32(bits) & ((1 << kBits) - 1));
}

KW_INLINE float FromF32(uint32_t bits) { return F32(bits); }
KW_INLINE float FromXf32(uint32_t bits) { return F32(bits & kXf32Bits); }
KW_INLINE uint16_t LowHalf(uint32_t bits) { return static_cast<uint16_t>(bits); }

// `kDecode` gets an element in the low bits of a word, with anything above it. If `kMayStraddle`,
// an element may go on in the next register.
template <int kLanes, auto kDecode, bool kMayStraddle = false>
KW_INLINE void UnpackStrips(const PackedMatrix& matrix, const Lanes* registers,
                            decltype(kDecode(0))* __restrict values) {
  const uint32_t kept_bits = ~matrix.signs().cleared_bits;
  const uint32_t flipped_bits = matrix.signs().flipped_bits;
  const int last_whole_shift = kMayStraddle ? kWordBits - BitsOf(matrix.encoding()) : 0;
  for (const Strip strip : matrix.strips()) {
    const uint32_t* words = &registers[strip.word][strip.lane];
    const uint32_t shift = strip.shift;
    if (kMayStraddle && strip.shift > last_whole_shift) {
      const uint32_t* next = &registers[strip.word + 1][strip.lane];
      for (int i = 0; i < kLanes; ++i)
        values[i] = kDecode((words[i] >> shift) | (next[i] << (kWordBits - shift)));
    } else {
      for (int i = 0; i < kLanes; ++i)
        values[i] = kDecode(((words[i] & kept_bits) ^ flipped_bits) >> shift);
    }
    values += kLanes;
  }
}

template <int kLanes>
KW_INLINE void UnpackHalves(const PackedMatrix& matrix, const Lanes* registers, float* values) {
  MatrixArray<uint16_t> halves;
  UnpackStrips<kLanes, LowHalf>(matrix, registers, halves.data());
  HalvesToFloats(halves.data(), values, matrix.size());
}

template <int kLanes, auto kDecode, bool kMayStraddle = false>
Unpacker UnpackerWith() {
  return ForThisHost<UnpackStrips<kLanes, kDecode, kMayStraddle>>();
}

// The encodings that the 4x4 forms have too.
template <int kLanes>
Unpacker CommonUnpacker(ElementEncoding encoding) {
  switch (encoding) {
    case ElementEncoding::kF32:
      return UnpackerWith<kLanes, FromF32>();
    case ElementEncoding::kF16:
      return ForThisHost<UnpackHalves<kLanes>>();
    case ElementEncoding::kBf16:
      return UnpackerWith<kLanes, Bfloat16ToFloat>();
    case ElementEncoding::kI8:
      return UnpackerWith<kLanes, FromSigned<8>>();
    default:
      return nullptr;
  }
}

Unpacker UnpackerOf(ElementEncoding encoding, int strip_lanes) {
  constexpr int kLanes = PackedMatrix::kLongStrip;
  if (strip_lanes != kLanes) return CommonUnpacker<PackedMatrix::kShortStrip>(encoding);
  switch (encoding) {
    case ElementEncoding::kXf32:
      return UnpackerWith<kLanes, FromXf32>();
    case ElementEncoding::kFp8Fnuz:
      return UnpackerWith<kLanes, FromSmallFloat<kFp8Fnuz>>();
    case ElementEncoding::kBf8Fnuz:
      return UnpackerWith<kLanes, FromSmallFloat<kBf8Fnuz>>();
    case ElementEncoding::kFp8:
      return UnpackerWith<kLanes, FromSmallFloat<kFp8>>();
    case ElementEncoding::kBf8:
      return UnpackerWith<kLanes, FromSmallFloat<kBf8>>();
    case ElementEncoding::kFp6:
      return UnpackerWith<kLanes, FromSmallFloat<kFp6>, true>();
    case ElementEncoding::kBf6:
      return UnpackerWith<kLanes, FromSmallFloat<kBf6>, true>();
    case ElementEncoding::kFp4:
      return UnpackerWith<kLanes, FromSmallFloat<kFp4>>();
    case ElementEncoding::kU8:
      return UnpackerWith<kLanes, FromUnsigned<8>>();
    case ElementEncoding::kI4:
      return UnpackerWith<kLanes, FromSigned<4>>();
    case ElementEncoding::kU4:
      return UnpackerWith<kLanes, FromUnsigned<4>>();
    case ElementEncoding::kSparseIndex:
      return UnpackerWith<kLanes, FromUnsigned<2>>();
    default:
      return CommonUnpacker<kLanes>(encoding);
  }
}

KW_INLINE uint32_t ResultBits(float value) {
  return I32(Bits(value) & ~kF32Sign) > I32(kF32Infinity) ? kF32ResultNan : Bits(value);
}

template <int kLanes>
KW_INLINE void PackFloats(const PackedMatrix& matrix, const float* __restrict values,
                          Lanes* registers) {
  for (const Strip strip : matrix.strips()) {
    uint32_t* words = &registers[strip.word][strip.lane];
    for (int i = 0; i < kLanes; ++i) words[i] = ResultBits(values[i]);
    values += kLanes;
  }
}

template <auto kEncode>
KW_INLINE void PackHalves(const PackedMatrix& matrix, const float* __restrict values,
                          Lanes* registers) {
  for (const Strip strip : matrix.strips()) {
    uint32_t* words = &registers[strip.word][strip.lane];
    const uint32_t other_half = ~(uint32_t{UINT16_MAX} << strip.shift);
    for (int i = 0; i < PackedMatrix::kLongStrip; ++i)
      words[i] = (words[i] & other_half) | (kEncode(F32(ResultBits(values[i]))) << strip.shift);
    values += PackedMatrix::kLongStrip;
  }
}

Packer PackerOf(ElementEncoding encoding, int strip_lanes) {
  if (encoding == ElementEncoding::kF16) return ForThisHost<PackHalves<FloatToHalf>>();
  if (encoding == ElementEncoding::kBf16) return ForThisHost<PackHalves<FloatToBfloat16>>();
  if (strip_lanes == PackedMatrix::kShortStrip)
    return ForThisHost<PackFloats<PackedMatrix::kShortStrip>>();
  return ForThisHost<PackFloats<PackedMatrix::kLongStrip>>();
}

// Copies of a known size are inlined.
void CopyStrip(const uint32_t* from, int strip_lanes, uint32_t* to) {
  if (strip_lanes == PackedMatrix::kLongStrip)
    std::memcpy(to, from, PackedMatrix::kLongStrip * sizeof(uint32_t));
  else
    std::memcpy(to, from, PackedMatrix::kShortStrip * sizeof(uint32_t));
}

}  // namespace

int BitsOf(ElementEncoding encoding) {
  switch (encoding) {
    case ElementEncoding::kF64:
      return 64;
    case ElementEncoding::kF32:
    case ElementEncoding::kXf32:
    case ElementEncoding::kI32:
      return 32;
    case ElementEncoding::kF16:
    case ElementEncoding::kBf16:
      return 16;
    case ElementEncoding::kFp6:
    case ElementEncoding::kBf6:
      return 6;
    case ElementEncoding::kFp4:
    case ElementEncoding::kI4:
    case ElementEncoding::kU4:
      return 4;
    case ElementEncoding::kSparseIndex:
      return 2;
    default:
      return 8;
  }
}

PackedMatrix::PackedMatrix(ElementEncoding encoding, int strip_lanes,
                           std::span<const ElementPlace> starts, SignChange signs)
    : encoding_(encoding),
      strip_lanes_(strip_lanes),
      signs_(signs),
      unpack_(UnpackerOf(encoding, strip_lanes)),
      pack_(PackerOf(encoding, strip_lanes)) {
  strips_.reserve(starts.size());
  for (const ElementPlace& start : starts) {
    const int bit = start.item * BitsOf(encoding);
    strips_.push_back({.word = static_cast<uint8_t>(bit / kWordBits),
                       .lane = static_cast<uint8_t>(start.lane),
                       .shift = static_cast<uint8_t>(bit % kWordBits)});
  }
}

void PackedMatrix::Unpack(const Lanes* registers, double* values) const {
  for (const Strip strip : strips_) {
    for (int lane = strip.lane; lane < strip.lane + strip_lanes_; ++lane) {
      const uint64_t high = registers[strip.word + 1][lane] ^ signs_.flipped_bits;
      *values++ = F64((high << kWordBits) | registers[strip.word][lane]);
    }
  }
}

void PackedMatrix::Pack(const double* values, Lanes* registers) const {
  for (const Strip strip : strips_) {
    for (int lane = strip.lane; lane < strip.lane + strip_lanes_; ++lane) {
      const double value = *values++;
      const uint64_t bits = std::isnan(value) ? kF64ResultNan : Bits(value);
      registers[strip.word][lane] = U32(bits);
      registers[strip.word + 1][lane] = U32(bits >> kWordBits);
    }
  }
}

void PackedMatrix::Unpack(const Lanes* registers, uint32_t* values) const {
  for (const Strip strip : strips_) {
    CopyStrip(&registers[strip.word][strip.lane], strip_lanes_, values);
    values += strip_lanes_;
  }
}

void PackedMatrix::Pack(const uint32_t* values, Lanes* registers) const {
  for (const Strip strip : strips_) {
    CopyStrip(values, strip_lanes_, &registers[strip.word][strip.lane]);
    values += strip_lanes_;
  }
}

}  // namespace kw::emulator

// D = A * B + C, in all lanes whatever EXEC says. The operands are unpacked into plain arrays,
// multiplied there, and packed again, so D may overlap any of them.
//
// Integer results are exact, and f32 and f64 inputs give a chain of fused multiply-adds. For
// narrower floats the hardware sums a few products at a time, aligned to the largest, in a way that
// differs between families and that AMD does not specify. We sum all the products in f32 and then
// add C, so the last bits may differ from a GPU's.
#include "emulator/matrix/matrix_behavior.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>
#include <mutex>
#include <optional>

#include "emulator/matrix/products.h"
#include "emulator/matrix/scales.h"
#include "emulator/state/wave.h"
#include "emulator/vector/convert_half.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

constexpr int kMostOutputRegisters = kMostMatrixElements / kMostLanes;
constexpr float kF32LeastNormal = std::numeric_limits<float>::min();

int StripLanesOf(const MatrixVariant& variant) {
  return PackedMatrix::StripLanes(variant.form->shape.m);
}

// Where the strips of an array [block][line][outer] start, given `place(block, line, outer)`.
std::vector<ElementPlace> StripStarts(const MatrixVariant& variant, int lines, const auto& place) {
  std::vector<ElementPlace> starts;
  for (int block = 0; block < variant.form->blocks; ++block) {
    for (int line = 0; line < lines; ++line) {
      for (int outer = 0; outer < variant.form->shape.m; outer += StripLanesOf(variant))
        starts.push_back(place(block, line, outer));
    }
  }
  return starts;
}

std::vector<ElementPlace> InputStarts(const MatrixVariant& variant, MatrixArgument input) {
  const MatrixLayout layout = variant.layout();
  const int bits = BitsOf(variant.EncodingOf(input));
  return StripStarts(variant, layout.StoredDepth(input), [&](int block, int k, int outer) {
    if (input == kMatrixA) block = BroadcastBlock(block, variant.cbsz, variant.abid);
    ElementPlace place = layout.InputPlace(input, bits, block, outer, k);
    if (input == kMatrixB) place.lane = PermutedLane(place.lane, variant.blgp);
    return place;
  });
}

std::vector<ElementPlace> OutputStarts(const MatrixVariant& variant) {
  const MatrixLayout layout = variant.layout();
  return StripStarts(variant, variant.form->shape.m, [&](int block, int row, int column) {
    ElementPlace place = layout.OutputPlace(block, row, column);
    if (variant.uses_high_halves) ++place.item;
    return place;
  });
}

// Each element of a sparse A has two bits in the same lane of the index register, in the same
// order.
std::optional<PackedMatrix> SparseIndex(const MatrixVariant& variant) {
  if (!variant.form->is_sparse) return std::nullopt;
  const int set_items = variant.layout().InputItems(kMatrixA, BitsOf(variant.a));
  std::vector<ElementPlace> starts = InputStarts(variant, kMatrixA);
  for (ElementPlace& start : starts) start.item += variant.index_set * set_items;
  return PackedMatrix(ElementEncoding::kSparseIndex, StripLanesOf(variant), starts);
}

const Lanes* RegistersOf(const Wave& wave, const Operation& operation, MatrixArgument matrix) {
  return &wave.Vector(operation.arguments[matrix].slot);
}

// Whether each group of 16 lanes holds what the first does.
bool IsRepeated(const Wave& wave, const Argument& argument) {
  constexpr int kGroupLanes = 16;
  uint32_t differences = 0;
  for (int slot = argument.slot; slot < argument.slot + argument.count; ++slot) {
    const Lanes& words = wave.Vector(slot);
    for (int group = kGroupLanes; group < wave.lane_count; group += kGroupLanes) {
      for (int i = 0; i < kGroupLanes; ++i) differences |= words[group + i] ^ words[i];
    }
  }
  return differences == 0;
}

void StopAsUnknown(Wave& wave, const Operation& operation, std::string_view circumstance) {
  wave.Stop("unknown_instruction",
            Format("{} is not emulated {}", operation.mnemonic, circumstance));
}

void FlushDenormals(std::span<float> values, float least_normal) {
  for (float& value : values) {
    const uint32_t kept_bits = std::abs(value) < least_normal ? kF32Sign : UINT32_MAX;
    value = F32(Bits(value) & kept_bits);
  }
}

bool AreFinite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

// What all types of result share: the operands' places, and the product of narrow inputs.
class MatrixOperands {
 public:
  explicit MatrixOperands(const MatrixVariant& variant)
      : shape{.blocks = variant.form->blocks,
              .size = variant.form->shape.m,
              .depth = variant.form->shape.k},
        a(variant.a, StripLanesOf(variant), InputStarts(variant, kMatrixA), variant.a_signs),
        b(variant.b, StripLanesOf(variant), InputStarts(variant, kMatrixB), variant.b_signs),
        result(variant.result, StripLanesOf(variant), OutputStarts(variant), variant.c_signs),
        index_(SparseIndex(variant)),
        repeats_inputs_(variant.layout().repeats_inputs()),
        dense_(FloatProductFor(shape.size, variant.a == ElementEncoding::kF32
                                               ? Accumulation::kFirst
                                               : Accumulation::kLast)),
        sparse_(SparseProductFor(shape.size)) {}

  // Returns false if it has stopped the wave.
  template <typename T>
  bool ReadInputs(Wave& wave, const Operation& operation, T* a_values, T* b_values) const {
    if (wave.is_indexing) {
      StopAsUnknown(wave, operation, "after s_set_gpr_idx_on");
      return false;
    }
    if (repeats_inputs_ && !(IsRepeated(wave, operation.arguments[kMatrixA]) &&
                             IsRepeated(wave, operation.arguments[kMatrixB]))) {
      StopAsUnknown(wave, operation,
                    "when A or B differs between groups of 16 lanes, which must hold copies");
      return false;
    }
    a.Unpack(RegistersOf(wave, operation, kMatrixA), a_values);
    b.Unpack(RegistersOf(wave, operation, kMatrixB), b_values);
    return true;
  }

  // A sparse form adds to D. A constant stands for every element.
  template <typename T>
  void ReadC(const Wave& wave, const Operation& operation, T* values) const {
    const Argument& c = operation.arguments[index_ ? kMatrixD : kMatrixC];
    if (c.is_vector()) return result.Unpack(&wave.Vector(c.slot), values);
    const int bits = BitsOf(result.encoding());
    uint64_t pair = Low(c.constant, bits);
    for (int filled = bits; filled < 64; filled *= 2) pair |= pair << filled;
    std::array<Lanes, kMostOutputRegisters> registers;
    for (int i = 0; i < operation.arguments[kMatrixD].count; ++i)
      registers[i].fill(U32(i % 2 == 0 ? pair : pair >> 32));
    result.Unpack(registers.data(), values);
  }

  template <typename T>
  void WriteD(Wave& wave, const Operation& operation, const T* values) const {
    result.Pack(values, &wave.Vector(operation.arguments[kMatrixD].slot));
  }

  void AddProducts(const Wave& wave, const Operation& operation, const float* a_values,
                   const float* b_values, float* sums) const {
    if (!index_) return dense_(shape, a_values, b_values, sums);
    MatrixArray<float> positions;
    index_->Unpack(RegistersOf(wave, operation, kMatrixC), positions.data());
    sparse_(shape, a_values, positions.data(), b_values, sums);
  }

  const ProductShape shape;
  const PackedMatrix a;
  const PackedMatrix b;
  const PackedMatrix result;  // C and D.

 private:
  std::optional<PackedMatrix> index_;
  bool repeats_inputs_;
  DenseProduct<float> dense_;
  SparseProduct sparse_;
};

class DoubleMatrixProduct final : public Behavior {
 public:
  explicit DoubleMatrixProduct(const MatrixVariant& variant)
      : operands_(variant), multiply_(DoubleProductFor(operands_.shape.size)) {}

  void Run(Wave& wave, const Operation& operation) const override {
    MatrixArray<double> a;
    MatrixArray<double> b;
    MatrixArray<double> sums;
    if (!operands_.ReadInputs(wave, operation, a.data(), b.data())) return;
    operands_.ReadC(wave, operation, sums.data());
    multiply_(operands_.shape, a.data(), b.data(), sums.data());
    operands_.WriteD(wave, operation, sums.data());
  }

 private:
  MatrixOperands operands_;
  DenseProduct<double> multiply_;
};

class FloatMatrixProduct final : public Behavior {
 public:
  explicit FloatMatrixProduct(const MatrixVariant& variant)
      : variant_(variant), operands_(variant) {}

  void Run(Wave& wave, const Operation& operation) const override {
    MatrixArray<float> a_storage;
    MatrixArray<float> b_storage;
    MatrixArray<float> sum_storage;
    const std::span<float> a(a_storage.data(), operands_.a.size());
    const std::span<float> b(b_storage.data(), operands_.b.size());
    const std::span<float> sums(sum_storage.data(), operands_.result.size());
    if (!operands_.ReadInputs(wave, operation, a.data(), b.data())) return;
    operands_.ReadC(wave, operation, sums.data());

    if (FlushesInputs(wave.mode)) {
      const bool is_f16 = variant_.a == ElementEncoding::kF16;
      FlushDenormals(a, is_f16 ? kF16LeastNormal : kF32LeastNormal);
      FlushDenormals(b, is_f16 ? kF16LeastNormal : kF32LeastNormal);
    }
    if (flushes_sums()) FlushDenormals(sums, kF32LeastNormal);
    // What FP16_OVFL does to a matrix instruction that overflows is not known for sure.
    const bool may_saturate =
        wave.mode.saturates_overflow() && AreFinite(a) && AreFinite(b) && AreFinite(sums);

    AddProducts(wave, operation, a.data(), b.data(), sums.data());

    if (may_saturate && Overflows(sums))
      return StopAsUnknown(wave, operation, "when it overflows with FP16_OVFL set");
    if (flushes_sums()) FlushDenormals(sums, kF32LeastNormal);
    operands_.WriteD(wave, operation, sums.data());
  }

 private:
  // CDNA 2 has no denormals anywhere in its f16 and bf16 forms.
  bool always_flushes() const {
    return variant_.unit == MatrixUnit::kCdna2 && BitsOf(variant_.a) == 16;
  }

  // gfx11 has none in a C or D of bf16.
  bool flushes_sums() const {
    return always_flushes() ||
           (variant_.unit == MatrixUnit::kRdna3 && variant_.result == ElementEncoding::kBf16);
  }

  // Only an A and B of f32 follow MODE.
  bool FlushesInputs(const FloatMode& mode) const {
    return variant_.a == ElementEncoding::kF32 ? mode.flushes_inputs(32) : always_flushes();
  }

  bool Overflows(std::span<const float> sums) const {
    if (variant_.result != ElementEncoding::kF16) return !AreFinite(sums);
    return std::ranges::any_of(
        sums, [](float sum) { return FloatToHalf(std::abs(sum)) >= kF16Infinity; });
  }

  void AddProducts(const Wave& wave, const Operation& operation, float* a, float* b,
                   float* sums) const {
    if (variant_.is_scaled) {
      const BlockScales a_scales =
          ReadScales(wave, operation.arguments[kScaleOfA], variant_.a_scale_byte);
      const BlockScales b_scales =
          ReadScales(wave, operation.arguments[kScaleOfB], variant_.b_scale_byte);
      if (!ApplyScales(operands_.shape, a_scales, b_scales, a, b))
        return MultiplyWithScales(operands_.shape, a_scales, b_scales, a, b, sums);
    }
    operands_.AddProducts(wave, operation, a, b, sums);
  }

  MatrixVariant variant_;
  MatrixOperands operands_;
};

// The products are summed as floats, which is fast, and exact too: 128 products of bytes stay below
// 2^24.
class IntegerMatrixProduct final : public Behavior {
 public:
  explicit IntegerMatrixProduct(const MatrixVariant& variant)
      : operands_(variant),
        clamps_(variant.clamps),
        follows_mode_(variant.form->timing->pipeline != MatrixPipeline::kWmma) {}

  void Run(Wave& wave, const Operation& operation) const override {
    const size_t count = operands_.result.size();
    MatrixArray<float> a;
    MatrixArray<float> b;
    MatrixArray<float> dots;
    MatrixArray<uint32_t> sums;
    if (!operands_.ReadInputs(wave, operation, a.data(), b.data())) return;
    operands_.ReadC(wave, operation, sums.data());
    std::fill_n(dots.begin(), count, 0.0F);
    operands_.AddProducts(wave, operation, a.data(), b.data(), dots.data());

    const bool may_saturate = clamps_ || (follows_mode_ && wave.mode.saturates_overflow());
    if (may_saturate && std::any_of(sums.begin(), sums.begin() + count, IsNearLimit)) {
      if (!AddSaturating(wave, operation, a, b, dots, sums))
        return StopAsUnknown(wave, operation, "when a partial sum may saturate");
    } else {
      for (size_t i = 0; i < count; ++i) sums[i] += static_cast<int32_t>(dots[i]);
    }
    operands_.WriteD(wave, operation, sums.data());
  }

 private:
  static bool IsNearLimit(uint32_t sum) {
    constexpr int32_t kLargestSafe = INT32_MAX - (1 << 24);
    return I32(sum) > kLargestSafe || I32(sum) < -kLargestSafe;
  }

  // The hardware saturates partial sums too, in an order that AMD does not specify. So this returns
  // false unless each result is the same in any order: its products all have one sign, or those of
  // either sign cannot reach a limit. It overwrites `a` and `b`.
  bool AddSaturating(const Wave& wave, const Operation& operation, MatrixArray<float>& a,
                     MatrixArray<float>& b, const MatrixArray<float>& dots,
                     MatrixArray<uint32_t>& sums) const {
    for (size_t i = 0; i < operands_.a.size(); ++i) a[i] = std::abs(a[i]);
    for (size_t i = 0; i < operands_.b.size(); ++i) b[i] = std::abs(b[i]);
    MatrixArray<float> magnitudes{};
    operands_.AddProducts(wave, operation, a.data(), b.data(), magnitudes.data());
    for (size_t i = 0; i < operands_.result.size(); ++i) {
      const int64_t start = I32(sums[i]);
      const auto dot = static_cast<int64_t>(dots[i]);
      const int64_t rise = (static_cast<int64_t>(magnitudes[i]) + dot) / 2;
      const int64_t fall = rise - dot;
      const bool reaches_limit = start + rise > INT32_MAX || start - fall < INT32_MIN;
      const bool is_known = clamps_ && (rise == 0 || fall == 0);
      if (reaches_limit && !is_known) return false;
      sums[i] = U32(std::clamp<int64_t>(start + dot, INT32_MIN, INT32_MAX));
    }
    return true;
  }

  MatrixOperands operands_;
  bool clamps_;
  bool follows_mode_;  // An MFMA has no clamp bit, and FP16_OVFL may stand for one.
};

std::shared_ptr<const Behavior> MakeBehavior(const MatrixVariant& variant) {
  if (variant.result == ElementEncoding::kF64)
    return std::make_shared<DoubleMatrixProduct>(variant);
  if (variant.result == ElementEncoding::kI32)
    return std::make_shared<IntegerMatrixProduct>(variant);
  return std::make_shared<FloatMatrixProduct>(variant);
}

}  // namespace

std::shared_ptr<const Behavior> BehaviorOf(const MatrixVariant& variant) {
  static std::mutex mutex;
  static std::map<MatrixVariant, std::shared_ptr<const Behavior>> behaviors;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const Behavior>& behavior = behaviors[variant];
  if (!behavior) behavior = MakeBehavior(variant);
  return behavior;
}

}  // namespace kw::emulator

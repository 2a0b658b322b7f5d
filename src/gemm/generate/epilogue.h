// From accumulators to the output, for GEMM kernels and for those that add up split-K's slices:
//
//   E = alpha * scale_a * scale_b * alpha_vector * accumulator + bias + beta * scale_c * C
//   D = scale_d * activation(E)
//
// The problem type says which terms a kernel has, but a launch may still pass null for any scale,
// for the alpha vector and for the bias. A null factor counts as 1, and a null bias as 0.
//
// Factors are multiplied together as early as they can be. Scalars go into alpha and beta, once.
// Vectors along m go into four row factors, once for each quad of rows. So with alpha = 2, a scalar
// scale_a of 3 and an alpha vector that starts 1, 5, the row factors start 6, 30, and each value
// then takes one fused multiply-add with its bias. Only a vector along n costs each value a
// multiplication.
#pragma once

#include "gemm/generate/activations.h"
#include "gemm/generate/tile_view.h"

namespace kw::gemm {

class Epilogue {
 public:
  struct Settings {
    Operand output;                      // D's address.
    std::array<bool, 2> is_prescaled{};  // By side: the accumulators already have that scale.
    std::optional<Type> bias_type;       // Unless an argument gives it.
  };

  // Loads what all rows share.
  Epilogue(Program& program, const ProblemType& type, Arguments& arguments,
           const LaneColumns& columns, const Settings& settings);

  // `values` are VGPRs with the accumulators of the four rows from `row`. It overwrites them.
  void Finish(const Quads& values, Operand row);

 private:
  // A null vector has an empty buffer, so each load gives 0, and ORing in `bits_if_null` makes
  // that 1. For any other vector those bits are 0. So no branch is needed.
  struct FactorVector {
    Operand buffer;  // The tile's part of it.
    Operand bits_if_null;
  };
  using RowFactors = std::array<Operand, kQuad>;

  // These are for the constructor.
  MatrixInMemory MatrixOf(Arguments& arguments, char letter, Type type, Operand address);
  void OpenC(Arguments& arguments);
  void LoadAlpha(Arguments& arguments, const Settings& settings);
  void OpenScaleVectors(Arguments& arguments);
  FactorVector OpenFactors(Operand address, Side side);
  void OpenBias(Arguments& arguments, std::optional<Type> fixed_type);

  // These are for Finish.
  void ScaleAndAddBias(const Quads& values, Operand row);
  std::vector<RowFactors> LoadRowFactors(Operand row);
  RowFactors CombineWithAlpha(const std::vector<RowFactors>& loaded);
  void LoadBias(Operand quad, Operand row, std::span<const Type> possible_types);
  void LoadBiasAs(Operand quad, Operand row, Type type);
  void AddC(const Quads& values, Operand row);
  void StoreE(const Quads& values, Operand row);
  void ApplyActivation(const Quads& values);

  Operand OffsetOfFactor(Operand index);
  Operand LoadFactor(const FactorVector& vector, Operand offset, int distance);
  void FillIfNull(Operand factor, const FactorVector& vector);

  // In the compute type.
  void MultiplyBy(Operand value, Operand factor);
  void SetToProductPlus(Operand target, Operand left, Operand right, Operand addend);

  Program& program_;
  const ProblemType& type_;
  const LaneColumns& columns_;
  const bool is_integer_;
  const Operand one_;

  // What the problem type lacks is empty.
  std::optional<TileView> c_;
  std::optional<TileView> d_;
  std::optional<TileView> e_;
  Operand alpha_;           // With the scalar scales of A and B.
  Operand beta_;            // With scale_c.
  Operand beta_magnitude_;  // An SGPR that is 0 if the argument is.
  Operand scale_d_;
  std::vector<FactorVector> row_vectors_;
  std::vector<Operand> column_factors_;  // One for each of the lane's columns.
  Operand bias_buffer_;
  std::vector<Type> bias_types_;
  Operand bias_type_code_;  // Which of those it is, if there are several.
  Operand activation_code_;
  ActivationParameters activation_parameters_;
};

}  // namespace kw::gemm

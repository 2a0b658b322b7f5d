#pragma once

#include <array>
#include <string>
#include <vector>

#include "gemm/types.h"
#include "support/result.h"
#include "support/value.h"

namespace kw::gemm {

// What later runtimes add to a problem type. Each must be the same in a problem and in its kernel.
struct Extension {
  const char* name;    // In logic, and of its predicate.
  const char* member;  // In a solution's `problemType`.
  const char* feature;
  bool is_flag;  // Or else a count of elements.
};
inline constexpr auto kExtensions = std::to_array<Extension>({
    {.name = "SwizzleTensorA",
     .member = "swizzleTensorA",
     .feature = "swizzled-a",
     .is_flag = true},
    {.name = "SwizzleTensorB",
     .member = "swizzleTensorB",
     .feature = "swizzled-b",
     .is_flag = true},
    {.name = "MXBlockA", .member = "mxBlockA", .feature = "block-scale-a", .is_flag = false},
    {.name = "MXBlockB", .member = "mxBlockB", .feature = "block-scale-b", .is_flag = false},
    {.name = "UseGateResidual",
     .member = "useGateResidual",
     .feature = "gate-residual",
     .is_flag = true},
});

// The matrix that a bias belongs to, in the order of the catalogues' numbers. It is D, unless the
// kernel makes a gradient by summing A or B.
enum class BiasSource : uint8_t { kA, kB, kC, kD };

// The activations that a kernel chooses among at launch: all of them, or those that hipBLASLt asks
// for. Only old catalogues have kernels with one fixed activation.
enum class ActivationSet : uint8_t { kNone, kAll, kHipblaslt, kFixed };

// Of A and of B: one factor for each matrix, or one for each row of A and each column of B.
enum class Scaling : uint8_t { kNone, kScalar, kVector, kUnknown };

// The sides of D that a bias or an alpha vector may run along, as a mask.
inline constexpr int64_t kAlongM = 1;
inline constexpr int64_t kAlongN = 2;
inline constexpr int64_t kAlongEither = kAlongM | kAlongN;

// What a kernel is able to do: D = activation(alpha * op(A) * op(B) + beta * C + bias), with
// extras.
struct ProblemType {
  // From a solution's `problemType`, and back.
  static Result<ProblemType> OfRecord(const Value& record);
  Value Record() const;

  // From the key and the predicate that lead to a shard. They say nothing of the bias's types.
  static Result<ProblemType> OfRow(std::string_view operation, const Value& predicate);

  // Those of a root's row, and those that each solution adds.
  Value::List TypePredicates() const;
  Value::List OperationPredicates() const;

  std::string Operation() const;  // "Contraction_l_Alik_Bljk_Cijk_Dijk"
  std::string Transposes() const { return {trans_a ? 'T' : 'N', trans_b ? 'T' : 'N'}; }
  // "f16,f16,f32" for A, B and D, and then the input type if it differs.
  std::string TypeNames() const;
  std::vector<std::string> Features() const;

  std::string KernelNameStem() const;
  std::string ShardName(std::string_view architecture, int64_t compute_units,
                        std::string_view metric) const;

  bool has_activation() const { return activation != ActivationSet::kNone; }
  bool scales_ab() const { return !scale_ab.empty(); }
  Scaling scaling() const;
  bool is_bias_of_input() const {
    return bias_source == BiasSource::kA || bias_source == BiasSource::kB;
  }
  std::vector<Activation> Activations() const;
  std::vector<Type> UsualBiasTypes() const;

  bool trans_a = false;
  bool trans_b = false;
  Type a = Type::kF32;
  Type b = Type::kF32;
  Type d = Type::kF32;
  Type e = Type::kF32;
  Type input = Type::kF32;  // What A and B become before they are multiplied.
  Type compute = Type::kF32;
  Type activation_type = Type::kF32;
  bool uses_xf32 = false;
  bool is_high_precision = false;
  bool uses_beta = true;
  int64_t bias = 0;  // Its sides, as for `alpha_vector`: 0 for none, or kAlongM and so on.
  BiasSource bias_source = BiasSource::kD;
  std::vector<Type> bias_types;
  int64_t alpha_vector = 0;
  std::string scale_ab;  // As its file spells it, since that is written back. See scaling().
  bool scales_cd = false;
  ActivationSet activation = ActivationSet::kNone;
  bool activation_no_guard = false;
  bool uses_e = false;  // A second matrix like D, which holds the values before the activation.
  bool is_gradient = false;
  bool outputs_amax = false;
  bool rounds_at_random = false;  // Only logic files say so.
  bool is_strided = true;
  bool is_grouped = false;
  int64_t sparse = 0;  // 1 if A is sparse, and 2 if B is.
  bool takes_user_arguments = true;
  std::array<int64_t, kExtensions.size()> extensions{};
};

// In the names of kernels and shards.
std::string_view BatchLetters(const ProblemType& type);
std::string_view ActivationLetters(const ProblemType& type);
std::string_view AuxiliaryLetters(const ProblemType& type);

// Releases differ in which of their settings are flags. True is 1, and all else that is no whole
// number is 0.
int64_t NumberOrFlag(const Value& value);

// A catalogue's predicate.
Value Predicate(std::string_view type, Value value = {}, Value index = {});

}  // namespace kw::gemm

template <>
inline constexpr auto kw::kEnumNames<kw::gemm::BiasSource> = Names("A", "B", "C", "D");
template <>
inline constexpr auto kw::kEnumNames<kw::gemm::ActivationSet> =
    Names("None", "All", "Hipblaslt_all", "Fixed");
template <>
inline constexpr auto kw::kEnumNames<kw::gemm::Scaling> = Names("", "Scalar", "Vector", "Unknown");

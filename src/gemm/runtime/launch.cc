// A catalogue does not list a kernel's arguments. The runtime works out which there are from the
// solution's problem type, and kernels are built to agree with it. This file follows the runtime,
// so the order of the statements that add arguments is the order of the bytes.
//
// A launch has up to three kernels. The first and the last are "support" kernels, which only
// split-K needs. That cuts k into slices, and Accumulation lists the ways to add them up.
//
//   1. ScalingCall   prepares the buffer that the slices are added to, if atomics add them.
//   2. ProductCall   is the GEMM kernel, with a workgroup for each tile and slice.
//   3. SumCall       turns the sums in the workspace into D, unless the GEMM kernel does so.
//
// Take m = 100, n = 60 and tiles of 64 x 32, split 4 ways with Accumulation::kSecondKernel. There
// are 2 x 2 tiles, so the GEMM kernel has 16 workgroups. They write 4 slices of 6,000 floats, which
// is 96,000 bytes of workspace. Each thread of the second kernel adds up 4 elements, so that has
// ceil(6,000 / (256 * 4)) = 6 workgroups.
//
// Two problem types are in play. The solution's says which arguments exist. The problem's says
// which of them are given: a kernel that can add a bias gets a null pointer if there is none.
//
// Beside D, a kernel may have two more outputs: E is the result before the activation, and amax is
// the largest magnitude in the result. SizeMapping explains stagger, mapping and chiplets.
#include "gemm/runtime/launch.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "support/arithmetic.h"

namespace kw::gemm {
namespace {

using enum Accumulation;
using enum GemmProblem::Matrix;

constexpr int64_t kSupportThreads = 256;

void AddStrides(Call& call, std::string_view matrix, Strides strides) {
  call.AddU32(Format("ld{}", matrix), strides.leading);
  call.AddU32(Format("stride_{}", matrix), strides.batch);
}

class Planner {
 public:
  static Result<Planner> Of(const StoredSolution& solution, std::span<const GemmProblem> group,
                            size_t member, const Device& device) {
    Result<ProblemType> type = solution.ReadProblemType();
    if (!type) return Fail("solution {}: {}", solution.index, type.error().message);
    Planner planner(solution, std::move(*type), group, member, device);
    if (!planner.HasUsableShape())
      return Fail("solution {} has no usable macroTile, workGroup or globalSplitU", solution.index);
    return planner;
  }

  LaunchPlan Plan(bool is_member) const {
    LaunchPlan plan{.split_k = split_k_, .unmodelled = WhyNoCallIsModelled(is_member)};
    if (!plan.unmodelled.empty()) return plan;
    plan.workspace_bytes = WorkspaceBytes();
    if (adds_slices_with_atomics()) plan.calls.push_back(ScalingCall());
    plan.calls.push_back(ProductCall());
    if (is_split_with(kAtomics) || is_split_with(kSecondKernel)) plan.calls.push_back(SumCall());
    plan.unmodelled = WhatTheCallsLack();
    if (solution_.is_after_2024) {
      for (Call& call : plan.calls) call.arguments.clear();
    }
    return plan;
  }

  LaunchPlan PlanHeaders(TableForm form, int64_t workgroups) const {
    Call product;
    product.AddU32("gemm_count",
                   std::ssize(group_) | (static_cast<int64_t>(form) << kArgumentKindBit));
    AddSettings(product, workgroups);
    product.AddPointer("table");
    product.AddPointer("synchronizer");
    product.AddPointer("workspace");

    Call sum;
    sum.AddPointer("thread_table");
    sum.AddPointer("user_table", /*is_given=*/false);
    sum.AddPointer("table");
    sum.AddU32("gemm_count", std::ssize(group_));
    return {.split_k = split_k_, .calls = {std::move(product), std::move(sum)}};
  }

 private:
  Planner(const StoredSolution& solution, ProblemType type, std::span<const GemmProblem> group,
          size_t member, const Device& device)
      : solution_(solution),
        mapping_(solution.mapping),
        type_(std::move(type)),
        group_(group),
        problem_(group[member]),
        device_(device),
        split_k_(problem_.split_k > 0 ? problem_.split_k : std::max<int64_t>(mapping_.split_k, 1)) {
  }

  // The limit of the split also keeps products of the others from overflowing.
  bool HasUsableShape() const {
    const auto [x, y, z] = mapping_.workgroup;
    const auto [least, most] = std::minmax({mapping_.tile_m, mapping_.tile_n, split_k_, x, y, z});
    return least >= 1 && most <= kLargestSplit;
  }

  bool is_split() const { return split_k_ > 1; }
  bool is_split_with(Accumulation way) const { return is_split() && mapping_.accumulation == way; }
  bool adds_slices_with_atomics() const {
    return is_split_with(kAtomicsInOutput) || is_split_with(kAtomics);
  }

  // The gradient of such a bias is a sum over D, which a last kernel makes from the workspace.
  bool sums_d_for_bias() const { return type_.is_gradient && type_.bias_source == BiasSource::kD; }

  double alpha() const { return problem_.k == 0 ? 0 : problem_.alpha; }
  int64_t tiles_m() const { return DivideCeil(problem_.m, mapping_.tile_m); }
  int64_t tiles_n() const { return DivideCeil(problem_.n, mapping_.tile_n); }
  bool is_bias_given() const { return problem_.type.bias != 0; }
  Type bias_type() const { return is_bias_given() ? problem_.bias_type : Type::kF32; }

  int64_t workgroup_mapping() const {
    return problem_.mapping != 0 ? problem_.mapping : mapping_.workgroup_mapping;
  }

  // This and the next are empty if there is nothing to say.
  std::string WhyNoCallIsModelled(bool is_member) const {
    const bool is_stream_k = mapping_.stream_k != 0;
    if (type_.is_grouped && (is_stream_k || !is_member))
      return "The launch of a grouped GEMM depends on the rest of its group.";
    if (is_stream_k) return "The launch of Stream-K is not modelled.";
    if (problem_.split_k == 0 && mapping_.split_k < 1)
      return "How far k is split is chosen at launch, which is not modelled.";
    return "";
  }

  std::string WhatTheCallsLack() const {
    if (solution_.is_after_2024)
      return "This is for a runtime after 2024, whose arguments are not modelled.";
    if (type_.is_grouped && (!solution_.arguments.is_universal || adds_slices_with_atomics()))
      return "A grouped GEMM with old arguments or atomics is not modelled.";
    const bool activates_last = is_split() && type_.has_activation() && !mapping_.fuses_activation;
    if (activates_last || (type_.bias != 0 && sums_d_for_bias()))
      return "A last support kernel, for the activation or the bias's gradient, is not modelled.";
    if (type_.sparse != 0) return "The arguments for sparse matrices are not modelled.";
    return "";
  }

  int64_t BiasElementsInWorkspace() const {
    if (!type_.is_gradient || !is_bias_given()) return 0;
    if (sums_d_for_bias()) return is_split() ? 0 : problem_.elements();
    const int64_t length = type_.bias_source == BiasSource::kA ? problem_.m : problem_.n;
    return is_split() ? split_k_ * length : 0;
  }

  int64_t WorkspaceBytes() const {
    constexpr int64_t kBytesPerWave = 4;
    const int64_t tiles = tiles_m() * tiles_n();
    int64_t bytes = BiasElementsInWorkspace() * mapping_.workspace_bytes_per_bias;
    if (is_split()) bytes += problem_.elements() * mapping_.workspace_bytes_per_sum * split_k_;
    if (type_.outputs_amax) bytes += BytesOf(type_.compute) * tiles * problem_.batch;
    if (is_split_with(kSameKernel)) bytes += tiles * mapping_.waves * kBytesPerWave;
    return bytes;
  }

  //   Bits    31-29     28-24          23-16     15          14            13-0
  //           stagger   stagger        stagger   coalesced   round robin   split
  //           mapping   stride shift             (both from version 2 on)
  //
  // Version 0 has no second word, so the workgroup mapping takes bits 15-8 and the split bits 7-0.
  int64_t SplitAndStaggerWord() const {
    const ArgumentSupport& support = solution_.arguments;
    int64_t word = split_k_;
    if (support.version == 0 && support.takes_mapping) {
      const int64_t mapping_byte = std::min<int64_t>(workgroup_mapping(), 0xFF) & 0xFF;
      word = (mapping_byte << 8) | std::min<int64_t>(split_k_, 0xFF);
    }
    if (support.version >= 2) {
      if (mapping_.split_k_round_robin) word |= 1 << 14;
      if (mapping_.split_k_coalesced) word |= 1 << 15;
    }
    if (support.takes_stagger) {
      word |= (mapping_.stagger & 0xFF) << 16;
      word |= (mapping_.stagger_stride_shift & 0x1F) << 24;
      word |= mapping_.stagger_mapping << 29;
    }
    return word;
  }

  //   Bits    31-22           21-16      15-0
  //           chiplet group   chiplets   workgroup mapping
  //
  // Version 1 has only the workgroup mapping. Unknown if it needs the device's count of CUs.
  Count MappingWord() const {
    if (!solution_.arguments.takes_mapping) return 0;
    if (solution_.arguments.version < 2) return workgroup_mapping();
    const bool groups_all_units =
        mapping_.chiplets > 1 && mapping_.chiplet_group == SizeMapping::kAllComputeUnits;
    const Count group = groups_all_units ? device_.compute_units : mapping_.chiplet_group;
    if (!group) return std::nullopt;
    return (*group << 22) | (mapping_.chiplets << 16) | (workgroup_mapping() & 0xFFFF);
  }

  // What a solution may vary without needing another kernel.
  void AddSettings(Call& call, int64_t workgroups) const {
    call.AddPackedU32("split_k_and_stagger", SplitAndStaggerWord());
    if (solution_.arguments.version == 0) return;
    call.AddPackedU32("workgroup_mapping", MappingWord());
    call.AddU32("workgroups", workgroups);
  }

  void AddOutputSizes(Call& call) const {
    call.AddU32("m", problem_.m);
    call.AddU32("n", problem_.n);
    call.AddU32("batch", problem_.batch);
  }

  bool ProductWritesWorkspace() const {
    if (!is_split() || mapping_.accumulation == kAtomicsInOutput) return false;
    // Atomics can add to D itself, if the sums need no conversion and no activation.
    if (mapping_.accumulation == kAtomics)
      return type_.compute != type_.d || type_.has_activation();
    return true;
  }

  void AddMatrices(Call& call) const {
    const bool writes_workspace = ProductWritesWorkspace();
    // A kernel that adds up its own slices also adds beta * C, so it needs the real C.
    const bool reads_workspace = writes_workspace && mapping_.accumulation != kSameKernel;
    call.AddPointerTo("d", writes_workspace ? "workspace" : "d");
    call.AddPointerTo("c", reads_workspace ? "workspace" : "c");
    call.AddPointer("a");
    call.AddPointer("b");
    // These are the workspace's strides, even where the pointer above is not to the workspace.
    const bool is_dense = is_split() && mapping_.accumulation != kAtomicsInOutput;
    AddStrides(call, "d", is_dense ? problem_.dense_strides() : problem_.strides[kD]);
    AddStrides(call, "c", is_dense ? problem_.dense_strides() : problem_.strides[kC]);
    AddStrides(call, "a", problem_.strides[kA]);
    AddStrides(call, "b", problem_.strides[kB]);
  }

  // A half is given twice, to fill a register.
  void AddFactor(Call& call, const char* name, double factor) const {
    call.AddScalar(name, factor, type_.compute);
    if (type_.compute == Type::kF16) call.AddScalar(name, factor, type_.compute);
  }

  void AddScales(Call& call) const {
    const ProblemType& asked = problem_.type;
    if (type_.scales_ab()) {
      call.AddPointer("scale_a", asked.scales_ab());
      call.AddPointer("scale_b", asked.scales_ab());
    }
    if (type_.scales_cd) {
      call.AddPointer("scale_c", asked.scales_cd);
      call.AddPointer("scale_d", asked.scales_cd);
    }
    if (type_.alpha_vector != 0) call.AddPointer("alpha_vector", asked.alpha_vector != 0);
  }

  void AddBias(Call& call) const {
    if (sums_d_for_bias()) return call.AddPointerTo("bias", "workspace", is_bias_given());
    call.AddPointer("bias", is_bias_given());
    call.AddU32("bias_type", static_cast<int64_t>(bias_type()));
    call.AddU32("stride_bias", 0);
  }

  void AddActivation(Call& call) const {
    if (!type_.has_activation() || !mapping_.fuses_activation) return;
    for (int64_t i = 0; i < solution_.activation_argument_count; ++i)
      call.AddScalar(Format("activation_{}", i), problem_.activation_arguments[i],
                     type_.activation_type);
    call.AddU32("activation", static_cast<int64_t>(problem_.activation));
  }

  std::array<int64_t, 3> ProductGrid() const {
    const bool is_flat = type_.is_grouped || (solution_.arguments.version >= 1 &&
                                              !device_.architecture.starts_with("gfx12"));
    if (is_flat) return {tiles_m() * tiles_n() * split_k_ * problem_.batch, 1, 1};
    return {tiles_m(), tiles_n() * split_k_, problem_.batch};
  }

  Call ProductCall() const {
    const auto [x, y, z] = mapping_.workgroup;
    Call call{.kernel_name = solution_.kernel_name.value_or(""),
              .grid = ProductGrid(),
              .workgroup_size = x * y * z};
    if (type_.sparse != 0) return call;

    // Universal arguments start with a header, which for a group is PlanHeaders' to make. The older
    // layout has its settings after beta.
    const bool is_universal = solution_.arguments.is_universal;
    if (is_universal && !type_.is_grouped) {
      call.AddU32("gemm_count", 1);
      AddSettings(call, call.grid[0]);
    }
    AddOutputSizes(call);
    call.AddU32("k", problem_.k);
    AddMatrices(call);
    AddFactor(call, "alpha", alpha());
    if (type_.uses_beta) AddFactor(call, "beta", problem_.beta);
    if (!is_universal) AddSettings(call, /*workgroups=*/0);

    AddScales(call);
    if (type_.bias != 0) AddBias(call);
    if (type_.alpha_vector == kAlongEither || type_.bias == kAlongEither)
      call.AddU32("factor_dimension", 0);
    if (type_.uses_e) {
      call.AddPointer("e");
      AddStrides(call, "e", problem_.strides[kE]);
    }
    AddActivation(call);
    if (type_.outputs_amax) {
      call.AddPointer("amax");
      call.AddPointer("workspace");
      call.AddPointer("synchronizer");
    }
    if (mapping_.accumulation == kSameKernel) {
      call.AddPointerTo("final_d", "d");
      call.AddPointer("synchronizer");
      call.AddU32("split_k_sync", 0);
    }
    return call;
  }

  Call SupportCall(std::string kernel_name, int64_t elements_per_thread) const {
    const int64_t elements_per_workgroup = kSupportThreads * elements_per_thread;
    return {.kernel_name = std::move(kernel_name),
            .is_support = true,
            .grid = {DivideCeil(problem_.elements(), elements_per_workgroup), 1, 1},
            .workgroup_size = kSupportThreads};
  }

  // The scaling kernel is given 0 for the stride of a dimension that has only one place.
  Strides WithUnusedAsZero(Strides strides) const {
    return {.leading = problem_.n == 1 ? 0 : strides.leading,
            .batch = problem_.batch == 1 ? 0 : strides.batch};
  }

  // Before atomics add to it, the output is cleared or given beta * C.
  Call ScalingCall() const {
    const bool is_in_workspace = mapping_.accumulation != kAtomicsInOutput;
    Call call = SupportCall(
        Format("Cijk_{}{}{}", Letters(type_.d), BatchLetters(type_), is_in_workspace ? "_GA" : ""),
        /*elements_per_thread=*/1);
    const Strides output = is_in_workspace ? problem_.dense_strides() : problem_.strides[kD];
    call.AddPointerTo("d", is_in_workspace ? "workspace" : "d");
    call.AddPointer("c");
    AddStrides(call, "d", WithUnusedAsZero(output));
    AddStrides(call, "c", WithUnusedAsZero(problem_.strides[kC]));
    AddOutputSizes(call);
    call.AddScalar("beta", problem_.beta, type_.compute);
    return call;
  }

  // How many elements a thread of the kernel that sums slices takes. They are in one column, so the
  // number must divide the m of every problem in the group.
  int64_t SumWidth() const {
    constexpr int64_t kFewElements = 2048;
    int64_t all_elements = 0;
    int64_t width = BytesOf(type_.a) < 8 ? 4 : 2;
    for (const GemmProblem& member : group_) {
      all_elements += member.elements();
      width = std::gcd(width, member.m);
    }
    return all_elements <= kFewElements ? 1 : width;
  }

  Call SumCall() const {
    // After atomics there is one buffer, which has had alpha and beta already.
    const bool has_raw_slices = mapping_.accumulation == kSecondKernel;
    const int64_t slices = has_raw_slices ? split_k_ : 1;
    const auto rounded_slices = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(slices)));
    const int64_t unrolled_slices = std::min(rounded_slices, mapping_.most_unrolled_slices);
    const int64_t width = SumWidth();
    const bool has_bias = type_.bias != 0 && (!type_.is_gradient || type_.is_bias_of_input());

    Call call = SupportCall(SumKernelName(type_, bias_type(), unrolled_slices, width), width);
    if (type_.uses_e) call.AddPointer("e");
    call.AddPointer("d");
    call.AddPointer("workspace");
    call.AddPointer("c");
    if (has_bias) call.AddPointer("bias", is_bias_given());
    AddScales(call);
    call.AddScalar("alpha", has_raw_slices ? alpha() : 1, type_.compute);
    call.AddScalar("beta", has_raw_slices && type_.uses_beta ? problem_.beta : 0, type_.compute);
    AddActivation(call);
    if (type_.uses_e) AddStrides(call, "e", problem_.strides[kE]);
    AddStrides(call, "d", problem_.strides[kD]);
    AddStrides(call, "w", problem_.dense_strides());
    AddStrides(call, "c", problem_.strides[kC]);
    if (has_bias) call.AddU32("stride_bias", 0);
    AddOutputSizes(call);
    call.AddU32("split_k", slices);
    if ((has_bias && type_.bias == kAlongEither) || type_.alpha_vector != 0)
      call.AddU32("factor_dimension", 0);
    return call;
  }

  const StoredSolution& solution_;
  const SizeMapping& mapping_;
  ProblemType type_;  // The solution's.
  std::span<const GemmProblem> group_;
  const GemmProblem& problem_;
  const Device& device_;
  int64_t split_k_;
};

// The runtime goes by the type of A here, and not by the compute type.
Type TypeOfSlices(const ProblemType& type) {
  if (type.a == Type::kI8 || type.a == Type::kI32) return Type::kI32;
  return type.a == Type::kF64 ? Type::kF64 : Type::kF32;
}

std::string BiasLetters(const ProblemType& type, Type bias_type) {
  if (type.bias == 0) return "";
  if (!type.is_gradient) return Format("_Bias{}", Letters(bias_type));
  const Type summed = type.bias_source == BiasSource::kD ? type.compute : bias_type;
  return Format("_DBias{}_BiasSrc{}", Letters(summed), NameOf(type.bias_source));
}

}  // namespace

// As in "Cijk_SH_BiasH_HAS_ScaleAlphaVec_PostGSU4_VW2".
std::string SumKernelName(const ProblemType& type, Type bias_type, int64_t unrolled_slices,
                          int64_t width) {
  std::string name = Format("Cijk_{}{}{}{}", Letters(TypeOfSlices(type)), Letters(type.d),
                            BatchLetters(type), BiasLetters(type, bias_type));
  const int64_t vector_sides = std::max(type.is_gradient ? 0 : type.bias, type.alpha_vector);
  if (vector_sides > kAlongM) name += vector_sides == kAlongN ? "_FDN" : "_FDMN";
  if (type.uses_e) name += Format("{}{}", AuxiliaryLetters(type), Letters(type.e));
  if (type.has_activation()) {
    name += Format("{}{}", ActivationLetters(type), Letters(type.activation_type));
    if (type.activation_no_guard) name += "ng";
  }
  if (type.scales_ab()) name += type.scaling() == Scaling::kVector ? "_ScaleABVec" : "_ScaleAB";
  if (type.scales_cd) name += "_ScaleCD";
  if (type.alpha_vector != 0) name += "_ScaleAlphaVec";
  return Format("{}_PostGSU{}_VW{}", name, unrolled_slices, width);
}

Result<LaunchPlan> PlanLaunch(const StoredSolution& solution, const GemmProblem& problem,
                              const Device& device) {
  KW_TRY(const Planner planner, Planner::Of(solution, {&problem, 1}, 0, device));
  return planner.Plan(/*is_member=*/false);
}

Result<LaunchPlan> PlanMember(const StoredSolution& solution, std::span<const GemmProblem> group,
                              size_t member, const Device& device) {
  KW_TRY(const Planner planner, Planner::Of(solution, group, member, device));
  return planner.Plan(/*is_member=*/true);
}

Result<LaunchPlan> PlanGroupHeaders(const StoredSolution& solution,
                                    std::span<const GemmProblem> group, const Device& device,
                                    TableForm form, int64_t workgroups) {
  KW_TRY(const Planner planner, Planner::Of(solution, group, 0, device));
  return planner.PlanHeaders(form, workgroups);
}

}  // namespace kw::gemm

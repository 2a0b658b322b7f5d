#include "gemm/catalogue/stored_solution.h"

#include <algorithm>

#include "gemm/catalogue/catalogue_file.h"

namespace kw::gemm {
namespace {

// Limits that keep a damaged record from overflowing a shift or a product.
constexpr int64_t kLargestSetting = 1 << 20;
constexpr int64_t kLargestElementBytes = 16;
constexpr int64_t kMostActivationArguments = 2;

}  // namespace

SizeMapping SizeMapping::Of(const Value& stored) {
  const auto setting = [&](std::string_view name) {
    return std::clamp(NumberOrFlag(stored[name]), -kLargestSetting, kLargestSetting);
  };
  const auto up_to = [&](std::string_view name, int64_t most) {
    return std::clamp<int64_t>(NumberOrFlag(stored[name]), 0, most);
  };
  const Value& tile = stored["macroTile"];
  const Value& workgroup = stored["workGroup"];
  return {.tile_m = ItemOf(tile, 0),
          .tile_n = ItemOf(tile, 1),
          .depth = stored["depthU"].integer(),
          .workgroup = {ItemOf(workgroup, 0), ItemOf(workgroup, 1), ItemOf(workgroup, 2)},
          .waves = setting("waveNum"),
          .fuses_activation = stored["activationFused"] != false,
          .is_handwritten = !stored["CustomKernelName"].text().empty(),
          .split_k = NumberOrFlag(stored["globalSplitU"]),
          .accumulation = static_cast<Accumulation>(
              up_to("globalAccumulation", static_cast<int64_t>(Accumulation::kStreamK))),
          .split_k_coalesced = setting("globalSplitUCoalesced") != 0,
          .split_k_round_robin = setting("globalSplitUWorkGroupMappingRoundRobin") != 0,
          .most_unrolled_slices = setting("globalSplitUPGR"),
          .stream_k = setting("streamK"),
          .workspace_bytes_per_sum = up_to("workspaceSizePerElemC", kLargestElementBytes),
          .workspace_bytes_per_bias = up_to("workspaceSizePerElemBias", kLargestElementBytes),
          .workgroup_mapping = setting("workGroupMapping"),
          .chiplets = setting("workGroupMappingXCC"),
          .chiplet_group = setting("workGroupMappingXCCGroup"),
          .stagger = setting("staggerU"),
          .stagger_stride_shift = setting("staggerStrideShift"),
          .stagger_mapping = setting("staggerUMapping")};
}

ArgumentSupport ArgumentSupport::Of(const Value& stored) {
  return {.version = stored["version"].integer().value_or(0),
          .takes_split_k = stored["gsu"] == true,
          .takes_mapping = stored["wgm"] == true,
          .takes_stagger = stored["staggerU"] == true,
          .is_universal = stored["useUniversalArgs"] == true};
}

Value ArgumentSupport::Record() const {
  return Value::Object{{"version", version},
                       {"gsu", takes_split_k},
                       {"wgm", takes_mapping},
                       {"staggerU", takes_stagger},
                       {"useUniversalArgs", is_universal}};
}

StoredSolution StoredSolution::Of(const Value& record) {
  const Value& type = record["problemType"];
  StoredSolution solution{
      .record = &record,
      .index = record["index"].integer().value_or(0),
      .logic_index = record["libraryLogicIndex"].integer(),
      .mapping = SizeMapping::Of(record["sizeMapping"]),
      .arguments = ArgumentSupport::Of(record["internalArgsSupport"]),
      .activation_argument_count =
          std::min(type["activationArgLength"].integer().value_or(0), kMostActivationArguments)};
  if (const Value& name = record["kernelName"]; name.is_text()) solution.kernel_name = name.text();
  // A catalogue has no version, so it is told by what only later builders write.
  solution.is_after_2024 = !record["taskPredicate"].is_null() ||
                           !type[kExtensions.front().member].is_null() ||
                           solution.arguments.version > ArgumentSupport::kLastVersionOf2024;
  return solution;
}

Result<ProblemType> StoredSolution::ReadProblemType() const {
  return ProblemType::OfRecord((*record)["problemType"]);
}

std::string ArchitectureOf(const Value& record) {
  return std::string(ValueIn(record["hardwarePredicate"], "Processor").text());
}

}  // namespace kw::gemm

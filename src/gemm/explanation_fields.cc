#include "gemm/explanation.h"
#include "model/vocabularies.h"

namespace kw::gemm {
namespace {

std::vector<std::string> PathTextsOf(const Explanation& explanation) {
  std::vector<std::string> texts;
  texts.reserve(explanation.path.size());
  for (const PathStep& step : explanation.path) texts.push_back(step.text);
  return texts;
}

}  // namespace

using enum Origin;

RecordFields<ExplainedProblem> ExplainedProblem::Fields() {
  static constexpr auto kFields = std::to_array<Field<ExplainedProblem>>({
      Splice<&ExplainedProblem::asked>(),
      Bind<&ExplainedProblem::architecture>(
          {.name = "architecture",
           .description = "The GPU's architecture, as given or as the library implies.",
           .may_be_empty = true}),
      Bind<&ExplainedProblem::compute_units>(
          {.name = "compute_units",
           .unit = "CUs",
           .description = "The GPU's count of CUs, as given or as the library implies."}),
  });
  return {.name = "GemmExplainedProblem", .fields = kFields};
}

RecordFields<SolutionEntry> SolutionEntry::Fields() {
  static constexpr auto kFields = std::to_array<Field<SolutionEntry>>({
      Bind<&SolutionEntry::logic_index>(
          {.name = "logic_index", .description = "The solution's number in its logic file."}),
      Bind<&SolutionEntry::index>({.name = "index",
                                   .description = "The solution's index in a built library, as "
                                                  "hipblaslt-bench takes it. Null for logic."}),
      Bind<&SolutionEntry::kernel_name>(
          {.name = "kernel_name", .description = "The solution's kernel."}),
      Bind<&SolutionEntry::file_path>(
          {.name = "file_path",
           .description = "The logic file or the catalogue that holds the solution.",
           .may_be_empty = true}),
      Bind<&SolutionEntry::line>(
          {.name = "line",
           .description =
               "Where the solution starts in its logic file. Null for a built library."}),
      Bind<&SolutionEntry::table>(
          {.name = "table",
           .description =
               "The kind of table that names the solution, such as Equality or GridBased.",
           .may_be_empty = true}),
      Bind<&SolutionEntry::key>({.name = "key",
                                 .description = "The m, n, batch and k of the table's entry; for a "
                                                "range, the least and the most of each."}),
      Bind<&SolutionEntry::tile>({.name = "tile",
                                  .unit = "elements",
                                  .description = "The m and n of one workgroup's tile, and how "
                                                 "much of k one turn of its loop takes."}),
      Bind<&SolutionEntry::split_k>(
          {.name = "split_k",
           .description =
               "How many workgroups share each tile's sum. Null if that is chosen at launch."}),
  });
  return {.name = "GemmSolution", .fields = kFields};
}

RecordFields<ListedCandidate> ListedCandidate::Fields() {
  static constexpr auto kFields = std::to_array<Field<ListedCandidate>>({
      Splice<&ListedCandidate::entry>(),
      Bind<&ListedCandidate::reason>(
          {.name = "reason",
           .origin = kDerived,
           .description = "Why the solution does not fit the problem. Null if it fits."}),
  });
  return {.name = "GemmCandidate", .fields = kFields};
}

RecordFields<KernelResources> KernelResources::Fields() {
  static constexpr auto kFields = std::to_array<Field<KernelResources>>({
      Bind<&KernelResources::file_path>({.name = "file_path",
                                         .description = "The code object that holds the kernel.",
                                         .may_be_empty = true}),
      Bind<&KernelResources::vgpr_count>(
          {.name = "vgpr_count",
           .unit = "registers",
           .description = "VGPRs as the kernel's metadata states them. On CDNA this normally "
                          "includes AGPRs."}),
      Bind<&KernelResources::agpr_count>(
          {.name = "agpr_count",
           .unit = "registers",
           .description = "AGPRs as the kernel's metadata states them, or else as its descriptor "
                          "allocates them."}),
      Bind<&KernelResources::vgprs_allocated>(
          {.name = "vgprs_allocated",
           .unit = "registers",
           .description =
               "VGPRs and AGPRs that the kernel's descriptor asks for. This decides occupancy."}),
      Bind<&KernelResources::sgpr_count>(
          {.name = "sgpr_count",
           .unit = "registers",
           .description = "SGPRs as the kernel's metadata states them."}),
      Bind<&KernelResources::lds_bytes>({.name = "lds_bytes",
                                         .unit = "bytes",
                                         .origin = kDerived,
                                         .description = "The LDS that each workgroup uses."}),
      Bind<&KernelResources::occupancy>(
          {.name = "occupancy",
           .unit = "waves",
           .origin = kDerived,
           .description =
               "Waves of the kernel that the fullest SIMD can hold; 0 if it cannot launch."}),
      Bind<&KernelResources::occupancy_limiter>(
          {.name = "occupancy_limiter",
           .origin = kDerived,
           .description = "The resource that keeps occupancy from being higher.",
           .values = kAmdLimiterNames}),
  });
  return {.name = "GemmKernelResources", .fields = kFields};
}

RecordFields<SelectedSolution> SelectedSolution::Fields() {
  static constexpr auto kFields = std::to_array<Field<SelectedSolution>>({
      Splice<&SelectedSolution::entry>(),
      Bind<&SelectedSolution::workgroups>(
          {.name = "workgroups",
           .origin = kDerived,
           .description =
               "The workgroups of the GEMM kernel. Null if the launch is not modelled."}),
      Bind<&SelectedSolution::workspace_bytes>(
          {.name = "workspace_bytes",
           .unit = "bytes",
           .origin = kDerived,
           .description =
               "The workspace that the launch needs. Null if the launch is not modelled."}),
      Bind<&SelectedSolution::tile_utilization_pct>(
          {.name = "tile_utilization_pct",
           .unit = "%",
           .origin = kDerived,
           .description = "The share of the tiles' area that lies inside D."}),
      Bind<&SelectedSolution::cu_utilization_pct>(
          {.name = "cu_utilization_pct",
           .unit = "%",
           .origin = kDerived,
           .description = "How full the rounds of workgroups are, at one workgroup for each CU."}),
      Bind<&SelectedSolution::calls>(
          {.name = "calls",
           .origin = kDerived,
           .description = "The kernels that the runtime launches, in order."}),
      Bind<&SelectedSolution::kernel>(
          {.name = "kernel",
           .description = "The GEMM kernel's registers and occupancy. Null for logic, or if the "
                          "kernel is missing."}),
  });
  return {.name = "GemmSelectedSolution", .fields = kFields};
}

RecordFields<LogEntry> LogEntry::Fields() {
  static constexpr auto kFields = std::to_array<Field<LogEntry>>({
      Bind<&LogEntry::line>(
          {.name = "line", .description = "The first line of the log that has this command."}),
      Bind<&LogEntry::count>({.name = "count",
                              .origin = kDerived,
                              .description = "How many times the log has this command."}),
      Bind<&LogEntry::logged_index>(
          {.name = "logged_index",
           .description = "The index of the solution that ran, if the log says."}),
  });
  return {.name = "GemmLogEntry", .fields = kFields};
}

RecordFields<Explanation> Explanation::Fields() {
  static constexpr auto kFields = std::to_array<Field<Explanation>>({
      Bind<&Explanation::problem>(
          {.name = "problem", .description = "The product that is asked for, and the GPU."}),
      Bind<&Explanation::selected>({.name = "selected",
                                    .origin = kDerived,
                                    .description = "The solution that the runtime takes. Null if "
                                                   "none fits, or if the choice is not modelled."}),
      Bind<&Explanation::is_modelled>(
          {.name = "modelled",
           .origin = kDerived,
           .description =
               "False if the search reached a table whose way of choosing is not reproduced."}),
      Computed<PathTextsOf>(
          {.name = "path",
           .origin = kDerived,
           .description = "The turns that the search took and did not take, in order."}),
      Bind<&Explanation::rejected>(
          {.name = "rejected",
           .origin = kDerived,
           .description = "The first 200 solutions that were tried and did not fit."}),
      Bind<&Explanation::candidates>(
          {.name = "candidates",
           .origin = kDerived,
           .description = "The first 200 solutions that fit, in tables that were not ranked."}),
      Bind<&Explanation::notes>(
          {.name = "notes",
           .origin = kDerived,
           .description = "What was assumed or is not modelled, and what would go wrong."}),
      Splice<&Explanation::logged>(),
  });
  return {.name = "GemmExplanation", .fields = kFields, .key = "line"};
}

RecordFields<SizeExplanation> SizeExplanation::Fields() {
  static constexpr auto kFields = std::to_array<Field<SizeExplanation>>({
      Splice<&SizeExplanation::explanation>(),
      Bind<&SizeExplanation::problems>(
          {.name = "problems",
           .origin = kDerived,
           .description = "The inputs that could not be read, or not all of them."}),
  });
  return {.name = "GemmSizeExplanation", .fields = kFields};
}

RecordFields<LogExplanation> LogExplanation::Fields() {
  static constexpr auto kFields = std::to_array<Field<LogExplanation>>({
      Bind<&LogExplanation::results>({.name = "results",
                                      .origin = kDerived,
                                      .description = "One entry for each distinct command, or for "
                                                     "each problem of a group that is not empty."}),
      Bind<&LogExplanation::problems>(
          {.name = "problems",
           .origin = kDerived,
           .description =
               "The inputs that could not be read, and the commands that are not modelled."}),
  });
  return {.name = "GemmLogExplanation", .fields = kFields, .leading_table = "results"};
}

RecordFields<OneCallExplanation> OneCallExplanation::Fields() {
  static constexpr auto kFields = std::to_array<Field<OneCallExplanation>>({
      Splice<&OneCallExplanation::explanation>(),
      Splice<&OneCallExplanation::log>(),
  });
  return {.name = "GemmCallExplanation", .fields = kFields, .leading_table = "results"};
}

}  // namespace kw::gemm

#include "gemm/build/build_report.h"

namespace kw::gemm {

using enum Origin;

RecordFields<ArchitectureCoverage> ArchitectureCoverage::Fields() {
  static constexpr auto kFields = std::to_array<Field<ArchitectureCoverage>>({
      Bind<&ArchitectureCoverage::architecture>(
          {.name = "architecture",
           .description = "An architecture that the build is for.",
           .may_be_empty = true}),
      Bind<&ArchitectureCoverage::solution_count>(
          {.name = "solution_count",
           .origin = kDerived,
           .description = "The solutions in its logic files."}),
      Bind<&ArchitectureCoverage::supported_count>(
          {.name = "supported_count",
           .origin = kDerived,
           .description = "The solutions that can be built."}),
      Computed<&ArchitectureCoverage::supported_pct>(
          {.name = "supported_pct",
           .unit = "%",
           .origin = kDerived,
           .description = "The share of the solutions that can be built."}),
  });
  return {.name = "GemmCoverage", .fields = kFields, .key = "architecture"};
}

RecordFields<SolutionPlace> SolutionPlace::Fields() {
  static constexpr auto kFields = std::to_array<Field<SolutionPlace>>({
      Bind<&SolutionPlace::file_path>(
          {.name = "file_path", .description = "The solution's logic file.", .may_be_empty = true}),
      Bind<&SolutionPlace::line>(
          {.name = "line",
           .description = "The line on which the solution starts in its logic file."}),
      Bind<&SolutionPlace::logic_index>(
          {.name = "logic_index",
           .description = "The solution's position in its logic file, from 0."}),
  });
  return {.name = "GemmSolutionPlace", .fields = kFields};
}

RecordFields<UnsupportedGroup> UnsupportedGroup::Fields() {
  static constexpr auto kFields = std::to_array<Field<UnsupportedGroup>>({
      Bind<&UnsupportedGroup::architecture>(
          {.name = "architecture",
           .description = "The architecture that these solutions are for.",
           .may_be_empty = true}),
      Bind<&UnsupportedGroup::reason>(
          {.name = "reason",
           .origin = kDerived,
           .description = "What the solutions of this group have that cannot be built.",
           .may_be_empty = true}),
      Computed<&UnsupportedGroup::count>(
          {.name = "count",
           .origin = kDerived,
           .description = "How many solutions cannot be built for this reason."}),
      Bind<&UnsupportedGroup::solutions>(
          {.name = "solutions",
           .origin = kDerived,
           .description = "The place of each solution that cannot be built for this reason."}),
  });
  return {.name = "GemmUnsupported", .fields = kFields, .key = "reason"};
}

RecordFields<StageTime> StageTime::Fields() {
  static constexpr auto kFields = std::to_array<Field<StageTime>>({
      Bind<&StageTime::name>(
          {.name = "name", .origin = kDerived, .description = "A stage of the build."}),
      Bind<&StageTime::time_ms>({.name = "time_ms",
                                 .unit = "ms",
                                 .origin = kMeasured,
                                 .description = "How long it took, by the clock."}),
  });
  return {.name = "GemmBuildStage", .fields = kFields, .key = "name"};
}

RecordFields<BuildReport> BuildReport::Fields() {
  static constexpr auto kFields = std::to_array<Field<BuildReport>>({
      Bind<&BuildReport::is_built>(
          {.name = "built",
           .origin = kDerived,
           .description =
               "Whether the output was written. If not, `problems` or `unsupported` say why."}),
      Bind<&BuildReport::library_path>(
          {.name = "library_path",
           .origin = kDerived,
           .description = "The library's folder. Null if no library was written."}),
      Bind<&BuildReport::library_bytes>(
          {.name = "library_bytes",
           .unit = "bytes",
           .origin = kDerived,
           .description = "The size of the catalogues and code objects that this build wrote."}),
      Bind<&BuildReport::sources_path>(
          {.name = "sources_path",
           .origin = kDerived,
           .description =
               "The folder with each kernel's assembly. Null unless that was asked for."}),
      Bind<&BuildReport::logic_file_count>(
          {.name = "logic_file_count",
           .origin = kDerived,
           .description = "The logic files that were taken. Fallback logic counts once for each "
                          "architecture."}),
      Bind<&BuildReport::shard_count>(
          {.name = "shard_count",
           .origin = kDerived,
           .description = "The shards that were built, each a catalogue and a code object."}),
      Bind<&BuildReport::solution_count>({.name = "solution_count",
                                          .origin = kDerived,
                                          .description = "The solutions that were built."}),
      Bind<&BuildReport::kernel_count>({.name = "kernel_count",
                                        .origin = kDerived,
                                        .description = "The GEMM kernels in all the shards."}),
      Computed<&BuildReport::duplicate_count>(
          {.name = "duplicate_count",
           .origin = kDerived,
           .description = "The solutions that share the kernel of an earlier one in their shard."}),
      Bind<&BuildReport::support_kernel_count>(
          {.name = "support_kernel_count",
           .origin = kDerived,
           .description = "The kernels that add up the slices of split-K."}),
      Bind<&BuildReport::generated_count>(
          {.name = "generated_count",
           .origin = kDerived,
           .description = "The kernels that this build made, and did not take from the cache."}),
      Bind<&BuildReport::unsupported_count>({.name = "unsupported_count",
                                             .origin = kDerived,
                                             .description = "The solutions that cannot be built."}),
      Bind<&BuildReport::architectures>(
          {.name = "architectures",
           .origin = kDerived,
           .description = "How much of each architecture's logic can be built."}),
      Bind<&BuildReport::unsupported>(
          {.name = "unsupported",
           .origin = kDerived,
           .description =
               "Why solutions cannot be built, with each architecture's commonest reason first."}),
      Bind<&BuildReport::stages>({.name = "stages",
                                  .origin = kMeasured,
                                  .description = "The time of each stage that ran."}),
      Bind<&BuildReport::problems>(
          {.name = "problems",
           .origin = kDerived,
           .description = "The inputs that could not be read, or not all of them."}),
      Bind<&BuildReport::notes>({.name = "notes",
                                 .origin = kDerived,
                                 .description = "Flags that had no effect, and other cautions."}),
  });
  return {.name = "GemmBuild", .fields = kFields, .leading_table = "architectures"};
}

}  // namespace kw::gemm

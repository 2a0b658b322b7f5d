#include "gemm/results.h"
#include "model/vocabularies.h"

namespace kw::gemm {

using enum Origin;

RecordFields<ListedTable> ListedTable::Fields() {
  static constexpr auto kFields = std::to_array<Field<ListedTable>>({
      Bind<&ListedTable::file_path>(
          {.name = "file_path",
           .description = "The logic file, or the catalogue that holds the table.",
           .may_be_empty = true}),
      Bind<&ListedTable::architecture>(
          {.name = "architecture",
           .description = "The architecture that it is for, or `fallback` for any.",
           .may_be_empty = true}),
      Bind<&ListedTable::compute_units>(
          {.name = "compute_units",
           .unit = "CUs",
           .description = "The count of CUs that it is for. Null for any count."}),
      Bind<&ListedTable::transposes>(
          {.name = "transposes",
           .description = "Whether A and B are transposed: NN, NT, TN or TT.",
           .may_be_empty = true,
           .values = kTransposeNames}),
      Bind<&ListedTable::types>({.name = "types",
                                 .description = "The types of A, B and D, and then what A and B "
                                                "are multiplied as, if that is not the usual type.",
                                 .may_be_empty = true}),
      Bind<&ListedTable::features>({.name = "features",
                                    .description = "What its kernels can do beyond a plain GEMM, "
                                                   "such as bias, activation or grouped."}),
      Bind<&ListedTable::library_type>(
          {.name = "library_type",
           .description = "How a size is looked up in it, such as Equality, GridBased or FreeSize.",
           .may_be_empty = true}),
      Bind<&ListedTable::solution_count>({.name = "solution_count",
                                          .origin = kDerived,
                                          .description = "The distinct solutions in it."}),
      Bind<&ListedTable::size_count>({.name = "size_count",
                                      .origin = kDerived,
                                      .description = "The sizes that it has an entry for."}),
  });
  return {.name = "GemmTable", .fields = kFields, .key = "file_path"};
}

RecordFields<Listing> Listing::Fields() {
  static constexpr auto kFields = std::to_array<Field<Listing>>({
      Bind<&Listing::files>(
          {.name = "files",
           .description = "One entry for each logic file, or for each table of a shard."}),
      Bind<&Listing::problems>(
          {.name = "problems",
           .origin = kDerived,
           .description = "The inputs that could not be read, or not all of them."}),
  });
  return {.name = "GemmListing", .fields = kFields, .leading_table = "files"};
}

RecordFields<LibraryFault> LibraryFault::Fields() {
  static constexpr auto kFields = std::to_array<Field<LibraryFault>>({
      Bind<&LibraryFault::id>(
          {.name = "id",
           .origin = kDerived,
           .description = "The kind of fault, as `metrics findings` lists it."}),
      Bind<&LibraryFault::file_path>({.name = "file_path",
                                      .description = "The file that is wrong or missing.",
                                      .may_be_empty = true}),
      Bind<&LibraryFault::message>({.name = "message",
                                    .origin = kDerived,
                                    .description = "What is wrong, for people.",
                                    .may_be_empty = true}),
  });
  return {.name = "GemmLibraryFault", .fields = kFields};
}

RecordFields<CheckReport> CheckReport::Fields() {
  static constexpr auto kFields = std::to_array<Field<CheckReport>>({
      Computed<&CheckReport::passed>(
          {.name = "passed", .origin = kDerived, .description = "Whether no fault was found."}),
      Bind<&CheckReport::catalogue_count>(
          {.name = "catalogue_count",
           .origin = kDerived,
           .description = "The root catalogues that were checked."}),
      Bind<&CheckReport::shard_count>({.name = "shard_count",
                                       .origin = kDerived,
                                       .description = "The shards that the root catalogues name."}),
      Bind<&CheckReport::solution_count>(
          {.name = "solution_count",
           .origin = kDerived,
           .description = "The solutions in the root catalogues and their shards."}),
      Bind<&CheckReport::faults>(
          {.name = "faults",
           .origin = kDerived,
           .description = "What would make the library fail to load or launch."}),
      Bind<&CheckReport::notes>(
          {.name = "notes", .origin = kDerived, .description = "What could not be checked."}),
  });
  return {.name = "GemmCheck", .fields = kFields, .leading_table = "faults"};
}

RecordFields<PruneReport> PruneReport::Fields() {
  static constexpr auto kFields = std::to_array<Field<PruneReport>>({
      Bind<&PruneReport::output_path>({.name = "output_path",
                                       .description = "The folder with the pruned library.",
                                       .may_be_empty = true}),
      Bind<&PruneReport::problem_types_before>(
          {.name = "problem_types_before",
           .origin = kDerived,
           .description = "The problem types in the library, counted once for each kind of GPU."}),
      Bind<&PruneReport::problem_types_after>(
          {.name = "problem_types_after",
           .origin = kDerived,
           .description = "The problem types that were kept, counted once for each kind of GPU."}),
      Bind<&PruneReport::bytes_before>({.name = "bytes_before",
                                        .unit = "bytes",
                                        .origin = kDerived,
                                        .description = "The size of the library's files."}),
      Bind<&PruneReport::bytes_after>({.name = "bytes_after",
                                       .unit = "bytes",
                                       .origin = kDerived,
                                       .description = "The size of the pruned library's files."}),
      Bind<&PruneReport::notes>(
          {.name = "notes", .origin = kDerived, .description = "What could not be pruned."}),
  });
  return {.name = "GemmPrune", .fields = kFields};
}

}  // namespace kw::gemm

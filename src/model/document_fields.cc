#include "model/document.h"

namespace kw {

RecordFields<AppliedSelection> AppliedSelection::Fields() {
  static constexpr auto kFields = std::to_array<Field<AppliedSelection>>({
      Bind<&AppliedSelection::table>(
          {.name = "table",
           .origin = Origin::kDerived,
           .description = "The path of the table that was narrowed or sorted. Null if --fields "
                          "chose among the result's own fields."}),
      Bind<&AppliedSelection::unknown_to_filter>(
          {.name = "unknown_to_filter",
           .unit = "rows",
           .origin = Origin::kDerived,
           .description = "The rows that were left out because --filter was unknown for them."}),
      Bind<&AppliedSelection::rows>(
          {.name = "rows",
           .origin = Origin::kDerived,
           .description = "For a nested table: its chosen rows from all the records that hold it, "
                          "in one order, each with the names of those records.",
           .type = FieldType::kList,
           .presence = Presence::kWhenKnown}),
  });
  return {.name = "AppliedSelection", .fields = kFields};
}

RecordFields<Document> Document::Fields() {
  static constexpr auto kFields = std::to_array<Field<Document>>({
      Bind<&Document::schema_version>(
          {.name = "schema_version",
           .description = "Stands first in every command's JSON. It changes only when a program "
                          "written for an earlier release would misread the document."}),
      Bind<&Document::selection>(
          {.name = "selection",
           .origin = Origin::kDerived,
           .description = "What --table, --filter, --sort and --fields were applied to. analyze "
                          "leaves it out for its lists of kernels and launches.",
           .presence = Presence::kWhenKnown}),
  });
  return {.name = "Document", .fields = kFields};
}

}  // namespace kw

#include "reference/metrics.h"

namespace kw {

RecordFields<FieldEntry> FieldEntry::Fields() {
  static constexpr auto kFields = std::to_array<Field<FieldEntry>>({
      Bind<&FieldEntry::name>({.name = "name",
                               .description = "Its key in JSON, its column in CSV, and its name in "
                                              "--filter, --sort and --fields."}),
      Bind<&FieldEntry::type>({.name = "type", .description = "The kind of value that it has."}),
      Bind<&FieldEntry::unit>({.name = "unit", .description = "What a number counts or measures."}),
      Bind<&FieldEntry::origin>(
          {.name = "origin",
           .description = "Whether it is read from an input, derived exactly from what was read, "
                          "estimated by a model, or measured by running something."}),
      Bind<&FieldEntry::deep>(
          {.name = "deep",
           .description = "Whether it needs the flow analyses of a compiled kernel."}),
      Bind<&FieldEntry::description>({.name = "description", .description = "What it means."}),
      Bind<&FieldEntry::record>({.name = "record", .description = "The record that has it."}),
      Bind<&FieldEntry::nullable>(
          {.name = "nullable", .description = "Whether it is null where it is unknown."}),
      Bind<&FieldEntry::optional>(
          {.name = "optional", .description = "Whether its key may be absent."}),
      Bind<&FieldEntry::values>(
          {.name = "values",
           .description = "Every value that it can have, for text with a closed vocabulary."}),
      Bind<&FieldEntry::holds>(
          {.name = "holds", .description = "The record that it holds, alone or as its items."}),
      Bind<&FieldEntry::item_type>(
          {.name = "item_type",
           .description = "The type of a list's items, or of the values under free keys."}),
      Bind<&FieldEntry::free_keys>({.name = "free_keys",
                                    .description = "Whether it is an object whose keys come from "
                                                   "the input, such as a user's own parameters."}),
  });
  return {.name = "FieldEntry", .fields = kFields};
}

RecordFields<RecordEntry> RecordEntry::Fields() {
  static constexpr auto kFields = std::to_array<Field<RecordEntry>>({
      Bind<&RecordEntry::name>(
          {.name = "name",
           .description = "Its name here, on the reference page and in the Python package."}),
      Bind<&RecordEntry::result_of>(
          {.name = "result_of",
           .description = "The commands that print it as their whole result."}),
      Bind<&RecordEntry::commands>(
          {.name = "commands", .description = "The commands whose result may hold it."}),
      Bind<&RecordEntry::tables>(
          {.name = "tables", .description = "For a whole result, what --table can name."}),
      Bind<&RecordEntry::leading_table>(
          {.name = "leading_table",
           .description =
               "The table that --filter, --sort and --fields apply to without --table."}),
  });
  return {.name = "RecordEntry", .fields = kFields};
}

RecordFields<FindingEntry> FindingEntry::Fields() {
  static constexpr auto kFields = std::to_array<Field<FindingEntry>>({
      Bind<&FindingKind::id, FindingEntry>(
          {.name = "id",
           .description = "What findings of this kind are called, in every release."}),
      Bind<&FindingKind::about, FindingEntry>(
          {.name = "about", .description = "What it is found in."}),
      Bind<&FindingKind::needs_flow, FindingEntry>(
          {.name = "deep",
           .description = "Whether it needs the flow analyses of a compiled kernel."}),
      Bind<&FindingKind::description, FindingEntry>(
          {.name = "description", .description = "When it is reported."}),
      Bind<&FindingKind::search, FindingEntry>(
          {.name = "search",
           .description =
               "Words for `corpus search`, where the manuals say more than a finding can."}),
  });
  return {.name = "FindingEntry", .fields = kFields};
}

RecordFields<Metrics> Metrics::Fields() {
  static constexpr auto kFields = std::to_array<Field<Metrics>>({
      Bind<&Metrics::fields>({.name = "fields",
                              .description = "The fields of a compiled kernel.",
                              .presence = Presence::kWhenKnown,
                              .is_spread = true}),
      Bind<&Metrics::launch_fields>({.name = "launch_fields",
                                     .description = "The fields of a profiled launch.",
                                     .presence = Presence::kWhenKnown,
                                     .is_spread = true}),
      Bind<&Metrics::timeline_fields>({.name = "timeline_fields",
                                       .description = "The fields of a trace.",
                                       .presence = Presence::kWhenKnown,
                                       .is_spread = true}),
      Bind<&Metrics::traced_kernel_fields>({.name = "traced_kernel_fields",
                                            .description = "The fields of a kernel in a trace.",
                                            .presence = Presence::kWhenKnown,
                                            .is_spread = true}),
      Bind<&Metrics::findings>({.name = "findings",
                                .description = "Each kind of finding.",
                                .presence = Presence::kWhenKnown,
                                .is_spread = true}),
      Bind<&Metrics::records>({.name = "records",
                               .description = "Each kind of record that a command prints.",
                               .presence = Presence::kWhenKnown,
                               .is_spread = true}),
      Bind<&Metrics::record_fields>(
          {.name = "record_fields",
           .description = "The fields of every record that a command prints.",
           .presence = Presence::kWhenKnown,
           .is_spread = true}),
  });
  return {.name = "Metrics", .fields = kFields, .leading_table = "record_fields"};
}

}  // namespace kw

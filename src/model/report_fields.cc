// The public name, unit and meaning of everything in the result of `analyze`.
#include <array>

#include "model/findings/evidence.h"
#include "model/report.h"

namespace kw {

using enum Origin;

RecordFields<Problem> Problem::Fields() {
  static constexpr auto kFields = std::to_array<Field<Problem>>({
      Bind<&Problem::file_path>(
          {.name = "file_path",
           .origin = kRead,
           .description = "The input that could not be read, or not all of it.",
           .may_be_empty = true}),
      Bind<&Problem::message>({.name = "message",
                               .origin = kDerived,
                               .description = "What went wrong, and where.",
                               .may_be_empty = true}),
  });
  return {.name = "InputProblem", .fields = kFields};
}

RecordFields<Gate::Entry> Gate::Entry::Fields() {
  static constexpr auto kFields = std::to_array<Field<Gate::Entry>>({
      Bind<&Gate::Entry::kernel_name>({.name = "kernel_name",
                                       .origin = kRead,
                                       .description = "The kernel's name.",
                                       .may_be_empty = true}),
      Bind<&Gate::Entry::architecture>(
          {.name = "architecture",
           .origin = kRead,
           .description = "Its target, or empty text where that is unknown.",
           .may_be_empty = true}),
      Bind<&Gate::Entry::file_path>({.name = "file_path",
                                     .origin = kRead,
                                     .description = "The file that holds it.",
                                     .may_be_empty = true}),
      Bind<&Gate::Entry::values>(
          {.name = "values",
           .origin = kDerived,
           .description = "The value of each field that the --fail-on expression names, under the "
                          "name that it has there."}),
  });
  return {.name = "GateEntry", .fields = kFields};
}

RecordFields<Gate> Gate::Fields() {
  static constexpr auto kFields = std::to_array<Field<Gate>>({
      Bind<&Gate::expression>({.name = "expression",
                               .origin = kRead,
                               .description = "What was given to --fail-on.",
                               .may_be_empty = true}),
      Computed<&Gate::passed>({.name = "passed",
                               .origin = kDerived,
                               .description = "Whether the --fail-on expression is false for every "
                                              "record, or with --allow-unknown true for none."}),
      Bind<&Gate::checked>(
          {.name = "checked",
           .origin = kDerived,
           .description = "How many records the --fail-on expression was tested on."}),
      Bind<&Gate::failed>(
          {.name = "failed",
           .origin = kDerived,
           .description = "The records for which the --fail-on expression is true."}),
      Bind<&Gate::unknown>(
          {.name = "unknown",
           .origin = kDerived,
           .description = "The records for which the --fail-on expression is unknown."}),
  });
  return {.name = "Gate", .fields = kFields};
}

RecordFields<ReportedFinding> ReportedFinding::Fields() {
  static constexpr auto kFields = std::to_array<Field<ReportedFinding>>({
      Bind<&Finding::id, ReportedFinding>(
          {.name = "id",
           .origin = kDerived,
           .description = "The kind of finding. It is the same in every release.",
           .may_be_empty = true}),
      Bind<&Finding::severity, ReportedFinding>(
          {.name = "severity", .origin = kDerived, .description = "How much it matters."}),
      Bind<&ReportedFinding::kernel_name>(
          {.name = "kernel_name",
           .origin = kRead,
           .description =
               "The kernel that it is about. Unknown for a finding about a whole trace."}),
      Bind<&ReportedFinding::kernel_index>(
          {.name = "kernel_index",
           .origin = kDerived,
           .description = "The index of the compiled kernel that it is about."}),
      Bind<&ReportedFinding::launch_index>(
          {.name = "launch_index",
           .origin = kDerived,
           .description = "The index of the profiled launch that it is about."}),
      Bind<&ReportedFinding::architecture>(
          {.name = "architecture",
           .origin = kRead,
           .description = "The target of the kernel that it is about."}),
      Bind<&ReportedFinding::file_path>(
          {.name = "file_path",
           .origin = kRead,
           .description = "The file that holds the kernel, the launch or the trace.",
           .may_be_empty = true}),
      Bind<&Finding::message, ReportedFinding>({.name = "message",
                                                .origin = kDerived,
                                                .description = "What was found, for people.",
                                                .may_be_empty = true}),
      EvidenceField<&Finding::evidence, ReportedFinding>(),
      Bind<&Finding::suggestion, ReportedFinding>({.name = "suggestion",
                                                   .origin = kDerived,
                                                   .description = "What to try next.",
                                                   .may_be_empty = true}),
      Computed<&ReportedFinding::search>(
          {.name = "search",
           .origin = kDerived,
           .description = "Words for `corpus search`, where the manuals say more."}),
      SourceField<ReportedFinding>(),
  });
  return {.name = "ReportedFinding", .fields = kFields};
}

RecordFields<ReportedTimeline> ReportedTimeline::Fields() {
  static constexpr auto kFields = std::to_array<Field<ReportedTimeline>>({
      Computed<&ReportedTimeline::summary>({.presence = Presence::kSpliced}),
      Computed<&ReportedTimeline::kernels>(
          {.name = "kernels",
           .origin = kMeasured,
           .description = "Each kernel of the trace, with all of its launches together."}),
  });
  return {.name = "ReportedTimeline", .fields = kFields, .key = "file_path"};
}

RecordFields<ReadingSummary> ReadingSummary::Fields() {
  static constexpr auto kFields = std::to_array<Field<ReadingSummary>>({
      Bind<&ReadingSummary::kernels_read>(
          {.name = "kernels_read",
           .origin = kDerived,
           .description = "Compiled kernels in the inputs, before any selection."}),
      Bind<&ReadingSummary::launches_read>(
          {.name = "launches_read",
           .origin = kDerived,
           .description = "Profiled launches in the inputs, before any selection."}),
      Bind<&ReadingSummary::kernels_unknown_to_filter>(
          {.name = "kernels_unknown_to_filter",
           .origin = kDerived,
           .description = "Records that --filter left out because it is unknown for them."}),
      Bind<&ReadingSummary::files_read>(
          {.name = "files_read", .origin = kDerived, .description = "Files that were read."}),
      Bind<&ReadingSummary::files_skipped>(
          {.name = "files_skipped",
           .origin = kDerived,
           .description = "Unrelated files in folders, which were passed over."}),
      Bind<&ReadingSummary::skipped>(
          {.name = "skipped",
           .origin = kDerived,
           .description =
               "Each kind of record that the readers passed over or lost, with its count."}),
  });
  return {.name = "ReadingSummary", .fields = kFields};
}

RecordFields<Report> Report::Fields() {
  static constexpr auto kFields = std::to_array<Field<Report>>({
      Bind<&Report::kernels>({.name = "kernels",
                              .origin = kRead,
                              .description = "Each compiled kernel, once for each architecture.",
                              .is_spread = true}),
      Bind<&Report::launches>({.name = "launches",
                               .origin = kMeasured,
                               .description = "Each launch in a counter report.",
                               .is_spread = true}),
      Computed<&Report::launch_groups>(
          {.name = "launch_groups",
           .origin = kMeasured,
           .description = "The launches of each kernel in each report, most time first."}),
      Computed<&Report::reported_timelines>({.name = "timelines",
                                             .origin = kMeasured,
                                             .description = "Each trace.",
                                             .is_spread = true}),
      Bind<&Report::jobs>(
          {.name = "jobs",
           .origin = kDerived,
           .description = "Each set of traces that are the ranks of one distributed job.",
           .is_spread = true}),
      Computed<&Report::findings>(
          {.name = "findings",
           .origin = kDerived,
           .description = "The findings of all traces, launches and compiled kernels.",
           .depth = Depth::kFlow,
           .is_spread = true}),
      Bind<&Report::problems>({.name = "problems",
                               .origin = kDerived,
                               .description = "Inputs that could not be read, or not in full.",
                               .is_spread = true}),
      Bind<&Report::gate>({.name = "gate",
                           .origin = kDerived,
                           .description = "The outcome of --fail-on.",
                           .presence = Presence::kWhenKnown}),
      Computed<&Report::summary>(
          {.name = "summary", .origin = kDerived, .description = "How much was read."}),
  });
  return {.name = "Analysis", .fields = kFields, .leading_table = "kernels"};
}

}  // namespace kw

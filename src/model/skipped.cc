#include "model/skipped.h"

#include <string_view>

namespace kw {
namespace {

// An error is data that was lost, and is also told as a problem. A warning is data that is sound
// but was not used. A note is a record that has no part in any figure.
struct KindRow {
  SkipKind kind;
  std::string_view name;
  Severity severity;
  std::string_view description;
};

constexpr auto kKinds = std::to_array<KindRow>({
    {.kind = SkipKind::kDamagedJsonRecord,
     .name = "damaged_json_record",
     .severity = Severity::kError,
     .description = "A record of a trace that is not valid JSON."},
    {.kind = SkipKind::kGpuEventWithoutTime,
     .name = "gpu_event_without_time",
     .severity = Severity::kError,
     .description = "A kernel, copy or graph launch whose times are missing or impossible."},
    {.kind = SkipKind::kShortRow,
     .name = "short_row",
     .severity = Severity::kError,
     .description = "A row of a profiler's CSV with too few cells, or a quote that never closes."},
    {.kind = SkipKind::kRowAfterFault,
     .name = "row_after_fault",
     .severity = Severity::kError,
     .description =
         "A row of rocprof's CSV that was not read, because a fault stopped the reading."},
    {.kind = SkipKind::kNamelessRow,
     .name = "nameless_row",
     .severity = Severity::kError,
     .description = "A row of rocprof's CSV with no kernel's name, such as a total or units."},
    {.kind = SkipKind::kUnreadableValue,
     .name = "unreadable_value",
     .severity = Severity::kError,
     .description = "A counter or metric that is not a number, or is in an unknown unit."},
    {.kind = SkipKind::kRecordOfAnotherRun,
     .name = "record_of_another_run",
     .severity = Severity::kWarning,
     .description = "A call, copy or marker beside a kernel trace, over an hour from any kernel."},
    {.kind = SkipKind::kCountersInJson,
     .name = "counters_in_json",
     .severity = Severity::kWarning,
     .description = "A dispatch's counters in rocprofv3's JSON. Only its rocpd and CSV give them."},
    {.kind = SkipKind::kHostEventWithoutTime,
     .name = "host_event_without_time",
     .severity = Severity::kNote,
     .description = "An operator, range or runtime call whose times are missing or impossible, "
                    "such as a marker of an instant."},
    {.kind = SkipKind::kCallWithoutCorrelation,
     .name = "call_without_correlation",
     .severity = Severity::kNote,
     .description = "A runtime call with no correlation id to tie it to GPU work."},
    {.kind = SkipKind::kNamelessRange,
     .name = "nameless_range",
     .severity = Severity::kNote,
     .description = "An NVTX or ROCTx record with no text."},
    {.kind = SkipKind::kUnusedTraceEvent,
     .name = "unused_trace_event",
     .severity = Severity::kNote,
     .description = "An event of a PyTorch trace that is no GPU work, runtime call or operator, "
                    "such as an annotation, a flow arrow or metadata."},
    {.kind = SkipKind::kCounterWithoutValue,
     .name = "counter_without_value",
     .severity = Severity::kNote,
     .description = "An AMD counter of one dispatch that is blank, n/a or not finite."},
    {.kind = SkipKind::kDuplicateCounter,
     .name = "duplicate_counter",
     .severity = Severity::kNote,
     .description = "A value of an AMD counter that an earlier pass or column also gave."},
    {.kind = SkipKind::kDuplicateHeadings,
     .name = "duplicate_headings",
     .severity = Severity::kNote,
     .description = "A row of rocprof's CSV that repeats the headings, as in joined files."},
    {.kind = SkipKind::kLineBetweenRows,
     .name = "line_between_rows",
     .severity = Severity::kNote,
     .description = "A line of Nsight Compute's CSV that is no row, such as the profiler's or the "
                    "program's own message."},
    {.kind = SkipKind::kDuplicateFile,
     .name = "duplicate_file",
     .severity = Severity::kNote,
     .description = "A file that an earlier path on the command line also leads to."},
    {.kind = SkipKind::kEarlierBuildStage,
     .name = "earlier_build_stage",
     .severity = Severity::kNote,
     .description = "A stage of a build that gives way to a later one: a file of Triton or FlyDSL, "
                    "or a fatbin's PTX or link-time IR."},
    {.kind = SkipKind::kSpecialFile,
     .name = "special_file",
     .severity = Severity::kNote,
     .description = "A pipe or device in a folder, or a link that leads to nothing new."},
    {.kind = SkipKind::kUnrelatedFile,
     .name = "unrelated_file",
     .severity = Severity::kNote,
     .description = "A file in a folder that holds no GPU kernels, report or trace."},
    {.kind = SkipKind::kUnrelatedMember,
     .name = "unrelated_member",
     .severity = Severity::kNote,
     .description = "A member of an archive or other container that holds no GPU code."},
});

constexpr bool HasEachKindInOrder() {
  for (size_t i = 0; i < kKinds.size(); ++i) {
    if (static_cast<size_t>(kKinds[i].kind) != i) return false;
  }
  return kKinds.size() == kSkipKindCount;
}
static_assert(HasEachKindInOrder());

constexpr auto kNames = [] {
  std::array<std::string_view, kSkipKindCount> names;
  for (size_t i = 0; i < names.size(); ++i) names[i] = kKinds[i].name;
  return names;
}();

}  // namespace

RecordFields<SkippedRecords> SkippedRecords::Fields() {
  using enum Origin;
  static constexpr auto kFields = std::to_array<Field<SkippedRecords>>({
      Bind<&SkippedRecords::name>(
          {.name = "name",
           .origin = kDerived,
           .description = "The kind of record that was skipped. It is the same in every release.",
           .values = kNames}),
      Bind<&SkippedRecords::severity>(
          {.name = "severity",
           .origin = kDerived,
           .description = "An error is data that was lost, a warning is sound data that was not "
                          "used, and a note has no part in any figure."}),
      Bind<&SkippedRecords::count>({.name = "count",
                                    .origin = kDerived,
                                    .description = "How many were skipped, over all inputs."}),
      Bind<&SkippedRecords::description>({.name = "description",
                                          .origin = kDerived,
                                          .description = "What one such record is, for people."}),
  });
  return {.name = "SkippedRecords", .fields = kFields, .key = "name"};
}

void SkipCounts::Add(const SkipCounts& other) {
  for (size_t i = 0; i < kSkipKindCount; ++i) counts_[i] += other.counts_[i];
}

std::vector<SkippedRecords> SkipCounts::List() const {
  std::vector<SkippedRecords> list;
  for (const KindRow& row : kKinds) {
    const int64_t count = (*this)[row.kind];
    if (count == 0) continue;
    list.push_back({.name = std::string(row.name),
                    .severity = row.severity,
                    .count = count,
                    .description = std::string(row.description)});
  }
  return list;
}

}  // namespace kw

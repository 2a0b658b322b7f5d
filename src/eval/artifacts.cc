#include "eval/artifacts.h"

#include "analysis/analyze.h"
#include "support/files.h"

namespace kw {
namespace {

// A field that has an entry for each wait or instruction is too long to keep.
bool IsKept(const FieldInfo& field) { return field.depth <= Depth::kFlow; }

template <HasFields Record>
Value::Object KnownFields(const Record& record) {
  Value::Object object;
  for (const Field<Record>& field : Record::Fields().fields) {
    if (!IsKept(field)) continue;
    Value value = field.Get(record);
    if (!value.is_null()) object.push_back({std::string(field.name), std::move(value)});
  }
  return object;
}

// Describes what KnownFields gives.
RecordInfo KnownFieldsInfo(std::string_view name, const RecordInfo& whole) {
  RecordInfo info{.name = name, .key = whole.key};
  for (FieldInfo field : whole.fields) {
    field.presence = Presence::kWhenKnown;
    if (IsKept(field)) info.Add(field);
  }
  return info;
}

const RecordInfo& KeptTimedKernelInfo() {
  static const RecordInfo kInfo = KnownFieldsInfo("KeptTimedKernel", InfoOf<TimedKernel>());
  return kInfo;
}

RecordInfo WithTable(RecordInfo record, FieldInfo table, RecordGetter rows) {
  table.type = FieldType::kList;
  table.shape = {.item_type = FieldType::kObject, .record = rows};
  record.Add(table);
  return record;
}

KeptKernel Keep(const Kernel& kernel) {
  Value::Object printed = KnownFields(kernel);
  printed.push_back({"findings", FieldCodec<std::vector<Finding>>::Write(kernel.findings, {})});
  return {.printed = std::move(printed),
          .kernel_name = kernel.kernel_name,
          .findings = kernel.findings};
}

KeptTimeline Keep(const Timeline& timeline) {
  Value::List kernels;
  kernels.reserve(timeline.kernels.size());
  for (const auto& kernel : timeline.kernels) kernels.emplace_back(KnownFields(*kernel));
  Value::Object printed = KnownFields(timeline);
  printed.push_back({"kernels", std::move(kernels)});
  return {.printed = std::move(printed), .file_path = timeline.file_path};
}

}  // namespace

const RecordInfo& KeptKernelInfo() {
  static const RecordInfo kInfo = WithTable(KnownFieldsInfo("KeptKernel", InfoOf<Kernel>()),
                                            {.name = "findings",
                                             .origin = Origin::kDerived,
                                             .description = "What `analyze` finds in its code."},
                                            InfoOf<Finding>);
  return kInfo;
}

const RecordInfo& KeptTimelineInfo() {
  static const RecordInfo kInfo =
      WithTable(KnownFieldsInfo("KeptTimeline", InfoOf<Timeline>()),
                {.name = "kernels",
                 .origin = Origin::kMeasured,
                 .description = "Each kernel of the trace, with all of its launches together."},
                KeptTimedKernelInfo);
  return kInfo;
}

bool ReadKept(const Value& printed, KeptKernel& kernel) {
  kernel.printed = printed;
  kernel.kernel_name = printed["kernel_name"].text();
  return FieldCodec<std::vector<Finding>>::Read(printed["findings"], kernel.findings);
}

bool ReadKept(const Value& printed, KeptTimeline& timeline) {
  timeline.printed = printed;
  timeline.file_path = printed["file_path"].text();
  return true;
}

RecordFields<EvalArtifacts> EvalArtifacts::Fields() {
  static constexpr auto kFields = std::to_array<Field<EvalArtifacts>>({
      Bind<&EvalArtifacts::kernels>(
          {.name = "kernels",
           .description = "The kernels that were compiled, as `analyze --deep` finds them. Fields "
                          "that are unknown are left out."}),
      Bind<&EvalArtifacts::timelines>(
          {.name = "timelines",
           .origin = Origin::kMeasured,
           .description = "With --profile, the summary of a trace of one call."}),
  });
  return {.name = "EvalArtifacts", .fields = kFields};
}

EvalArtifacts AnalyzeArtifacts(const std::string& folder) {
  if (!IsFolder(folder)) return {};
  AnalyzeRequest request{.paths = {folder}};
  request.query.deep = true;
  const Result<Report> report = Analyze(request);
  if (!report) return {};
  EvalArtifacts artifacts;
  artifacts.kernels.reserve(report->kernels.size());
  for (const auto& kernel : report->kernels) artifacts.kernels.push_back(Keep(*kernel));
  artifacts.timelines.reserve(report->timelines.size());
  for (const auto& timeline : report->timelines) artifacts.timelines.push_back(Keep(*timeline));
  return artifacts;
}

}  // namespace kw

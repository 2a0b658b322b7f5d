// What `analyze` finds among the files that an evaluation left.
//
// A result is kept for good, and later releases change the fields of kernels and timelines. So it
// holds each as it was printed, and prints that again. Beside it are the few members that views
// need. Its fields are described by the tables of Kernel, Timeline and TimedKernel.
#pragma once

#include <string>
#include <vector>

#include "model/field.h"
#include "model/finding.h"

namespace kw {

struct KeptKernel {
  Value printed;
  std::string kernel_name;
  std::vector<Finding> findings;
};

struct KeptTimeline {
  Value printed;
  std::string file_path;
};

const RecordInfo& KeptKernelInfo();
const RecordInfo& KeptTimelineInfo();
bool ReadKept(const Value& printed, KeptKernel& kernel);
bool ReadKept(const Value& printed, KeptTimeline& timeline);

template <typename Kept, RecordGetter Info>
struct KeptCodec {
  static constexpr void Describe(FieldInfo& field) {
    field.type = FieldType::kObject;
    field.shape.record = Info;
  }
  static Value Write(const Kept& kept, const FieldInfo& /*field*/) { return kept.printed; }
  static bool Read(const Value& value, Kept& kept) { return ReadKept(value, kept); }
};
template <>
struct FieldCodec<KeptKernel> : KeptCodec<KeptKernel, KeptKernelInfo> {};
template <>
struct FieldCodec<KeptTimeline> : KeptCodec<KeptTimeline, KeptTimelineInfo> {};

struct EvalArtifacts {
  std::vector<KeptKernel> kernels;
  std::vector<KeptTimeline> timelines;

  static RecordFields<EvalArtifacts> Fields();
};

// Empty if `folder` does not exist.
EvalArtifacts AnalyzeArtifacts(const std::string& folder);

}  // namespace kw

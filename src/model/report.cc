#include "model/report.h"

namespace kw {

ReportedFinding::ReportedFinding(const Finding& finding, const Kernel& kernel)
    : Finding(finding),
      kernel_name(kernel.kernel_name),
      kernel_index(kernel.index),
      architecture(kernel.architecture),
      file_path(kernel.file_path) {}

ReportedFinding::ReportedFinding(const Finding& finding, const Launch& launch)
    : Finding(finding),
      kernel_name(launch.kernel_name),
      launch_index(launch.index),
      architecture(launch.architecture),
      file_path(launch.file_path) {}

ReportedFinding::ReportedFinding(const Finding& finding, const TimedKernel& kernel)
    : Finding(finding),
      kernel_name(kernel.kernel_name),
      architecture(kernel.architecture),
      file_path(kernel.file_path) {}

ReportedFinding::ReportedFinding(const Finding& finding, const Timeline& timeline)
    : Finding(finding),
      kernel_name(finding.evidence["kernel_name"].text()),
      file_path(timeline.file_path) {}

std::vector<ReportedTimeline> Report::reported_timelines() const {
  std::vector<ReportedTimeline> reported;
  reported.reserve(timelines.size());
  for (const auto& timeline : timelines) reported.push_back({timeline.get()});
  return reported;
}

void Report::ForEachFinding(const std::function<void(ReportedFinding)>& visit) const {
  const auto visit_all = [&](std::span<const Finding> list, const auto& subject) {
    for (const Finding& finding : list) visit(ReportedFinding(finding, subject));
  };
  for (const auto& timeline : timelines) {
    visit_all(timeline->findings, *timeline);
    for (const auto& kernel : timeline->kernels)
      visit_all(KnownItems(kernel->code_findings), *kernel);
  }
  for (const auto& launch : launches) {
    visit_all(launch->findings, *launch);
    visit_all(KnownItems(launch->code_findings), *launch);
  }
  for (const auto& kernel : kernels) visit_all(kernel->findings, *kernel);
}

std::vector<ReportedFinding> Report::findings() const {
  std::vector<ReportedFinding> all;
  ForEachFinding([&](ReportedFinding finding) { all.push_back(std::move(finding)); });
  return all;
}

}  // namespace kw

// The result of `analyze`. report_fields.cc describes each member.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/kernel.h"
#include "model/launch.h"
#include "model/skipped.h"
#include "model/timeline.h"

namespace kw {

// An input that could not be read, or not all of it.
struct Problem {
  std::string file_path;
  std::string message;

  static RecordFields<Problem> Fields();
};

// The outcome of --fail-on.
struct Gate {
  struct Entry {
    std::string kernel_name;
    std::string architecture;
    std::string file_path;
    Value values;  // An object with each field that the expression names.
    bool is_added = false;

    static RecordFields<Entry> Fields();
  };

  std::string expression;
  int64_t checked = 0;
  std::vector<Entry> failed;
  std::vector<Entry> unknown;
  bool allow_unknown = false;
  bool input_was_empty = false;  // A gate on a wrong or empty folder must not pass unnoticed.

  bool passed() const {
    return failed.empty() && (allow_unknown || (unknown.empty() && !input_was_empty));
  }

  static RecordFields<Gate> Fields();
};

// A finding with what it is about.
struct ReportedFinding : Finding {
  ReportedFinding(const Finding& finding, const Kernel& kernel);
  ReportedFinding(const Finding& finding, const Launch& launch);
  ReportedFinding(const Finding& finding, const TimedKernel& kernel);
  ReportedFinding(const Finding& finding, const Timeline& timeline);

  std::string_view search() const { return SearchWordsFor(id); }

  static RecordFields<ReportedFinding> Fields();

  // The texts are views of the record that it is about.
  std::string_view kernel_name;
  Count kernel_index;
  Count launch_index;
  std::string_view architecture;
  std::string_view file_path;
};

// A trace's summary, followed by its kernels.
struct ReportedTimeline {
  const Timeline* timeline = nullptr;

  const Timeline& summary() const { return *timeline; }
  const TimedKernelList& kernels() const { return timeline->kernels; }

  static RecordFields<ReportedTimeline> Fields();
};

struct ReadingSummary {
  int64_t kernels_read = 0;  // Before any selection.
  int64_t launches_read = 0;
  int64_t kernels_unknown_to_filter = 0;  // Left out, although it was not false for them.
  int64_t files_read = 0;
  int64_t files_skipped = 0;  // Unrelated files in folders.
  std::vector<SkippedRecords> skipped;

  static RecordFields<ReadingSummary> Fields();
};

struct Report : ReadingSummary {
  KernelList kernels;
  LaunchList launches;
  TimelineList timelines;
  std::vector<RankTable> jobs;
  std::vector<Problem> problems;
  std::set<std::string> other_architectures;  // Those that --arch left out.
  std::optional<Gate> gate;

  const ReadingSummary& summary() const { return *this; }
  std::vector<LaunchGroup> launch_groups() const { return GroupLaunches(launches); }
  std::vector<ReportedTimeline> reported_timelines() const;

  // Those of traces, then of launches, then of compiled kernels.
  void ForEachFinding(const std::function<void(ReportedFinding)>& visit) const;
  std::vector<ReportedFinding> findings() const;

  static RecordFields<Report> Fields();
};

// Calls `visit` with the compiled kernels, the launches, and each trace's kernels.
template <typename AnyReport, typename Visit>
void ForEachList(AnyReport& report, const Visit& visit) {
  visit(report.kernels);
  visit(report.launches);
  for (const auto& timeline : report.timelines) visit(timeline->kernels);
}

}  // namespace kw

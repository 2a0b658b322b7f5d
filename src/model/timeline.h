#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/kernel_names.h"
#include "model/launch.h"

namespace kw {

// The launches of one kernel by one operator with the same shapes. timeline_fields.cc describes
// each member, here and below.
struct LaunchingOperator {
  std::string name;
  std::string shapes;
  int64_t count = 0;
  double total_us = 0;

  static RecordFields<LaunchingOperator> Fields();
};

// All launches of one kernel in a trace.
struct TimedKernel : Attainment {
  Count index;
  std::string file_path;
  std::string kernel_name;
  std::string mangled_name;
  std::string architecture;
  std::string category;
  Count count;
  Figure total_us;
  Figure share_pct;
  Figure mean_us;
  Figure min_us;
  Figure p50_us;
  Figure p90_us;
  Figure p99_us;
  Figure max_us;
  Count suspect_launches;
  Figure achieved_tflops;
  std::string operator_name;
  std::string shapes;
  std::optional<std::vector<LaunchingOperator>> operators;

  Count launch_sizes;
  Count grid_size;
  Count block_size;
  Count registers_per_thread;
  Count shared_bytes;

  std::optional<CodeMatch> match;
  std::optional<std::vector<int64_t>> kernel_indexes;
  Count spills;
  Count occupancy;
  Figure occupancy_pct;
  std::string occupancy_limiter;
  std::string occupancy_next_step;
  std::optional<Bottleneck> bottleneck;
  std::optional<std::vector<Finding>> code_findings;

  std::string function_name() const { return FunctionName(kernel_name); }
  std::vector<std::string> finding_ids() const { return FindingIds(KnownItems(code_findings)); }

  static RecordFields<TimedKernel> Fields();
};

using TimedKernelList = std::vector<std::unique_ptr<TimedKernel>>;

// All calls of one operator with the same arguments. The three texts are JSON lists, as PyTorch
// wrote them.
struct OperatorCalls {
  struct Part {
    std::string kernel_name;
    int64_t count = 0;
    double total_us = 0;
  };

  std::string name;
  std::string shapes;
  std::string types;
  std::string values;
  int64_t calls = 0;
  double total_us = 0;
  std::vector<Part> kernels;
};

struct CategoryTime {
  std::string category;
  int64_t count = 0;
  double total_us = 0;
  double share_pct = 0;

  static RecordFields<CategoryTime> Fields();
};

// span_us = compute_us + exposed_communication_us + exposed_copy_us + idle_us
struct DeviceTime {
  int64_t device = 0;
  std::string gpu;
  int64_t kernel_launches = 0;
  double span_us = 0;
  double busy_us = 0;
  double compute_us = 0;
  double communication_us = 0;
  double exposed_communication_us = 0;
  double exposed_copy_us = 0;
  double idle_us = 0;
  Figure host_late_us;

  static RecordFields<DeviceTime> Fields();
};

struct IdleGap {
  int64_t device = 0;
  double start_us = 0;
  double duration_us = 0;
  std::string after;
  std::string before;
  std::optional<std::string> operator_name;
  std::optional<bool> host_late;

  static RecordFields<IdleGap> Fields();
};

// An operator's GPU work of one category.
struct OperatorPart {
  std::string category;
  int64_t count = 0;
  double total_us = 0;
  int64_t kernels = 0;
  std::string top_kernel;

  static RecordFields<OperatorPart> Fields();
};

// The GPU work under one outermost operator. Work under none has no name and no calls.
struct OperatorTime {
  std::string name;
  Count calls;
  int64_t count = 0;
  double total_us = 0;
  int64_t kernels = 0;
  std::vector<OperatorPart> parts;

  static RecordFields<OperatorTime> Fields();
};

// One device in equal slices of the trace's span. Both lists have an item for each slice.
struct DeviceActivity {
  int64_t device = 0;
  std::vector<int> busy_pct;
  std::vector<std::string_view> leading_category;  // Views of constants.

  static RecordFields<DeviceActivity> Fields();
};

struct TraceActivity {
  double span_us = 0;
  std::vector<DeviceActivity> devices;

  static RecordFields<TraceActivity> Fields();
};

// The summary of one trace.
struct Timeline {
  std::string file_path;
  std::string source_type;
  std::vector<std::string> companion_files;
  std::optional<Vendor> vendor;
  std::string gpu;
  Count rank;
  Count world_size;
  Count kernel_launches;
  Count kernel_names;
  Figure kernel_time_us;
  Figure busy_us;
  Figure span_us;
  Count copies;
  Figure copy_time_us;
  Count uncorrelated_launches;
  Count lost_events;
  std::optional<bool> complete;
  std::optional<std::vector<CategoryTime>> categories;
  std::optional<std::vector<DeviceTime>> devices;
  std::optional<std::vector<IdleGap>> gaps;
  std::optional<std::vector<OperatorTime>> operators;
  std::vector<std::string> notes;

  TimedKernelList kernels;  // Most time first.
  std::vector<Finding> findings;
  std::optional<TraceActivity> activity;      // For pictures. Not saved.
  std::vector<OperatorCalls> operator_calls;  // For rooflines. Not saved.

  double SumOverDevices(double DeviceTime::* time_us) const;

  // Without `kernels`, which ReportedTimeline adds.
  static RecordFields<Timeline> Fields();
};

using TimelineList = std::vector<std::unique_ptr<Timeline>>;

// The times are sums over the devices of the rank's trace.
struct RankTime {
  int64_t rank = 0;
  std::string file_path;
  int64_t kernel_launches = 0;
  double span_us = 0;
  double compute_us = 0;
  double communication_us = 0;
  double exposed_communication_us = 0;
  double idle_us = 0;

  static RecordFields<RankTime> Fields();
};

// The traces of one distributed job.
struct RankTable {
  std::vector<RankTime> ranks;
  Count straggler;
  std::string explanation;

  static RecordFields<RankTable> Fields();
};

}  // namespace kw

#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/launch.h"

namespace kw {

// All launches of one kernel in a trace. timeline_fields.cc describes each member, here and below.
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
  Value operators;

  Count launch_sizes;
  Count grid_size;
  Count block_size;
  Count registers_per_thread;
  Count shared_bytes;

  std::string match;
  Value kernel_indexes;
  Count spills;
  Count occupancy;
  Figure occupancy_pct;
  std::string occupancy_limiter;
  std::string occupancy_next_step;
  std::string bottleneck;
  Value code_findings;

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
  Value categories;
  Value devices;
  Value gaps;
  Value operators;
  std::vector<std::string> notes;

  TimedKernelList kernels;  // Most time first.
  std::vector<Finding> findings;
  Value activity;  // For pictures: each device's busy share and leading category, in equal slices.
                   // Not saved.
  std::vector<OperatorCalls> operator_calls;  // For rooflines. Not saved.

  static RecordFields<Timeline> Fields();
};

using TimelineList = std::vector<std::unique_ptr<Timeline>>;

// The traces of one distributed job.
struct RankTable {
  Value::List ranks;
  Count straggler;
  std::string explanation;
};

}  // namespace kw

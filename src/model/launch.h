#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/field.h"
#include "model/finding.h"
#include "model/kernel.h"

namespace kw {

// How near measured work came to its roofline. Launches and traced kernels both have these fields.
struct Attainment {
  Figure flops;
  Figure bytes_moved;
  std::string compute_dtype;
  Figure modelled_us;
  Figure ideal_us;
  Figure attainment_pct;
  std::string roofline_bound;
  std::optional<bool> roofline_estimate_capped;
};

// One profiled launch of a kernel. launch_fields.cc describes each member.
struct Launch : Attainment {
  Count index;
  std::string file_path;
  std::string kernel_name;
  std::string function_name;
  std::string mangled_name;
  std::optional<Vendor> vendor;
  std::string source_type;
  std::string gpu;
  std::string architecture;
  Count sm_count;
  Count launch_id;
  Count invocations;

  Figure duration_us;
  Count grid_size;
  Count block_size;
  Count registers_per_thread;
  Count shared_bytes;
  Count scratch_bytes;
  Count wave_size;
  Figure waves_per_sm;
  Figure achieved_occupancy_pct;
  Figure theoretical_occupancy_pct;
  std::string occupancy_limiter;
  Value occupancy_limits;

  Figure compute_throughput_pct;
  Figure memory_throughput_pct;
  Figure dram_throughput_pct;
  Figure l1_throughput_pct;
  Figure l2_throughput_pct;
  Figure matrix_throughput_pct;
  std::string busiest_pipe;
  Figure l1_hit_rate_pct;
  Figure l2_hit_rate_pct;
  Count dram_read_bytes;
  Count dram_write_bytes;
  Value flops_by_type;
  Value stall_reasons;

  Figure excess_global_access_pct;
  Figure bank_conflict_pct;
  Figure active_threads_pct;
  Figure local_traffic_pct;

  Figure estimated_speedup_pct;
  Value recommendations;
  Value hot_instructions;
  Value hot_lines;
  Value metrics;

  std::string bottleneck;
  std::string diagnosis;
  std::vector<std::string> may_help;
  std::vector<std::string> will_not_help;
  std::vector<std::string> missing_sections;
  std::vector<std::string> notes;
  std::vector<Finding> findings;

  std::string match;
  Value kernel_indexes;
  Value code_findings;

  // Adds source lines and instruction texts to the hot spots, which is slow. May be empty.
  std::function<void(Launch&)> locate_hot_spots;

  static RecordFields<Launch> Fields();

  bool is_nvidia() const { return vendor == Vendor::kNvidia; }
};

using LaunchList = std::vector<std::unique_ptr<Launch>>;

// Whether no arithmetic unit can be busier than the figures show. AMD counts its matrix unit apart.
bool KnowsCompute(const Launch& launch);

// The launches of one kernel in one file.
struct LaunchGroup {
  std::vector<const Launch*> launches;  // In report order.
  const Launch* typical = nullptr;      // The median launch of the size that takes most time.
  int64_t count = 0;
  int64_t sizes = 0;  // Distinct grids and blocks.
  Figure total_us;
  Figure mean_us;
  Figure min_us;
  Figure max_us;
  Figure stddev_us;
  Figure share_pct;  // Of its file's time.
};

// Most time first. With `by_size`, each grid and block size is a group of its own.
std::vector<LaunchGroup> GroupLaunches(const LaunchList& launches, bool by_size = false);

}  // namespace kw

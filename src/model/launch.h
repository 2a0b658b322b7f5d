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

// What holds a launch back. findings/diagnosis.cc decides it.
enum class Bottleneck : uint8_t { kUnderfill, kOccupancy, kMemory, kCompute, kLatency, kNone };
template <>
inline constexpr auto kEnumNames<Bottleneck> =
    Names("underfill", "occupancy", "memory", "compute", "latency", "none");

// How many different compiled kernels among the inputs a measured kernel may be.
enum class CodeMatch : uint8_t { kUnique, kAmbiguous, kNone };
template <>
inline constexpr auto kEnumNames<CodeMatch> = Names("unique", "ambiguous", "none");

// Percentages of warp time by the profiler's name for the reason, largest first.
using StallShares = KeyedList<double>;

// The blocks for each SM that each resource allows.
struct BlockLimits {
  Count warps;
  Count blocks;
  Count barriers;
  Count registers;
  Count shared_memory;

  // `limiter` is a value of `occupancy_limiter`.
  Count Of(std::string_view limiter) const;

  static RecordFields<BlockLimits> Fields();
};

enum class AdviceKind : uint8_t { kInfo, kWarning, kError, kOptimization };
template <>
inline constexpr auto kEnumNames<AdviceKind> = Names("info", "warning", "error", "optimization");

enum class SpeedupScope : uint8_t {
  kGlobal,  // Of the launch's time.
  kLocal,   // Of one unit's work.
};
template <>
inline constexpr auto kEnumNames<SpeedupScope> = Names("global", "local");

// One result of one of Nsight Compute's own rules.
struct ProfilerAdvice {
  std::string rule;
  std::string section;
  std::optional<AdviceKind> kind;
  std::string message;
  Figure speedup_pct;
  std::optional<SpeedupScope> speedup_scope;

  static RecordFields<ProfilerAdvice> Fields();
};

// How often the warp sampler found a launch's warps at one place.
struct WarpSamples {
  Count samples;
  Figure share_pct;
  std::optional<StallShares> stall_reasons;

  static RecordFields<WarpSamples> Fields();
};

struct HotInstruction {
  Count offset;
  std::string text;
  std::string source;
  WarpSamples sampled;

  static RecordFields<HotInstruction> Fields();
};

struct HotLine {
  std::string source;
  std::string text;
  WarpSamples sampled;

  static RecordFields<HotLine> Fields();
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
  std::optional<BlockLimits> occupancy_limits;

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
  std::optional<KeyedList<double>> flops_by_type;
  std::optional<StallShares> stall_reasons;

  Figure excess_global_access_pct;
  Figure bank_conflict_pct;
  Figure active_threads_pct;
  Figure local_traffic_pct;

  Figure estimated_speedup_pct;
  std::optional<std::vector<ProfilerAdvice>> recommendations;
  std::optional<std::vector<HotInstruction>> hot_instructions;
  std::optional<std::vector<HotLine>> hot_lines;
  Value metrics;

  std::optional<Bottleneck> bottleneck;
  std::string diagnosis;
  std::vector<std::string> may_help;
  std::vector<std::string> will_not_help;
  std::vector<std::string> missing_sections;
  std::vector<std::string> notes;
  std::vector<Finding> findings;

  std::optional<CodeMatch> match;
  std::optional<std::vector<int64_t>> kernel_indexes;
  std::optional<std::vector<Finding>> code_findings;

  // Adds source lines and instruction texts to the hot spots, which is slow. May be empty.
  std::function<void(Launch&)> locate_hot_spots;

  static RecordFields<Launch> Fields();

  bool is_nvidia() const { return vendor == Vendor::kNvidia; }
  std::vector<std::string> finding_ids() const {
    return FindingIds(findings, KnownItems(code_findings));
  }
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

  std::vector<Count> launch_indexes() const;

  static RecordFields<LaunchGroup> Fields();
};

// Most time first. With `by_size`, each grid and block size is a group of its own.
std::vector<LaunchGroup> GroupLaunches(const LaunchList& launches, bool by_size = false);

}  // namespace kw

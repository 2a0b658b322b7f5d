// `roofline kernels`: rooflines of single kernels, from a trace's shapes, a report's counters or a
// store's rows. kernels_fields.cc describes each member of the result.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "roofline/attainment.h"
#include "roofline/snapshot.h"
#include "roofline/store/store.h"

namespace kw {

// Where a kernel's FLOPs and bytes are known from.
enum class WorkSource : uint8_t { kShapes, kCounters, kStore };
template <>
inline constexpr auto kEnumNames<WorkSource> = Names("shapes", "counters", "store");

struct KernelRoofline {
  std::string kernel_name;
  std::string category;
  double count = 0;
  Figure total_us;
  Figure modelled_us;
  Figure ideal_us;
  Figure saving_us;
  Figure attainment_pct;
  std::optional<Roof> roofline_bound;
  Figure flops;
  Figure bytes_moved;
  Figure arithmetic_intensity;
  Figure achieved_tflops;
  std::optional<bool> roofline_estimate_capped;
  std::optional<WorkSource> source;

  static RecordFields<KernelRoofline> Fields();
};

struct TraceRoofline {
  // What a snapshot says of this trace.
  TracedRun AsTracedRun() const;

  std::string file_path;
  std::string gpu;
  Convention convention = Convention::kAchievable;
  Figure bandwidth_gb_s;
  PeakTflops peak_tflops;
  Figure kernel_time_us;
  Figure ideal_us;
  Figure unmodelled_pct;
  Figure efficiency_pct;
  Figure end_to_end_efficiency_pct;
  Figure compute_pct;
  Figure communication_pct;
  Figure idle_pct;
  std::vector<KernelRoofline> kernels;

  static RecordFields<TraceRoofline> Fields();
};

struct KernelsRequest {
  std::optional<Gpu> gpu;  // Otherwise the one that the input names.
  Convention convention = Convention::kAchievable;
  StoreOptions store;
};

// For a report of one trace, or of launches on one GPU.
Result<TraceRoofline> RunKernelRoofline(const KernelsRequest& request, Report& report,
                                        Messages& messages);

}  // namespace kw

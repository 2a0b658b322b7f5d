#include "roofline/attainment.h"

#include <map>

#include "roofline/numbers.h"
#include "roofline/operator_cost.h"

namespace kw {
namespace {

// What all the modelled launches of one traced kernel add up to.
struct KernelWork {
  double launches = 0;
  double flops = 0;
  double read_bytes = 0;
  double write_bytes = 0;
  double measured_us = 0;
  double ideal_us = 0;
  double compute_bound_us = 0;  // The part of `ideal_us` from calls that compute limits.
  bool is_capped = false;       // Some launches beat their roofline.
  Dtype type = Dtype::kFp32;
};
using WorkByKernel = std::map<std::string_view, KernelWork>;

// A trace gives shapes for operators and times for kernels, and an operator may launch several
// kernels. They share its work in proportion to their time. If 10 calls of a matmul spend 900 µs in
// a GEMM and 100 µs in a reduction, the GEMM gets the work of 9 calls, and the reduction that of 1.
void ShareWork(const OperatorCalls& calls, const Peaks& peaks, WorkByKernel& work_by_kernel) {
  const std::optional<OperatorCost> cost = CostOf(calls);
  if (!cost || calls.total_us <= 0) return;
  const double peak_flops =
      cost->uses_matrix_unit ? KernelMatrixFlops(peaks, cost->type) : peaks.vector_flops;
  if (cost->uses_matrix_unit && peak_flops == 0) return;
  const IdealTime one_call{
      .compute_us = MicrosecondsFor(cost->flops, peak_flops),
      .memory_us = MicrosecondsFor(cost->read_bytes + cost->write_bytes, peaks.bandwidth)};

  for (const OperatorCalls::Part& part : calls.kernels) {
    const double calls_worth = AsDouble(calls.calls) * part.total_us / calls.total_us;
    const double uncapped_us = calls_worth * one_call.us();
    const double ideal_us = std::min(uncapped_us, part.total_us);
    KernelWork& work = work_by_kernel[part.kernel_name];
    work.launches += AsDouble(part.count);
    work.flops += calls_worth * cost->flops;
    work.read_bytes += calls_worth * cost->read_bytes;
    work.write_bytes += calls_worth * cost->write_bytes;
    work.measured_us += part.total_us;
    work.ideal_us += ideal_us;
    if (one_call.Bound() == Roof::kCompute) work.compute_bound_us += ideal_us;
    if (uncapped_us > part.total_us) work.is_capped = true;
    work.type = cost->type;
  }
}

void SetFromShapes(Timeline& timeline, const Peaks& peaks) {
  WorkByKernel work_by_kernel;
  for (const OperatorCalls& calls : timeline.operator_calls)
    ShareWork(calls, peaks, work_by_kernel);
  for (const auto& kernel : timeline.kernels) {
    const KernelWork& work = work_by_kernel[kernel->kernel_name];
    if (work.measured_us <= 0) continue;
    const bool is_mostly_compute = 2 * work.compute_bound_us > work.ideal_us;
    SetTimes(work.ideal_us, work.measured_us, is_mostly_compute ? Roof::kCompute : Roof::kMemory,
             *kernel);
    kernel->roofline_estimate_capped = work.is_capped;
    kernel->flops = std::round(work.flops / work.launches);
    kernel->bytes_moved = std::round((work.read_bytes + work.write_bytes) / work.launches);
    kernel->compute_dtype = NameOf(work.type);
    kernel->achieved_tflops = Rounded(work.flops / work.measured_us / 1e6, 6);
  }
}

// What a launch's counters say of its arithmetic.
struct CountedFlops {
  double flops = 0;
  double slowest_type_us = 0;  // Each type has its own unit, so their times overlap.
  bool has_peaks = true;       // For every type. There is none for fp64.
};

std::optional<CountedFlops> CountFlops(const Launch& launch, const Peaks& peaks) {
  if (!launch.flops_by_type) return std::nullopt;
  CountedFlops counted;
  for (const auto& [type, flops] : *launch.flops_by_type) {
    counted.flops += flops;
    const std::optional<Storage> storage = ParseStorage(type);
    if (!storage) {
      counted.has_peaks = false;
      continue;
    }
    const double peak_flops =
        type == "fp32" ? peaks.vector_flops : KernelMatrixFlops(peaks, storage->type);
    counted.slowest_type_us = std::max(counted.slowest_type_us, MicrosecondsFor(flops, peak_flops));
  }
  return counted;
}

// Memory's time is from the DRAM bytes. Arithmetic's is the longer of two: the counted FLOPs over
// their peaks, and the time for which the profiler saw the units busy. The second is needed because
// counters leave out some types and matrix instructions.
void SetFromCounters(Launch& launch, const Peaks& peaks) {
  constexpr double kMostlyBusyPct = 60;
  if (!launch.dram_read_bytes || !launch.dram_write_bytes || !KnownAbove(launch.duration_us, 0))
    return;
  launch.bytes_moved = AsDouble(*launch.dram_read_bytes + *launch.dram_write_bytes);

  const std::optional<CountedFlops> counted = CountFlops(launch, peaks);
  double busy_pct = launch.matrix_throughput_pct.value_or(0);
  if (!counted || !counted->has_peaks) {
    busy_pct = std::max(busy_pct, launch.compute_throughput_pct.value_or(0));
    // With only the memory side known, a busy GEMM would seem to reach nothing. An uncounted matrix
    // unit may be the limit, unless another unit is busy most of the time.
    const bool knows_limit = KnowsCompute(launch) || KnownAbove(launch.matrix_throughput_pct, 0) ||
                             busy_pct > kMostlyBusyPct;
    if (!knows_limit) return;
  }
  IdealTime ideal{.compute_us = *launch.duration_us * busy_pct / 100,
                  .memory_us = MicrosecondsFor(*launch.bytes_moved, peaks.bandwidth)};
  if (counted) {
    ideal.compute_us = std::max(ideal.compute_us, counted->slowest_type_us);
    launch.flops = counted->flops;
  }
  const Roof bound = ideal.compute_us > 0 ? ideal.Bound() : Roof::kMemory;
  SetTimes(ideal.us(), *launch.duration_us, bound, launch);
}

}  // namespace

double KernelMatrixFlops(const Peaks& peaks, Dtype type) {
  return peaks.MatrixRate(type == Dtype::kFp32 ? Dtype::kTf32 : type).flops;
}

void SetTimes(double ideal_us, double measured_us, Roof bound, Attainment& record) {
  record.roofline_bound = NameOf(bound);
  record.roofline_estimate_capped = ideal_us > measured_us;
  record.ideal_us = Rounded(std::min(ideal_us, measured_us), 3);
  record.modelled_us = Rounded(measured_us, 3);
  record.attainment_pct = Rounded(100 * std::min(ideal_us / measured_us, 1.0), 2);
}

void SetAttainment(Report& report,
                   const std::function<const Peaks*(const std::string&)>& peaks_for) {
  for (const auto& timeline : report.timelines) {
    if (timeline->operator_calls.empty()) continue;
    const Peaks* peaks = peaks_for(timeline->gpu);
    if (peaks != nullptr && peaks->bandwidth > 0) SetFromShapes(*timeline, *peaks);
  }
  for (const auto& launch : report.launches) {
    if (!launch->dram_read_bytes) continue;
    const Peaks* peaks = peaks_for(launch->gpu);
    if (peaks != nullptr && peaks->bandwidth > 0) SetFromCounters(*launch, *peaks);
  }
}

}  // namespace kw

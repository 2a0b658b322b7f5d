// How near each kernel of a trace, or launch of a counter report, came to its roofline.
#pragma once

#include <algorithm>
#include <functional>
#include <string>

#include "model/report.h"
#include "roofline/peaks.h"

namespace kw {

// The least time for some work. Its arithmetic and its memory traffic overlap.
struct IdealTime {
  double us() const { return std::max(compute_us, memory_us); }
  Roof Bound() const { return compute_us >= memory_us ? Roof::kCompute : Roof::kMemory; }

  double compute_us = 0;
  double memory_us = 0;
};

// The FLOPs a second of a kernel's matrices; 0 if unknown. PyTorch may multiply fp32 matrices as
// tf32, so a bound takes that rate.
double KernelMatrixFlops(const Peaks& peaks, Dtype type);

// 0 where `per_second` is unknown.
inline double MicrosecondsFor(double amount, double per_second) {
  return per_second > 0 ? 1e6 * amount / per_second : 0;
}

// `ideal_us` and `measured_us` cover the same launches.
void SetTimes(double ideal_us, double measured_us, Roof bound, Attainment& record);

// Sets the attainment fields of each traced kernel and launch whose GPU `peaks_for` knows by its
// name.
void SetAttainment(Report& report,
                   const std::function<const Peaks*(const std::string& gpu)>& peaks_for);

}  // namespace kw

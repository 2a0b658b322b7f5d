// Findings about a whole trace.
#include "model/findings/rules.h"
#include "model/kernel_names.h"
#include "model/timeline.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Severity;
using Object = Value::Object;

// From these shares of a device's span on, the time is a finding.
constexpr double kHostLatePct = 20;
constexpr double kExposedCommunicationPct = 10;

struct DeviceShare {
  const DeviceTime* device;
  double share_pct;
};

// The device on which `time_us` is the largest share of the span, if that is at least `least_pct`.
template <typename Member>
std::optional<DeviceShare> WorstDevice(const Timeline& timeline, Member time_us, double least_pct) {
  // A share of a handful of launches says nothing about the job.
  constexpr int64_t kFewestLaunches = 10;
  std::optional<DeviceShare> worst;
  for (const DeviceTime& device : KnownItems(timeline.devices)) {
    const Figure time = device.*time_us;
    if (!time || device.span_us <= 0 || device.kernel_launches < kFewestLaunches) continue;
    const double share_pct = 100 * *time / device.span_us;
    if (share_pct >= (worst ? worst->share_pct : least_pct)) worst = {&device, share_pct};
  }
  return worst;
}

// In an incomplete trace, the work that was lost would pass for idle time, or for compute that
// never ran.
bool HasLostWork(const Timeline& timeline) { return timeline.complete == false; }

}  // namespace

std::vector<Finding> NoGpuWork(const Timeline& timeline) {
  const bool has_work =
      timeline.kernel_launches != 0 || timeline.SumOverDevices(&DeviceTime::compute_us) != 0;
  if (has_work || HasLostWork(timeline)) return {};
  Finding finding{.severity = kWarning,
                  .evidence = Object{{"kernel_launches", 0}, {"copies", timeline.copies}}};
  finding.message = KnownAbove(timeline.copies, 0) ? "The trace holds copies, but no kernels."
                                                   : "The trace holds no GPU work.";
  finding.suggestion = timeline.source_type == "kineto"
                           ? "Profile with ProfilerActivity.CUDA, over steps that run on the GPU."
                           : "Trace kernels too (nsys --trace=cuda, rocprofv3 --kernel-trace), and "
                             "analyze that file.";
  return {finding};
}

std::vector<Finding> HostBound(const Timeline& timeline) {
  const auto worst = WorstDevice(timeline, &DeviceTime::host_late_us, kHostLatePct);
  if (!worst || HasLostWork(timeline)) return {};
  return {{.severity = kWarning,
           .message = Format("Device {} is idle for {:.0f}% of its span because the host had not "
                             "yet launched the next work.",
                             worst->device->device, worst->share_pct),
           .evidence = ToObject(*worst->device),
           .suggestion = "Launch less often, with graphs, torch.compile or larger batches, and "
                         "look for synchronisation or data loading at the largest gaps. Profilers "
                         "slow the host too, most with stacks and shapes on."}};
}

std::vector<Finding> ExposedCommunication(const Timeline& timeline) {
  const auto worst =
      WorstDevice(timeline, &DeviceTime::exposed_communication_us, kExposedCommunicationPct);
  if (!worst || HasLostWork(timeline)) return {};
  return {{.severity = kWarning,
           .message = Format("Device {} spends {:.0f}% of its span in communication with no "
                             "compute beside it. That includes waiting for other ranks.",
                             worst->device->device, worst->share_pct),
           .evidence = ToObject(*worst->device),
           .suggestion = "Analyze all ranks together to find a straggler. If there is none, "
                         "overlap the collectives with compute, or send less."}};
}

std::vector<Finding> SuspectDurations(const Timeline& timeline) {
  std::vector<Finding> findings;
  for (const auto& kernel : timeline.kernels) {
    if (!KnownAbove(kernel->suspect_launches, 0)) continue;
    findings.push_back(
        {.severity = kWarning,
         .message = Format("{} of {} far outlasted the next kernel on the same stream. That is "
                           "most likely the profiler's fault, and it inflates the totals.",
                           Counted(*kernel->suspect_launches, "launch", "launches"),
                           FunctionName(kernel->kernel_name)),
         .evidence = Object{{"kernel_name", kernel->kernel_name},
                            {"count", kernel->suspect_launches},
                            {"max_us", kernel->max_us},
                            {"p50_us", kernel->p50_us}},
         .suggestion = "Go by its median, or trace again."});
  }
  return findings;
}

}  // namespace kw

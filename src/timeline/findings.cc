#include "timeline/findings.h"

#include <array>

#include "model/kernel_names.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {
namespace {

using enum Severity;
using Object = Value::Object;

constexpr auto kKinds = std::to_array<FindingInfo>({
    {"no_gpu_work", "A complete trace holds no kernels."},
    {"host_bound", "A device waits for the host's launches for a fifth or more of its span."},
    {"exposed_communication",
     "Communication with no compute beside it takes a tenth or more of a device's span."},
    {"suspect_duration",
     "A kernel outlasts the next one on its stream by over 1 ms and half its own length."},
});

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

void AddSuspectDurations(Timeline& timeline) {
  for (const auto& kernel : timeline.kernels) {
    if (!KnownAbove(kernel->suspect_launches, 0)) continue;
    AddFinding(timeline.findings,
               {"suspect_duration", kWarning,
                Format("{} of {} far outlasted the next kernel on the same stream. That is most "
                       "likely the profiler's fault, and it inflates the totals.",
                       Counted(*kernel->suspect_launches, "launch", "launches"),
                       FunctionName(kernel->kernel_name)),
                Object{{"kernel_name", kernel->kernel_name},
                       {"count", kernel->suspect_launches},
                       {"max_us", kernel->max_us},
                       {"p50_us", kernel->p50_us}},
                "Go by its median, or trace again."});
  }
}

}  // namespace

void SetFindings(Timeline& timeline) {
  timeline.findings.clear();
  // The work that was lost would pass for idle time, or for compute that never ran.
  if (timeline.complete == false) return AddSuspectDurations(timeline);
  if (timeline.kernel_launches == 0 && timeline.SumOverDevices(&DeviceTime::compute_us) == 0) {
    AddFinding(timeline.findings,
               {"no_gpu_work", kWarning,
                timeline.copies > 0 ? "The trace holds copies, but no kernels."
                                    : "The trace holds no GPU work.",
                Object{{"kernel_launches", 0}, {"copies", timeline.copies}},
                timeline.source_type == "kineto"
                    ? "Profile with ProfilerActivity.CUDA, over steps that run on the GPU."
                    : "Trace kernels too (nsys --trace=cuda, rocprofv3 --kernel-trace), and "
                      "analyze that file."});
  }
  if (const auto worst = WorstDevice(timeline, &DeviceTime::host_late_us, kHostLatePct)) {
    const DeviceTime& device = *worst->device;
    AddFinding(timeline.findings,
               {"host_bound", kWarning,
                Format("Device {} is idle for {:.0f}% of its span because the host had not yet "
                       "launched the next work.",
                       device.device, worst->share_pct),
                ToObject(device),
                "Launch less often, with graphs, torch.compile or larger batches, and look for "
                "synchronisation or data loading at the largest gaps. Profilers slow the host too, "
                "most with stacks and shapes on."});
  }
  if (const auto worst =
          WorstDevice(timeline, &DeviceTime::exposed_communication_us, kExposedCommunicationPct)) {
    const DeviceTime& device = *worst->device;
    AddFinding(
        timeline.findings,
        {"exposed_communication", kWarning,
         Format("Device {} spends {:.0f}% of its span in communication with no compute beside it. "
                "That includes waiting for other ranks.",
                device.device, worst->share_pct),
         ToObject(device),
         "Analyze all ranks together to find a straggler. If there is "
         "none, overlap the collectives with compute, or send less."});
  }
  AddSuspectDurations(timeline);
}

std::span<const FindingInfo> TimelineFindingKinds() { return kKinds; }

}  // namespace kw

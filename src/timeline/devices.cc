// One pass over the events in order of their start. A device's span divides with no remainder:
//
//   span = compute + exposed communication + exposed copies + idle
//
// where each is a union of intervals, and "exposed" is what nothing before it in that list covers.
// With compute from 0 to 4, a collective from 3 to 6, and a copy from 8 to 9, the span of 9 is
// 4 + 2 + 1 + 2.
#include "timeline/devices.h"

#include <algorithm>
#include <tuple>

#include "support/text.h"
#include "timeline/categories.h"

namespace kw {
namespace {

constexpr size_t kMaxGaps = 10;

// The length of the union of intervals that arrive in order of their start.
struct Union {
  void Add(const GpuEvent& event) {
    length += std::max(event.end, end) - std::max(event.start, end);
    end = std::max(end, event.end);
  }
  int64_t length = 0;
  int64_t end = INT64_MIN;
};

struct Device {
  int64_t first_start = 0;
  int64_t launches = 0;
  Union anything;
  Union kernels;  // Compute and communication, without copies.
  Union compute;
  Union communication;
  const GpuEvent* last_to_end = nullptr;
  Count host_late;  // Empty until some gap has a launch call to judge by.
  std::map<std::pair<Count, int64_t>, const GpuEvent*> last_on_stream;
};

struct Gap {
  const GpuEvent* previous;
  const GpuEvent* next;
  std::optional<bool> host_late;

  int64_t length() const { return next->start - previous->end; }
};

// Kernels on one stream may overlap a little, with dependent launches, but not by milliseconds.
bool Overruns(const GpuEvent& kernel, const GpuEvent& next) {
  constexpr int64_t kMillisecond = 1'000'000;
  return kernel.end - next.end > std::max(kMillisecond, (kernel.end - kernel.start) / 2);
}

class Sweep {
 public:
  Sweep(const Trace& trace, const Attribution& attribution,
        const std::vector<std::string_view>& categories)
      : trace_(trace),
        attribution_(attribution),
        categories_(categories),
        suspects_(categories.size()) {}

  void Add(const GpuEvent& event) {
    const Site& site = trace_.sites[event.site];
    Device& device = devices_[site.device];
    if (device.last_to_end == nullptr)
      device.first_start = event.start;
    else if (event.start > device.last_to_end->end)
      AddGap(device, event);
    if (event.end > device.anything.end) device.last_to_end = &event;
    device.anything.Add(event);
    anything_.Add(event);
    if (site.work == Work::kCopy) return;
    device.kernels.Add(event);
    if (categories_[site.name] == kCommunication)
      device.communication.Add(event);
    else
      device.compute.Add(event);
    if (!site.is_kernel()) return;
    ++device.launches;
    kernels_.Add(event);
    const GpuEvent*& previous = device.last_on_stream[{site.process, site.stream}];
    if (previous != nullptr && Overruns(*previous, event))
      ++suspects_[trace_.sites[previous->site].name];
    previous = &event;
  }

  std::vector<int64_t> Report(Timeline& summary) {
    const int64_t origin = trace_.events.empty() ? 0 : trace_.events.front().start;
    summary.busy_us = Microseconds(kernels_.length);
    summary.span_us = trace_.events.empty() ? 0 : Microseconds(anything_.end - origin);
    std::vector<DeviceTime>& devices = summary.devices.emplace();
    devices.reserve(devices_.size());
    for (const auto& [id, device] : devices_) devices.push_back(Describe(id, device));
    std::vector<IdleGap>& gaps = summary.gaps.emplace();
    gaps.reserve(gaps_.size());
    for (const Gap& gap : gaps_) gaps.push_back(Describe(gap, origin));
    return std::move(suspects_);
  }

 private:
  // The host was late if it had not finished the launch for most of the gap. A blocking copy's call
  // ends after the copy, so there only its start says anything.
  std::optional<bool> WasHostLate(const Gap& gap) const {
    const HostCall* call = attribution_.CallOf(*gap.next);
    if (call == nullptr) return std::nullopt;
    const int64_t issued =
        trace_.sites[gap.next->site].work == Work::kCopy ? call->start : call->end;
    return call->start >= gap.previous->end || issued > gap.previous->end + (gap.length() / 2);
  }

  void AddGap(Device& device, const GpuEvent& next) {
    Gap gap{device.last_to_end, &next};
    gap.host_late = WasHostLate(gap);
    if (gap.host_late.has_value())
      device.host_late = device.host_late.value_or(0) + (*gap.host_late ? gap.length() : 0);
    if (gaps_.size() == kMaxGaps && gap.length() <= gaps_.back().length()) return;
    gaps_.insert(std::ranges::upper_bound(gaps_, gap.length(), std::greater(), &Gap::length), gap);
    if (gaps_.size() > kMaxGaps) gaps_.pop_back();
  }

  DeviceTime Describe(int64_t id, const Device& device) const {
    const int64_t span = device.anything.end - device.first_start;
    DeviceTime time{
        .device = id,
        .kernel_launches = device.launches,
        .span_us = Microseconds(span),
        .busy_us = Microseconds(device.kernels.length),
        .compute_us = Microseconds(device.compute.length),
        .communication_us = Microseconds(device.communication.length),
        .exposed_communication_us = Microseconds(device.kernels.length - device.compute.length),
        .exposed_copy_us = Microseconds(device.anything.length - device.kernels.length),
        .idle_us = Microseconds(span - device.anything.length)};
    const auto info = trace_.devices.find(id);
    if (info != trace_.devices.end()) time.gpu = info->second.name;
    if (device.host_late) time.host_late_us = Microseconds(*device.host_late);
    return time;
  }

  IdleGap Describe(const Gap& gap, int64_t origin) const {
    const Site& previous = trace_.sites[gap.previous->site];
    const Site& next = trace_.sites[gap.next->site];
    IdleGap idle{.device = next.device,
                 .start_us = Microseconds(gap.previous->end - origin),
                 .duration_us = Microseconds(gap.length()),
                 .after = trace_.texts[previous.name],
                 .before = trace_.texts[next.name],
                 .host_late = gap.host_late};
    if (gap.next->cause != kNoId)
      idle.operator_name = trace_.texts[trace_.ranges[gap.next->cause].name];
    return idle;
  }

  const Trace& trace_;
  const Attribution& attribution_;
  const std::vector<std::string_view>& categories_;
  std::vector<int64_t> suspects_;
  std::map<int64_t, Device> devices_;
  std::vector<Gap> gaps_;  // The longest, in order.
  Union anything_;
  Union kernels_;
};

}  // namespace

std::vector<int64_t> SummariseDevices(Trace& trace, const Attribution& attribution,
                                      const std::vector<std::string_view>& categories) {
  std::ranges::sort(trace.events, {}, [](const GpuEvent& event) {
    return std::tuple(event.start, event.end, event.site, event.correlation);
  });
  Sweep sweep(trace, attribution, categories);
  for (const GpuEvent& event : trace.events) sweep.Add(event);
  return sweep.Report(trace.summary);
}

}  // namespace kw

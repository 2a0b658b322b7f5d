#include "timeline/activity.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace kw {
namespace {

constexpr int kSlices = 400;
constexpr size_t kMaxDevices = 64;

// For each slice, the work in it, where 1 is the slice's whole length.
using Slices = std::array<double, kSlices>;

struct TimeAxis {
  int64_t start_ns;
  double span_ns;

  // Work from 1.5 to 3.25 slices adds 0.5 to slice 1, 1 to slice 2 and 0.25 to slice 3.
  void Add(int64_t from_ns, int64_t to_ns, Slices& slices) const {
    const double from = kSlices * static_cast<double>(from_ns - start_ns) / span_ns;
    const double to = kSlices * static_cast<double>(to_ns - start_ns) / span_ns;
    for (auto slice = static_cast<int>(from); slice < to && slice < kSlices; ++slice)
      slices[slice] += std::min<double>(to, slice + 1) - std::max<double>(from, slice);
  }
};

struct DeviceSlices {
  std::map<std::string_view, Slices> by_category;

  // Work that overlaps keeps a device busy only once.
  Slices busy{};
  int64_t busy_until_ns = INT64_MIN;
};

DeviceActivity Describe(int64_t id, const DeviceSlices& device) {
  DeviceActivity activity{.device = id};
  activity.busy_pct.reserve(kSlices);
  activity.leading_category.reserve(kSlices);
  for (int slice = 0; slice < kSlices; ++slice) {
    const double busy = std::min(device.busy[slice], 1.0);
    activity.busy_pct.push_back(static_cast<int>(std::ceil(100 * busy)));
    const auto work_in_slice = [&](const auto& category) { return category.second[slice]; };
    const auto leader = std::ranges::max_element(device.by_category, {}, work_in_slice);
    activity.leading_category.push_back(leader->first);
  }
  return activity;
}

}  // namespace

std::optional<TraceActivity> ActivityOf(const Trace& trace,
                                        const std::vector<std::string_view>& categories) {
  if (trace.events.empty()) return std::nullopt;
  const int64_t start = trace.events.front().start;
  const int64_t end = std::ranges::max(trace.events, {}, &GpuEvent::end).end;
  const TimeAxis axis{.start_ns = start,
                      .span_ns = static_cast<double>(std::max<int64_t>(end - start, 1))};

  // Each site's slices are looked up once, because there are far more events than sites.
  struct Destination {
    DeviceSlices* device = nullptr;  // Null for a device that is not shown.
    Slices* category = nullptr;
  };
  std::map<int64_t, DeviceSlices> devices;
  std::vector<Destination> by_site(trace.sites.size());
  for (Id id = 0; id < trace.sites.size(); ++id) {
    const Site& site = trace.sites[id];
    if (devices.size() == kMaxDevices && !devices.contains(site.device)) continue;
    DeviceSlices& device = devices[site.device];
    by_site[id] = {.device = &device, .category = &device.by_category[categories[site.name]]};
  }

  for (const GpuEvent& event : trace.events) {
    const auto [device, category] = by_site[event.site];
    if (device == nullptr) continue;
    axis.Add(event.start, event.end, *category);
    if (event.end <= device->busy_until_ns) continue;
    axis.Add(std::max(event.start, device->busy_until_ns), event.end, device->busy);
    device->busy_until_ns = event.end;
  }

  TraceActivity activity{.span_us = axis.span_ns / 1000};
  activity.devices.reserve(devices.size());
  for (const auto& [id, device] : devices) activity.devices.push_back(Describe(id, device));
  return activity;
}

}  // namespace kw

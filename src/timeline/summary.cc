// From a trace's events to its totals by kernel, category and operator.
#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>
#include <tuple>

#include "input/assumed_gpu.h"
#include "input/rocprof/files.h"
#include "model/kernel_names.h"
#include "support/arithmetic.h"
#include "support/files.h"
#include "support/text.h"
#include "timeline/activity.h"
#include "timeline/attribution.h"
#include "timeline/categories.h"
#include "timeline/devices.h"

namespace kw {
namespace {

constexpr Id kEmptyText = 0;

struct Total {
  void Add(const GpuEvent& event) {
    ++count;
    // Saturating, because a damaged trace can hold a million events of a day each.
    nanoseconds = std::min(nanoseconds + (event.end - event.start), int64_t{1} << 62);
  }
  int64_t count = 0;
  int64_t nanoseconds = 0;
};

template <typename Key>
std::vector<std::pair<Key, Total>> MostTimeFirst(const std::map<Key, Total>& totals) {
  std::vector<std::pair<Key, Total>> sorted(totals.begin(), totals.end());
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const auto& entry) { return entry.second.nanoseconds; });
  return sorted;
}

double Share(int64_t part, int64_t whole) {
  return whole > 0 ? Rounded(100 * static_cast<double>(part) / static_cast<double>(whole), 2) : 0;
}

// An operator with the arguments of one of its calls. Both are ids of texts.
struct OperatorKey {
  Id name = kEmptyText;
  Id arguments = kEmptyText;  // Its shapes, and perhaps its types and values.
  auto operator<=>(const OperatorKey&) const = default;
};

// All launches of one name.
struct NameTotals {
  Total total;
  std::map<OperatorKey, Total> by_operator;
};

class Summariser {
 public:
  explicit Summariser(Trace& trace)
      : trace_(trace), attribution_(trace), categories_(trace.texts.size()) {}

  void Run() {
    AddUpNames();
    const std::vector<int64_t> suspects = SummariseDevices(trace_, attribution_, categories_);
    SetCategories();
    SetOperators();
    SetOperatorCalls();
    trace_.summary.activity = ActivityOf(trace_, categories_);
    SetKernels(suspects);
  }

 private:
  // The event must have a cause.
  OperatorKey CauseOf(const GpuEvent& event) const {
    const HostRange& range = trace_.ranges[event.cause];
    return {.name = range.name, .arguments = range.shapes};
  }

  void AddUpNames() {
    Total copies;
    int64_t uncorrelated = 0;
    for (const GpuEvent& event : trace_.events) {
      const Site& site = trace_.sites[event.site];
      if (!site.is_kernel()) {
        categories_[site.name] = site.work == Work::kCopy ? kCopies : kGraphs;
        if (site.work == Work::kCopy) copies.Add(event);
        continue;
      }
      kernels_.Add(event);
      NameTotals& totals = names_[site.name];
      totals.total.Add(event);
      if (event.cause != kNoId) totals.by_operator[CauseOf(event)].Add(event);
      if (attribution_.CallOf(event) == nullptr) ++uncorrelated;
    }
    for (const auto& [name, totals] : names_) {
      Id leading_operator = kEmptyText;
      if (!totals.by_operator.empty())
        leading_operator = MostTimeFirst(totals.by_operator).front().first.name;
      categories_[name] = CategoryOf(trace_.texts[name], trace_.texts[leading_operator]);
    }
    Timeline& summary = trace_.summary;
    summary.kernel_launches = kernels_.count;
    summary.kernel_names = names_.size();
    summary.kernel_time_us = Microseconds(kernels_.nanoseconds);
    summary.copies = copies.count;
    summary.copy_time_us = Microseconds(copies.nanoseconds);
    summary.uncorrelated_launches = uncorrelated;
  }

  void SetCategories() {
    std::map<std::string_view, Total> totals;
    Total whole;
    for (const GpuEvent& event : trace_.events) {
      const Site& site = trace_.sites[event.site];
      totals[site.work == Work::kCopy ? kCopies : categories_[site.name]].Add(event);
      whole.Add(event);
    }
    std::vector<CategoryTime>& categories = trace_.summary.categories.emplace();
    categories.reserve(totals.size());
    for (const auto& [category, total] : MostTimeFirst(totals))
      categories.push_back({.category = std::string(category),
                            .count = total.count,
                            .total_us = Microseconds(total.nanoseconds),
                            .share_pct = Share(total.nanoseconds, whole.nanoseconds)});
  }

  // ROCm runs some copies and fills as kernels of its own, where CUDA's are not kernels.
  bool IsProgramsKernel(Id name) const {
    return names_.contains(name) && !trace_.texts[name].starts_with("__amd_rocclr_");
  }

  int64_t KernelsAmong(const std::map<Id, Total>& by_name) const {
    int64_t count = 0;
    for (const auto& [name, total] : by_name) count += IsProgramsKernel(name) ? total.count : 0;
    return count;
  }

  // A part is named after the program's kernel with most time, or if it has none, its longest copy.
  std::vector<OperatorPart> PartsOf(const std::map<Id, Total>& by_name) const {
    std::map<std::string_view, Total> totals;
    std::map<std::string_view, int64_t> kernels;
    std::map<std::string_view, Id> leaders;
    for (const auto& [name, total] : MostTimeFirst(by_name)) {
      const std::string_view category = categories_[name];
      totals[category].count += total.count;
      totals[category].nanoseconds += total.nanoseconds;
      leaders.try_emplace(category, name);
      if (!IsProgramsKernel(name)) continue;
      if (kernels[category] == 0) leaders[category] = name;
      kernels[category] += total.count;
    }
    std::vector<OperatorPart> parts;
    parts.reserve(totals.size());
    for (const auto& [category, total] : MostTimeFirst(totals))
      parts.push_back({.category = std::string(category),
                       .count = total.count,
                       .total_us = Microseconds(total.nanoseconds),
                       .kernels = kernels[category],
                       .top_kernel = BriefName(trace_.texts[leaders[category]])});
    return parts;
  }

  void SetOperators() {
    std::map<Id, Total> totals;
    std::map<Id, std::map<Id, Total>> kernels;
    std::map<Id, int64_t> calls;
    std::vector<bool> was_counted(trace_.ranges.size());
    for (const GpuEvent& event : trace_.events) {
      const Site& site = trace_.sites[event.site];
      const Id range = event.cause == kNoId ? kNoId : attribution_.Outermost(event.cause);
      const Id name = range == kNoId ? kEmptyText : trace_.ranges[range].name;
      totals[name].Add(event);
      kernels[name][site.name].Add(event);
      if (range == kNoId || was_counted[range]) continue;
      was_counted[range] = true;
      ++calls[name];
    }
    std::vector<OperatorTime>& operators = trace_.summary.operators.emplace();
    operators.reserve(totals.size());
    for (const auto& [name, total] : MostTimeFirst(totals)) {
      operators.push_back({.name = trace_.texts[name],
                           .calls = name == kEmptyText ? Count() : Count(calls[name]),
                           .count = total.count,
                           .total_us = Microseconds(total.nanoseconds),
                           .kernels = KernelsAmong(kernels[name]),
                           .parts = PartsOf(kernels[name])});
    }
  }

  void SetOperatorCalls() {
    std::map<OperatorKey, OperatorCalls> by_arguments;
    std::vector<bool> was_counted(trace_.ranges.size());
    for (const GpuEvent& event : trace_.events) {
      if (event.cause == kNoId || was_counted[event.cause] ||
          !trace_.sites[event.site].is_kernel() || CauseOf(event).arguments == kEmptyText)
        continue;
      was_counted[event.cause] = true;
      ++by_arguments[CauseOf(event)].calls;
    }
    for (const auto& [name, totals] : names_) {
      for (const auto& [key, total] : totals.by_operator) {
        if (key.arguments == kEmptyText) continue;
        by_arguments[key].kernels.push_back(
            {trace_.texts[name], total.count, Microseconds(total.nanoseconds)});
        by_arguments[key].total_us += Microseconds(total.nanoseconds);
      }
    }
    for (auto& [key, calls] : by_arguments) {
      const std::string_view rest = After(trace_.texts[key.arguments], kArgumentSeparator);
      calls.name = trace_.texts[key.name];
      calls.shapes = Before(trace_.texts[key.arguments], kArgumentSeparator);
      calls.types = Before(rest, kArgumentSeparator);
      calls.values = After(rest, kArgumentSeparator);
      trace_.summary.operator_calls.push_back(std::move(calls));
    }
  }

  void SetOperatorsOf(const NameTotals& totals, TimedKernel& kernel) const {
    constexpr size_t kMaxOperators = 10;
    std::vector<LaunchingOperator>& operators = kernel.operators.emplace();
    for (const auto& [key, total] : MostTimeFirst(totals.by_operator)) {
      if (operators.size() == kMaxOperators) break;
      operators.push_back(
          {.name = trace_.texts[key.name],
           .shapes = std::string(Before(trace_.texts[key.arguments], kArgumentSeparator)),
           .count = total.count,
           .total_us = Microseconds(total.nanoseconds)});
    }
    if (operators.empty()) return;
    kernel.operator_name = operators.front().name;
    kernel.shapes = operators.front().shapes;
  }

  using Events = std::ranges::subrange<std::deque<GpuEvent>::iterator>;

  // Sorting puts the launches of each size in one run. The run with most time describes the kernel.
  void SetLaunchSize(const Events& events, TimedKernel& kernel) const {
    const auto size_of = [&](const GpuEvent& event) {
      const Site& site = trace_.sites[event.site];
      return std::tie(event.grid_size, site.block_size, site.registers, site.shared_bytes);
    };
    std::ranges::sort(events, {}, size_of);
    int64_t sizes = 0;
    Total run;
    int64_t most_ns = -1;
    const GpuEvent* leading = &events.front();
    for (auto event = events.begin(); event != events.end(); ++event) {
      run.Add(*event);
      const bool run_goes_on = event + 1 != events.end() && size_of(event[1]) == size_of(*event);
      if (run_goes_on) continue;
      ++sizes;
      if (run.nanoseconds > most_ns) {
        most_ns = run.nanoseconds;
        leading = &*event;
      }
      run = {};
    }
    kernel.launch_sizes = sizes;
    SetResources(*leading, kernel);
  }

  void SetResources(const GpuEvent& event, TimedKernel& kernel) const {
    const Site& site = trace_.sites[event.site];
    if (event.grid_size != kNoId) kernel.grid_size = event.grid_size;
    kernel.block_size = site.block_size;
    const DeviceInfo& device = trace_.devices[site.device];
    if (site.registers)
      kernel.registers_per_thread =
          std::llround(static_cast<double>(*site.registers) * device.register_correction);
    kernel.shared_bytes = site.shared_bytes;
    kernel.mangled_name = trace_.texts[site.mangled_name];
    kernel.architecture = device.architecture;
  }

  static void SetPercentiles(const Events& events, TimedKernel& kernel) {
    const auto duration = [](const GpuEvent& event) { return event.end - event.start; };
    const auto percentile = [&](int64_t percent) {
      const auto nth =
          events.begin() + std::max<int64_t>(DivideCeil(std::ssize(events) * percent, 100) - 1, 0);
      std::ranges::nth_element(events, nth, {}, duration);
      return Microseconds(duration(*nth));
    };
    kernel.min_us = percentile(0);
    kernel.p50_us = percentile(50);
    kernel.p90_us = percentile(90);
    kernel.p99_us = percentile(99);
    kernel.max_us = percentile(100);
  }

  // Rearranges the events in place, because a copy of their durations would be large.
  void SetKernels(const std::vector<int64_t>& suspects) {
    std::erase_if(trace_.events,
                  [&](const GpuEvent& event) { return !trace_.sites[event.site].is_kernel(); });
    std::vector<Id> name_of(trace_.sites.size());
    for (Id site = 0; site < name_of.size(); ++site) name_of[site] = trace_.sites[site].name;
    std::ranges::sort(trace_.events, {},
                      [&](const GpuEvent& event) { return name_of[event.site]; });
    TimedKernelList& kernels = trace_.summary.kernels;
    auto first = trace_.events.begin();
    for (const auto& [name, totals] : names_) {
      const Events events(first, first + totals.total.count);
      first = events.end();
      TimedKernel& kernel = *kernels.emplace_back(std::make_unique<TimedKernel>());
      kernel.file_path = trace_.summary.file_path;
      kernel.kernel_name = trace_.texts[name];
      kernel.category = categories_[name];
      kernel.count = totals.total.count;
      kernel.total_us = Microseconds(totals.total.nanoseconds);
      kernel.share_pct = Share(totals.total.nanoseconds, kernels_.nanoseconds);
      kernel.mean_us = Rounded(*kernel.total_us / static_cast<double>(totals.total.count), 3);
      kernel.suspect_launches = suspects[name];
      SetPercentiles(events, kernel);
      SetLaunchSize(events, kernel);
      SetOperatorsOf(totals, kernel);
    }
    std::ranges::sort(kernels, [](const auto& a, const auto& b) {
      return std::tie(b->total_us, a->kernel_name) < std::tie(a->total_us, b->kernel_name);
    });
    for (size_t i = 0; i < kernels.size(); ++i) kernels[i]->index = i;
  }

  Trace& trace_;
  Attribution attribution_;
  std::vector<std::string_view> categories_;  // By the id of a name.
  std::map<Id, NameTotals> names_;
  Total kernels_;
};

Count RankInName(std::string_view path) {
  const std::string name = Lowercase(FileNameOf(path));
  for (std::string_view rest = name; !(rest = After(rest, "rank")).empty();) {
    if (StartsWithAny(rest, {"-", "_"})) rest.remove_prefix(1);
    if (const Count rank = LeadingInteger(rest); rank >= 0) return rank;
  }
  return std::nullopt;
}

// PyTorch on ROCm numbers devices one way in its list and another in its events, which does not
// matter where they are all alike.
void NameDevices(Trace& trace) {
  DeviceInfo usual = trace.devices.empty() ? DeviceInfo() : trace.devices.begin()->second;
  for (const auto& [id, device] : trace.devices) {
    if (device.name != usual.name) usual = {};
  }
  for (Id site = 0; site < trace.sites.size(); ++site) {
    DeviceInfo& device = trace.devices[trace.sites[site].device];
    if (device.architecture.empty() && !usual.architecture.empty()) device = usual;
  }
}

void Assume(const Gpu& gpu, Trace& trace) {
  std::set<std::string> refusals;
  for (auto& [id, device] : trace.devices) {
    if (std::string why = WhyNotAssumed(gpu, trace.summary.vendor, device.architecture);
        !why.empty()) {
      refusals.insert(std::move(why));
      continue;
    }
    const std::string name = NameWithAssumed(device.name, gpu);
    if (name != device.name || device.architecture.empty()) device = {name, gpu.architecture};
  }
  trace.summary.notes.insert(trace.summary.notes.end(), refusals.begin(), refusals.end());
}

// rocprof miscounts registers on some GPUs. RegisterCorrection says how.
void SetRegisterCorrections(Trace& trace) {
  std::set<int64_t> with_uneven_sum;
  for (Id site = 0; site < trace.sites.size(); ++site) {
    if (trace.sites[site].registers.value_or(0) % 8 != 0)
      with_uneven_sum.insert(trace.sites[site].device);
  }
  for (auto& [id, device] : trace.devices)
    device.register_correction =
        RegisterCorrection(device.architecture, with_uneven_sum.contains(id));
}

}  // namespace

Status AddTimeline(Trace& trace, const Status& status, const Input& input,
                   const ReadOptions& options, Contents& contents) {
  contents.skipped.Add(trace.skipped);
  Timeline& summary = trace.summary;
  summary.file_path = input.file_path;
  if (!summary.rank) summary.rank = RankInName(input.file_path);
  NameDevices(trace);
  if (options.assumed_gpu) Assume(*options.assumed_gpu, trace);
  if (IsOneOf(summary.source_type, {"rocpd", "rocprof_json", "rocprof_csv"}))
    SetRegisterCorrections(trace);
  const int64_t timeless_events = trace.skipped[SkipKind::kGpuEventWithoutTime];
  if (timeless_events > 0)
    contents.problems.push_back(Format("{} with missing or impossible times could not be counted",
                                       Counted(timeless_events, "GPU event")));
  summary.lost_events = summary.lost_events.value_or(0) + timeless_events;
  summary.complete = status && summary.lost_events == 0;
  Summariser(trace).Run();
  for (const DeviceTime& device : KnownItems(summary.devices)) {
    if (summary.gpu.empty()) summary.gpu = device.gpu;
  }
  const int64_t launches = summary.kernel_launches.value_or(0);
  contents.timelines.push_back(std::make_unique<Timeline>(std::move(summary)));
  if (status) return {};
  return Fail("{}; the {} before that are counted, and the rest of the trace is lost",
              status.error().message, Counted(launches, "kernel launch", "kernel launches"));
}

}  // namespace kw

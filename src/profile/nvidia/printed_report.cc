#include "profile/nvidia/printed_report.h"

#include <algorithm>
#include <array>

#include "support/arithmetic.h"
#include "support/number_format.h"
#include "support/text.h"

namespace kw {
namespace {

struct Label {
  std::string_view label;  // In lower case.
  std::string_view metric;
};

constexpr std::string_view kCompute = "sm__throughput.avg.pct_of_peak_sustained_elapsed";
constexpr std::string_view kMemory =
    "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed";
constexpr std::string_view kDram = "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed";
constexpr std::string_view kL1 = "l1tex__throughput.avg.pct_of_peak_sustained_active";
constexpr std::string_view kL2 = "lts__throughput.avg.pct_of_peak_sustained_elapsed";

constexpr auto kLabels = std::to_array<Label>({
    {"duration", "gpu__time_duration.sum"},
    {"compute (sm) throughput", kCompute},
    {"compute (sm) [%]", kCompute},
    {"sm [%]", kCompute},
    {"memory throughput", kMemory},
    {"memory [%]", kMemory},
    {"dram throughput", kDram},
    {"sol dram", kDram},
    {"sol fb", kDram},
    {"l1/tex cache throughput", kL1},
    {"sol l1/tex cache", kL1},
    {"sol tex", kL1},
    {"l2 cache throughput", kL2},
    {"sol l2 cache", kL2},
    {"sol l2", kL2},
    {"l1/tex hit rate", "l1tex__t_sector_hit_rate.pct"},
    {"l1 hit rate", "l1tex__t_sector_hit_rate.pct"},
    {"l2 hit rate", "lts__t_sector_hit_rate.pct"},
    {"avg. active threads per warp", "smsp__thread_inst_executed_per_inst_executed.ratio"},
    {"block size", "launch__block_size"},
    {"grid size", "launch__grid_size"},
    {"registers per thread", "launch__registers_per_thread"},
    {"static shared memory per block", "launch__shared_mem_per_block_static"},
    {"dynamic shared memory per block", "launch__shared_mem_per_block_dynamic"},
    {"# sms", "launch__sm_count"},
    {"waves per sm", "launch__waves_per_multiprocessor"},
    {"block limit sm", "launch__occupancy_limit_blocks"},
    {"block limit registers", "launch__occupancy_limit_registers"},
    {"block limit shared mem", "launch__occupancy_limit_shared_mem"},
    {"block limit warps", "launch__occupancy_limit_warps"},
    {"block limit barriers", "launch__occupancy_limit_barriers"},
    {"theoretical occupancy", "sm__maximum_warps_per_active_cycle_pct"},
    {"achieved occupancy", "sm__warps_active.avg.pct_of_peak_sustained_active"},
});

// 1,000 for "k", 1,000,000 for "m" and so on; 1 for no prefix. Units are in lower case by now, and
// no count of bytes or hertz has a milli.
Figure FactorOfPrefix(std::string_view prefix) {
  constexpr std::string_view kPrefixes = "kmgtp";
  if (prefix.empty()) return 1;
  const size_t position = kPrefixes.find(prefix);
  if (prefix.size() != 1 || position == std::string_view::npos) return std::nullopt;
  return std::pow(1000.0, static_cast<double>(position + 1));
}

Figure Nanoseconds(std::string_view unit) {
  if (IsOneOf(unit, {"ns", "nsecond"})) return 1;
  if (IsOneOf(unit, {"us", "usecond", "µs", "μs"})) return 1e3;
  if (IsOneOf(unit, {"ms", "msecond"})) return 1e6;
  return IsOneOf(unit, {"s", "second"}) ? Figure(1e9) : std::nullopt;
}

// To the binary report's units: nanoseconds, bytes, and rates for each second. A Kbyte is 1,000
// bytes. Empty for a multiple of bytes that we do not know. So "us" gives 1e3, "gbyte/s" 1e9, and
// "byte/ns" 1e9 too.
Figure ScaleOf(std::string_view unit) {
  const std::string_view amount = Before(unit, "/");
  if (const Figure time = Nanoseconds(amount)) return time;
  const double per_second = 1e9 / Nanoseconds(After(unit, "/")).value_or(1e9);
  for (const std::string_view base : {"byte", "bytes", "hz"}) {
    if (!amount.ends_with(base)) continue;
    const Figure prefix = FactorOfPrefix(amount.substr(0, amount.size() - base.size()));
    return prefix ? Figure(*prefix * per_second) : std::nullopt;
  }
  // "KB" may be 1,000 bytes or 1,024.
  const bool is_short_for_bytes = amount.ends_with('b') && amount.size() <= 3;
  if (is_short_for_bytes) return std::nullopt;
  return per_second;
}

// A size or a time whose unit is lost or strange must not pass for bytes or nanoseconds.
Figure ScaleFor(std::string_view name, std::string_view unit) {
  if (name.starts_with("gpu__time_duration")) return Nanoseconds(unit);
  const bool is_size = (name.starts_with("dram__bytes") && name.ends_with(".sum")) ||
                       name.starts_with("launch__shared_mem_per_block");
  return is_size && !Contains(unit, "byte") ? Figure() : ScaleOf(unit);
}

// An instanced value is followed by its count or its instances: "66 {21}".
std::string_view WithoutInstances(std::string_view value) {
  return Trim(Before(Before(value, " {"), " ("));
}

// Whether it is a total that has no fraction, and whose last mark has three digits after it. Such a
// "5,760" is 5760 in any locale.
bool IsGroupedCount(const PrintedNcuMetric& printed) {
  const bool is_whole =
      printed.name.ends_with(".sum") &&
      IsOneOf(Lowercase(printed.unit), {"byte", "ns", "nsecond", "inst", "sector", "request"});
  if (!is_whole) return false;
  constexpr size_t kGroupBytes = 4;  // As in ",760".
  const std::string_view value = WithoutInstances(printed.value);
  return value.size() > kGroupBytes && value.find_last_of(",.") == value.size() - kGroupBytes &&
         ParseWhole(value);
}

// The metric that the details page prints under this label, or empty.
std::string_view MetricOfLabel(std::string_view lower_label, std::string_view unit) {
  const auto found = std::ranges::find(kLabels, lower_label, &Label::label);
  if (found == kLabels.end()) return {};
  // "Memory Throughput" is a percentage in one section, and bytes a second in another.
  if (found->metric == kMemory && ContainsAny(unit, {"byte", "/"}))
    return "dram__bytes.sum.per_second";
  return found->metric;
}

// Stores one printed value as the binary report would hold it. "Duration  usecond  12,5", in a
// locale with decimal commas, becomes gpu__time_duration.sum = 12500, and Duration = 12500 as well.
Status Convert(const PrintedNcuMetric& printed, const NumberFormat& format, RawMetrics& metrics) {
  const std::string unit = Lowercase(printed.unit);
  const std::string lower_name = Lowercase(printed.name);
  const std::string_view labelled_metric = MetricOfLabel(lower_name, unit);
  const bool is_label = !labelled_metric.empty();
  std::string name = printed.name;
  if (is_label)
    name = labelled_metric;
  else if (Contains(lower_name, "__"))
    name = lower_name;

  const std::string_view text = WithoutInstances(printed.value);
  const Figure number =
      IsGroupedCount(printed) ? static_cast<double>(*ParseWhole(text)) : format.Parse(text);
  if (!number) {
    const bool is_unknown = IsOneOf(Lowercase(printed.value),
                                    {"", "n/a", "nan", "-nan", "inf", "-", "(!) n/a", "no data"});
    metrics.Set(name, is_unknown ? Value() : Value(printed.value));
    // Other metrics, such as the device's name, may well be text.
    if (is_unknown || !is_label) return {};
    return Fail("line {}: {} is '{}', which is not a number", printed.line, printed.name,
                printed.value);
  }
  const Figure scale = ScaleFor(name, unit);
  if (!scale)
    return Fail("line {}: {} is in '{}', which is no unit that is known for it", printed.line,
                printed.name, printed.unit);
  const double value = scale == 1 ? *number : Rounded(*number * *scale, 3);
  if (is_label && metrics[printed.name].is_null()) metrics.SetNumber(printed.name, value);
  metrics.SetNumber(name, value);
  return {};
}

// Whether the value can show which mark is the locale's decimal point.
bool ShowsLocale(const PrintedNcuMetric& metric) {
  // Lists of numbers, such as "0,1", would pass for fractions.
  if (ContainsAny(Lowercase(metric.name), {"ids", "tpc_enabled", "affinity"})) return false;
  if (!IsGroupedCount(metric)) return true;
  const auto marks =
      std::ranges::count_if(WithoutInstances(metric.value), [](char c) { return !IsDigit(c); });
  return marks > 1;
}

}  // namespace

Status AddPrintedLaunches(std::vector<PrintedLaunch> launches, const ReadOptions& options,
                          Contents& contents) {
  NumberFormat format;
  for (const PrintedLaunch& launch : launches) {
    for (const PrintedNcuMetric& metric : launch.metrics) {
      if (ShowsLocale(metric)) format.Observe(WithoutInstances(metric.value), metric.line);
    }
  }
  KW_CHECK(format.Settle(/*point_by_default=*/false));
  constexpr size_t kMaxProblems = 5;
  for (PrintedLaunch& launch : launches) {
    for (const PrintedNcuMetric& metric : launch.metrics) {
      const Status converted = Convert(metric, format, launch.result.metrics);
      if (converted) continue;
      contents.skipped.Add(SkipKind::kUnreadableValue);
      if (contents.problems.size() < kMaxProblems)
        contents.problems.push_back(converted.error().message);
    }
    AddNcuLaunch(std::move(launch.result), options, contents);
  }
  return {};
}

Count ParseDimensions(std::string_view text) {
  text = Trim(text);
  Consume(text, "(");
  const std::string_view sizes = Before(text, ")");
  // A comma with no space after it groups digits, unless no comma has a space.
  const char* separator = Contains(sizes, ", ") ? ", " : ",";
  double volume = 1;
  int count = 0;
  for (std::string_view rest = sizes; !rest.empty(); rest = After(rest, separator)) {
    const Count size = ParseWhole(Trim(Before(rest, separator)));
    volume *= static_cast<double>(size.value_or(0));
    ++count;
  }
  constexpr double kLargestExact = 0x1p53;
  if (count != 3 || volume < 1 || volume >= kLargestExact) return std::nullopt;
  return static_cast<int64_t>(volume);
}

std::string ArchitectureOfCapability(std::string_view text) {
  const int64_t major = LeadingInteger(text).value_or(0);
  const size_t mark = text.find_first_of(".,");
  const int64_t minor =
      mark == std::string_view::npos ? 0 : LeadingInteger(text.substr(mark + 1)).value_or(0);
  const bool is_plausible = major > 0 && major < 100 && minor >= 0 && minor < 10;
  return is_plausible ? Format("sm_{}{}", major, minor) : "";
}

std::string_view KindOfRule(std::string_view tag) {
  const std::string lower = Lowercase(tag);
  if (lower == "opt") return "optimization";
  if (lower == "wrn") return "warning";
  if (lower == "err") return "error";
  return IsOneOf(lower, {"inf", "ok"}) ? "info" : "";
}

}  // namespace kw

#include "model/launch.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "hardware/amd_targets.h"
#include "support/arithmetic.h"

namespace kw {
namespace {

// A row of a summary stands for several launches.
int64_t Weight(const Launch& launch) {
  return std::max<int64_t>(launch.invocations.value_or(1), 1);
}
double TimeOf(const Launch& launch) {
  return launch.duration_us.value_or(0) * static_cast<double>(Weight(launch));
}

void ChooseTypical(LaunchGroup& group) {
  struct OfOneSize {
    double total_us = 0;
    std::vector<const Launch*> launches;
  };
  std::map<std::pair<Count, Count>, OfOneSize> by_size;
  for (const Launch* launch : group.launches) {
    OfOneSize& size = by_size[{launch->grid_size, launch->block_size}];
    size.total_us += TimeOf(*launch);
    size.launches.push_back(launch);
  }
  group.sizes = std::ssize(by_size);
  const auto total_of = [](const auto& entry) { return entry.second.total_us; };
  OfOneSize& longest = std::ranges::max_element(by_size, {}, total_of)->second;
  std::ranges::stable_sort(longest.launches, {}, &Launch::duration_us);
  group.typical = longest.launches[longest.launches.size() / 2];
}

void AddSpread(LaunchGroup& group) {
  double total = 0;
  int64_t timed = 0;
  for (const Launch* launch : group.launches) {
    group.count += Weight(*launch);
    if (!launch->duration_us) continue;
    total += TimeOf(*launch);
    timed += Weight(*launch);
    group.min_us = std::min(group.min_us.value_or(*launch->duration_us), *launch->duration_us);
    group.max_us = std::max(group.max_us, launch->duration_us);
  }
  if (timed == 0) return;
  const double mean = total / static_cast<double>(timed);
  group.total_us = Rounded(total, 3);
  group.mean_us = Rounded(mean, 3);
  if (group.count > std::ssize(group.launches)) {
    group.min_us = group.max_us = std::nullopt;  // Only averages are known.
    return;
  }
  double squares = 0;
  for (const Launch* launch : group.launches)
    squares += std::pow(launch->duration_us.value_or(mean) - mean, 2);
  if (timed > 1) group.stddev_us = Rounded(std::sqrt(squares / static_cast<double>(timed - 1)), 3);
}

}  // namespace

Count BlockLimits::Of(std::string_view limiter) const {
  if (limiter == "warps") return warps;
  if (limiter == "blocks") return blocks;
  if (limiter == "barriers") return barriers;
  if (limiter == "registers") return registers;
  if (limiter == "shared_memory") return shared_memory;
  return std::nullopt;
}

std::vector<Count> LaunchGroup::launch_indexes() const {
  std::vector<Count> indexes;
  indexes.reserve(launches.size());
  for (const Launch* launch : launches) indexes.push_back(launch->index);
  return indexes;
}

bool KnowsCompute(const Launch& launch) {
  if (!launch.compute_throughput_pct) return false;
  if (launch.is_nvidia() || launch.matrix_throughput_pct) return true;
  const AmdTarget* target = FindAmdTarget(launch.architecture);
  return target != nullptr && target->family->agprs == AgprFile::kNone;
}

std::vector<LaunchGroup> GroupLaunches(const LaunchList& launches, bool by_size) {
  std::vector<LaunchGroup> groups;
  std::map<std::tuple<std::string_view, std::string_view, Count, Count>, size_t> positions;
  std::map<std::string_view, double> time_by_file;
  for (const auto& launch : launches) {
    const auto [entry, is_new] = positions.try_emplace(
        {launch->file_path, launch->kernel_name, by_size ? launch->grid_size : Count(),
         by_size ? launch->block_size : Count()},
        groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].launches.push_back(launch.get());
    time_by_file[launch->file_path] += TimeOf(*launch);
  }
  for (LaunchGroup& group : groups) {
    ChooseTypical(group);
    AddSpread(group);
    if (const double whole = time_by_file[group.typical->file_path]; group.total_us && whole > 0)
      group.share_pct = Rounded(100 * *group.total_us / whole, 2);
  }
  std::ranges::stable_sort(groups, std::greater(), &LaunchGroup::total_us);
  return groups;
}

}  // namespace kw

#include "profile/amd/dispatches.h"

#include <algorithm>
#include <cmath>

#include "model/kernel_names.h"
#include "profile/amd/counters.h"
#include "support/text.h"

namespace kw {
namespace {

// A counter has a row for each instance of its unit in some versions. Where several passes have it,
// the first counts.
std::map<const std::string*, AmdDispatches::Counter> Sums(
    const std::vector<AmdDispatches::Counter>& counters, SkipCounts& skipped) {
  std::map<const std::string*, AmdDispatches::Counter> sums;
  for (const AmdDispatches::Counter& counter : counters) {
    const auto [entry, is_new] = sums.try_emplace(counter.name, counter);
    if (is_new) continue;
    AmdDispatches::Counter& sum = entry->second;
    if (sum.pass == counter.pass)
      sum.value += counter.value;
    else
      skipped.Add(SkipKind::kDuplicateCounter);
  }
  return sums;
}

// LdsBankConflict is a ratio and LDSBankConflict a percentage, so there the case has to stay.
std::string Folded(const std::string& name) {
  return name == "LdsBankConflict" ? name : Lowercase(name);
}

}  // namespace

Figure DurationUs(Count start_ns, Count end_ns) {
  if (!start_ns || !end_ns || *start_ns < 0 || *end_ns <= *start_ns) return std::nullopt;
  return static_cast<double>(*end_ns - *start_ns) / 1000;
}

AmdDispatches::Dispatch& AmdDispatches::Find(std::string_view process, std::string_view key,
                                             std::string_view grid,
                                             const std::function<void(Dispatch&)>& describe) {
  // Each pass is another process, so across passes the grid has to vouch for a match.
  const std::string_view scope = other_passes_.empty() ? process : grid;
  const auto [position, is_new] =
      positions_.try_emplace(Format("{}\n{}", scope, key), dispatches_.size());
  if (is_new) {
    describe(dispatches_.emplace_back());
    Launch& launch = dispatches_.back().launch;
    launch.vendor = Vendor::kAmd;
    launch.source_type = "rocprof_counters";
    launch.kernel_name = std::string(WithoutDescriptorSuffix(launch.kernel_name));
    launch.function_name = FunctionName(launch.kernel_name);
  }
  Dispatch& dispatch = dispatches_[position->second];
  if (dispatch.last_pass != pass_) ++dispatch.passes;
  dispatch.last_pass = pass_;
  return dispatch;
}

void AmdDispatches::AddCounter(std::string_view name, double value, Dispatch& dispatch) {
  auto known = names_.find(name);
  if (known == names_.end()) known = names_.emplace(name).first;
  dispatch.counters.push_back({&*known, value, pass_});
}

void AmdDispatches::ReadOtherPasses(const std::function<Status(const std::string& path)>& read,
                                    std::vector<std::string>& problems) {
  for (const std::string& path : other_passes_) {
    ++pass_;
    if (const Status status = read(path); !status)
      problems.push_back(Format("its other pass {}: {}", path, status.error().message));
  }
}

void AmdDispatches::AddLaunches(const AmdAgents& agents, bool sums_registers,
                                const ReadOptions& options, Contents& contents) {
  const bool has_uneven_sum = std::ranges::any_of(dispatches_, [](const Dispatch& one) {
    return one.launch.registers_per_thread.value_or(0) % 8 != 0;
  });
  for (Dispatch& dispatch : dispatches_) {
    Launch& launch = dispatch.launch;
    const AmdAgent& agent = agents.Find(dispatch.agent);
    if (Count& registers = launch.registers_per_thread; registers && sums_registers)
      registers = std::llround(static_cast<double>(*registers) *
                               RegisterCorrection(agent.architecture, has_uneven_sum));
    RawMetrics counters;
    RawMetrics as_spelled;
    for (const auto& [name, sum] : Sums(dispatch.counters, contents.skipped)) {
      counters.SetNumber(Folded(*name), sum.value);
      if (!options.metrics.empty()) as_spelled.SetNumber(*name, sum.value);
    }
    ApplyAmdCounters(counters, agent, dispatch.sgprs, launch);
    if (pass_ > 0)
      launch.notes.push_back(
          Format("Its counters come from {} of {} passes, and its duration from the first of them.",
                 dispatch.passes, pass_ + 1));
    launch.metrics = as_spelled.Choose(options.metrics);
    contents.launches.push_back(std::make_unique<Launch>(std::move(launch)));
  }
}

}  // namespace kw

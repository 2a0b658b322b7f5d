// A name alone does not identify a kernel: a library has it for several architectures, and an
// autotuner for many configurations. So candidates are weeded by all else that the profiler
// recorded, and where several different ones remain, only what they agree on is reported.
#include "analysis/join.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "hardware/nvidia_occupancy.h"
#include "input/assumed_gpu.h"
#include "kernels/findings.h"
#include "model/kernel_names.h"
#include "model/kernel_occupancy.h"
#include "roofline/kernels.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {
namespace {

// Flow analyses run for the code of this many of each trace's kernels, and of the launches.
constexpr size_t kDeepenedKernels = 20;

using Candidates = std::vector<Kernel*>;

// What a profiler recorded of a launch.
struct Recorded {
  std::optional<Vendor> vendor;
  std::string_view architecture;
  Count block_size;
  Count registers;
  Count shared_bytes;
  bool omits_static = false;  // From shared_bytes.

  auto operator<=>(const Recorded&) const = default;

  Count SharedBytesOf(const Kernel& kernel) const {
    return shared_bytes && omits_static ? *shared_bytes + kernel.static_lds_bytes.value_or(0)
                                        : shared_bytes;
  }
};

Recorded RecordedBy(const Launch& launch) {
  return {launch.vendor, launch.architecture, launch.block_size, launch.registers_per_thread,
          launch.shared_bytes};
}

// PyTorch on ROCm has only what the launch asked for, unless a saved report's join added the rest.
Recorded RecordedBy(const TimedKernel& timed, const Timeline& timeline) {
  return {timeline.vendor,
          timed.architecture,
          timed.block_size,
          timed.registers_per_thread,
          timed.shared_bytes,
          timeline.source_type == "kineto" && timeline.vendor == Vendor::kAmd &&
              timed.match.value_or(CodeMatch::kNone) == CodeMatch::kNone};
}

// Higher is a closer fit, and 0 cannot run there. A cubin also runs on later minor versions.
int ArchitectureFit(const Kernel& kernel, std::string_view ran_on) {
  if (ran_on.empty() || kernel.architecture.empty()) return 1;
  if (const auto device = SmNumber(ran_on)) {
    const int built = SmNumber(kernel.architecture).value_or(0);
    if (built == 0 || built > *device) return 0;
    if (kernel.source_type == "ptx") return built;
    return built / 10 == *device / 10 ? 1000 + built : 0;
  }
  if (kernel.architecture.ends_with("generic")) return 1;
  return MayBeOneArchitecture(ran_on, kernel.architecture) ? 2 : 0;
}

bool Contradicts(const Kernel& kernel, const Recorded& launch) {
  if (launch.vendor && kernel.vendor && launch.vendor != kernel.vendor) return true;
  if (launch.block_size) {
    const bool is_size_fixed = kernel.workgroup_size_source == WorkgroupSizeSource::kRequired ||
                               kernel.workgroup_size_source == WorkgroupSizeSource::kLaunch;
    if (is_size_fixed && kernel.workgroup_size != launch.block_size) return true;
    if (kernel.max_workgroup_size && launch.block_size > kernel.max_workgroup_size) return true;
  }
  // Nsight reports at least 16. ROCm's tools have miscounted registers, so theirs decide nothing.
  if (kernel.registers_per_thread && launch.registers &&
      std::max<int64_t>(*kernel.registers_per_thread, 16) !=
          std::max<int64_t>(*launch.registers, 16))
    return true;
  return kernel.is_nvidia() && launch.shared_bytes &&
         kernel.shared_bytes > *launch.shared_bytes + (*launch.shared_bytes / 100);
}

// Keeps those that pass, unless none does.
template <typename Test>
void Prefer(Candidates& candidates, const Test& test) {
  if (std::ranges::any_of(candidates, test)) std::erase_if(candidates, std::not_fn(test));
}

class KernelIndex {
 public:
  explicit KernelIndex(const KernelList& kernels) {
    std::unordered_map<std::string_view, Candidates*> by_symbol;
    for (const auto& kernel : kernels) {
      Candidates*& list = by_symbol[kernel->kernel_name];
      if (list == nullptr) list = &by_key_[SpellingKey(kernel->kernel_name)];
      list->push_back(kernel.get());
    }
  }

  Candidates Find(std::string_view name, std::string_view symbol, const Recorded& launch) const {
    const auto found = by_key_.find(SpellingKey(symbol.empty() ? name : symbol));
    if (found == by_key_.end()) return {};
    Candidates candidates = found->second;
    int best = 1;
    for (const Kernel* kernel : candidates)
      best = std::max(best, ArchitectureFit(*kernel, launch.architecture));
    std::erase_if(candidates, [&](const Kernel* kernel) {
      return ArchitectureFit(*kernel, launch.architecture) < best || Contradicts(*kernel, launch);
    });
    Prefer(candidates, [](const Kernel* kernel) {
      return kernel->vgprs_allocated || kernel->registers_per_thread;
    });
    Prefer(candidates, [&](const Kernel* kernel) {
      const Count bytes =
          kernel->is_nvidia() ? kernel->dynamic_shared_bytes : kernel->dynamic_lds_bytes;
      // rocprofv3's CSV gives 0 for every Triton kernel.
      return bytes && launch.shared_bytes > (kernel->is_nvidia() ? -1 : 0) &&
             AlignUp(*bytes + kernel->shared_bytes.value_or(kernel->static_lds_bytes.value_or(0)),
                     512) == AlignUp(*launch.SharedBytesOf(*kernel), 512);
    });
    Prefer(candidates, [&](const Kernel* kernel) {
      return kernel->vgprs_allocated && kernel->vgprs_allocated == launch.registers;
    });
    return candidates;
  }

 private:
  std::unordered_map<std::string, Candidates> by_key_;
};

Kernel AtLaunchSize(Kernel kernel, const Recorded& launch) {
  if (launch.block_size) {
    kernel.workgroup_size = launch.block_size;
    kernel.workgroup_size_source = WorkgroupSizeSource::kLaunch;
  }
  if (kernel.is_nvidia() && SmNumber(launch.architecture))
    kernel.architecture = launch.architecture;
  // Some of ROCm's tools record only the static part.
  Count& dynamic = kernel.is_nvidia() ? kernel.dynamic_shared_bytes : kernel.dynamic_lds_bytes;
  const int64_t fixed = kernel.shared_bytes.value_or(kernel.static_lds_bytes.value_or(0));
  if (const Count total = launch.SharedBytesOf(kernel); total > fixed + dynamic.value_or(0))
    dynamic = *total - fixed;
  SetOccupancy(kernel);
  SetFindings(kernel);
  return kernel;
}

// The same code in two files is one kernel.
bool AreOneKernel(const Candidates& candidates) {
  const Kernel& first = *candidates.front();
  return std::ranges::all_of(candidates, [&](const Kernel* kernel) {
    return kernel == &first || (!first.code_hash.empty() && kernel->code_hash == first.code_hash &&
                                kernel->lds_bytes() == first.lds_bytes() &&
                                kernel->dynamic_shared_bytes == first.dynamic_shared_bytes);
  });
}

template <typename Record>
void SetMatch(const Candidates& candidates, const Recorded& launch, Record& record) {
  std::vector<int64_t>& indexes = record.kernel_indexes.emplace();
  indexes.reserve(candidates.size());
  for (const Kernel* kernel : candidates) indexes.push_back(kernel->index.value_or(0));
  record.code_findings.reset();
  if (candidates.empty()) {
    record.match = CodeMatch::kNone;
  } else if (AreOneKernel(candidates)) {
    record.match = CodeMatch::kUnique;
    record.code_findings = AtLaunchSize(*candidates.front(), launch).findings;
  } else {
    record.match = CodeMatch::kAmbiguous;
  }
}

void SetResources(const Candidates& candidates, const Recorded& launch, TimedKernel& timed) {
  std::vector<Kernel> launched(timed.match == CodeMatch::kUnique ? 1 : candidates.size());
  for (size_t i = 0; i < launched.size(); ++i) launched[i] = AtLaunchSize(*candidates[i], launch);
  const auto agreed = [&](const auto& get) {
    const auto first = std::invoke(get, launched.front());
    return std::ranges::all_of(
               launched, [&](const Kernel& kernel) { return std::invoke(get, kernel) == first; })
               ? first
               : std::remove_const_t<decltype(first)>();
  };
  timed.spills = agreed(&Kernel::spills);
  timed.occupancy = agreed(&Kernel::occupancy);
  timed.occupancy_pct = agreed(&Kernel::occupancy_pct);
  timed.occupancy_limiter = agreed(&Kernel::occupancy_limiter);
  timed.occupancy_next_step = agreed(&Kernel::occupancy_next_step);
  if (const Count registers = agreed([](const Kernel& kernel) {
        return kernel.is_nvidia() ? kernel.registers_per_thread : kernel.vgprs_allocated;
      }))
    timed.registers_per_thread = registers;
  timed.shared_bytes = std::max(timed.shared_bytes, agreed(&Kernel::lds_bytes));
}

// NVIDIA's traces record all that occupancy depends on, so it needs no binary.
void SetOccupancyFromTrace(TimedKernel& timed) {
  const NvidiaTarget* target = FindNvidiaTarget(timed.architecture);
  if (target == nullptr || timed.occupancy_pct || timed.block_size <= 0 ||
      !timed.registers_per_thread || !timed.shared_bytes)
    return;
  const NvidiaOccupancy occupancy = HardwareOccupancy(
      *target, {*timed.block_size, *timed.registers_per_thread, *timed.shared_bytes});
  if (occupancy.blocks_per_sm == 0) return;  // It ran, so the trace's figures are wrong.
  timed.occupancy_pct = occupancy.percent;
  timed.occupancy_limiter = occupancy.limiter;
  timed.occupancy_next_step = occupancy.next_step ? Describe(*occupancy.next_step) : "";
}

// A launch's verdict holds for a traced kernel of the same name and size.
void SetBottlenecks(Report& report) {
  const auto key_of = [](const auto& record) {
    const std::string& name =
        record.mangled_name.empty() ? record.kernel_name : record.mangled_name;
    return std::tuple(SpellingKey(name), record.grid_size, record.block_size);
  };
  // Many reports of one kernel say only a few different things.
  struct Verdict {
    std::optional<Vendor> vendor;
    std::string_view architecture;
    Bottleneck bottleneck;
    auto operator<=>(const Verdict&) const = default;
  };
  std::map<std::tuple<std::string, Count, Count>, std::set<Verdict>> profiled;
  for (const LaunchGroup& group : GroupLaunches(report.launches, /*by_size=*/true)) {
    const Launch& launch = *group.typical;
    if (launch.bottleneck)
      profiled[key_of(launch)].insert({launch.vendor, launch.architecture, *launch.bottleneck});
  }
  for (const auto& timeline : report.timelines) {
    for (const auto& timed : timeline->kernels) {
      std::set<Bottleneck> bottlenecks;
      for (const Verdict& verdict : profiled[key_of(*timed)]) {
        if ((verdict.vendor == timeline->vendor || !timeline->vendor) &&
            MayBeOneArchitecture(timed->architecture, verdict.architecture))
          bottlenecks.insert(verdict.bottleneck);
      }
      if (bottlenecks.size() == 1) timed->bottleneck = *bottlenecks.begin();
    }
  }
}

// A user's gpus.toml that cannot be read is reported, and leaves attainment unknown.
void SetRooflines(Report& report) {
  std::optional<Result<std::vector<Gpu>>> gpus;
  std::map<std::string, std::optional<Peaks>> by_name;
  SetAttainment(report, [&](const std::string& name) -> const Peaks* {
    if (!gpus) gpus = LoadGpus();
    const auto [entry, is_new] = by_name.try_emplace(name);
    if (const Gpu* gpu = is_new && *gpus ? FindGpuOfDevice(**gpus, name) : nullptr)
      entry->second = Peaks::OfDevice(*gpu, Convention::kAchievable);
    return entry->second ? &*entry->second : nullptr;
  });
  if (gpus && !*gpus) report.problems.push_back({"gpus.toml", gpus->error().message});
}

void JoinCode(Report& report, const std::function<void(std::span<Kernel* const>)>& deepen) {
  const KernelIndex index(report.kernels);
  const auto find = [&](const auto& record, const auto&... timeline) {
    return index.Find(record.kernel_name, record.mangled_name, RecordedBy(record, timeline...));
  };
  std::set<Kernel*> hot;
  const auto add_hot = [&](const Candidates& candidates) {
    // Flow analyses are for AMD code, and the findings of an ambiguous match are not shown.
    if (!candidates.empty() && !candidates.front()->is_nvidia() &&
        (AreOneKernel(candidates) || candidates.front()->code_hash.empty()))
      hot.insert(candidates.begin(), candidates.end());
  };
  for (const auto& timeline : report.timelines) {
    for (size_t i = 0; i < std::min(timeline->kernels.size(), kDeepenedKernels); ++i)
      add_hot(find(*timeline->kernels[i], *timeline));
  }
  const std::vector<LaunchGroup> groups = GroupLaunches(report.launches);
  for (size_t i = 0; i < std::min(groups.size(), kDeepenedKernels); ++i)
    add_hot(find(*groups[i].typical));
  deepen(Candidates(hot.begin(), hot.end()));

  for (const auto& timeline : report.timelines) {
    for (const auto& timed : timeline->kernels) {
      const Candidates candidates = find(*timed, *timeline);
      const Recorded launch = RecordedBy(*timed, *timeline);
      SetMatch(candidates, launch, *timed);
      if (!candidates.empty()) SetResources(candidates, launch, *timed);
    }
  }
  // An autotuner launches each of many kernels of one name many times. Launches of which the same
  // was recorded have the same match, so the candidates are weeded once for all of them.
  std::map<std::tuple<std::string_view, std::string_view, Recorded>, const Launch*> matched;
  for (const auto& launch : report.launches) {
    const Recorded recorded = RecordedBy(*launch);
    const auto [entry, is_new] =
        matched.try_emplace({launch->kernel_name, launch->mangled_name, recorded}, launch.get());
    if (is_new) {
      SetMatch(find(*launch), recorded, *launch);
      continue;
    }
    launch->match = entry->second->match;
    launch->kernel_indexes = entry->second->kernel_indexes;
    launch->code_findings = entry->second->code_findings;
  }
}

}  // namespace

void JoinMeasurements(Report& report, const std::function<void(std::span<Kernel* const>)>& deepen) {
  if (report.launches.empty() && report.timelines.empty()) return;
  if (!report.kernels.empty()) JoinCode(report, deepen);
  if (!report.launches.empty()) SetBottlenecks(report);
  SetRooflines(report);
  for (const auto& timeline : report.timelines) {
    for (const auto& timed : timeline->kernels) SetOccupancyFromTrace(*timed);
  }
}

}  // namespace kw

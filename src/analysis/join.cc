// A name alone does not identify a kernel: a library has it for several architectures, and an
// autotuner for many configurations. So candidates are weeded by all else that the profiler
// recorded, and where several different ones remain, only what they agree on is reported.
//
// Say a trace has `matmul` on gfx942 with 256 threads, and a Triton cache has four of that name:
//
//   gfx950, 256 threads    out: it cannot run there (FitOn)
//   gfx942, 512 threads    out: it was built for another size (Contradicts)
//   gfx942, 256 threads, 16 KiB of LDS
//   gfx942, 256 threads, 32 KiB of LDS
//
// If the trace recorded 32 KiB, the last is preferred and the match is unique. If it recorded no
// LDS, the match is ambiguous, and the traced kernel gets spills or an occupancy only if both
// candidates have the same.
#include "analysis/join.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "hardware/nvidia_occupancy.h"
#include "input/assumed_gpu.h"
#include "model/findings/diagnosis.h"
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
    if (!shared_bytes || !omits_static) return shared_bytes;
    return *shared_bytes + kernel.static_lds_bytes.value_or(0);
  }
};

Recorded RecordedBy(const Launch& launch) {
  return {.vendor = launch.vendor,
          .architecture = launch.architecture,
          .block_size = launch.block_size,
          .registers = launch.registers_per_thread,
          .shared_bytes = launch.shared_bytes};
}

// PyTorch on ROCm records only the dynamic LDS. But a saved report may have been joined before, and
// then SetResources has already added the static part.
Recorded RecordedBy(const TimedKernel& timed, const Timeline& timeline) {
  const bool is_pytorch_on_rocm =
      timeline.source_type == "kineto" && timeline.vendor == Vendor::kAmd;
  const bool was_joined = timed.match && timed.match != CodeMatch::kNone;
  return {.vendor = timeline.vendor,
          .architecture = timed.architecture,
          .block_size = timed.block_size,
          .registers = timed.registers_per_thread,
          .shared_bytes = timed.shared_bytes,
          .omits_static = is_pytorch_on_rocm && !was_joined};
}

// Of LDS or shared memory, whichever the kernel has.
int64_t StaticBytes(const Kernel& kernel) {
  return kernel.shared_bytes.value_or(kernel.static_lds_bytes.value_or(0));
}

// How surely a GPU runs this build of a kernel and not another. Greater is surer.
struct Fit {
  enum Kind : uint8_t { kCannotRun, kMayRun, kPtx, kMachineCode };
  Kind kind = kCannotRun;
  int sm_number = 0;  // NVIDIA's driver takes the newest build that can run.

  auto operator<=>(const Fit&) const = default;
};

Fit FitOn(std::string_view ran_on, const Kernel& kernel) {
  if (ran_on.empty() || kernel.architecture.empty()) return {Fit::kMayRun};
  if (const auto device = SmNumber(ran_on)) {
    const int built = SmNumber(kernel.architecture).value_or(0);
    if (built == 0 || built > *device) return {};
    if (kernel.source_type == "ptx") return {Fit::kPtx, built};
    // A cubin also runs on later minor versions: sm_80 on sm_86, but not on sm_90.
    const bool is_same_major = built / 10 == *device / 10;
    return is_same_major ? Fit{Fit::kMachineCode, built} : Fit();
  }
  if (kernel.architecture.ends_with("generic")) return {Fit::kMayRun};
  return MayBeOneArchitecture(ran_on, kernel.architecture) ? Fit{Fit::kMachineCode} : Fit();
}

bool ForbidsBlockSize(const Kernel& kernel, int64_t block_size) {
  // kLaunch is the size that Triton or FlyDSL recorded with this build, and so launches it with.
  const bool is_size_fixed = kernel.workgroup_size_source == WorkgroupSizeSource::kRequired ||
                             kernel.workgroup_size_source == WorkgroupSizeSource::kLaunch;
  if (is_size_fixed && kernel.workgroup_size != block_size) return true;
  return KnownBelow(kernel.max_workgroup_size, block_size);
}

// Only NVIDIA's kernels have registers_per_thread. ROCm's tools have miscounted registers, so
// theirs rule nothing out.
bool HasOtherRegisters(const Kernel& kernel, int64_t recorded) {
  constexpr int64_t kLeastThatNsightReports = 16;
  if (!kernel.registers_per_thread) return false;
  return std::max(*kernel.registers_per_thread, kLeastThatNsightReports) !=
         std::max(recorded, kLeastThatNsightReports);
}

bool Contradicts(const Kernel& kernel, const Recorded& launch) {
  if (launch.vendor && kernel.vendor && launch.vendor != kernel.vendor) return true;
  if (launch.block_size && ForbidsBlockSize(kernel, *launch.block_size)) return true;
  if (launch.registers && HasOtherRegisters(kernel, *launch.registers)) return true;
  if (!kernel.is_nvidia() || !launch.shared_bytes) return false;
  // A printed report rounds the size, so it may be 1% short.
  const int64_t most_bytes = *launch.shared_bytes + (*launch.shared_bytes / 100);
  return KnownAbove(kernel.shared_bytes, most_bytes);
}

// Whether the kernel's build states its dynamic size, and the total is the recorded one.
bool HasRecordedSharedBytes(const Kernel& kernel, const Recorded& launch) {
  constexpr int64_t kGranuleBytes = 512;  // Profilers may record the size as it is allocated.
  const Count dynamic = kernel.is_nvidia() ? kernel.dynamic_shared_bytes : kernel.dynamic_lds_bytes;
  // rocprofv3's CSV gives 0 for every Triton kernel, so on AMD that says nothing.
  const int64_t least_believed_bytes = kernel.is_nvidia() ? 0 : 1;
  const bool is_recorded = launch.shared_bytes && *launch.shared_bytes >= least_believed_bytes;
  if (!dynamic || !is_recorded) return false;
  return AlignUp(*dynamic + StaticBytes(kernel), kGranuleBytes) ==
         AlignUp(*launch.SharedBytesOf(kernel), kGranuleBytes);
}

// Keeps those that pass, unless none does.
template <typename Test>
void Prefer(Candidates& candidates, const Test& test) {
  if (std::ranges::any_of(candidates, test)) std::erase_if(candidates, std::not_fn(test));
}

// The compiled kernels by SpellingKey, which is the same for a symbol and for each demangler's
// spelling of it, since profilers differ in which they record.
class KernelIndex {
 public:
  explicit KernelIndex(const KernelList& kernels) {
    // A library repeats each symbol for every architecture, and a key costs a demangling.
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
    // The best fit is chosen before contradictions are looked at. So if the best-fitting builds are
    // all contradicted, a worse-fitting one is not tried, and there is no match. Given both, the
    // GPU would have run the better one, so the worse one's figures would be of code that did not
    // run.
    Fit best{Fit::kMayRun};
    for (const Kernel* kernel : candidates)
      best = std::max(best, FitOn(launch.architecture, *kernel));
    std::erase_if(candidates, [&](const Kernel* kernel) {
      return FitOn(launch.architecture, *kernel) < best || Contradicts(*kernel, launch);
    });
    // Weaker evidence only breaks ties, the surest first: machine code, which has registers, over
    // the IR that it came from; then the recorded shared bytes; then the recorded VGPRs, which
    // ROCm's tools may have miscounted.
    Prefer(candidates, [](const Kernel* kernel) {
      return kernel->vgprs_allocated || kernel->registers_per_thread;
    });
    Prefer(candidates,
           [&](const Kernel* kernel) { return HasRecordedSharedBytes(*kernel, launch); });
    Prefer(candidates, [&](const Kernel* kernel) {
      return kernel->vgprs_allocated && kernel->vgprs_allocated == launch.registers;
    });
    return candidates;
  }

  Candidates Find(const Launch& launch) const {
    return Find(launch.kernel_name, launch.mangled_name, RecordedBy(launch));
  }
  Candidates Find(const TimedKernel& timed, const Timeline& timeline) const {
    return Find(timed.kernel_name, timed.mangled_name, RecordedBy(timed, timeline));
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
  const Count recorded = launch.SharedBytesOf(kernel);
  if (KnownAbove(recorded, StaticBytes(kernel) + dynamic.value_or(0)))
    dynamic = *recorded - StaticBytes(kernel);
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

// What `get` gives for each of `kernels`. Unknown if they differ.
template <typename Get>
auto Agreed(const std::vector<Kernel>& kernels, const Get& get) {
  auto first = std::invoke(get, kernels.front());
  for (const Kernel& kernel : kernels) {
    if (std::invoke(get, kernel) != first) return decltype(first)();
  }
  return first;
}

Count RegistersOf(const Kernel& kernel) {
  return kernel.is_nvidia() ? kernel.registers_per_thread : kernel.vgprs_allocated;
}

void SetResources(const Candidates& candidates, const Recorded& launch, TimedKernel& timed) {
  std::vector<Kernel> launched(timed.match == CodeMatch::kUnique ? 1 : candidates.size());
  for (size_t i = 0; i < launched.size(); ++i) launched[i] = AtLaunchSize(*candidates[i], launch);
  timed.spills = Agreed(launched, &Kernel::spills);
  timed.occupancy = Agreed(launched, &Kernel::occupancy);
  timed.occupancy_pct = Agreed(launched, &Kernel::occupancy_pct);
  timed.occupancy_limiter = Agreed(launched, &Kernel::occupancy_limiter);
  timed.occupancy_next_step = Agreed(launched, &Kernel::occupancy_next_step);
  if (const Count registers = Agreed(launched, RegistersOf)) timed.registers_per_thread = registers;
  // The trace may lack a part of the size. An unknown figure is less than any known one.
  timed.shared_bytes = std::max(timed.shared_bytes, Agreed(launched, &Kernel::lds_bytes));
}

// NVIDIA's traces record all that occupancy depends on, so it needs no binary.
void SetOccupancyFromTrace(TimedKernel& timed) {
  const NvidiaTarget* target = FindNvidiaTarget(timed.architecture);
  if (target == nullptr || timed.occupancy_pct || !KnownAbove(timed.block_size, 0) ||
      !timed.registers_per_thread || !timed.shared_bytes)
    return;
  const NvidiaOccupancy occupancy =
      HardwareOccupancy(*target, {.block_size = *timed.block_size,
                                  .registers = *timed.registers_per_thread,
                                  .shared_bytes = *timed.shared_bytes});
  if (occupancy.blocks_per_sm == 0) return;  // It ran, so the trace's figures are wrong.
  timed.occupancy_pct = occupancy.percent;
  timed.occupancy_limiter = occupancy.limiter;
  timed.occupancy_next_step = occupancy.next_step ? Describe(*occupancy.next_step) : "";
}

// The bottleneck that a profiler found for a launch, and the kind of GPU that it was found on. Many
// reports of one kernel give only a few different verdicts, so they are kept in a set.
struct Verdict {
  std::optional<Vendor> vendor;
  std::string_view architecture;
  Bottleneck bottleneck;
  auto operator<=>(const Verdict&) const = default;
};

// A launch's verdict holds for a traced kernel of the same name and size.
void SetBottlenecks(Report& report) {
  const auto key_of = [](const auto& record) {
    const std::string& name =
        record.mangled_name.empty() ? record.kernel_name : record.mangled_name;
    return std::tuple(SpellingKey(name), record.grid_size, record.block_size);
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
  std::optional<Result<std::vector<Gpu>>> gpus;  // Loaded only if some record has a roofline.
  std::map<std::string, std::optional<Peaks>> by_name;
  SetAttainment(report, [&](const std::string& name) -> const Peaks* {
    if (!gpus) gpus = LoadGpus();
    const auto [entry, is_new] = by_name.try_emplace(name);
    if (is_new && gpus->has_value()) {
      const Gpu* gpu = FindGpuOfDevice(gpus->value(), name);
      if (gpu != nullptr) entry->second = Peaks::OfDevice(*gpu, Convention::kAchievable);
    }
    return entry->second ? &*entry->second : nullptr;
  });
  if (gpus && !*gpus) report.problems.push_back({"gpus.toml", gpus->error().message});
}

// The compiled kernels behind the most time, for which the flow analyses are worth running. A
// timeline's kernels and the groups of launches both come sorted, with the most time first.
Candidates HotKernels(const KernelIndex& index, const Report& report) {
  std::set<Kernel*> hot;
  const auto add_hot = [&](const Candidates& candidates) {
    // Flow analyses are for AMD code, and the findings of an ambiguous match are not shown. Code
    // that is not decoded yet has no hash, so its match may still prove unique.
    if (!candidates.empty() && !candidates.front()->is_nvidia() &&
        (AreOneKernel(candidates) || candidates.front()->code_hash.empty()))
      hot.insert(candidates.begin(), candidates.end());
  };
  for (const auto& timeline : report.timelines) {
    for (size_t i = 0; i < std::min(timeline->kernels.size(), kDeepenedKernels); ++i)
      add_hot(index.Find(*timeline->kernels[i], *timeline));
  }
  const std::vector<LaunchGroup> groups = GroupLaunches(report.launches);
  for (size_t i = 0; i < std::min(groups.size(), kDeepenedKernels); ++i)
    add_hot(index.Find(*groups[i].typical));
  return {hot.begin(), hot.end()};
}

void JoinTraces(const KernelIndex& index, Report& report) {
  for (const auto& timeline : report.timelines) {
    for (const auto& timed : timeline->kernels) {
      const Candidates candidates = index.Find(*timed, *timeline);
      const Recorded launch = RecordedBy(*timed, *timeline);
      SetMatch(candidates, launch, *timed);
      if (!candidates.empty()) SetResources(candidates, launch, *timed);
    }
  }
}

// An autotuner launches each of many kernels of one name many times. Launches of which the same
// was recorded have the same match, so the candidates are weeded once for all of them.
void JoinLaunches(const KernelIndex& index, Report& report) {
  std::map<std::tuple<std::string_view, std::string_view, Recorded>, const Launch*> matched;
  for (const auto& launch : report.launches) {
    const Recorded recorded = RecordedBy(*launch);
    const auto [entry, is_new] =
        matched.try_emplace({launch->kernel_name, launch->mangled_name, recorded}, launch.get());
    if (is_new) {
      SetMatch(index.Find(*launch), recorded, *launch);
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
  if (!report.kernels.empty()) {
    const KernelIndex index(report.kernels);
    deepen(HotKernels(index, report));
    JoinTraces(index, report);
    JoinLaunches(index, report);
  }
  if (!report.launches.empty()) SetBottlenecks(report);
  SetRooflines(report);
  for (const auto& timeline : report.timelines) {
    for (const auto& timed : timeline->kernels) SetOccupancyFromTrace(*timed);
  }
}

}  // namespace kw

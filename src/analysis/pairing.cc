// A name is not enough to pair kernels: an autotuned Triton kernel has one name for every
// configuration, in folders named by hashes that change with any edit. So pairing runs in rounds,
// from the surest evidence to the weakest, and each round sees only what is still unpaired.
//
// A round gives each kernel a key, and pairs kernels whose keys are equal. Say both caches hold
// `matmul` with 4 warps and with 8, and an edit changed all of their code. The name is not unique,
// the paths and the code differ, and so they pair in the round by configuration.
#include "analysis/pairing.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <tuple>
#include <unordered_map>

#include "support/files.h"
#include "support/text.h"

namespace kw {
namespace {

// Beyond this many candidate pairs, kernels of one name are paired in order.
constexpr size_t kMaxComparisons = size_t{1} << 20;

// Further apart than this, two of several kernels of one name are taken as unrelated. Doubling one
// count adds 0.7.
constexpr double kMaxDistance = 4;
constexpr double kDistanceOfOtherTiles = 1;
constexpr double kDistanceOfOtherOptions = 0.5;

struct Side {
  explicit Side(const KernelList& list) : kernels(list), paired(list.size()) {
    std::vector<std::string_view> paths;
    for (const auto& kernel : list) {
      paths.emplace_back(kernel->file_path);
      architectures.insert(kernel->architecture);
    }
    root_length = CommonFolderLength(paths);
  }

  const KernelList& kernels;
  std::vector<bool> paired;
  size_t root_length = 0;
  std::set<std::string_view> architectures;
};

std::string Configuration(const Kernel& kernel) {
  return PlainText(Value::List{kernel.workgroup_size, kernel.num_warps, kernel.num_stages,
                               kernel.tile_shapes, kernel.compile_options});
}

double Distance(const Kernel& a, const Kernel& b) {
  double distance = 0;
  for (const auto member :
       {&Kernel::instruction_count, &Kernel::mfma_count, &Kernel::global_loads,
        &Kernel::global_stores, &Kernel::vgpr_count, &Kernel::registers_per_thread,
        &Kernel::dynamic_lds_bytes, &Kernel::static_lds_bytes, &Kernel::shared_bytes,
        &Kernel::dynamic_shared_bytes, &Kernel::workgroup_size, &Kernel::num_stages}) {
    distance += std::abs(std::log1p((a.*member).value_or(0)) - std::log1p((b.*member).value_or(0)));
  }
  if (a.tile_shapes != b.tile_shapes) distance += kDistanceOfOtherTiles;
  if (a.compile_options != b.compile_options) distance += kDistanceOfOtherOptions;
  return distance;
}

class Pairer {
 public:
  Pairer(const KernelList& old, const KernelList& current)
      : old_(old), new_(current), pairs_(current.size()) {
    for (size_t i = 0; i < current.size(); ++i) pairs_[i].current = current[i].get();
  }

  std::vector<KernelPair> Run() {
    // Builds for one architecture each are compared even if that differs.
    const bool across_architectures =
        old_.architectures.size() == 1 && new_.architectures.size() == 1;
    const auto target = [=](const Kernel& kernel) {
      return across_architectures ? std::string() : kernel.architecture;
    };
    const auto name = [&](const Kernel& kernel, const Side&) {
      return kernel.kernel_name + '\n' + target(kernel);
    };
    const auto full_name = [&](const Kernel& kernel, const Side& side) {
      return name(kernel, side) + '\n' + kernel.target_features;
    };
    const auto path = [&](const Kernel& kernel, const Side& side) {
      return full_name(kernel, side) + '\n' + kernel.file_path.substr(side.root_length);
    };

    Round(PairedBy::kName, Rule::kOnlyIfUnique, full_name);
    Round(PairedBy::kPath, Rule::kOnlyIfUnique, path);
    Round(PairedBy::kCode, Rule::kInOrder, [&](const Kernel& kernel, const Side& side) {
      return kernel.code_hash.empty() ? ""
                                      : full_name(kernel, side) + '\n' + kernel.code_hash +
                                            Configuration(kernel) + PlainText(kernel.lds_bytes());
    });
    Round(PairedBy::kConfiguration, Rule::kNearest, [&](const Kernel& kernel, const Side& side) {
      return full_name(kernel, side) + '\n' + Configuration(kernel);
    });
    Round(PairedBy::kSimilarity, Rule::kNearest, name);
    // A changed parameter list changes the symbol.
    Round(PairedBy::kName, Rule::kOnlyIfUnique, [&](const Kernel& kernel, const Side&) {
      const std::string demangled = Demangle(kernel.kernel_name);
      return demangled.substr(0, demangled.rfind('(')) + '\n' + target(kernel);
    });
    if (old_.kernels.size() == 1 && new_.kernels.size() == 1 && !old_.paired[0])
      Link(0, 0, PairedBy::kPosition);

    for (size_t i = 0; i < old_.kernels.size(); ++i) {
      if (!old_.paired[i]) pairs_.push_back({.old = old_.kernels[i].get()});
    }
    return std::move(pairs_);
  }

 private:
  // What to do where several kernels share a key.
  enum class Rule : uint8_t { kOnlyIfUnique, kInOrder, kNearest };

  struct Group {
    std::vector<size_t> old;
    std::vector<size_t> current;
  };

  void Link(size_t old, size_t current, PairedBy how) {
    old_.paired[old] = true;
    new_.paired[current] = true;
    pairs_[current].old = old_.kernels[old].get();
    pairs_[current].paired_by = how;
  }

  void LinkNearest(const Group& group) {
    std::vector<std::tuple<double, size_t, size_t>> candidates;
    for (const size_t old : group.old) {
      for (const size_t current : group.current)
        candidates.emplace_back(Distance(*old_.kernels[old], *new_.kernels[current]), old, current);
    }
    std::ranges::sort(candidates);
    for (const auto& [distance, old, current] : candidates) {
      if (distance > kMaxDistance) break;
      if (!old_.paired[old] && !new_.paired[current]) Link(old, current, PairedBy::kSimilarity);
    }
  }

  // Kernels whose key is empty sit the round out.
  void Round(PairedBy how, Rule rule,
             const std::function<std::string(const Kernel&, const Side&)>& key_of) {
    std::unordered_map<std::string, Group> groups;
    for (size_t i = 0; i < old_.kernels.size(); ++i) {
      if (!old_.paired[i]) groups[key_of(*old_.kernels[i], old_)].old.push_back(i);
    }
    for (size_t i = 0; i < new_.kernels.size(); ++i) {
      if (!new_.paired[i]) groups[key_of(*new_.kernels[i], new_)].current.push_back(i);
    }
    groups.erase("");
    for (const auto& [key, group] : groups) {
      const size_t comparisons = group.old.size() * group.current.size();
      if (comparisons > 1 && rule == Rule::kOnlyIfUnique) continue;
      if (comparisons > 1 && comparisons <= kMaxComparisons && rule == Rule::kNearest) {
        LinkNearest(group);
        continue;
      }
      for (size_t i = 0; i < std::min(group.old.size(), group.current.size()); ++i)
        Link(group.old[i], group.current[i], how);
    }
  }

  Side old_;
  Side new_;
  std::vector<KernelPair> pairs_;
};

}  // namespace

std::vector<KernelPair> PairKernels(const KernelList& old, const KernelList& current) {
  return Pairer(old, current).Run();
}

}  // namespace kw

// Each side's launches are grouped by kernel and launch size, and the groups are paired in rounds,
// from the surest evidence to the weakest. If the old side ran `scan` with 1,024 and 4,096 threads,
// and the new with 1,024, 8,192 and 65,536, then the first two pair by name and size, 4,096 pairs
// with 8,192 as the nearest size, and 65,536 is added.
#include "analysis/launch_diff.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <set>

#include "analysis/field_changes.h"
#include "model/findings/diagnosis.h"
#include "model/kernel_names.h"
#include "model/launch_noise.h"
#include "support/text.h"

namespace kw {
namespace {

std::vector<LaunchGroup> InReportOrder(const LaunchList& launches) {
  std::vector<LaunchGroup> groups = GroupLaunches(launches, /*by_size=*/true);
  std::ranges::sort(groups, {},
                    [](const LaunchGroup& group) { return group.launches.front()->index; });
  return groups;
}

// As it would be diagnosed if its report held only the figures that the other's holds too.
Launch OnSharedFigures(Launch launch, const Launch& other) {
  for (const Field<Launch>& field : Launch::Fields().fields) {
    if (field.Get(other).is_null()) field.Set(launch, Value());
  }
  Diagnose(launch);
  return launch;
}

// A verdict that differs only because one report holds more metrics has not been seen to change.
void CompareDiagnoses(LaunchPair& pair) {
  const Launch old = OnSharedFigures(*pair.old, *pair.current);
  const Launch current = OnSharedFigures(*pair.current, *pair.old);
  const auto confirmed = [](std::vector<const Finding*> findings, const Launch& with,
                            const Launch& without) {
    const auto shared = FindingsOnlyIn(with.findings, without.findings);
    std::erase_if(findings, [&](const Finding* finding) {
      return std::ranges::find(shared, finding->id, &Finding::id) == shared.end();
    });
    return findings;
  };
  pair.new_findings =
      confirmed(FindingsOnlyIn(pair.current->findings, pair.old->findings), current, old);
  pair.resolved_findings =
      confirmed(FindingsOnlyIn(pair.old->findings, pair.current->findings), old, current);
  if (old.bottleneck == current.bottleneck)
    std::erase_if(pair.fields,
                  [](const FieldChange& change) { return change.field->name == "bottleneck"; });
}

// Either group may be null, for a kernel that only the other side has.
LaunchPair Compared(const LaunchGroup* old, const LaunchGroup* current,
                    std::optional<PairedBy> how) {
  LaunchPair pair{.paired_by = how, .change = old == nullptr ? Change::kAdded : Change::kRemoved};
  if (old != nullptr) {
    pair.old = old->typical;
    pair.times.old_count = old->count;
    pair.times.old_us = old->typical->duration_us;
  }
  if (current != nullptr) {
    pair.current = current->typical;
    pair.times.new_count = current->count;
    pair.times.new_us = current->typical->duration_us;
  }
  if (old == nullptr || current == nullptr) return pair;
  pair.fields = ChangedFields(Launch::Fields().fields, *pair.old, *pair.current);
  for (FieldChange& change : pair.fields) {
    if (IsNoise(change)) change.is_better.reset();
  }
  CompareDiagnoses(pair);
  pair.change = pair.fields.empty() ? Change::kUnchanged : Change::kChanged;
  return pair;
}

using Groups = std::vector<const LaunchGroup*>;

double ThreadsOf(const LaunchGroup* group) {
  const auto blocks = static_cast<double>(group->typical->grid_size.value_or(1));
  return std::max(blocks * static_cast<double>(group->typical->block_size.value_or(1)), 1.0);
}

struct Match {
  double distance;  // The larger size over the smaller.
  size_t position;  // Among the groups. Of two that are as near, the earlier wins.
  auto operator<=>(const Match&) const = default;
};

// Groups of launches in order of size, so that the nearest to any size is one of two neighbours.
class SizeIndex {
 public:
  explicit SizeIndex(const Groups& groups) : groups_(groups) {
    for (size_t i = 0; i < groups.size(); ++i) left_.emplace(ThreadsOf(groups[i]), i);
  }

  // At least one group must be left.
  Match Nearest(const LaunchGroup* group) const {
    const double threads = ThreadsOf(group);
    Match best{std::numeric_limits<double>::infinity(), 0};
    const auto above = left_.lower_bound({threads, 0});
    if (above != left_.end()) best = {above->first / threads, above->second};
    if (above != left_.begin()) {
      // The first group of the next smaller size.
      const auto below = left_.lower_bound({std::prev(above)->first, 0});
      best = std::min(best, Match{threads / below->first, below->second});
    }
    return best;
  }

  const LaunchGroup* TakeNearest(const LaunchGroup* group) {
    const size_t position = Nearest(group).position;
    left_.erase({ThreadsOf(groups_[position]), position});
    return groups_[position];
  }

 private:
  const Groups& groups_;
  std::set<std::pair<double, size_t>> left_;  // Threads, and position.
};

bool IsOneKernel(const Groups& groups) {
  return std::ranges::all_of(groups, [&](const LaunchGroup* group) {
    return group->typical->kernel_name == groups.front()->typical->kernel_name;
  });
}

class Pairing {
 public:
  Pairing(const LaunchList& old, const LaunchList& current)
      : old_(InReportOrder(old)), new_(InReportOrder(current)) {}

  std::vector<LaunchPair> Run() {
    const auto name = [](const Launch& launch) { return SpellingKey(launch.kernel_name); };
    const auto function = [](const Launch& launch) { return launch.function_name; };
    const auto with_size = [](const auto& key_of) {
      return [key_of](const Launch& launch) {
        return PlainText(Value::List{key_of(launch), launch.grid_size, launch.block_size});
      };
    };
    InOrder(PairedBy::kNameAndSize, with_size(name));
    InOrder(PairedBy::kName, name);
    ByNearestSize(name);
    InOrder(PairedBy::kFunctionAndSize, with_size(function));
    InOrder(PairedBy::kFunction, function);
    ByNearestSize(function);
    if (old_.size() == 1 && new_.size() == 1)
      InOrder(PairedBy::kPosition, [](const Launch&) { return std::string(); });
    for (const LaunchGroup& group : old_) {
      if (!paired_.contains(&group)) pairs_.push_back(Compared(&group, nullptr, std::nullopt));
    }
    for (const LaunchGroup& group : new_) {
      if (!paired_.contains(&group)) pairs_.push_back(Compared(nullptr, &group, std::nullopt));
    }
    return std::move(pairs_);
  }

 private:
  using KeyOf = std::function<std::string(const Launch&)>;

  struct Members {
    Groups old;
    Groups current;
  };

  std::map<std::string, Members> Unpaired(const KeyOf& key_of) const {
    std::map<std::string, Members> by_key;
    for (const LaunchGroup& group : old_) {
      if (!paired_.contains(&group)) by_key[key_of(*group.typical)].old.push_back(&group);
    }
    for (const LaunchGroup& group : new_) {
      if (!paired_.contains(&group)) by_key[key_of(*group.typical)].current.push_back(&group);
    }
    return by_key;
  }

  void Add(const LaunchGroup* old, const LaunchGroup* current, PairedBy how) {
    paired_.insert({old, current});
    pairs_.push_back(Compared(old, current, how));
  }

  // Groups that share a key pair in order, if both sides have as many.
  void InOrder(PairedBy how, const KeyOf& key_of) {
    for (const auto& [key, members] : Unpaired(key_of)) {
      if (members.old.size() != members.current.size()) continue;
      for (size_t i = 0; i < members.old.size(); ++i) Add(members.old[i], members.current[i], how);
    }
  }

  // For a kernel that one side ran at more sizes. Libraries run many kernels through one function,
  // and size says nothing about which of those belong together.
  void ByNearestSize(const KeyOf& key_of) {
    for (const auto& [key, members] : Unpaired(key_of)) {
      if (!IsOneKernel(members.old) || !IsOneKernel(members.current)) continue;
      const bool old_has_fewer = members.old.size() < members.current.size();
      const Groups& fewer = old_has_fewer ? members.old : members.current;
      SizeIndex candidates(old_has_fewer ? members.current : members.old);
      // The closest matches choose first.
      std::multimap<double, const LaunchGroup*> choosers;
      for (const LaunchGroup* group : fewer)
        choosers.emplace(candidates.Nearest(group).distance, group);
      for (const auto& [distance, group] : choosers) {
        const LaunchGroup* partner = candidates.TakeNearest(group);
        if (old_has_fewer)
          Add(group, partner, PairedBy::kNearestSize);
        else
          Add(partner, group, PairedBy::kNearestSize);
      }
    }
  }

  std::vector<LaunchGroup> old_;
  std::vector<LaunchGroup> new_;
  std::set<const LaunchGroup*> paired_;
  std::vector<LaunchPair> pairs_;
};

}  // namespace

std::vector<LaunchPair> CompareLaunches(const LaunchList& old, const LaunchList& current) {
  std::vector<LaunchPair> pairs = Pairing(old, current).Run();
  const auto time_of = [](const Launch* launch) {
    return launch != nullptr ? launch->duration_us.value_or(0) : 0;
  };
  std::ranges::stable_sort(pairs, std::greater(), [&](const LaunchPair& pair) {
    return std::abs(time_of(pair.current) - time_of(pair.old));
  });
  return pairs;
}

}  // namespace kw

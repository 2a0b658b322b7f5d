// Two vendors share few kernel names, and even their inner operators differ: attention is
// aten::_flash_attention_forward on one and aten::_efficient_attention_forward on the other. The
// outermost operator is the model's own call, so that and the category are what time is paired by.
#include "analysis/timeline_diff.h"

#include <algorithm>
#include <cmath>
#include <list>
#include <map>
#include <set>

#include "analysis/field_changes.h"
#include "model/kernel_names.h"
#include "support/arithmetic.h"
#include "support/files.h"
#include "support/text.h"

namespace kw {
namespace {

// One side fused an operator if it runs this many fewer kernels for each call. The categories that
// make up the difference are listed from the second figure on.
constexpr double kFewerKernelsInFusion = 0.25;
constexpr double kFewestSeparateKernels = 0.1;

// Null where that side has no such work.
template <typename Work>
struct Sides {
  const Work* old = nullptr;
  const Work* current = nullptr;
};

template <typename Work>
std::map<std::string, Sides<Work>> PairBy(std::string Work::* key, std::span<const Work> old,
                                          std::span<const Work> current) {
  std::map<std::string, Sides<Work>> pairs;
  for (const Work& work : old) pairs[work.*key].old = &work;
  for (const Work& work : current) pairs[work.*key].current = &work;
  return pairs;
}

template <typename Work>
TimeComparison TimesOf(const Sides<Work>& sides) {
  const Work none;
  const Work& old = sides.old != nullptr ? *sides.old : none;
  const Work& current = sides.current != nullptr ? *sides.current : none;
  return {.old_count = old.count,
          .new_count = current.count,
          .old_us = old.total_us,
          .new_us = current.total_us};
}

template <typename Pair>
void LargestFirst(std::vector<Pair>& pairs) {
  std::ranges::stable_sort(pairs, std::greater(), [](const Pair& pair) {
    return std::abs(pair.times.delta_us().value_or(0));
  });
}

std::span<const OperatorPart> PartsOf(const OperatorTime* work) {
  if (work == nullptr) return {};
  return work->parts;
}

double PerCall(int64_t kernels, const OperatorTime& work) {
  return static_cast<double>(kernels) / static_cast<double>(work.calls.value_or(0));
}

std::vector<SeparateKernels> KernelsFusedAway(const OperatorTime& fused,
                                              const OperatorTime& split) {
  std::vector<SeparateKernels> separate;
  for (const auto& [category, parts] :
       PairBy(&OperatorPart::category, PartsOf(&fused), PartsOf(&split))) {
    const OperatorPart* in_fused = parts.old;
    const OperatorPart* in_split = parts.current;
    if (in_split == nullptr) continue;
    double more = PerCall(in_split->kernels, split);
    if (in_fused != nullptr) more -= PerCall(in_fused->kernels, fused);
    if (more < kFewestSeparateKernels) continue;
    separate.push_back({.category = category,
                        .kernels_per_call = Rounded(more, 2),
                        .top_kernel = in_split->top_kernel});
  }
  return separate;
}

// If aten::linear runs a GEMM and an add on the old side and only a GEMM on the new, it is fused
// in the new, and the old has 1 separate elementwise kernel for each call.
std::optional<OperatorFusion> FindFusion(const Sides<OperatorTime>& sides) {
  for (const OperatorTime* side : {sides.old, sides.current}) {
    if (side == nullptr || !KnownAbove(side->calls, 0) || side->kernels <= 0) return std::nullopt;
  }
  const OperatorTime& old = *sides.old;
  const OperatorTime& current = *sides.current;
  const double old_per_call = PerCall(old.kernels, old);
  const double new_per_call = PerCall(current.kernels, current);
  if (std::abs(old_per_call - new_per_call) < kFewerKernelsInFusion) return std::nullopt;
  const bool is_new_fused = new_per_call < old_per_call;
  return OperatorFusion{.operator_name = current.name,
                        .fused_in = is_new_fused ? DiffSide::kNew : DiffSide::kOld,
                        .old_kernels_per_call = Rounded(old_per_call, 2),
                        .new_kernels_per_call = Rounded(new_per_call, 2),
                        .separate_kernels = is_new_fused ? KernelsFusedAway(current, old)
                                                         : KernelsFusedAway(old, current),
                        .times = TimesOf(sides)};
}

void CompareCategories(TimelinePair& pair) {
  const auto by_category = PairBy(&CategoryTime::category, KnownItems(pair.old->categories),
                                  KnownItems(pair.current->categories));
  pair.categories.reserve(by_category.size());
  for (const auto& [category, sides] : by_category)
    pair.categories.push_back({.category = category, .times = TimesOf(sides)});
  LargestFirst(pair.categories);
}

void CompareOperators(TimelinePair& pair) {
  const auto by_name = PairBy(&OperatorTime::name, KnownItems(pair.old->operators),
                              KnownItems(pair.current->operators));
  for (const auto& [name, sides] : by_name) {
    for (const auto& [category, parts] :
         PairBy(&OperatorPart::category, PartsOf(sides.old), PartsOf(sides.current))) {
      OperatorPair compared{.operator_name = name, .category = category, .times = TimesOf(parts)};
      if (parts.old != nullptr) compared.old_top_kernel = parts.old->top_kernel;
      if (parts.current != nullptr) compared.new_top_kernel = parts.current->top_kernel;
      pair.operators.push_back(std::move(compared));
    }
    if (std::optional<OperatorFusion> fusion = FindFusion(sides))
      pair.fusions.push_back(std::move(*fusion));
  }
  LargestFirst(pair.operators);
  LargestFirst(pair.fusions);
}

// Names are compared while the kernels that both sides have take half of the new side's time.
PairedBy BestPairing(const TimelinePair& pair, double shared_us, double all_us) {
  if (pair.old->vendor == pair.current->vendor && shared_us * 2 >= all_us) return PairedBy::kName;
  const auto has_operators = [](const Timeline* timeline) {
    return std::ranges::any_of(KnownItems(timeline->operators),
                               [](const OperatorTime& work) { return !work.name.empty(); });
  };
  return has_operators(pair.old) && has_operators(pair.current) ? PairedBy::kOperator
                                                                : PairedBy::kCategory;
}

void CompareKernels(TimelinePair& pair) {
  std::map<std::string, std::list<const TimedKernel*>> unpaired;
  for (const auto& kernel : pair.old->kernels)
    unpaired[SpellingKey(kernel->kernel_name)].push_back(kernel.get());
  double shared_us = 0;
  double all_us = 0;
  for (const auto& kernel : pair.current->kernels) {
    TimedPair& timed =
        pair.kernels.emplace_back(TimedPair{.current = kernel.get(), .change = Change::kAdded});
    all_us += kernel->total_us.value_or(0);
    std::list<const TimedKernel*>& same = unpaired[SpellingKey(kernel->kernel_name)];
    if (same.empty()) continue;
    timed.old = same.front();
    same.pop_front();
    timed.change = timed.old->total_us == kernel->total_us && timed.old->count == kernel->count
                       ? Change::kUnchanged
                       : Change::kChanged;
    shared_us += kernel->total_us.value_or(0);
  }
  for (const auto& [key, kernels] : unpaired) {
    for (const TimedKernel* kernel : kernels)
      pair.kernels.push_back({.old = kernel, .change = Change::kRemoved});
  }
  std::ranges::stable_sort(pair.kernels, std::greater(), [](const TimedPair& timed) {
    const TimeComparison times = timed.times();
    return std::abs(times.new_us.value_or(0) - times.old_us.value_or(0));
  });
  pair.paired_by = BestPairing(pair, shared_us, all_us);
}

TimelinePair Compared(const Timeline& old, const Timeline& current) {
  TimelinePair pair{.old = &old,
                    .current = &current,
                    .fields = ChangedFields(Timeline::Fields().fields, old, current)};
  CompareCategories(pair);
  CompareOperators(pair);
  CompareKernels(pair);
  if (!pair.is_complete()) {
    for (FieldChange& change : pair.fields) change.is_better.reset();
    pair.fusions.clear();
  }
  return pair;
}

// The old side's traces, by file name and by rank.
class UnpairedTraces {
 public:
  explicit UnpairedTraces(const TimelineList& traces) : traces_(traces), is_taken_(traces.size()) {
    for (size_t i = 0; i < traces.size(); ++i) {
      by_name_[FileNameOf(traces[i]->file_path)].insert(i);
      by_rank_[traces[i]->rank].insert(i);
    }
  }

  // The first with the same file name, or else with the same rank. Null if there is none.
  const Timeline* TakePartnerOf(const Timeline& trace) {
    const std::set<size_t>* candidates = &by_name_[FileNameOf(trace.file_path)];
    if (candidates->empty() && trace.rank) candidates = &by_rank_[trace.rank];
    if (candidates->empty()) return nullptr;
    const size_t position = *candidates->begin();
    const Timeline* partner = traces_[position].get();
    by_name_[FileNameOf(partner->file_path)].erase(position);
    by_rank_[partner->rank].erase(position);
    is_taken_[position] = true;
    return partner;
  }

  std::vector<const Timeline*> Remaining() const {
    std::vector<const Timeline*> remaining;
    for (size_t i = 0; i < traces_.size(); ++i) {
      if (!is_taken_[i]) remaining.push_back(traces_[i].get());
    }
    return remaining;
  }

 private:
  const TimelineList& traces_;
  std::vector<bool> is_taken_;
  std::map<std::string_view, std::set<size_t>> by_name_;
  std::map<Count, std::set<size_t>> by_rank_;
};

}  // namespace

std::vector<TimelinePair> CompareTimelines(const TimelineList& old, const TimelineList& current,
                                           std::vector<Problem>& problems) {
  // A saved report does not repeat what went wrong in reading, and a gate must not pass on it.
  std::set<std::string> reported;
  for (const Problem& problem : problems) reported.insert(problem.file_path);
  for (const TimelineList* side : {&old, &current}) {
    for (const auto& timeline : *side) {
      if (timeline->complete == false && reported.insert(timeline->file_path).second)
        problems.push_back({timeline->file_path, "the trace was incomplete when it was saved"});
    }
  }
  if (old.size() == 1 && current.size() == 1) return {Compared(*old.front(), *current.front())};
  UnpairedTraces left(old);
  std::vector<TimelinePair> pairs;
  const auto report_unpaired = [&](const Timeline* timeline) {
    problems.push_back({timeline->file_path,
                        "the other side has no trace of the same name or rank to compare it with"});
  };
  for (const auto& timeline : current) {
    if (const Timeline* partner = left.TakePartnerOf(*timeline))
      pairs.push_back(Compared(*partner, *timeline));
    else
      report_unpaired(timeline.get());
  }
  std::ranges::for_each(left.Remaining(), report_unpaired);
  return pairs;
}

}  // namespace kw

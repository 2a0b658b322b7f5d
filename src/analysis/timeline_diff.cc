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

using Object = Value::Object;
using Sides = std::array<Value, 2>;

double NumberOf(const Value& value) { return value.number().value_or(0); }

// `old` and `current` have a count and a total_us, or are null where a side has no such work.
Value TimeChange(Object identity, const Value& old, const Value& current) {
  const double before = NumberOf(old["total_us"]);
  const double after = NumberOf(current["total_us"]);
  identity.insert(
      identity.end(),
      {{"old_count", old["count"].integer().value_or(0)},
       {"new_count", current["count"].integer().value_or(0)},
       {"old_us", before},
       {"new_us", after},
       {"delta_us", Rounded(after - before, 3)},
       {"ratio", before > 0 && after > 0 ? Value(Rounded(after / before, 3)) : Value()}});
  return identity;
}

void LargestFirst(Value::List& changes) {
  std::ranges::stable_sort(changes, std::greater(), [](const Value& change) {
    return std::abs(NumberOf(change["delta_us"]));
  });
}

std::map<std::string, Sides> PairBy(std::string_view key, const Value& old, const Value& current) {
  std::map<std::string, Sides> pairs;
  for (const Value& item : old.list()) pairs[PlainText(item[key])][0] = item;
  for (const Value& item : current.list()) pairs[PlainText(item[key])][1] = item;
  return pairs;
}

// A side fused an operator if it does each call with fewer kernels.
std::optional<Value> Fusion(const std::string& name, const Sides& sides) {
  const auto per_call = [](const Value& side) {
    return NumberOf(side["kernels"]) / NumberOf(side["calls"]);
  };
  for (const Value& side : sides) {
    if (side["calls"].number() <= 0 || side["kernels"].number() <= 0) return std::nullopt;
  }
  if (std::abs(per_call(sides[0]) - per_call(sides[1])) < 0.25) return std::nullopt;
  const size_t fused = per_call(sides[1]) < per_call(sides[0]) ? 1 : 0;
  const Value& split = sides[1 - fused];
  Value::List extra;
  for (const auto& [category, parts] : PairBy("category", sides[fused]["parts"], split["parts"])) {
    const double more = (NumberOf(parts[1]["kernels"]) / NumberOf(split["calls"])) -
                        (NumberOf(parts[0]["kernels"]) / NumberOf(sides[fused]["calls"]));
    if (more >= 0.1)
      extra.emplace_back(Object{{"category", category},
                                {"kernels_per_call", Rounded(more, 2)},
                                {"top_kernel", parts[1]["top_kernel"]}});
  }
  return TimeChange({{"operator", name},
                     {"fused_in", fused == 1 ? "new" : "old"},
                     {"old_kernels_per_call", Rounded(per_call(sides[0]), 2)},
                     {"new_kernels_per_call", Rounded(per_call(sides[1]), 2)},
                     {"separate_kernels", std::move(extra)}},
                    sides[0], sides[1]);
}

void CompareOperators(TimelinePair& pair) {
  for (const auto& [name, sides] :
       PairBy("operator", pair.old->operators, pair.current->operators)) {
    for (const auto& [category, parts] : PairBy("category", sides[0]["parts"], sides[1]["parts"])) {
      pair.operators.push_back(TimeChange({{"operator", name.empty() ? Value() : Value(name)},
                                           {"category", category},
                                           {"old_top_kernel", parts[0]["top_kernel"]},
                                           {"new_top_kernel", parts[1]["top_kernel"]}},
                                          parts[0], parts[1]));
    }
    if (std::optional<Value> fusion = Fusion(name, sides))
      pair.fusions.push_back(std::move(*fusion));
  }
  LargestFirst(pair.operators);
  LargestFirst(pair.fusions);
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
  std::ranges::stable_sort(pair.kernels, std::greater(),
                           [](const TimedPair& timed) { return std::abs(timed.delta_us()); });
  const auto has_operators = [](const Timeline* timeline) {
    return std::ranges::any_of(timeline->operators.list(),
                               [](const Value& entry) { return !entry["operator"].is_null(); });
  };
  const bool names_differ = pair.old->vendor != pair.current->vendor || shared_us * 2 < all_us;
  pair.paired_by = "name";
  if (names_differ)
    pair.paired_by =
        has_operators(pair.old) && has_operators(pair.current) ? "operator" : "category";
}

TimelinePair Compared(const Timeline& old, const Timeline& current) {
  TimelinePair pair{.old = &old,
                    .current = &current,
                    .fields = ChangedFields(Timeline::Fields().fields, old, current)};
  for (const auto& [category, sides] : PairBy("category", old.categories, current.categories))
    pair.categories.push_back(TimeChange({{"category", category}}, sides[0], sides[1]));
  LargestFirst(pair.categories);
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

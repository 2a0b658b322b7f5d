// Each objective is scaled to run from 0 for its worst trial to 1 for its best, and a trial's score
// is the weighted sum. To minimise both time and memory, with equal weights:
//
//   trial   ms   MB   score
//   A        1   40   1    + 0   = 1
//   B        2   10   0.75 + 1   = 1.75   the best
//   C        5   25   0    + 0.5 = 0.5
//
// A and B are the Pareto front. C is not on it, because B is better in both.
#include "eval/sweep/ranking.h"

#include <algorithm>

#include "eval/keyed_list.h"
#include "support/format.h"

namespace kw {
namespace {

// A trial that can be ranked.
struct Contender {
  SweepTrial* trial = nullptr;
  std::vector<double> merits;  // For each objective, negated where that makes higher better.
  double score = 0;
};

std::vector<Contender> ContendersAmong(std::vector<SweepTrial>& trials,
                                       const std::vector<SweepObjective>& objectives) {
  std::vector<Contender> contenders;
  for (SweepTrial& trial : trials) {
    if (trial.status != TrialStatus::kSuccess) continue;
    Contender contender{.trial = &trial};
    for (const SweepObjective& objective : objectives) {
      const Figure figure = trial.ValueOf(objective.metric).number();
      const bool is_maximised = objective.direction == ObjectiveDirection::kMaximize;
      if (figure) contender.merits.push_back(is_maximised ? *figure : -*figure);
    }
    if (contender.merits.size() == objectives.size()) contenders.push_back(std::move(contender));
  }
  return contenders;
}

// `contenders` is not empty.
void SortByScore(std::vector<Contender>& contenders,
                 const std::vector<SweepObjective>& objectives) {
  for (size_t i = 0; i < objectives.size(); ++i) {
    const auto merit = [i](const Contender& contender) { return contender.merits[i]; };
    const double worst = merit(*std::ranges::min_element(contenders, {}, merit));
    const double best = merit(*std::ranges::max_element(contenders, {}, merit));
    if (best == worst) continue;
    for (Contender& contender : contenders)
      contender.score += objectives[i].weight * (merit(contender) - worst) / (best - worst);
  }
  std::ranges::stable_sort(contenders, std::greater(), &Contender::score);
}

bool Dominates(const Contender& one, const Contender& other) {
  const bool is_as_good = std::ranges::equal(one.merits, other.merits, std::greater_equal());
  return is_as_good && one.merits != other.merits;
}

// If anything dominates a trial, so does something on the front, and that has a higher score. So
// with the best first, each needs comparing only with the front so far.
void SetRanksAndFront(const std::vector<Contender>& best_first) {
  std::vector<const Contender*> front;
  int64_t rank = 0;
  for (const Contender& contender : best_first) {
    ++rank;
    contender.trial->rank = rank;
    contender.trial->pareto = std::ranges::none_of(
        front, [&](const Contender* other) { return Dominates(*other, contender); });
    if (contender.trial->pareto) front.push_back(&contender);
  }
}

bool RangesOverlap(const SweepTrial& one, const SweepTrial& other, const std::string& metric) {
  const std::vector<double>* first = ItemAt(one.ranges, metric);
  const std::vector<double>* second = ItemAt(other.ranges, metric);
  if (first == nullptr || second == nullptr) return false;
  return first->front() <= second->back() && second->front() <= first->back();
}

void NoteCloseRivals(const std::vector<Contender>& best_first, const std::string& metric,
                     std::vector<std::string>& notes) {
  const SweepTrial& best = *best_first.front().trial;
  const int64_t rivals = std::ranges::count_if(best_first, [&](const Contender& contender) {
    return contender.trial != &best && RangesOverlap(*contender.trial, best, metric);
  });
  if (rivals == 0) return;
  notes.push_back(Format("The range of the best overlaps that of {}, so their order may be chance.",
                         Counted(rivals, "other")));
}

SweepSummary CountByStatus(const std::vector<SweepTrial>& trials) {
  const auto count = [&](TrialStatus status) {
    return std::ranges::count(trials, status, &SweepTrial::status);
  };
  return {.configurations = std::ssize(trials),
          .success = count(TrialStatus::kSuccess),
          .failure = count(TrialStatus::kFailure),
          .error = count(TrialStatus::kError),
          .rejected = count(TrialStatus::kRejected),
          .dropped = count(TrialStatus::kDropped),
          .pending = count(TrialStatus::kPending)};
}

}  // namespace

SweepReport RankTrials(std::vector<SweepTrial> trials,
                       const std::vector<SweepObjective>& objectives) {
  SweepReport report{.objectives = objectives, .summary = CountByStatus(trials)};
  report.trials = std::move(trials);
  std::vector<Contender> contenders = ContendersAmong(report.trials, objectives);
  if (contenders.empty()) return report;

  SortByScore(contenders, objectives);
  SetRanksAndFront(contenders);
  report.best = *contenders.front().trial;
  for (const Contender& contender : contenders) {
    if (contender.trial->pareto) report.pareto.push_back(*contender.trial);
  }
  if (objectives.size() == 1) NoteCloseRivals(contenders, objectives.front().metric, report.notes);
  return report;
}

}  // namespace kw

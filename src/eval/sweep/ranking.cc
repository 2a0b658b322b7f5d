#include "eval/sweep/ranking.h"

#include <algorithm>
#include <numeric>

#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

using Object = Value::Object;

struct Contender {
  size_t trial = 0;
  std::vector<double> goods;  // For each objective; higher is better.
  double score = 0;
  bool is_pareto = false;
};

bool Dominates(const Contender& a, const Contender& b) {
  return a.goods != b.goods && std::ranges::equal(a.goods, b.goods, std::greater_equal());
}

// Best first.
std::vector<Contender> Contenders(const std::vector<Trial>& trials,
                                  const std::vector<Objective>& objectives) {
  std::vector<Contender> contenders;
  for (size_t i = 0; i < trials.size(); ++i) {
    if (trials[i].status != "success") continue;
    const Value figures = Merged(trials[i].parameters, trials[i].metrics);
    Contender contender{i};
    for (const Objective& objective : objectives) {
      if (const auto figure = figures[objective.metric].number())
        contender.goods.push_back(objective.is_maximised ? *figure : -*figure);
    }
    if (contender.goods.size() == objectives.size()) contenders.push_back(std::move(contender));
  }
  for (size_t k = 0; k < objectives.size() && !contenders.empty(); ++k) {
    const auto [worst, best] = std::ranges::minmax(
        contenders, {}, [&](const Contender& contender) { return contender.goods[k]; });
    const double span = best.goods[k] - worst.goods[k];
    for (Contender& contender : contenders)
      contender.score +=
          span > 0 ? objectives[k].weight * (contender.goods[k] - worst.goods[k]) / span : 0;
  }
  std::ranges::stable_sort(contenders, std::greater(), &Contender::score);
  // Whatever dominates one has a higher score, and so does something on the front.
  std::vector<const Contender*> front;
  for (Contender& contender : contenders) {
    contender.is_pareto = std::ranges::none_of(
        front, [&](const Contender* other) { return Dominates(*other, contender); });
    if (contender.is_pareto) front.push_back(&contender);
  }
  return contenders;
}

bool Overlap(const Value& a, const Value& b) {
  return a.list().size() == 2 && b.list().size() == 2 &&
         a.list()[0].number() <= b.list()[1].number() &&
         b.list()[0].number() <= a.list()[1].number();
}

}  // namespace

Result<Constraints> Constraints::Of(const SweepPlan& plan,
                                    const std::vector<std::string>& metrics) {
  Constraints constraints;
  constraints.bounds_ = plan.bounds;
  std::vector<std::string> names;
  for (const auto& [name, values] : plan.space) {
    const Value& first = values.list().front();
    constraints.variables_.push_back(
        {name, first.is_text() ? FieldType::kText
                               : (first.number() ? FieldType::kNumber : FieldType::kFlag)});
  }
  for (const std::string& name : metrics)
    constraints.variables_.push_back({name, FieldType::kNumber});
  std::ranges::transform(constraints.variables_, std::back_inserter(names), &Variable::name);
  std::vector<std::string> used;
  std::ranges::transform(plan.objectives, std::back_inserter(used), &Objective::metric);
  for (const Value& bound : plan.bounds) used.emplace_back(bound["metric"].text());
  for (const std::string& name : used) {
    if (std::ranges::find(names, name) == names.end())
      return FailUsage("'{}' is no metric or parameter; there are {}", name, JoinWithAnd(names));
  }
  const Value space = plan.space;
  for (const Objective& objective : plan.objectives) {
    for (const Value& value : space[objective.metric].list()) {
      if (!value.number())
        return FailUsage("{} cannot be an objective, because its value '{}' is no number",
                         objective.metric, PlainText(value));
    }
  }
  for (const std::string& text : plan.conditions) {
    KW_TRY(Expression condition, Expression::Compile(text, constraints.variables_));
    constraints.conditions_.emplace_back(text, std::move(condition));
  }
  return constraints;
}

std::string Constraints::Broken(const Value& values, bool has_run) const {
  for (const auto& [text, condition] : conditions_) {
    if (!condition.Evaluate([&](size_t i) { return values[variables_[i].name]; })
             .value_or(!has_run))
      return text;
  }
  for (const Value& bound : bounds_) {
    const Value& value = values[bound["metric"].text()];
    if (value.is_null() && !has_run) continue;
    const auto holds = [&](const char* key, bool (*test)(std::partial_ordering)) {
      return bound[key].is_null() || test(Compare(value, bound[key]));
    };
    if (!holds("min", [](auto order) { return order >= 0; }) ||
        !holds("max", [](auto order) { return order <= 0; }) ||
        !holds("equals", [](auto order) { return order == 0; }))
      return PlainText(bound);
  }
  return "";
}

bool Constraints::Mention(const std::string& name) const {
  for (const auto& [text, condition] : conditions_) {
    for (const size_t variable : condition.used()) {
      if (variables_[variable].name == name) return true;
    }
  }
  return std::ranges::any_of(bounds_,
                             [&](const Value& bound) { return bound["metric"].text() == name; });
}

Object RankTrials(const std::vector<Trial>& trials, const std::vector<Objective>& objectives) {
  const std::vector<Contender> contenders = Contenders(trials, objectives);
  std::vector<size_t> ranks(trials.size());
  for (size_t i = 0; i < contenders.size(); ++i) ranks[contenders[i].trial] = i + 1;
  Value::List listed;
  for (size_t i = 0; i < trials.size(); ++i) {
    const Trial& trial = trials[i];
    listed.emplace_back(Object{{"parameters", trial.parameters},
                               {"status", trial.status},
                               {"message", TextOrNull(trial.message)},
                               {"metrics", trial.metrics},
                               {"ranges", trial.ranges},
                               {"rank", ranks[i] > 0 ? Value(ranks[i]) : Value()},
                               {"pareto", ranks[i] > 0 && contenders[ranks[i] - 1].is_pareto}});
  }
  Value::List pareto;
  int64_t as_good = -1;
  for (const Contender& contender : contenders) {
    if (contender.is_pareto) pareto.push_back(listed[contender.trial]);
    const std::string& metric = objectives.front().metric;
    as_good += Overlap(listed[contender.trial]["ranges"][metric],
                       listed[contenders.front().trial]["ranges"][metric])
                   ? 1
                   : 0;
  }
  Object summary{{"configurations", trials.size()}};
  for (const char* status : {"success", "failure", "error", "rejected", "dropped", "pending"})
    summary.push_back({status, std::ranges::count(trials, status, &Trial::status)});
  Value::List described;
  for (const Objective& objective : objectives)
    described.emplace_back(Object{{"metric", objective.metric},
                                  {"direction", objective.is_maximised ? "maximize" : "minimize"},
                                  {"weight", objective.weight}});
  std::vector<std::string> notes;
  if (objectives.size() == 1 && as_good > 0)
    notes.push_back(
        Format("The range of the best overlaps that of {}, so their order may be chance.",
               Counted(as_good, "other")));
  const Value best = contenders.empty() ? Value() : listed[contenders.front().trial];
  return {{"objectives", std::move(described)}, {"summary", std::move(summary)}, {"best", best},
          {"pareto", std::move(pareto)},        {"trials", std::move(listed)},   {"notes", notes}};
}

}  // namespace kw

#include "eval/sweep/metric_table.h"

#include <cmath>

#include "eval/keyed_list.h"
#include "eval/statistics.h"
#include "eval/sweep/printed_metric.h"
#include "support/objects.h"

namespace kw {
namespace {

// That keeps what was printed, and drops the noise of converting a unit or averaging two figures.
double ToFifteenDigits(double figure) {
  return TypedValue(Format("{:.15g}", figure)).number().value_or(figure);
}

// A constraint's bare number means nothing in a unit that depends on which trial came first.
Result<MetricUnit> UnitFor(const std::string& name, const std::vector<Quantity>& figures,
                           const Constraints& constraints) {
  KW_TRY(MetricUnit unit, MetricUnit::For(name, figures));
  if (!unit.converts() || unit.is_in_metric_name() || !constraints.Mention(name)) return unit;
  const std::string advice =
      IsUnitOfTime(unit.name())
          ? Format("name the metric with its unit, as in --metric {0}_ms={0}", name)
          : "print it in one unit";
  return Fail("{} was printed in several units, and its constraint does not say which it means; {}",
              name, advice);
}

}  // namespace

std::optional<Quantity> MetricTable::FigureOf(const SweepJobResult& result,
                                              const std::string& name) const {
  const Figure value = result.metric(name);
  if (!value) return std::nullopt;
  if (!result.command) return Quantity{.value = *value};
  if (result.command->units) {
    const std::string* unit = ItemAt(*result.command->units, name);
    return Quantity{.value = *value, .unit = unit != nullptr ? *unit : ""};
  }
  // A resumed run may be from a release that kept no units, and only the end of the output.
  for (const PrintedMetric& metric : plan_.metrics) {
    if (metric.name != name) continue;
    if (auto printed = FindMetric(result.command->output_tail, metric.label)) return printed;
  }
  return Quantity{.value = *value};
}

// Of every job that succeeded.
std::vector<Quantity> MetricTable::FiguresOf(const std::vector<TrialRepeats>& trials,
                                             const std::string& name) const {
  std::vector<Quantity> figures;
  for (const TrialRepeats& repeats : trials) {
    for (const SweepJobResult* result : repeats) {
      if (result == nullptr || result->status() != TrialStatus::kSuccess) continue;
      if (const std::optional<Quantity> figure = FigureOf(*result, name))
        figures.push_back(*figure);
    }
  }
  return figures;
}

Status MetricTable::ChooseUnits(const std::vector<TrialRepeats>& trials,
                                const Constraints& constraints) {
  Status first_failure;
  for (const std::string& name : names_) {
    const Result<MetricUnit> unit = UnitFor(name, FiguresOf(trials, name), constraints);
    if (unit)
      units_.emplace(name, *unit);
    else if (first_failure)
      first_failure = tl::unexpected(unit.error());
  }
  return first_failure;
}

void MetricTable::Fill(const TrialRepeats& repeats, SweepTrial& trial) const {
  for (const std::string& name : names_) {
    std::vector<double> figures;
    for (const Quantity& printed : FiguresOf({repeats}, name))
      figures.push_back(units_.at(name).ValueOf(printed));
    if (figures.empty()) continue;
    const double median = Median(figures);
    if (!std::isfinite(median)) continue;  // Converting the unit overflowed.
    trial.metrics.emplace_back(name, ToFifteenDigits(median));

    if (figures.size() > 1) {
      const double lowest = ToFifteenDigits(Quantile(figures, 0));
      const double highest = ToFifteenDigits(Quantile(figures, 1));
      trial.ranges.emplace_back(name, std::vector{lowest, highest});
    } else if (name == "speedup" && repeats.front()->candidate) {
      const PairedTiming& timing = repeats.front()->candidate->evaluation.timing;
      if (timing.speedup_low && timing.speedup_high)
        trial.ranges.emplace_back(name, std::vector{*timing.speedup_low, *timing.speedup_high});
    }
  }
}

void MetricTable::DescribeUnits(SweepReport& report) const {
  report.units.emplace();
  for (const auto& [metric, unit] : units_) {
    const bool has_unit = !unit.name().empty();
    report.units->emplace_back(metric, has_unit ? std::optional(unit.name()) : std::nullopt);
    if (!unit.converts()) continue;
    report.notes.push_back(Format("The figures of {} were converted to {}.", metric,
                                  has_unit ? unit.name() : "plain numbers"));
  }
}

}  // namespace kw

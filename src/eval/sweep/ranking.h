#pragma once

#include <vector>

#include "eval/sweep/sweep_report.h"

namespace kw {

// A report with `objectives`, `summary`, `best`, `pareto`, `trials` and `notes`. There is at least
// one objective.
SweepReport RankTrials(std::vector<SweepTrial> trials,
                       const std::vector<SweepObjective>& objectives);

}  // namespace kw

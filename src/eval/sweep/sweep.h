#pragma once

#include "eval/evaluate.h"
#include "eval/sweep/plan.h"

namespace kw {

struct SweepRequest {
  SweepPlan plan;
  EvalSettings settings;          // For a candidate.
  std::vector<std::string> sent;  // Paths that a command needs beside those it names.
  TargetChoice target;
  RunPlan run;
};

struct SweepOutcome {
  SweepReport report;
  Status status;  // A failure here leaves the report of what was finished.
};

// Runs and ranks each configuration of the plan's parameters. What runs is either a command that
// prints its metrics, or a candidate (--impl), which is checked and timed against a reference.
Result<SweepOutcome> Sweep(SweepRequest request, const Watcher& watcher);

}  // namespace kw

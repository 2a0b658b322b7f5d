#pragma once

#include <string>
#include <vector>

#include "eval/batch.h"
#include "eval/eval_job.h"
#include "eval/kept_jobs.h"

namespace kw {

struct EvalRequest {
  Batch batch;
  Value::Object constants;  // Replace each candidate's top-level assignments.
  EvalSettings settings;
  TargetChoice target;
  RunPlan run;
  int64_t parallel = 0;
};

struct EvalOutcome {
  EvalBatch batch;
  bool is_whole = false;  // Every job has a result.
  Status running;         // A failure here leaves the results of what was finished.
  Status saving;
};

// Runs the evaluations, and keeps them as a run.
Result<EvalOutcome> Evaluate(EvalRequest request, const Watcher& watcher);

// The verdict, with its sources kept and its artifacts analyzed.
Evaluation ConcludeEval(const EvalJob& job, const EvalSettings& settings, const Target& target,
                        const Run& run, const JobEvents& events);

// With what follows from the target, such as its own limit where the user gave none.
EvalSettings SettingsFor(EvalSettings settings, const Target& target);

EvalSummary Summarise(const std::vector<Evaluation>& results);

// Makes the text of a first candidate, in the local Python.
Result<std::string> WriteTemplate(const std::string& reference, const std::string& python);

}  // namespace kw

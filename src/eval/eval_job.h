// From a candidate, a reference and the user's settings to what a runner is asked.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "targets/jobs.h"
#include "targets/payload.h"

namespace kw {

struct EvalSettings {
  std::string test_cases;
  std::string inputs;
  std::string backend;
  std::string device = "auto";
  int64_t seed = 42;
  std::optional<int64_t> input_seed;
  std::optional<double> atol;
  std::optional<double> rtol;
  std::optional<double> timing_seconds;
  std::optional<int64_t> timeout_seconds;
  std::optional<int64_t> memory_limit_mb;
  bool checks = true;
  bool benchmarks = true;
  bool defends = true;
  bool widens = true;
  bool profiles = false;
  bool allows_tf32 = false;
  bool keeps_artifacts = true;
  bool expects_gpu = false;  // The target names or rents one.
};

struct Pairing {
  std::string impl;  // Empty to run the reference alone.
  std::string reference;
  Value::Object constants;  // Replace the candidate's top-level assignments.
};

struct EvalJob {
  static Result<EvalJob> Make(Pairing pairing, const EvalSettings& settings,
                              std::shared_ptr<Payload::Cache> cache);

  // `text` with the paths of the runner's copies, in its `folder`, replaced by the user's own.
  std::string WithUsersPaths(std::string_view text, const std::string& folder) const;

  Pairing pairing;
  std::string problem_hash;  // Of all that decides what is timed, but for the candidate.
  Job job;
};

}  // namespace kw

// Running a profiler on a target, and keeping its report as a run.
#pragma once

#include <string>
#include <vector>

#include "eval/kept_jobs.h"

namespace kw {

struct ProfileRequest {
  std::string tool;
  std::vector<std::string> tool_options;
  std::vector<std::string> command;
  std::vector<std::string> sent;  // Paths that the command needs beside those it names.
  Count timeout_seconds;
  TargetChoice target;
  RunPlan run;
};

struct ProfileOutcome {
  std::string report_folder;
  Status status;  // A failure here means that the report may be incomplete.
};

// Fails if there is no report at all.
Result<ProfileOutcome> RunProfiler(ProfileRequest request, const Watcher& watcher);

}  // namespace kw

// A user's command as a job.
#pragma once

#include <string>
#include <vector>

#include "eval/job_events.h"
#include "targets/jobs.h"
#include "targets/target.h"

namespace kw {

// The files under `folder` that `command` names, those that they mention, and `extra` paths.
Result<Payload> FilesOfCommand(const std::vector<std::string>& command, const std::string& folder,
                               const std::vector<std::string>& extra);

// With no key. On this machine it runs in `folder`. Elsewhere it runs in the target's workdir,
// where `files` are put.
Job CommandJob(const std::vector<std::string>& command, const std::string& folder,
               const Payload& files, const Target& target, std::optional<int64_t> timeout_seconds);

struct CommandEnd {
  static CommandEnd Of(const JobEvents& events);

  JobStatus status = JobStatus::kError;
  std::string message;  // Empty for a success.
  std::string output;   // Standard error, and then standard output.
  Figure seconds;
};

}  // namespace kw

// Running jobs on a target, and keeping each result in a run as it comes.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "eval/job_events.h"
#include "eval/runs.h"
#include "targets/session.h"

namespace kw {

// What a long command shows as it goes. Its functions are called one at a time.
struct Watcher {
  Notify notify = [](std::string_view) {};
  std::function<void(size_t done, size_t total, std::string_view doing)> progress =
      [](size_t, size_t, std::string_view) {};
  std::function<void(std::string_view text)> output = [](std::string_view) {};  // Of users' code.
  std::function<void(const JobResult& result)> result = [](const JobResult&) {};
};

struct KeptJobs {
  // Null for a job that an early end left undone.
  template <typename Record>
  const Record* ResultOf(size_t job) const {
    return std::get_if<Record>(results[job]);
  }

  std::vector<const JobResult*> results;  // In the order of the jobs. The run owns them.
  Status status;                          // The first failure. The results are valid even so.
};

// Makes the result of the job with that index, once it has ended.
using Conclude = std::function<JobResult(size_t job, const JobEvents& events)>;

// Runs those of `jobs` that `run` has not finished, and then closes the session.
KeptJobs RunAndKeep(Session& session, Run& run, const std::vector<Job>& jobs, int64_t parallel,
                    const Conclude& conclude, const Watcher& watcher);

}  // namespace kw

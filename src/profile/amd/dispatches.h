#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "input/reader.h"
#include "input/rocprof/files.h"

namespace kw {

// Empty unless both timestamps are known and in order.
Figure DurationUs(Count start_ns, Count end_ns);

// Gathers each dispatch's counters. The hardware counts only a few things at once, so the profiler
// runs the program several times, and each of those passes leaves a file.
class AmdDispatches {
 public:
  struct Counter {
    const std::string* name;  // Kept once, in `names_`.
    double value;
    int pass;
  };

  struct Dispatch {
    Launch launch;
    std::string agent;
    Count sgprs;
    std::vector<Counter> counters;
    int passes = 0;  // That it appears in.
    int last_pass = -1;
  };

  // `other_passes` are the files of the same profile besides the one that is read first.
  explicit AmdDispatches(std::vector<std::string> other_passes)
      : other_passes_(std::move(other_passes)) {}

  // `key` tells a process's dispatches apart. In another pass, the one with the same key and grid
  // is the same. `describe` fills in one that is new.
  Dispatch& Find(std::string_view process, std::string_view key, std::string_view grid,
                 const std::function<void(Dispatch&)>& describe);
  void AddCounter(std::string_view name, double value, Dispatch& dispatch);

  // Calls `read` with each of the other passes, and reports those that fail.
  void ReadOtherPasses(const std::function<Status(const std::string& path)>& read,
                       std::vector<std::string>& problems);

  // `sums_registers` is whether the counts of registers are rocprof's sums of VGPRs and AGPRs.
  void AddLaunches(const AmdAgents& agents, bool sums_registers, const ReadOptions& options,
                   Contents& contents);

 private:
  std::vector<std::string> other_passes_;
  int pass_ = 0;
  std::set<std::string, std::less<>> names_;
  std::deque<Dispatch> dispatches_;
  std::map<std::string, size_t> positions_;  // In `dispatches_`, by what tells them apart.
};

}  // namespace kw

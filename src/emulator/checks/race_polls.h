// Tells a flag in LDS from data. Waves may order their accesses without a barrier:
//
//   wave 0: data[i] = x; flag = 1;          wave 1: while (flag == 0) {}  y = data[i];
//
// In machine code the load of `flag` is like any other, and if wave 0 happens to run first, wave 1
// does not even repeat it. Nor is it enough that its value decides a branch, since that is also so
// where a barrier is missing:
//
//   wave 0: is_last = ...;                  wave 1: if (!is_last) return;
//
// What marks a flag is that the wave would look again if the value were otherwise. So a wave is
// saved when it first runs a load that may be of a flag. If a race comes to depend on that load,
// the saved wave is replayed (race_replay.h), once with the value as it was and once with the
// opposite answer to its test, and the two are compared. A kernel with no race has no replay.
#pragma once

#include <unordered_map>
#include <vector>

#include "emulator/checks/race_replay.h"

namespace kw::emulator {

// What a wave does with a value that may be a flag, from the least telling.
enum class Polling : uint8_t {
  kNone,
  kMayOrder,  // It tests an atomic's result, or repeats a test in a loop that may be no wait.
  kWaits,     // It would look again, or it takes a lock.
};

// An atomic that returns, or a narrow read of one place or of a word or two for each wave.
bool MayBePoll(const Operation& operation, const LdsFootprint& footprint);

// For one workgroup at a time.
class PollJudge {
 public:
  explicit PollJudge(const WorkgroupShape& shape) : shape_(shape), replayer_(shape) {}

  void Start();

  // After an instruction for which MayBePoll holds.
  void Watch(const Step& step, const LdsFootprint& footprint);

  // Of the instruction at `address`, which has been watched.
  Polling PollingAt(uint64_t address);

 private:
  struct WatchedLoad {
    size_t saved = 0;  // In `saved_`.
    bool is_atomic = false;
    bool takes_lock = false;
    std::optional<Polling> polling;
  };

  Polling Decide(const WatchedLoad& load);

  const WorkgroupShape& shape_;
  PollReplayer replayer_;
  std::unordered_map<uint64_t, WatchedLoad> watched_;  // By address.
  std::vector<SavedPoll> saved_;                       // The next workgroup reuses their storage.
  size_t saved_count_ = 0;
  size_t saved_bytes_ = 0;
};

}  // namespace kw::emulator

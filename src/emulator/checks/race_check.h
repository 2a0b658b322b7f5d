// Finds races in LDS between the waves of a workgroup.
//
// Barriers divide a wave's run into intervals. An access lasts from when it is issued until a wait
// covers it, and belongs to every interval in between. Two accesses race if they share an interval
// and a byte, and one changes that byte:
//
//   wave 0: ds_write; s_barrier                          wave 1: s_barrier; ds_read
//     a warning: the write is carried over the barrier, into the interval of the read
//   wave 0: ds_write; s_waitcnt lgkmcnt(0); s_barrier    wave 1: s_barrier; ds_read
//     safe
//
// On gfx12, what a wave does between its signal and its wait belongs to the intervals on both
// sides. None of this depends on the order in which waves run. race_shadow.h finds the shared
// bytes, and race_polls.h the waves that wait for a flag instead of a barrier.
//
// A wave's own accesses keep their order, except that a load to LDS arrives late. To touch its
// bytes too soon is a missing wait.
#pragma once

#include <vector>

#include "emulator/checks/race_polls.h"
#include "emulator/checks/race_shadow.h"
#include "emulator/checks/wait_check.h"

namespace kw::emulator {

class RaceCheck {
 public:
  RaceCheck(const WorkgroupShape& shape, FaultLog& faults);

  void Start(std::span<const char> lds);

  // For a vector memory instruction. The first is called before it has been issued to `waits`, and
  // the second after that, once it has run.
  void CheckOwnLoads(const Step& step, WaitCheck& waits);
  void Access(const Step& step, AccessTickets tickets, const WaitQueues& queues);

  // Before the wave's barrier instruction runs.
  void MeetBarrier(const Step& step, const WaitQueues& queues);

 private:
  struct WaveRecord {
    // Those that may not be done, oldest first.
    std::vector<LdsFootprint> accesses;
    std::vector<LdsFootprint> loads_to_lds;

    // Since its last barrier.
    std::vector<uint64_t> flag_loads;     // The possible polls that met another wave's change.
    std::optional<Severity> met_carried;  // The worst that was reported of a lost wait.
  };

  struct OpenInterval {
    // Whether to report a race at this instruction. One lost barrier can put dozens in a race.
    bool Admits(uint64_t address, Severity severity);

    IntervalShadow shadow;
    std::vector<std::pair<uint64_t, Severity>> reported;
  };

  void AddNow(const Wave& wave, const LdsFootprint& footprint);
  void AddTo(int64_t number, const LdsFootprint& footprint);
  Polling PollingOf(const LdsAccessor& own, const LdsAccessor& other);
  void Judge(const LdsFootprint& footprint, const LdsConflict& conflict, OpenInterval& interval);

  const WorkgroupShape& shape_;
  FaultLog& faults_;
  std::span<const char> lds_;
  PollJudge polls_;
  std::vector<WaveRecord> records_;
  std::vector<OpenInterval> intervals_;  // Those that a wave can still be in, by number mod size.
};

}  // namespace kw::emulator

// One workgroup's waves, LDS and observers, and the running of its instructions. An object is used
// again for the next workgroup.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "emulator/launch/poll_detector.h"
#include "emulator/launch/progress_meter.h"
#include "emulator/launch/site_cache.h"

namespace kw::emulator {

// What a workgroup has done that the launch has not yet taken in.
struct Effects {
  WriteLog writes;
  FaultLog faults;
  std::vector<InstructionTally> tallies;
  std::optional<Fault> halt;  // Why the launch cannot go on.
};

// How much of a turn a workgroup gets. In a pass, each of its waves runs a slice of instructions.
struct TurnLength {
  int64_t polls = 1;         // A polling wave gives up after going round its loop so often.
  int64_t least_passes = 1;  // Even if it no longer needs the turn, unless it has given up.
};

class Workgroup {
 public:
  Workgroup(const LaunchContext& launch, ProgressMeter& meter);

  void Start(const Triple& position);

  // Runs beside other workgroups, with its writes logged, until it ends, halts or needs its turn.
  // While a wave that has given up waits for that, the others get `passes_while_polling`. It also
  // stops if `is_abandoned` says so, and is then of no further use.
  void RunBeside(SiteCache& sites, int64_t passes_while_polling,
                 const std::function<bool()>& is_abandoned);

  // Runs with memory to itself, for as long as it keeps needing that, or for a fair share.
  void RunTurn(SiteCache& sites, TurnLength length);

  Effects& effects() { return effects_; }
  bool has_ended() const { return has_ended_; }
  int64_t passes_beside() const { return passes_beside_; }  // In the last RunBeside, from 1.

  // Whether a wave seems to wait for another workgroup, and whether each such has given up.
  bool is_polling() const;
  bool has_given_up() const;

  // Equal if it would go on alike from then on, given the same global memory.
  std::string Fingerprint() const;

  // What it would be to find that its first polling wave can never go on.
  Fault Deadlock() const;

 private:
  // What the scheduler knows of a wave, beside its own state.
  struct Standing {
    bool is_parked = false;            // Its next instruction needs the workgroup's turn.
    bool has_spare_registers = false;  // Those beyond its allocation have been given a value.
    bool has_empty_cache = false;      // It was invalidated after the wave's last global load.
    PollDetector detector;
    int64_t polls_in_turn = 0;
    Look last_look;
    bool lanes_contend = false;  // That was an atomic of several lanes.
  };

  bool needs_turn() const;
  bool IsPolling(const Wave& wave) const;
  bool RunPass(SiteCache& sites);
  void RunSlice(Wave& wave, SiteCache& sites);
  Site* Reach(Wave& wave, SiteCache& sites, const Site* from);
  bool Issue(Wave& wave, Site& site, SiteCache& sites);
  bool Execute(Wave& wave, const Operation& operation, Site& site, SiteCache& sites);
  bool MayAccess(Wave& wave, const Operation& operation, uint64_t address);
  bool NeedsTurn(const Wave& wave, const Operation& operation);
  bool MayLook(const Wave& wave, const Operation& operation, uint64_t address);
  void SetSpareRegisters(Wave& wave);
  void ReleaseBarriers();
  void Halt(const Wave& wave, uint64_t address, FindingId id, std::string message,
            std::string suggestion = {});

  const LaunchContext& launch_;
  const WorkgroupShape& shape_;
  ProgressMeter& meter_;
  Triple position_{};
  std::unique_ptr<Wave[]> wave_storage_;
  std::span<Wave> waves_;
  std::vector<Standing> standings_;
  std::vector<char> lds_;
  Effects effects_;
  std::vector<std::unique_ptr<Observer>> observers_;
  bool has_ended_ = false;
  int64_t passes_beside_ = 1;
  int64_t unmetered_instructions_ = 0;

  // Of the current turn.
  bool has_turn_ = false;
  bool has_used_turn_ = false;
  int64_t most_polls_ = 0;
};

}  // namespace kw::emulator

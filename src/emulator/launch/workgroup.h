// One workgroup's waves, LDS and observers, and the running of its instructions. An object is used
// again for the next workgroup.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "emulator/launch/site_cache.h"

namespace kw::emulator {

// What a workgroup has done that the launch has not yet taken in.
struct Effects {
  WriteLog writes;
  FaultLog faults;
  std::vector<InstructionTally> tallies;
  std::optional<Fault> halt;  // Why the launch cannot go on.
};

class Workgroup {
 public:
  explicit Workgroup(const LaunchContext& launch);

  void Start(const Triple& position);

  // Runs beside other workgroups, with its writes logged, until it ends, halts or needs its turn.
  // It also stops if `is_abandoned` says so, and is then of no further use.
  void RunBeside(SiteCache& sites, const std::function<bool()>& is_abandoned);

  // Runs with memory to itself, for as long as it keeps needing that, or for a fair share. A wave
  // gives up once it has looked `patience` times at memory that has not changed.
  void RunTurn(SiteCache& sites, int64_t patience);

  Effects& effects() { return effects_; }
  bool has_ended() const { return has_ended_; }
  bool needs_turn() const;

  // A wave that gave up in the last turn, at the instruction with which it looks.
  std::optional<Party> poller() const { return poller_; }

  // Equal for equal registers, scratch and LDS.
  std::string Fingerprint() const;

  // What it would be to find that its poller can never go on.
  Fault Deadlock() const;

 private:
  // What the scheduler knows of a wave, beside its own state.
  struct Standing {
    bool is_parked = false;            // Its next instruction needs the workgroup's turn.
    bool has_spare_registers = false;  // Those beyond its allocation have been given a value.
  };

  bool RunPass(SiteCache& sites);
  void RunSlice(Wave& wave, SiteCache& sites);
  Site* Reach(Wave& wave, SiteCache& sites, const Site* from);
  bool Issue(Wave& wave, Site& site, SiteCache& sites);
  bool Execute(Wave& wave, const Operation& operation, Site& site, SiteCache& sites);
  bool MayAccess(Wave& wave, const Operation& operation, uint64_t address);
  bool NeedsTurn(const Wave& wave, const Operation& operation);
  bool IsPolling(const Wave& wave, uint64_t address);
  void SetSpareRegisters(Wave& wave);
  void ReleaseBarriers();
  void Halt(const Wave& wave, uint64_t address, FindingId id, std::string message);

  const LaunchContext& launch_;
  const WorkgroupShape& shape_;
  Triple position_{};
  std::unique_ptr<Wave[]> wave_storage_;
  std::span<Wave> waves_;
  std::vector<Standing> standings_;
  std::vector<char> lds_;
  Effects effects_;
  std::vector<std::unique_ptr<Observer>> observers_;
  bool has_ended_ = false;

  // Of the current turn.
  bool has_turn_ = false;
  bool has_used_turn_ = false;
  int64_t patience_ = 0;
  std::optional<Party> poller_;

  // How often each wave has looked, by instruction and address, since memory last changed.
  std::map<std::tuple<int, uint64_t, uint64_t>, int64_t> looks_;
  uint64_t changes_at_last_look_ = 0;
};

}  // namespace kw::emulator

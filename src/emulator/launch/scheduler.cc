// Runs workgroups on all cores, with the same result for any number of them.
//
// A fixed number of workgroups are resident, as on a GPU, and they run in rounds of two phases:
//
//   beside    Each runs on some thread, against memory that nothing changes. It logs its writes.
//             It stops early at an access that needs the latest memory: an atomic that returns a
//             value, a coherent load, or a load of what it has logged.
//   in order  One thread commits each workgroup's log, in the grid's order. One that stopped early
//             then has its turn, in which it runs straight on memory for a while.
//
// Most workgroups end in their first phase. Nothing depends on which thread ran what, so even a sum
// by float atomics, or a race between workgroups, comes out the same each time.
//
// A workgroup that waits for another's flag, as in Stream-K, gives up its turn after a few looks
// and tries again in the next round. When all the residents wait, more are let in. When there are
// no more, and a round leaves every register as it was, they would wait for ever.
#include "emulator/launch/scheduler.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "emulator/launch/workgroup.h"
#include "support/task_pool.h"

namespace kw::emulator {
namespace {

constexpr size_t kUsualResidents = 256;

// As many as the largest GPU holds: 304 CUs of 32 waves.
constexpr size_t kMostResidentWaves = size_t{304} * 32;

// A compare-and-swap may fail twice and still be getting somewhere.
constexpr int64_t kUsualPatience = 3;

struct Resident {
  Triple position{};
  bool has_ended = false;

  // Null before it starts. One that ends beside the others leaves its effects here, and passes
  // this on to the next that its thread starts.
  std::unique_ptr<Workgroup> workgroup;
  Effects last_effects;
};

struct Worker {
  explicit Worker(const LaunchContext& launch) : sites(launch) {}

  SiteCache sites;
  std::unique_ptr<Workgroup> spare;
};

class Scheduler {
 public:
  explicit Scheduler(const LaunchContext& launch)
      : launch_(launch),
        grid_(launch.dispatch.grid),
        total_(grid_[0] * grid_[1] * grid_[2]),
        jobs_(std::clamp<int>(launch.dispatch.jobs, 1, kUsualResidents)) {
    for (int i = 0; i < jobs_; ++i) workers_.emplace_back(launch);
  }

  LaunchOutcome Run() {
    while (!halt_ && ended_ < total_) {
      Admit();
      RunBeside();
      const bool is_stalled = !RunInOrder();
      if (is_stalled && !halt_)
        HandleStall();
      else
        EndStall();
    }
    return Outcome();
  }

 private:
  void Admit() {
    for (; admitted_ < total_ && residents_.size() < most_residents_; ++admitted_) {
      const int64_t row = admitted_ / grid_[0];
      residents_.push_back({.position = {admitted_ % grid_[0], row % grid_[1], row / grid_[1]}});
    }
  }

  void RunBeside() {
    // What comes after a workgroup that halts is never committed, so it need not be finished.
    std::atomic<size_t> first_halted = SIZE_MAX;
    const int threads = stalled_rounds_ > 0 && residents_.back().workgroup ? 1 : jobs_;
    ParallelFor(threads, residents_.size(), [&](size_t i, int thread) {
      const auto is_abandoned = [&] { return first_halted.load(std::memory_order_relaxed) < i; };
      if (is_abandoned()) return;
      const bool has_halted = RunResident(residents_[i], workers_[thread], is_abandoned);
      if (!has_halted) return;
      const std::scoped_lock lock(mutex_);
      first_halted = std::min(first_halted.load(), i);
    });
  }

  // Returns whether it halted.
  bool RunResident(Resident& resident, Worker& worker, const std::function<bool()>& is_abandoned) {
    if (!resident.workgroup) {
      resident.workgroup =
          worker.spare ? std::move(worker.spare) : std::make_unique<Workgroup>(launch_);
      resident.workgroup->Start(resident.position);
    }
    Workgroup& workgroup = *resident.workgroup;
    workgroup.RunBeside(worker.sites, is_abandoned);
    if (!workgroup.has_ended()) return workgroup.effects().halt.has_value();
    std::swap(resident.last_effects, workgroup.effects());
    Retire(resident, worker);
    return false;
  }

  void Retire(Resident& resident, Worker& worker) {
    resident.has_ended = true;
    worker.spare = std::move(resident.workgroup);
    if (!launch_.dispatch.progress) return;
    const std::scoped_lock lock(mutex_);
    ++reported_;
    launch_.dispatch.progress(reported_);
  }

  // Returns whether the launch got any further.
  bool RunInOrder() {
    bool has_advanced = false;
    for (Resident& resident : residents_) {
      has_advanced |= resident.has_ended ? TakeIn(resident.last_effects) : GiveTurn(resident);
      if (halt_) return has_advanced;
      if (resident.has_ended) ++ended_;
    }
    const size_t leaving =
        std::erase_if(residents_, [](const Resident& one) { return one.has_ended; });
    return has_advanced || leaving > 0;
  }

  // Returns false if it did nothing but wait.
  bool GiveTurn(Resident& resident) {
    Workgroup& workgroup = *resident.workgroup;
    Effects& effects = workgroup.effects();
    const uint64_t changes_before = effects.writes.changes();
    TakeIn(effects);
    if (halt_) return true;
    // A wave that counts its tries never stands still. The first is given ever longer, so that it
    // soon reaches its own limit or the launch's.
    const bool is_first = &resident == &residents_.front();
    const int64_t doublings = is_first ? std::min<int64_t>(stalled_rounds_, 20) : 0;
    workgroup.RunTurn(workers_[0].sites, kUsualPatience << doublings);
    TakeIn(effects);
    const bool has_advanced = effects.writes.changes() != changes_before || !workgroup.poller();
    if (workgroup.has_ended()) Retire(resident, workers_[0]);
    return has_advanced;
  }

  // Returns whether memory changed.
  bool TakeIn(Effects& effects) {
    const uint64_t changes_before = effects.writes.changes();
    effects.writes.Commit();
    faults_.Absorb(effects.faults);
    for (const InstructionTally& counted : effects.tallies)
      tallies_[counted.address].Add(counted.tally);
    effects.tallies.clear();
    if (effects.halt) halt_ = effects.halt;
    return effects.writes.changes() != changes_before;
  }

  void HandleStall() {
    ++stalled_rounds_;
    const size_t room = kMostResidentWaves / launch_.initial.shape().waves;
    if (admitted_ < total_ && most_residents_ < room) {
      most_residents_ = std::min(2 * most_residents_, room);
      return;
    }
    std::string fingerprint;
    for (const Resident& resident : residents_) fingerprint += resident.workgroup->Fingerprint();
    const bool is_new = stalled_states_.insert(std::move(fingerprint)).second;
    if (is_new) return;
    halt_ = residents_.front().workgroup->Deadlock();
    if (admitted_ < total_)
      halt_->message +=
          Format(", but for {} that no GPU has room to start", Grouped(total_ - admitted_));
  }

  void EndStall() {
    stalled_rounds_ = 0;
    stalled_states_.clear();
  }

  LaunchOutcome Outcome() {
    LaunchOutcome outcome{
        .completed = !halt_, .ended_workgroups = ended_, .faults = std::move(faults_.faults())};
    if (halt_) outcome.faults.push_back(std::move(*halt_));
    outcome.tallies.reserve(tallies_.size());
    for (const auto& [address, tally] : tallies_)
      outcome.tallies.push_back({.address = address, .tally = tally});
    std::ranges::sort(outcome.tallies, {}, &InstructionTally::address);
    return outcome;
  }

  const LaunchContext& launch_;
  const Triple grid_;
  const int64_t total_;
  const int jobs_;
  std::deque<Worker> workers_;
  std::vector<Resident> residents_;  // In the grid's order.
  size_t most_residents_ = kUsualResidents;
  int64_t admitted_ = 0;
  int64_t ended_ = 0;

  // Since the launch last got any further.
  int64_t stalled_rounds_ = 0;
  std::unordered_set<std::string> stalled_states_;

  FaultLog faults_;
  std::unordered_map<uint64_t, Tally> tallies_;
  std::optional<Fault> halt_;

  std::mutex mutex_;
  int64_t reported_ = 0;
};

}  // namespace

LaunchOutcome RunGrid(const LaunchContext& launch) { return Scheduler(launch).Run(); }

}  // namespace kw::emulator

// Runs workgroups on all cores, with the same result for any number of them.
//
// Some hundreds of workgroups are resident, as on a GPU, and they run in rounds of two phases:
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
// A workgroup that polls another's flag, as in Stream-K, gives up its turn and tries again in the
// next round. When all the residents poll, more are let in. While memory does not change, one that
// comes back to a state that it has been in is stuck. When all are stuck, that is a deadlock.
//
// An endless loop that needs turns would take every resident to the limit on instructions, side by
// side, which is hundreds of times the work of one. So one resident is favoured: its turns grow
// from round to round, until it ends or reaches the limit. A workgroup that polls could reach the
// limit through no fault of its own, so it is favoured only when all have polled for long.
#include "emulator/launch/scheduler.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "emulator/launch/workgroup.h"
#include "support/task_pool.h"

namespace kw::emulator {
namespace {

constexpr size_t kUsualResidents = 256;

// The usual residents are fewer if they would have more scratch between them.
constexpr size_t kUsualScratchBytes = size_t{1} << 30;

// How many rounds all the residents must poll before more are let in although memory changes, as it
// does when they count their tries there, and before one of them is favoured.
constexpr int64_t kRoundsBeforeMoreResidents = 16;
constexpr int64_t kRoundsBeforeFavour = 32;

// A wait that goes through more states than this ends at the limit on instructions.
constexpr size_t kMostKeptStates = 64;

size_t UsualResidents(const WorkgroupShape& shape) {
  const size_t scratch_bytes = shape.scratch_bytes * shape.processor.wave_size * shape.waves;
  return std::clamp<size_t>(kUsualScratchBytes / (scratch_bytes + 1), 1, kUsualResidents);
}

// No GPU holds more: none has more CUs, or more waves or LDS in each.
size_t MostResidents(const WorkgroupShape& shape) {
  constexpr size_t kCus = 304;
  constexpr size_t kWavesInCu = 32;
  constexpr size_t kLdsBytesInCu = size_t{160} << 10;
  const size_t by_lds = kLdsBytesInCu / std::max<size_t>(shape.lds_bytes, 1);
  return kCus * std::clamp<size_t>(by_lds, 1, kWavesInCu / shape.waves);
}

// A multiple of what it ran beside the others, which is four times as great in each round.
int64_t FavouredPasses(const Workgroup& workgroup, int64_t rounds) {
  constexpr int64_t kMostRounds = 12;
  return rounds == 0 ? 1 : workgroup.passes_beside() << (2 * std::min(rounds, kMostRounds));
}

struct Resident {
  Triple position{};
  bool has_ended = false;
  bool has_changed_memory = false;  // In the last round.

  // Null before it starts. One that ends beside the others leaves its effects here, and passes
  // this on to the next that its thread starts.
  std::unique_ptr<Workgroup> workgroup;
  Effects last_effects;

  // Its fingerprints since memory last changed, and whether one has come twice.
  std::vector<std::string> states;
  bool is_stuck = false;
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
        jobs_(std::clamp<int>(launch.dispatch.jobs, 1, kUsualResidents)),
        meter_(launch.dispatch),
        most_residents_(UsualResidents(launch.initial.shape())) {
    for (int i = 0; i < jobs_; ++i) workers_.emplace_back(launch);
  }

  LaunchOutcome Run() {
    while (!halt_ && ended_ < total_) {
      Admit();
      RunBeside();
      RunInOrder();
      if (!halt_) EndRound();
    }
    return Outcome();
  }

 private:
  void Admit() {
    for (; admitted_ < total_ && residents_.size() < most_residents_; ++admitted_) {
      const int64_t row = admitted_ / grid_[0];
      residents_.push_back({.position = {admitted_ % grid_[0], row % grid_[1], row / grid_[1]}});
      if (spare_effects_.empty()) continue;
      residents_.back().last_effects = std::move(spare_effects_.back());
      spare_effects_.pop_back();
    }
  }

  void RunBeside() {
    // What comes after a workgroup that halts is never committed, so it need not be finished.
    std::atomic<size_t> first_halted = SIZE_MAX;
    const bool has_little_to_run = std::ranges::all_of(residents_, [](const Resident& resident) {
      return resident.workgroup && resident.workgroup->has_given_up();
    });
    ParallelFor(has_little_to_run ? 1 : jobs_, residents_.size(), [&](size_t i, int thread) {
      const auto is_abandoned = [&] { return first_halted.load(std::memory_order_relaxed) < i; };
      if (is_abandoned() || residents_[i].is_stuck) return;
      const bool has_halted = RunResident(residents_[i], workers_[thread], is_abandoned);
      if (!has_halted) return;
      const std::scoped_lock lock(mutex_);
      first_halted = std::min(first_halted.load(), i);
    });
  }

  // Returns whether it halted.
  bool RunResident(Resident& resident, Worker& worker, const std::function<bool()>& is_abandoned) {
    if (!resident.workgroup) {
      resident.workgroup = worker.spare ? std::move(worker.spare) : TakeWorkgroup();
      resident.workgroup->Start(resident.position);
    }
    Workgroup& workgroup = *resident.workgroup;
    workgroup.RunBeside(worker.sites, 1 + polling_rounds_, is_abandoned);
    if (!workgroup.has_ended()) return workgroup.effects().halt.has_value();
    std::swap(resident.last_effects, workgroup.effects());
    resident.has_ended = true;
    if (!worker.spare) worker.spare = std::move(resident.workgroup);
    return false;
  }

  std::unique_ptr<Workgroup> TakeWorkgroup() {
    std::unique_lock lock(mutex_);
    if (spare_workgroups_.empty()) {
      lock.unlock();
      return std::make_unique<Workgroup>(launch_, meter_);
    }
    std::unique_ptr<Workgroup> workgroup = std::move(spare_workgroups_.back());
    spare_workgroups_.pop_back();
    return workgroup;
  }

  void RunInOrder() {
    const auto favoured = std::ranges::find_if(
        residents_, [&](const Resident& resident) { return MayBeFavoured(resident); });
    for (auto resident = residents_.begin(); resident != residents_.end(); ++resident) {
      if (resident->has_ended)
        TakeIn(resident->last_effects);
      else if (!resident->is_stuck)
        GiveTurn(*resident, NextTurn(*resident->workgroup, resident == favoured));
      if (halt_) return;
      if (resident->has_ended) ++ended_;
    }
  }

  bool MayBeFavoured(const Resident& resident) const {
    // One that was abandoned may not have started.
    if (resident.has_ended || !resident.workgroup) return false;
    if (polling_rounds_ < kRoundsBeforeFavour) return !resident.workgroup->is_polling();
    return has_memory_changed_ ? resident.has_changed_memory : !resident.is_stuck;
  }

  TurnLength NextTurn(const Workgroup& workgroup, bool is_favoured) const {
    // What looks like polling may be a loop that reads a volatile constant.
    const int64_t polls = 1 + polling_rounds_;
    if (!is_favoured) return {.polls = polls};
    if (polling_rounds_ < kRoundsBeforeFavour)
      return {.polls = polls, .least_passes = FavouredPasses(workgroup, rounds_since_an_end_)};
    return {.polls = INT64_MAX,
            .least_passes = FavouredPasses(workgroup, polling_rounds_ - kRoundsBeforeFavour)};
  }

  void GiveTurn(Resident& resident, TurnLength length) {
    Workgroup& workgroup = *resident.workgroup;
    Effects& effects = workgroup.effects();
    const uint64_t changes_before = effects.writes.changes();
    TakeIn(effects);
    if (halt_) return;
    workgroup.RunTurn(workers_[0].sites, length);
    TakeIn(effects);
    resident.has_changed_memory = effects.writes.changes() != changes_before;
    resident.has_ended = workgroup.has_ended();
  }

  void TakeIn(Effects& effects) {
    effects.writes.Commit();
    faults_.Absorb(effects.faults);
    for (const InstructionTally& counted : effects.tallies)
      tallies_[counted.address].Add(counted.tally);
    effects.tallies.clear();
    if (effects.halt) halt_ = effects.halt;
  }

  // Returns whether there were any. What they had allocated is kept, since fresh pages cost more
  // than a short workgroup's instructions.
  bool RemoveEnded() {
    for (Resident& resident : residents_) {
      if (!resident.has_ended) continue;
      spare_effects_.push_back(std::move(resident.last_effects));
      if (resident.workgroup) spare_workgroups_.push_back(std::move(resident.workgroup));
    }
    return std::erase_if(residents_, [](const Resident& one) { return one.has_ended; }) > 0;
  }

  void EndRound() {
    const bool has_any_ended = RemoveEnded();
    const bool do_all_poll =
        !has_any_ended && std::ranges::all_of(residents_, [](const Resident& resident) {
          return resident.workgroup->is_polling();
        });
    rounds_since_an_end_ = has_any_ended ? 0 : rounds_since_an_end_ + 1;
    polling_rounds_ = do_all_poll ? polling_rounds_ + 1 : 0;
    has_memory_changed_ = std::ranges::any_of(residents_, &Resident::has_changed_memory);
    const bool is_stalled = do_all_poll && !has_memory_changed_;
    if (!is_stalled) {
      for (Resident& resident : residents_) {
        resident.states.clear();
        resident.is_stuck = false;
      }
    }
    const bool wants_more = is_stalled || polling_rounds_ >= kRoundsBeforeMoreResidents;
    if (wants_more && MakeRoom()) return;
    if (is_stalled) LookForDeadlock();
  }

  // Returns whether more workgroups can start.
  bool MakeRoom() {
    const size_t room = MostResidents(launch_.initial.shape());
    if (admitted_ == total_ || most_residents_ >= room) return false;
    most_residents_ = std::min(2 * most_residents_, room);
    polling_rounds_ = 0;
    return true;
  }

  void LookForDeadlock() {
    for (Resident& resident : residents_) {
      if (resident.is_stuck) continue;
      std::string state = resident.workgroup->Fingerprint();
      resident.is_stuck = std::ranges::count(resident.states, state) > 0;
      if (resident.states.size() == kMostKeptStates) resident.states.clear();
      resident.states.push_back(std::move(state));
    }
    if (!std::ranges::all_of(residents_, &Resident::is_stuck)) return;
    halt_ = residents_.front().workgroup->Deadlock();
    if (admitted_ < total_)
      halt_->message +=
          Format(", but for {} that no GPU has room to start", Grouped(total_ - admitted_));
  }

  LaunchOutcome Outcome() {
    LaunchOutcome outcome{
        .completed = !halt_, .ended_workgroups = ended_, .faults = std::move(faults_.faults())};
    if (halt_) outcome.faults.push_back(std::move(*halt_));
    // A tally is large, so it is not moved while sorting.
    std::vector<std::pair<uint64_t, const Tally*>> by_address;
    by_address.reserve(tallies_.size());
    for (const auto& [address, tally] : tallies_) by_address.emplace_back(address, &tally);
    std::ranges::sort(by_address);
    outcome.tallies.reserve(by_address.size());
    for (const auto& [address, tally] : by_address)
      outcome.tallies.push_back({.address = address, .tally = *tally});
    return outcome;
  }

  const LaunchContext& launch_;
  const Triple grid_;
  const int64_t total_;
  const int jobs_;
  ProgressMeter meter_;
  std::deque<Worker> workers_;
  std::vector<Resident> residents_;  // In the grid's order.
  size_t most_residents_;
  int64_t admitted_ = 0;
  int64_t ended_ = 0;

  int64_t rounds_since_an_end_ = 0;
  int64_t polling_rounds_ = 0;       // The latest, in which all the residents polled.
  bool has_memory_changed_ = false;  // By one of the residents, in the last round.

  FaultLog faults_;
  std::unordered_map<uint64_t, Tally> tallies_;
  std::optional<Fault> halt_;

  std::vector<Effects> spare_effects_;
  std::vector<std::unique_ptr<Workgroup>> spare_workgroups_;
  std::mutex mutex_;  // Guards what the threads of a round share.
};

}  // namespace

LaunchOutcome RunGrid(const LaunchContext& launch) { return Scheduler(launch).Run(); }

}  // namespace kw::emulator

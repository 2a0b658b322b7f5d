// The waves of a workgroup take turns in passes. In each, a wave runs until it reaches a barrier,
// ends or has run a slice of instructions. That is one of many orders that a GPU might choose, so
// the checks are made not to depend on it.
//
// A kernel with a race does depend on it, and some that ship have races which a GPU always wins. So
// the order is kept like a GPU's: slices are short, and one also ends before a load to LDS, whose
// data would take long enough to arrive for the other waves to catch up.
#include "emulator/launch/workgroup.h"

#include <algorithm>
#include <cstring>

#include "emulator/state/addresses.h"
#include "support/hash.h"

namespace kw::emulator {
namespace {

constexpr int kSliceInstructions = 256;

// How long a turn may last, and how long the other waves go on once one needs the turn. They
// cannot be left to finish, since they may be spinning until that one sets a flag in LDS.
constexpr int64_t kMostPasses = 128;
constexpr int64_t kMostPassesInLoop = 1 << 14;  // Enough to scan a flag for each resident.

// A workgroup that has logged more takes its turn, which empties the log.
constexpr size_t kMostLoggedBytes = size_t{512} << 10;

constexpr int64_t kInstructionsBetweenReports = 1 << 16;

bool ReachesRuntimeServices(const LaneRanges& ranges) {
  if (ranges.stray == 0 || ranges.space != Space::kGlobal) return false;
  return IsInRegion(ranges.addresses[std::countr_zero(ranges.stray)], kRuntimeServicesBase);
}

// Of the first lane that reaches global memory.
Look FirstLook(const Wave& wave, uint64_t instruction) {
  Look look{.instruction = instruction};
  for (const LaneRanges& ranges : wave.access.parts()) {
    if (ranges.space != Space::kGlobal || ranges.reaching() == 0) continue;
    const int lane = std::countr_zero(ranges.reaching());
    look.address = ranges.addresses[lane];
    const size_t bytes = std::min<size_t>(ranges.BytesOf(lane), sizeof look.value);
    const Memory::Buffer* buffer = wave.memory->Find(look.address);
    if (buffer != nullptr && buffer->Holds(look.address, bytes))
      std::memcpy(&look.value, buffer->At(look.address), bytes);
    break;
  }
  return look;
}

template <typename T>
std::string HashOf(std::span<const T> items) {
  return Hash64({reinterpret_cast<const char*>(items.data()), items.size_bytes()});
}

}  // namespace

Workgroup::Workgroup(const LaunchContext& launch, ProgressMeter& meter)
    : launch_(launch),
      shape_(launch.initial.shape()),
      meter_(meter),
      // Most of a wave is registers that the kernel never touches, so they are not cleared.
      wave_storage_(std::make_unique_for_overwrite<Wave[]>(shape_.waves)),
      waves_(wave_storage_.get(), shape_.waves),
      observers_(MakeObservers(launch.dispatch.checks, shape_, effects_.faults)) {}

void Workgroup::Start(const Triple& position) {
  position_ = position;
  has_ended_ = false;
  effects_.faults.set_workgroup(position);
  standings_.assign(waves_.size(), {});
  lds_.assign(shape_.lds_bytes, kUnsetByte);
  for (size_t i = 0; i < waves_.size(); ++i) {
    Wave& wave = waves_[i];
    launch_.initial.Start(wave, static_cast<int>(i), position);
    wave.memory = &launch_.memory;
    wave.writes = &effects_.writes;
    wave.lds = lds_;
  }
  for (const auto& observer : observers_) observer->StartWorkgroup(waves_);
}

bool Workgroup::needs_turn() const { return std::ranges::any_of(standings_, &Standing::is_parked); }

bool Workgroup::IsPolling(const Wave& wave) const {
  return wave.state != Wave::State::kEnded && standings_[wave.index].detector.is_polling();
}

bool Workgroup::is_polling() const {
  return std::ranges::any_of(waves_, [&](const Wave& wave) { return IsPolling(wave); });
}

bool Workgroup::has_given_up() const {
  return is_polling() && std::ranges::all_of(waves_, [&](const Wave& wave) {
           return !IsPolling(wave) || standings_[wave.index].is_parked;
         });
}

void Workgroup::RunBeside(SiteCache& sites, int64_t passes_while_polling,
                          const std::function<bool()>& is_abandoned) {
  int64_t passes_left = is_polling() ? std::min(passes_while_polling, kMostPasses) : kMostPasses;
  passes_beside_ = 1;
  while (passes_left > 0 && !is_abandoned() && RunPass(sites)) {
    ++passes_beside_;
    if (needs_turn()) --passes_left;
  }
  sites.TakeTallies(effects_.tallies);
}

void Workgroup::RunTurn(SiteCache& sites, TurnLength length) {
  for (Standing& standing : standings_) {
    standing.is_parked = false;
    standing.polls_in_turn = 0;
  }
  most_polls_ = length.polls;
  has_turn_ = true;
  effects_.writes.set_direct(true);
  const int64_t most_passes = std::max(kMostPasses, length.least_passes);
  for (int64_t pass = 1;; ++pass) {
    has_used_turn_ = false;
    if (!RunPass(sites) || has_given_up()) break;
    const bool is_overdue = pass >= most_passes;
    if (!is_polling()) {
      if (is_overdue || (!has_used_turn_ && pass >= length.least_passes)) break;
    } else if (is_overdue) {
      // It still finishes its loop, since a state recurs sooner if turns all end at one point.
      if (!has_used_turn_ || pass >= most_passes + kMostPassesInLoop) break;
      most_polls_ = 0;
    }
  }
  effects_.writes.set_direct(false);
  has_turn_ = false;
  sites.TakeTallies(effects_.tallies);
}

// Returns whether a wave can go on.
bool Workgroup::RunPass(SiteCache& sites) {
  const auto can_run = [&](const Wave& wave) {
    return wave.state == Wave::State::kRunning && !standings_[wave.index].is_parked;
  };
  for (Wave& wave : waves_) {
    if (!can_run(wave)) continue;
    const int64_t before = wave.instructions;
    RunSlice(wave, sites);
    unmetered_instructions_ += wave.instructions - before;
    if (effects_.halt) return false;
  }
  if (unmetered_instructions_ >= kInstructionsBetweenReports)
    meter_.Add({.instructions = std::exchange(unmetered_instructions_, 0)});
  ReleaseBarriers();
  if (std::ranges::any_of(waves_, can_run)) return true;
  if (needs_turn()) return false;

  const auto waiting = std::ranges::find(waves_, Wave::State::kAtBarrier, &Wave::state);
  if (waiting != waves_.end()) {
    constexpr uint64_t kBarrierBytes = 4;
    Halt(*waiting, waiting->pc - kBarrierBytes, "deadlock",
         "every wave that has not ended waits at a barrier that one of them has not signalled");
    return false;
  }
  has_ended_ = true;
  for (const auto& observer : observers_) observer->EndWorkgroup();
  meter_.Add({.ended_workgroups = 1, .instructions = std::exchange(unmetered_instructions_, 0)});
  return false;
}

// A wave that has ended no longer counts at barriers.
void Workgroup::ReleaseBarriers() {
  int64_t completed = INT64_MAX;
  for (const Wave& wave : waves_) {
    if (wave.state != Wave::State::kEnded) completed = std::min(completed, wave.barriers_signalled);
  }
  for (Wave& wave : waves_) {
    if (wave.state != Wave::State::kAtBarrier || wave.barriers_awaited > completed) continue;
    wave.state = Wave::State::kRunning;
    for (const auto& observer : observers_) observer->LeaveBarrier(wave);
  }
}

void Workgroup::RunSlice(Wave& wave, SiteCache& sites) {
  Site* site = Reach(wave, sites, nullptr);
  if (site == nullptr) return;
  if (wave.instructions >= launch_.dispatch.most_instructions) {
    return Halt(wave, wave.pc, "endless_loop",
                Format("a wave has not ended after {} instructions",
                       Grouped(launch_.dispatch.most_instructions)));
  }
  const int64_t end =
      std::min(wave.instructions + kSliceInstructions, launch_.dispatch.most_instructions);
  while (Issue(wave, *site, sites)) {
    const bool falls_through = wave.pc == site->address + site->operation->size_bytes;
    Site*& link = falls_through ? site->next : site->target;
    if (link == nullptr || link->address != wave.pc) link = Reach(wave, sites, site);
    site = link;
    if (site == nullptr || wave.instructions >= end || site->loads_to_lds) return;
  }
}

// The site at the wave's PC. If there is none, the workgroup halts.
Site* Workgroup::Reach(Wave& wave, SiteCache& sites, const Site* from) {
  const uint64_t jump = from != nullptr ? from->address : wave.pc;
  if (IsInRegion(kCodeBase + wave.pc, kRuntimeServicesBase)) {
    Halt(wave, jump, "unknown_instruction",
         "it calls a function that the code object does not define, which is not emulated");
    return nullptr;
  }
  if (wave.pc == launch_.program.code_end) {
    Halt(wave, jump, "out_of_bounds", "it runs past the end of the code",
         "End every path with s_endpgm.");
    return nullptr;
  }
  if (wave.pc < launch_.program.code_start || wave.pc > launch_.program.code_end ||
      wave.pc % 4 != 0) {
    Halt(wave, jump, "out_of_bounds", "it jumps out of the code",
         "Look for a null or stale pointer to a function, or an overrun of the stack that changed "
         "a return address.");
    return nullptr;
  }
  const auto site = sites.At(wave.pc, observers_);
  if (site) return *site;
  Halt(wave, wave.pc, "unknown_instruction", Format("{} is not emulated", site.error().what));
  return nullptr;
}

// These two return whether the wave should go straight on.
inline bool Workgroup::Issue(Wave& wave, Site& site, SiteCache& sites) {
  const Operation& operation = *site.operation;
  if (wave.skips_vectors && operation.unit != Unit::kScalar &&
      operation.unit != Unit::kScalarMemory) [[unlikely]] {
    wave.pc += operation.size_bytes;
    ++wave.instructions;
    return true;
  }
  const bool is_indexed =
      operation.relative_arguments != 0 || (wave.is_indexing && operation.unit == Unit::kVector);
  if (!is_indexed) [[likely]] {
    if (site.exceeds_registers) SetSpareRegisters(wave);
    return Execute(wave, operation, site, sites);
  }
  const std::optional<Operation> indexed = WithIndexedRegisters(operation, wave.scalars[kM0]);
  if (!indexed) {
    Halt(wave, site.address, "out_of_bounds", "M0 moves a register beyond the end of its file");
    return false;
  }
  if (ExceedsRegisters(*indexed, shape_)) SetSpareRegisters(wave);
  return Execute(wave, *indexed, site, sites);
}

inline bool Workgroup::Execute(Wave& wave, const Operation& operation, Site& site,
                               SiteCache& sites) {
  if (operation.accesses_memory() && !MayAccess(wave, operation, site.address)) return false;
  sites.CountExecution(site, std::popcount(wave.exec()));
  const Step step{
      .wave = wave, .operation = operation, .address = site.address, .tally = site.tally};
  wave.pc += operation.size_bytes;
  ++wave.instructions;
  for (unsigned told = site.told_before; told != 0; told &= told - 1)
    observers_[std::countr_zero(told)]->Before(step);
  operation.behavior->Run(wave, operation);
  if (wave.state == Wave::State::kHalted) [[unlikely]] {
    Halt(wave, site.address, wave.halt->id, wave.halt->message);
    return false;
  }
  for (unsigned told = site.told_after; told != 0; told &= told - 1)
    observers_[std::countr_zero(told)]->After(step);
  return wave.state == Wave::State::kRunning && !operation.is_sleep;
}

// Works out the access. If it cannot be made now, the wave is parked or the workgroup halts.
bool Workgroup::MayAccess(Wave& wave, const Operation& operation, uint64_t address) {
  wave.access.count = 0;
  operation.behavior->Locate(wave, operation);
  if (wave.state == Wave::State::kHalted) {
    Halt(wave, address, wave.halt->id, wave.halt->message);
    return false;
  }
  if (std::ranges::any_of(wave.access.parts(), ReachesRuntimeServices)) {
    Halt(wave, address, "unknown_instruction",
         "the runtime's services, such as printf, assert and malloc, are not emulated");
    return false;
  }
  // An invalidation reads nothing, so it is the next load that needs the turn. Many kernels end
  // with one, after their last atomic, and so never need a turn.
  if (operation.is_coherent && wave.access.count == 0) {
    for (Standing& standing : standings_) standing.has_empty_cache = true;
  }
  if (!NeedsTurn(wave, operation)) return true;
  has_used_turn_ = true;
  if (has_turn_ && MayLook(wave, operation, address)) return true;
  standings_[wave.index].is_parked = true;
  return false;
}

// An access needs memory as it is now if it is there to see other workgroups' writes, or reads
// this one's own. A store needs the turn if the log is full.
bool Workgroup::NeedsTurn(const Wave& wave, const Operation& operation) {
  for (const LaneRanges& ranges : wave.access.parts()) {
    if (ranges.space != Space::kGlobal || ranges.reaching() == 0) continue;
    if (operation.is_coherent || operation.returns_value) return true;
    if (ranges.writes) return effects_.writes.size_bytes() > kMostLoggedBytes;
    if (standings_[wave.index].has_empty_cache || effects_.writes.Overlaps(ranges)) return true;
  }
  return false;
}

// For an access in the workgroup's turn. Returns false if the wave gives up.
bool Workgroup::MayLook(const Wave& wave, const Operation& operation, uint64_t address) {
  Standing& standing = standings_[wave.index];
  Look look = FirstLook(wave, address);
  // The first load after an invalidation may be of anything, and is a wait only if the loop writes
  // nothing.
  const bool is_plain_load = !operation.is_coherent && !operation.returns_value;
  if (is_plain_load) look.value += effects_.writes.changes();
  if (standing.detector.is_polling() && standing.detector.Repeats(look)) {
    if (standing.polls_in_turn >= most_polls_) return false;
    ++standing.polls_in_turn;
  }
  standing.detector.Note(look);
  standing.last_look = look;
  standing.lanes_contend = operation.is_atomic && std::popcount(wave.exec()) > 1;
  if (is_plain_load) standing.has_empty_cache = false;
  return true;
}

// The bounds check reports their use. They get a value so that what follows is the same each time.
void Workgroup::SetSpareRegisters(Wave& wave) {
  Standing& standing = standings_[wave.index];
  if (standing.has_spare_registers) return;
  standing.has_spare_registers = true;
  for (int slot = kVgpr0; slot < kSlots; ++slot) {
    if (!shape_.IsAllocated(slot)) wave.Vector(slot).fill(kUnsetRegister);
  }
}

void Workgroup::Halt(const Wave& wave, uint64_t address, FindingId id, std::string message,
                     std::string suggestion) {
  effects_.halt = Fault{.id = id,
                        .message = std::move(message),
                        .suggestion = std::move(suggestion),
                        .party = Party{.address = address, .wave = wave.index},
                        .workgroup = position_};
}

std::string Workgroup::Fingerprint() const {
  std::string hashes = HashOf<char>(lds_);
  for (const Wave& wave : waves_) {
    hashes += Format("{} {} {} {} {} {} {} ", wave.pc, static_cast<int>(wave.state),
                     wave.barriers_signalled - wave.barriers_awaited, wave.mode.bits,
                     wave.is_indexing, wave.skips_vectors, wave.clock_reads);
    hashes += HashOf<uint32_t>(wave.scalars);
    hashes += HashOf<Lanes>({&wave.Vector(kVgpr0), static_cast<size_t>(shape_.vgprs)});
    hashes += HashOf<Lanes>({&wave.Vector(kAgpr0), static_cast<size_t>(shape_.agprs)});
    hashes += HashOf<char>(wave.scratch);
  }
  return Hash128(hashes);
}

Fault Workgroup::Deadlock() const {
  const Wave& poller =
      *std::ranges::find_if(waves_, [&](const Wave& wave) { return IsPolling(wave); });
  const Standing& standing = standings_[poller.index];
  const Look& look = standing.last_look;
  const Memory::Buffer* buffer = launch_.memory.Find(look.address);
  const std::string place =
      buffer == nullptr ? "memory"
                        : Format("byte {} of {}", look.address - buffer->address, buffer->name);
  return {
      .id = "deadlock",
      .message = Format("it waits for {} to change, and every workgroup that could change it "
                        "is waiting too or has ended",
                        place),
      .suggestion = standing.lanes_contend
                        ? "If this is a lock, let one lane take it: the lane that wins cannot go "
                          "on while the others of its wave spin."
                        : "Check the flag's first value, and that the grid has the workgroup "
                          "which sets it.",
      .party = Party{.address = look.instruction, .wave = poller.index},
      .workgroup = position_};
}

}  // namespace kw::emulator

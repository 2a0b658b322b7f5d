// The waves of a workgroup take turns in passes. In each, a wave runs until it reaches a barrier,
// ends or has run a slice of instructions. That is one of many orders that a GPU might choose, so
// the checks are made not to depend on it.
//
// A kernel with a race does depend on it, and some that ship have races which a GPU always wins. So
// the order is kept like a GPU's: slices are short, and one also ends before a load to LDS, whose
// data would take long enough to arrive for the other waves to catch up.
#include "emulator/launch/workgroup.h"

#include <algorithm>

#include "emulator/state/addresses.h"
#include "support/hash.h"

namespace kw::emulator {
namespace {

constexpr int kSliceInstructions = 256;

// How long a turn may last, and how long the other waves go on once one needs the turn. They
// cannot be left to finish, since they may be spinning until that one sets a flag in LDS.
constexpr int kMostPasses = 128;

// A workgroup that has logged more takes its turn, which empties the log.
constexpr size_t kMostLoggedBytes = size_t{4} << 20;

bool ReachesRuntimeServices(const LaneRanges& ranges) {
  if (ranges.stray == 0 || ranges.space != Space::kGlobal) return false;
  return IsInRegion(ranges.addresses[std::countr_zero(ranges.stray)], kRuntimeServicesBase);
}

// 0 if it reaches none.
uint64_t FirstAddress(const MemoryAccess& access) {
  for (const LaneRanges& ranges : access.parts()) {
    if (ranges.lanes != 0) return ranges.addresses[std::countr_zero(ranges.lanes)];
  }
  return 0;
}

template <typename T>
std::string HashOf(std::span<const T> items) {
  return Hash64({reinterpret_cast<const char*>(items.data()), items.size_bytes()});
}

}  // namespace

Workgroup::Workgroup(const LaunchContext& launch)
    : launch_(launch),
      shape_(launch.initial.shape()),
      // Most of a wave is registers that the kernel never touches, so they are not cleared.
      wave_storage_(std::make_unique_for_overwrite<Wave[]>(shape_.waves)),
      waves_(wave_storage_.get(), shape_.waves),
      observers_(MakeObservers(launch.dispatch.checks, shape_, effects_.faults)) {}

void Workgroup::Start(const Triple& position) {
  position_ = position;
  has_ended_ = false;
  poller_.reset();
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

void Workgroup::RunBeside(SiteCache& sites, const std::function<bool()>& is_abandoned) {
  int passes_left = kMostPasses;
  while (passes_left > 0 && !is_abandoned() && RunPass(sites)) {
    if (needs_turn()) --passes_left;
  }
  sites.TakeTallies(effects_.tallies);
}

void Workgroup::RunTurn(SiteCache& sites, int64_t patience) {
  for (Standing& standing : standings_) standing.is_parked = false;
  poller_.reset();
  looks_.clear();
  patience_ = patience;
  has_turn_ = true;
  effects_.writes.set_direct(true);
  for (int pass = 0; pass < kMostPasses; ++pass) {
    has_used_turn_ = false;
    if (!RunPass(sites) || !has_used_turn_) break;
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
    if (can_run(wave)) RunSlice(wave, sites);
    if (effects_.halt) return false;
  }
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
  if (wave.pc >= launch_.program.image.size() || wave.pc % 4 != 0) {
    Halt(wave, jump, "out_of_bounds", "it jumps out of the code");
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
  if (!NeedsTurn(wave, operation)) return true;
  has_used_turn_ = true;
  if (has_turn_ && !IsPolling(wave, address)) return true;
  if (has_turn_ && !poller_) poller_ = Party{.address = address, .wave = wave.index};
  standings_[wave.index].is_parked = true;
  return false;
}

// An access needs memory as it is now if it is there to see other workgroups' writes, or reads
// this one's own.
bool Workgroup::NeedsTurn(const Wave& wave, const Operation& operation) {
  if (operation.is_coherent && wave.access.count == 0) return true;
  for (const LaneRanges& ranges : wave.access.parts()) {
    if (ranges.space != Space::kGlobal || ranges.reaching() == 0) continue;
    if (operation.is_coherent || operation.returns_value) return true;
    if (ranges.writes && effects_.writes.size_bytes() > kMostLoggedBytes) return true;
    if (!ranges.writes && effects_.writes.Overlaps(ranges)) return true;
  }
  return false;
}

bool Workgroup::IsPolling(const Wave& wave, uint64_t address) {
  if (effects_.writes.changes() != changes_at_last_look_) looks_.clear();
  changes_at_last_look_ = effects_.writes.changes();
  int64_t& looks = looks_[{wave.index, address, FirstAddress(wave.access)}];
  ++looks;
  return looks > patience_;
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

void Workgroup::Halt(const Wave& wave, uint64_t address, FindingId id, std::string message) {
  effects_.halt = Fault{.id = id,
                        .message = std::move(message),
                        .party = Party{.address = address, .wave = wave.index},
                        .workgroup = position_};
}

std::string Workgroup::Fingerprint() const {
  std::string hashes = HashOf<char>(lds_);
  for (const Wave& wave : waves_) {
    hashes += Format("{} {} ", wave.pc, wave.barriers_signalled - wave.barriers_awaited);
    hashes += HashOf<uint32_t>(wave.scalars);
    hashes += HashOf<Lanes>({&wave.Vector(kVgpr0), static_cast<size_t>(shape_.vgprs)});
    hashes += HashOf<Lanes>({&wave.Vector(kAgpr0), static_cast<size_t>(shape_.agprs)});
    hashes += HashOf<char>(wave.scratch);
  }
  return Hash128(hashes);
}

Fault Workgroup::Deadlock() const {
  const uint64_t awaited = FirstAddress(waves_[poller_->wave].access);
  const Memory::Buffer* buffer = launch_.memory.Find(awaited);
  const std::string place = buffer == nullptr
                                ? "memory"
                                : Format("byte {} of {}", awaited - buffer->address, buffer->name);
  return {.id = "deadlock",
          .message = Format("it waits for {} to change, and every workgroup that could change it "
                            "is waiting too or has ended",
                            place),
          .party = poller_,
          .workgroup = position_};
}

}  // namespace kw::emulator

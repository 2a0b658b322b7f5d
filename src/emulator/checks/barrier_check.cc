// Finds barriers that not every wave reaches.
//
// AMD hardware matches barriers by count, not by address, and stops counting a wave that has ended.
// So nothing hangs, and waves may stand at different barrier instructions: a ping-pong schedule
// puts half of them one barrier ahead, and evens that out at the end. What goes wrong is this:
//
//   if (tid < 64) __syncthreads();        wave 0 stores after 1 barrier, and wave 1 after 0
//   out[tid] = ...;
//
// Each wave notes how many barriers it had passed when it first came to each "landmark", a barrier
// or a store to global memory. A wave that ends with fewer barriers than another has skipped one if
// it was already behind at the last landmark that the two have in common. If not, it has only left
// early, or has code of its own.
#include <algorithm>
#include <unordered_map>

#include "emulator/checks/checks.h"
#include "support/format.h"

namespace kw::emulator {
namespace {

struct Landmark {
  uint64_t address = 0;
  int64_t barriers_before = 0;       // The first time.
  int64_t barriers_before_last = 0;  // The last time.
  int64_t signals = 0;               // How often it was passed, if it is a barrier.
};

// One wave's landmarks.
class Itinerary {
 public:
  void Clear() {
    landmarks_.clear();
    positions_.clear();
    barriers_ = 0;
  }

  void Pass(uint64_t address, bool is_barrier) {
    Landmark& landmark = LandmarkAt(address);
    if (!is_barrier) return;
    landmark.barriers_before_last = barriers_;
    ++landmark.signals;
    ++barriers_;
  }

  // Null if the wave never came there.
  const Landmark* Find(uint64_t address) const {
    const auto found = positions_.find(address);
    return found == positions_.end() ? nullptr : &landmarks_[found->second];
  }

  int64_t SignalsAt(uint64_t address) const {
    const Landmark* landmark = Find(address);
    return landmark == nullptr ? 0 : landmark->signals;
  }

  std::span<const Landmark> landmarks() const { return landmarks_; }
  int64_t barriers() const { return barriers_; }

 private:
  Landmark& LandmarkAt(uint64_t address) {
    const auto [entry, is_new] = positions_.try_emplace(address, landmarks_.size());
    if (is_new) landmarks_.push_back({.address = address, .barriers_before = barriers_});
    return landmarks_[entry->second];
  }

  std::vector<Landmark> landmarks_;  // In the order in which they were first passed.
  std::unordered_map<uint64_t, size_t> positions_;
  int64_t barriers_ = 0;
};

// A barrier that one wave passed more often than another.
struct UnevenBarrier {
  uint64_t address = 0;
  std::optional<uint64_t> rejoined_at;  // Where the other went on working, if it did.
};

// Of `uneven`, the first that a wave left out after `passed` barriers, or else `otherwise`. In a
// loop that is the one with which the other wave's further passes begin.
uint64_t FirstLeftOut(std::span<const Landmark> uneven, int64_t passed, uint64_t otherwise) {
  const Landmark* first = nullptr;
  for (const Landmark& barrier : uneven) {
    if (barrier.barriers_before_last < passed) continue;
    if (first == nullptr || barrier.barriers_before_last < first->barriers_before_last)
      first = &barrier;
  }
  return first != nullptr ? first->address : otherwise;
}

// `ahead` has passed more barriers than `behind`.
UnevenBarrier FindUnevenBarrier(const Itinerary& ahead, const Itinerary& behind) {
  std::vector<Landmark> uneven;
  std::optional<UnevenBarrier> skipped;
  for (const Landmark& landmark : ahead.landmarks()) {
    if (const Landmark* same = behind.Find(landmark.address)) {
      if (same->barriers_before >= landmark.barriers_before) {
        skipped.reset();
      } else if (!skipped && !uneven.empty()) {
        skipped = UnevenBarrier{
            .address = FirstLeftOut(uneven, same->barriers_before, uneven.back().address),
            .rejoined_at = landmark.address};
      }
    }
    if (landmark.signals > behind.SignalsAt(landmark.address)) uneven.push_back(landmark);
  }
  if (skipped) return *skipped;
  return {.address = FirstLeftOut(uneven, behind.barriers(), uneven.back().address)};
}

bool StoresToGlobal(const MemoryAccess& access) {
  return std::ranges::any_of(access.parts(), [](const LaneRanges& ranges) {
    return ranges.space == Space::kGlobal && ranges.writes && ranges.lanes != 0;
  });
}

class BarrierCheck final : public Observer {
 public:
  BarrierCheck(const WorkgroupShape& shape, FaultLog& faults)
      : faults_(faults), itineraries_(shape.waves) {}

  Interest InterestIn(const Operation& operation) const override {
    if (operation.barrier != BarrierRole::kNone)
      return {.before = operation.barrier != BarrierRole::kWaits};
    using enum AmdMemoryKind;
    const std::optional<AmdMemoryKind> kind = operation.decoded.opcode->memory_kind;
    const bool may_store =
        kind == kStore || kind == kAtomic || kind == kFlatStore || kind == kFlatAtomic;
    return {.before = may_store && operation.accesses_memory()};
  }

  void StartWorkgroup(std::span<const Wave> /*waves*/) override {
    for (Itinerary& itinerary : itineraries_) itinerary.Clear();
  }

  void Before(const Step& step) override {
    const bool is_barrier = step.operation.barrier != BarrierRole::kNone;
    if (is_barrier || StoresToGlobal(step.wave.access))
      itineraries_[step.wave.index].Pass(step.address, is_barrier);
  }

  void EndWorkgroup() override {
    const auto most = std::ranges::max_element(itineraries_, {}, &Itinerary::barriers);
    const int ahead = static_cast<int>(most - itineraries_.begin());
    std::optional<std::pair<UnevenBarrier, int>> left_early;
    for (int behind = 0; behind < std::ssize(itineraries_); ++behind) {
      if (itineraries_[behind].barriers() == most->barriers()) continue;
      const UnevenBarrier barrier = FindUnevenBarrier(*most, itineraries_[behind]);
      if (barrier.rejoined_at) return ReportSkip(barrier, ahead, behind);
      if (!left_early) left_early.emplace(barrier, behind);
    }
    if (left_early) NoteEarlyEnd(left_early->first, ahead, left_early->second);
  }

 private:
  void ReportSkip(const UnevenBarrier& barrier, int ahead, int behind) {
    faults_.Add("deadlock", {.address = barrier.address, .wave = ahead}, [&](Fault& fault) {
      fault.other = Party{.address = *barrier.rejoined_at, .wave = behind};
      fault.message = Format(
          "wave {} skips this barrier and goes on working: it passes {} and wave {} passes {}. The "
          "GPU does not hang, but holds the waves here until that one ends or reaches some other "
          "barrier, so they are out of step from here on",
          behind, Counted(itineraries_[behind].barriers(), "barrier"), ahead,
          itineraries_[ahead].barriers());
      fault.suggestion =
          "Move the barrier out of the branch, or make the branch or the loop's count the same for "
          "the whole workgroup.";
    });
  }

  void NoteEarlyEnd(const UnevenBarrier& barrier, int ahead, int behind) {
    faults_.Add("deadlock", {.address = barrier.address, .wave = ahead}, [&](Fault& fault) {
      fault.severity = Severity::kNote;
      fault.message = Format(
          "this does not hang on an AMD GPU: wave {} ends before this barrier, and the hardware "
          "stops counting a wave that has ended, so the others go on without it",
          behind);
    });
  }

  FaultLog& faults_;
  std::vector<Itinerary> itineraries_;  // For each wave.
};

}  // namespace

std::unique_ptr<Observer> MakeBarrierCheck(const WorkgroupShape& shape, FaultLog& faults) {
  if (shape.waves == 1) return nullptr;
  return std::make_unique<BarrierCheck>(shape, faults);
}

}  // namespace kw::emulator

#include "emulator/checks/race_check.h"

#include <algorithm>

#include "support/format.h"

namespace kw::emulator {
namespace {

// No counter lets more be outstanding, even if each is a ds_read2 with its two parts.
constexpr size_t kMostOutstanding = 128;

constexpr int kMostPlacesInInterval = 4;

bool HasSplitBarriers(const AmdFamily& family) { return family.generation >= 12; }

// One wave may be between a signal and its wait while another has signalled the next barrier.
size_t OpenIntervalsOf(const AmdFamily& family) { return HasSplitBarriers(family) ? 3 : 2; }

bool ReachesLds(const LaneRanges& ranges) {
  return ranges.space == Space::kLds && ranges.reaching() != 0 && ranges.bytes != 0;
}

bool IsLoadToLds(const Operation& operation) {
  const AmdCounting& counting = *operation.counting;
  return counting.counter != AmdCounter::kLds && !counting.also_counts_as_lds;
}

LdsUse UseOf(const Operation& operation, const LaneRanges& ranges) {
  if (!ranges.writes) return LdsUse::kRead;
  return operation.is_atomic || ranges.reads ? LdsUse::kAtomic : LdsUse::kWrite;
}

void DropDone(std::vector<LdsFootprint>& footprints, const WaitQueues& queues) {
  std::erase_if(footprints, [&](const LdsFootprint& one) { return queues.IsDone(one.ticket); });
}

// The list is tidied when that moves little, or when it is long.
void MakeRoom(std::vector<LdsFootprint>& footprints, const WaitQueues& queues) {
  constexpr size_t kTidyEvery = 32;
  if (footprints.empty()) return;
  if (queues.IsDone(footprints.back().ticket) || footprints.size() % kTidyEvery == 0)
    DropDone(footprints, queues);
  if (footprints.size() > kMostOutstanding) footprints.erase(footprints.begin());
}

// The first lane of `access` that touches a byte of `load`, or kMostLanes.
int LaneTouching(const LdsFootprint& access, const LdsFootprint& load) {
  if (access.start >= load.end || load.start >= access.end) return kMostLanes;
  for (LaneMask left = access.lanes; left != 0; left &= left - 1) {
    const int lane = std::countr_zero(left);
    const uint32_t from = access.addresses[lane];
    const uint32_t to = from + access.lane_bytes;
    if (from < load.end && load.start < to && load.LaneWithin(from, to) != kMostLanes) return lane;
  }
  return kMostLanes;
}

std::string_view VerbFor(LdsUse use) {
  if (use == LdsUse::kAtomic) return "atomically updates";
  return use == LdsUse::kRead ? "reads" : "writes";
}

// A race is reported at the same one of its two accesses, whichever ran first here: at the later if
// a barrier lies between, else at the read, else at the higher address.
bool IsReportedAt(const LdsAccessor& one, const LdsAccessor& other) {
  if (one.is_carried != other.is_carried) return other.is_carried;
  if ((one.use == LdsUse::kRead) != (other.use == LdsUse::kRead)) return one.use == LdsUse::kRead;
  return one.address >= other.address;
}

// The sources disagree on whether an LDS instruction can be overtaken across a barrier. LLVM takes
// all waves' to be served in one order, and omits the wait where a fence orders only LDS. The ISA
// guides ask for the wait, and unawaited ds_reads have given wrong results on gfx942.
bool IsMostlyInTime(const LdsAccessor& earlier) {
  return earlier.is_carried && !earlier.is_load_to_lds;
}

// Whether `write` puts back bytes that `read`, its wave's previous access, has taken.
bool WritesBack(const LdsFootprint& read, const LdsFootprint& write) {
  if (read.accessor.use != LdsUse::kRead || read.accessor.is_one_of_pair ||
      read.accessor.is_carried || (write.lanes & ~read.lanes) != 0)
    return false;
  for (LaneMask left = write.lanes; left != 0; left &= left - 1) {
    const int lane = std::countr_zero(left);
    if (read.addresses[lane] != write.addresses[lane]) return false;
  }
  return true;
}

// Whether both waves are in the same read and write back.
bool AreOneUpdate(const LdsAccessor& subject, const LdsAccessor& other) {
  return other.updated_read != 0 &&
         (subject.address == other.updated_read || subject.address == other.address);
}

void DescribeLostWait(const AmdFamily& family, const LdsAccessor& earlier, Fault& fault) {
  fault.message += Format(" before the barrier at {:#x} but does not wait for it there",
                          earlier.barrier_address);
  fault.suggestion = Format("Put {} before that barrier, which does not wait for memory by itself.",
                            WaitText(family, {&earlier.wait, 1}));
  if (!IsMostlyInTime(earlier)) return;
  fault.suggestion +=
      " LLVM omits that wait for a fence of LDS alone, and the access is usually served in time. "
      "AMD's ISA guides do not promise that, and queued reads have been overtaken on gfx942.";
}

void DescribeLostBarrier(const AmdFamily& family, const LdsAccessor& one, const LdsAccessor& other,
                         Fault& fault) {
  fault.message += " with no barrier between";
  if (AreOneUpdate(one, other)) {
    fault.suggestion =
        "Both waves read these bytes and write them back, so an update can be lost. Use an atomic, "
        "such as atomicAdd. A barrier helps only if the waves are meant to take turns.";
    return;
  }
  std::vector<WaitLimit> waits{{.counter = one.wait.counter}};
  if (other.wait.counter != one.wait.counter) waits.push_back({.counter = other.wait.counter});
  const std::string_view barrier =
      HasSplitBarriers(family) ? "`s_barrier_signal -1` and `s_barrier_wait -1`" : "`s_barrier`";
  fault.suggestion = Format("Between the two, put {}, then {}. In HIP that is __syncthreads().",
                            WaitText(family, waits), barrier);
}

}  // namespace

RaceCheck::RaceCheck(const WorkgroupShape& shape, FaultLog& faults)
    : shape_(shape),
      faults_(faults),
      polls_(shape),
      records_(shape.waves),
      intervals_(OpenIntervalsOf(shape.processor.family())) {}

void RaceCheck::Start(std::span<const char> lds) {
  lds_ = lds;
  polls_.Start();
  for (WaveRecord& record : records_) {
    record.accesses.clear();
    record.loads_to_lds.clear();
    record.flag_loads.clear();
    record.met_carried.reset();
  }
  for (OpenInterval& interval : intervals_) interval.shadow.Start(/*number=*/-1, lds);
}

void RaceCheck::CheckOwnLoads(const Step& step, WaitCheck& waits) {
  std::vector<LdsFootprint>& loads = records_[step.wave.index].loads_to_lds;
  if (loads.empty()) return;
  if (waits.queues().IsDone(loads.front().ticket)) DropDone(loads, waits.queues());
  if (loads.empty() || IsLoadToLds(step.operation)) return;
  for (const LaneRanges& ranges : step.wave.access.parts()) {
    if (!ReachesLds(ranges)) continue;
    const LdsFootprint footprint(ranges, lds_.size());
    // The latest needs the strictest wait.
    for (auto load = loads.rbegin(); load != loads.rend(); ++load) {
      const int lane = LaneTouching(footprint, *load);
      if (lane == kMostLanes || waits.queues().IsDone(load->ticket)) continue;
      waits.Report(step, {.memory = load->ticket}, load->accessor.address, [&](Fault& fault) {
        fault.message = Format("it {} LDS at byte {} before a wait for the load to there at {:#x}",
                               VerbFor(UseOf(step.operation, ranges)), footprint.addresses[lane],
                               load->accessor.address);
        fault.lane = lane;
      });
      return;
    }
  }
}

void RaceCheck::Access(const Step& step, AccessTickets tickets, const WaitQueues& queues) {
  const Operation& operation = step.operation;
  const bool is_load_to_lds = IsLoadToLds(operation);
  const bool is_alone = shape_.waves == 1;
  if (is_alone && !is_load_to_lds) return;
  WaveRecord& record = records_[step.wave.index];
  std::vector<LdsFootprint>& outstanding = is_load_to_lds ? record.loads_to_lds : record.accesses;
  for (const LaneRanges& ranges : step.wave.access.parts()) {
    if (!ReachesLds(ranges)) continue;
    LdsFootprint footprint(ranges, lds_.size());
    footprint.ticket = is_load_to_lds ? tickets.memory : tickets.lds;
    LdsAccessor& accessor = footprint.accessor;
    accessor = {.address = step.address,
                .wave = static_cast<uint8_t>(step.wave.index),
                .use = UseOf(operation, ranges),
                .is_load_to_lds = is_load_to_lds,
                .is_one_of_pair = step.wave.access.count > 1,
                .wait = {.counter = footprint.ticket.counter()}};
    if (accessor.use == LdsUse::kWrite && !outstanding.empty() &&
        WritesBack(outstanding.back(), footprint))
      accessor.updated_read = outstanding.back().accessor.address;
    if (!is_alone) {
      accessor.may_be_poll = MayBePoll(operation, footprint);
      if (accessor.may_be_poll) polls_.Watch(step, footprint);
      AddNow(step.wave, footprint);
    }
    MakeRoom(outstanding, queues);
    outstanding.push_back(footprint);
  }
}

void RaceCheck::MeetBarrier(const Step& step, const WaitQueues& queues) {
  if (shape_.waves == 1) return;
  WaveRecord& record = records_[step.wave.index];
  const BarrierRole role = step.operation.barrier;
  if (role != BarrierRole::kWaits) {
    for (std::vector<LdsFootprint>* outstanding : {&record.accesses, &record.loads_to_lds}) {
      DropDone(*outstanding, queues);
      for (LdsFootprint& footprint : *outstanding) {
        LdsAccessor& accessor = footprint.accessor;
        accessor.is_carried = true;
        accessor.barrier_address = step.address;
        // A kernel keeps loads to LDS in flight on purpose, so their wait is made no stricter.
        if (outstanding == &record.loads_to_lds) accessor.wait = queues.WaitFor(footprint.ticket);
        AddTo(step.wave.barriers_signalled + 1, footprint);
      }
    }
  }
  if (role != BarrierRole::kSignals) {
    record.flag_loads.clear();
    record.met_carried.reset();
  }
}

void RaceCheck::AddNow(const Wave& wave, const LdsFootprint& footprint) {
  AddTo(wave.barriers_awaited, footprint);
  if (wave.barriers_signalled > wave.barriers_awaited) AddTo(wave.barriers_awaited + 1, footprint);
}

void RaceCheck::AddTo(int64_t number, const LdsFootprint& footprint) {
  if (footprint.start >= footprint.end || footprint.end > lds_.size()) return;
  OpenInterval& interval = intervals_[number % intervals_.size()];
  IntervalShadow& shadow = interval.shadow;
  // Only a wave that signals twice with no wait between gets that far ahead.
  if (shadow.number() > number) return;
  if (shadow.number() < number) {
    shadow.Start(number, lds_);
    interval.reported.clear();
  }
  const IntervalShadow::Overlaps& overlaps = shadow.Add(footprint);
  const LdsAccessor& accessor = footprint.accessor;
  if (overlaps.meets_change && accessor.may_be_poll && !accessor.is_carried) {
    std::vector<uint64_t>& loads = records_[accessor.wave].flag_loads;
    if (std::ranges::find(loads, accessor.address) == loads.end())
      loads.push_back(accessor.address);
  }
  for (const LdsConflict& conflict : overlaps.conflicts) Judge(footprint, conflict, interval);
}

bool RaceCheck::OpenInterval::Admits(uint64_t address, Severity severity) {
  const std::pair place(address, severity);
  if (std::ranges::find(reported, place) != reported.end()) return true;
  const auto is_as_severe = [&](const auto& other) { return other.second == severity; };
  if (std::ranges::count_if(reported, is_as_severe) >= kMostPlacesInInterval) return false;
  reported.push_back(place);
  return true;
}

// Either may be a flag's poll, or `own` may come after one that has seen the other wave's signal.
Polling RaceCheck::PollingOf(const LdsAccessor& own, const LdsAccessor& other) {
  Polling polling = Polling::kNone;
  for (const LdsAccessor* accessor : {&own, &other}) {
    if (accessor->may_be_poll) polling = std::max(polling, polls_.PollingAt(accessor->address));
  }
  for (const uint64_t address : records_[own.wave].flag_loads)
    polling = std::max(polling, polls_.PollingAt(address));
  return polling;
}

void RaceCheck::Judge(const LdsFootprint& footprint, const LdsConflict& conflict,
                      OpenInterval& interval) {
  const LdsAccessor& own = footprint.accessor;
  // They met before the barrier too.
  if (own.is_carried && conflict.other.is_carried) return;

  const Polling polling = PollingOf(own, conflict.other);
  if (polling == Polling::kWaits) return;

  const bool is_at_own = IsReportedAt(own, conflict.other);
  const LdsAccessor& subject = is_at_own ? own : conflict.other;
  const LdsAccessor& other = is_at_own ? conflict.other : own;
  const bool is_certain = polling == Polling::kNone && !IsMostlyInTime(other);
  const Severity severity = is_certain ? Severity::kError : Severity::kWarning;
  if (other.is_carried) {
    // One lost wait is reported at the first access after the barrier that it endangers.
    std::optional<Severity>& met = records_[subject.wave].met_carried;
    if (met == severity || met == Severity::kError) return;
    met = severity;
  }
  if (!interval.Admits(subject.address, severity)) return;

  faults_.Add("lds_race", {.address = subject.address, .wave = subject.wave}, [&](Fault& fault) {
    const AmdFamily& family = shape_.processor.family();
    fault.severity = severity;
    fault.other = Party{.address = other.address, .wave = other.wave};
    fault.lane =
        is_at_own ? footprint.LaneWithin(conflict.byte, conflict.byte + 1) : conflict.other_lane;
    fault.message = Format("it {} byte {} of LDS, which wave {} {}", VerbFor(subject.use),
                           conflict.byte, int{other.wave}, VerbFor(other.use));
    if (other.is_carried)
      DescribeLostWait(family, other, fault);
    else
      DescribeLostBarrier(family, subject, other, fault);
    if (polling == Polling::kMayOrder) {
      fault.suggestion +=
          " A wave also tests a value that another writes to LDS, in a loop or by an atomic. If "
          "that is a flag which "
          "orders the two, nothing is wrong.";
    }
  });
}

}  // namespace kw::emulator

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

// Triton's ping-pong schedule leaves ds_reads outstanding at a barrier, and counts on their being
// served before the next write. They mostly are, though wrong results have been seen on gfx942.
bool IsMostlyInTime(const LdsAccessor& earlier) {
  return earlier.is_carried && earlier.use == LdsUse::kRead && !earlier.is_flat;
}

void DescribeLostWait(const AmdFamily& family, const LdsAccessor& earlier, Fault& fault) {
  fault.message += Format(" before the barrier at {:#x} but does not wait for it there",
                          earlier.barrier_address);
  fault.suggestion = Format("Put {} before that barrier, which does not wait for memory by itself.",
                            WaitText(family, {&earlier.wait, 1}));
  if (IsMostlyInTime(earlier))
    fault.suggestion += " The read is usually served in time, but not when many are queued.";
}

void DescribeLostBarrier(const AmdFamily& family, const LdsAccessor& one, const LdsAccessor& other,
                         Fault& fault) {
  fault.message += " with no barrier between";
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
      records_(shape.waves),
      intervals_(OpenIntervalsOf(shape.processor.family())) {}

void RaceCheck::Start(std::span<const char> lds) {
  lds_ = lds;
  for (WaveRecord& record : records_) {
    record.accesses.clear();
    record.loads_to_lds.clear();
    record.polls.Reset();
    record.synchronisation = Polling::kNone;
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
    MakeRoom(outstanding, queues);
    LdsFootprint& footprint = outstanding.emplace_back(ranges, lds_.size());
    footprint.ticket = is_load_to_lds ? tickets.memory : tickets.lds;
    footprint.accessor = {.address = step.address,
                          .wave = static_cast<uint8_t>(step.wave.index),
                          .use = UseOf(operation, ranges),
                          .is_flat = operation.counting->also_counts_as_lds,
                          .wait = {.counter = footprint.ticket.counter()}};
    if (is_alone) continue;

    // A write may set a flag, which tells other waves that the reads before it are over.
    if (ranges.writes || record.polls.is_full()) LetPollsGo(step.wave);
    if (MayBePoll(operation, footprint))
      record.polls.Hold(step, footprint);
    else
      AddNow(step.wave, footprint);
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
    record.synchronisation = Polling::kNone;
    record.met_carried.reset();
  }
}

void RaceCheck::LetPollsGo(const Wave& wave) {
  PollTrace& polls = records_[wave.index].polls;
  if (!polls.is_empty()) polls.LetGo([&](const LdsFootprint& poll) { AddNow(wave, poll); });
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
  if (overlaps.meets_change) {
    Polling& synchronisation = records_[footprint.accessor.wave].synchronisation;
    synchronisation = std::max(synchronisation, footprint.accessor.polling);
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

void RaceCheck::Judge(const LdsFootprint& footprint, const LdsConflict& conflict,
                      OpenInterval& interval) {
  const LdsAccessor& own = footprint.accessor;
  // They met before the barrier too.
  if (own.is_carried && conflict.other.is_carried) return;

  // Either may be a flag's poll, or come after one that has seen the other wave's signal.
  const Polling polling =
      std::max({own.polling, conflict.other.polling, records_[own.wave].synchronisation});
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
    if (polling == Polling::kBranches) {
      fault.suggestion +=
          " A wave also branches on a value that another writes to LDS. If that is a flag which "
          "orders the two, nothing is wrong.";
    }
  });
}

}  // namespace kw::emulator

// In a collective every rank waits for the last to arrive, so the straggler is the one that waits
// least. If ranks 0, 1 and 2 spend 9, 2 and 8 ms in communication, the other two are waiting for
// rank 1. Where some rank does not communicate at all, the straggler is the one that computes most.
#include "timeline/ranks.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "support/arithmetic.h"
#include "support/files.h"

namespace kw {
namespace {

// A rank stands out only if the ranks differ by all of these. The last two are there because a
// large ratio of two small times holds nobody up.
constexpr double kLeastShareOfTime = 0.02;
constexpr double kLeastShareOfSpan = 0.01;
constexpr double kLeastSpreadUs = 10;

RankTime TimeOfRank(const Timeline& timeline) {
  return {
      .rank = *timeline.rank,
      .file_path = timeline.file_path,
      .kernel_launches = *timeline.kernel_launches,
      .span_us = timeline.SumOverDevices(&DeviceTime::span_us),
      .compute_us = timeline.SumOverDevices(&DeviceTime::compute_us),
      .communication_us = timeline.SumOverDevices(&DeviceTime::communication_us),
      .exposed_communication_us = timeline.SumOverDevices(&DeviceTime::exposed_communication_us),
      .idle_us = timeline.SumOverDevices(&DeviceTime::idle_us)};
}

// The threshold that the spread between the ranks misses, in words. Empty if it misses none.
std::string_view MissedThreshold(double spread_us, double most_us, double span_us) {
  if (spread_us <= kLeastShareOfTime * most_us) return "2%";
  if (spread_us < kLeastShareOfSpan * span_us) return "1% of the span";
  return spread_us < kLeastSpreadUs ? "10 µs" : "";
}

void NameStraggler(RankTable& job) {
  const bool all_communicate = std::ranges::all_of(
      job.ranks, [](const RankTime& rank) { return rank.communication_us > 0; });
  const auto time = all_communicate ? &RankTime::communication_us : &RankTime::compute_us;
  const auto [least, most] = std::ranges::minmax(job.ranks, {}, time);
  const double spread_us = most.*time - least.*time;
  const double span_us = std::ranges::max(job.ranks, {}, &RankTime::span_us).span_us;

  const std::string_view missed = MissedThreshold(spread_us, most.*time, span_us);
  if (!missed.empty()) {
    job.explanation = Format("No rank stands out: their {} times differ by under {}.",
                             all_communicate ? "communication" : "compute", missed);
  } else if (all_communicate) {
    job.straggler = least.rank;
    job.explanation = Format(
        "Rank {} is the straggler: it spends {:.3f} ms less in communication than rank {}, "
        "which waits for it. Against that rank its compute is {:+.3f} ms and its idle time "
        "{:+.3f} ms.",
        least.rank, spread_us / 1000, most.rank, (least.compute_us - most.compute_us) / 1000,
        (least.idle_us - most.idle_us) / 1000);
  } else {
    job.straggler = most.rank;
    job.explanation =
        Format("Rank {} is the straggler: it computes for {:.3f} ms longer than rank {}.",
               most.rank, spread_us / 1000, least.rank);
  }
}

// `traces` are in the order of their ranks.
bool AreOneJob(const std::vector<const Timeline*>& traces) {
  const bool repeats_a_rank =
      std::ranges::adjacent_find(traces, {}, &Timeline::rank) != traces.end();
  if (traces.size() < 2 || repeats_a_rank) return false;
  // A rank from a file's name may be another number, as in lora_rank8.json and lora_rank16.json.
  const Timeline& first = *traces.front();
  return first.world_size || first.rank == 0 ||
         first.SumOverDevices(&DeviceTime::communication_us) != 0;
}

RankTable TableOf(const std::vector<const Timeline*>& traces) {
  RankTable job;
  job.ranks.reserve(traces.size());
  for (const Timeline* timeline : traces) job.ranks.push_back(TimeOfRank(*timeline));
  const auto is_cut = [](const Timeline* timeline) { return timeline->complete == false; };
  if (std::ranges::any_of(traces, is_cut))
    job.explanation = "No straggler is named, because some of these traces are incomplete.";
  else
    NameStraggler(job);
  const Count world_size = traces.front()->world_size;
  if (KnownAbove(world_size, std::ssize(traces)))
    job.explanation += Format(" Only {} of the job's {} ranks are here, and another may be slower.",
                              traces.size(), *world_size);
  return job;
}

}  // namespace

std::vector<RankTable> CompareRanks(const TimelineList& timelines) {
  std::map<std::tuple<std::string, Count, std::string>, std::vector<const Timeline*>> by_job;
  for (const auto& timeline : timelines) {
    if (!timeline->rank || !KnownAbove(timeline->kernel_launches, 0)) continue;
    by_job[{FolderOf(timeline->file_path), timeline->world_size, timeline->gpu}].push_back(
        timeline.get());
  }
  std::vector<RankTable> jobs;
  for (auto& [key, traces] : by_job) {
    std::ranges::stable_sort(traces, {}, &Timeline::rank);
    if (AreOneJob(traces)) jobs.push_back(TableOf(traces));
  }
  return jobs;
}

}  // namespace kw

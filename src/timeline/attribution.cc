// A kernel runs long after the operator that launched it has returned, so its own time says nothing
// about that operator. The link is the launch call, which has the kernel's correlation id:
//
//   host   [ aten::linear                              ]
//            [ aten::addmm       [cudaLaunchKernel #7] ]
//   GPU                                                     [ gemm #7 ]
//
// The cause of the gemm is aten::addmm, the innermost range around call 7 on its thread. Its
// outermost operator is aten::linear.
#include "timeline/attribution.h"

#include <algorithm>
#include <tuple>

namespace kw {

Attribution::Attribution(Trace& trace) : trace_(trace) {
  std::ranges::sort(trace.calls, {}, [](const HostCall& call) {
    return std::tuple(call.correlation, call.start, call.thread);
  });
  // A range comes before those that it contains.
  std::ranges::sort(trace.ranges, {}, [](const HostRange& range) {
    return std::tuple(range.thread, range.start, -range.end, range.external_id, range.name);
  });
  NestRanges();
  SetCauses(trace);
}

void Attribution::SetCauses(Trace& trace) const {
  std::vector<std::pair<Id, Id>> by_external_id;
  for (Id i = 0; i < trace.ranges.size(); ++i) {
    if (trace.ranges[i].external_id != kNoId)
      by_external_id.emplace_back(trace.ranges[i].external_id, i);
  }
  std::ranges::sort(by_external_id);
  const auto range_named = [&](Id external_id) {
    const auto found =
        std::ranges::equal_range(by_external_id, external_id, {}, &std::pair<Id, Id>::first);
    return found.size() == 1 ? found.front().second : kNoId;
  };

  // Some releases of PyTorch put another number in a kernel's external id. So it stands in for a
  // missing launch call only where it agrees with the calls that are there.
  int64_t agreements = 0;
  int64_t disagreements = 0;
  std::vector<bool> lacks_call(trace.events.size());
  for (size_t i = 0; i < trace.events.size(); ++i) {
    GpuEvent& event = trace.events[i];
    const HostCall* call = CallOf(event);
    const Id named = range_named(event.cause);
    lacks_call[i] = call == nullptr;
    event.cause = call != nullptr ? RangeAround(*call) : named;
    if (call == nullptr || named == kNoId) continue;
    if (named == event.cause)
      ++agreements;
    else
      ++disagreements;
  }
  constexpr int64_t kAgreementsForEachDisagreement = 10;
  if (disagreements * kAgreementsForEachDisagreement <= agreements) return;
  for (size_t i = 0; i < trace.events.size(); ++i) {
    if (lacks_call[i]) trace.events[i].cause = kNoId;
  }
}

void Attribution::NestRanges() {
  const auto& ranges = trace_.ranges;
  const auto is_operator = [&](Id range) {
    return trace_.texts[ranges[range].name].starts_with("aten::");
  };
  parents_.resize(ranges.size());
  outermost_.resize(ranges.size());
  const auto contains = [](const HostRange& outer, const HostRange& inner) {
    return outer.thread == inner.thread && outer.end >= inner.end && outer.end > inner.start;
  };
  std::vector<Id> open;  // The ranges around the current one, outermost first.
  for (Id i = 0; i < ranges.size(); ++i) {
    while (!open.empty() && !contains(ranges[open.back()], ranges[i])) open.pop_back();
    const Id parent = open.empty() ? kNoId : open.back();
    const bool is_in_operator = parent != kNoId && is_operator(outermost_[parent]);
    parents_[i] = parent;
    outermost_[i] = is_in_operator ? outermost_[parent] : i;
    open.push_back(i);
  }
}

// Starts at the last range that began before the call, and goes outwards until one is still open.
Id Attribution::RangeAround(const HostCall& call) const {
  // Real nesting is tens deep. The limit keeps a tangle of ranges linear.
  constexpr int kMaxSteps = 256;
  const auto& ranges = trace_.ranges;
  const auto next = std::ranges::upper_bound(
      ranges, std::pair(call.thread, call.start), {},
      [](const HostRange& range) { return std::pair(range.thread, range.start); });
  Id range = next == ranges.begin() ? kNoId : static_cast<Id>(next - ranges.begin() - 1);
  for (int steps = 0; range != kNoId && ranges[range].thread == call.thread && steps < kMaxSteps;
       ++steps) {
    // Old traces have whole microseconds, so a range that ends as the call starts may be the one
    // before.
    if (ranges[range].end > call.start || ranges[range].end >= call.end) return range;
    range = parents_[range];
  }
  return kNoId;
}

// Of the calls with the event's id, the last that began before it, or else the first.
const HostCall* Attribution::CallOf(const GpuEvent& event) const {
  // A graph's kernels share one call, and a runtime call may share its id with a driver call.
  constexpr int kMaxCandidates = 1024;
  const Count process = trace_.sites[event.site].process;
  const HostCall* found = nullptr;
  auto call = std::ranges::lower_bound(trace_.calls, event.correlation, {}, &HostCall::correlation);
  for (int seen = 0; call != trace_.calls.end() && call->correlation == event.correlation &&
                     seen < kMaxCandidates;
       ++call, ++seen) {
    const int64_t caller = trace_.threads[call->thread].process;
    if (process && caller != process) continue;
    if (found != nullptr && trace_.threads[found->thread].process != caller) return nullptr;
    if (found == nullptr || call->start <= event.start) found = &*call;
  }
  return found;
}

}  // namespace kw

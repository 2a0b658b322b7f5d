// Counts, for each vector memory instruction, its cycles in LDS and its lines in the vector cache.
// It judges nothing: traffic_findings.cc does that, once the whole launch is known.
#include "emulator/checks/bank_conflicts.h"
#include "emulator/checks/checks.h"
#include "emulator/checks/coalescing.h"
#include "hardware/amd_caches.h"

namespace kw::emulator {
namespace {

constexpr uint32_t kMostLdsLaneBytes = 16;

// As in ds_read_b64_tr_b16 and ds_read_b96_tr_b6.
bool IsTransposedRead(const Operation& operation) {
  constexpr size_t kStemLength = std::string_view("ds_read_b64").size();
  const std::string_view mnemonic = operation.mnemonic;
  return mnemonic.size() > kStemLength && mnemonic.substr(kStemLength).starts_with("_tr_");
}

LdsAccess LdsAccessOf(const Operation& operation, const MemoryAccess& access,
                      const LaneRanges& ranges) {
  if (operation.is_atomic) return LdsAccess::kAtomic;
  const LaneRanges& first = access.parts().front();
  if (ranges.writes && !first.writes) return LdsAccess::kLoadToLds;
  const bool is_paired = access.count == 2 && first.space == access.storage[1].space;
  if (is_paired) return ranges.writes ? LdsAccess::kPairedWrite : LdsAccess::kPairedRead;
  if (ranges.writes) return LdsAccess::kWrite;
  return IsTransposedRead(operation) ? LdsAccess::kTransposedRead : LdsAccess::kRead;
}

class TrafficCounter final : public Observer {
 public:
  explicit TrafficCounter(const WorkgroupShape& shape)
      : processor_(shape.processor), line_bytes_(VectorCacheLineBytes(processor_.family())) {}

  Interest InterestIn(const Operation& operation) const override {
    return {.before = operation.unit == Unit::kMemory};
  }

  void StartWorkgroup(std::span<const Wave> waves) override { recent_.assign(waves.size(), {}); }

  void Before(const Step& step) override {
    for (const LaneRanges& ranges : step.wave.access.parts()) {
      if (ranges.reaching() == 0 || ranges.bytes == 0) continue;
      if (ranges.space == Space::kLds) CountLds(step, ranges);
      if (ranges.space == Space::kGlobal) CountGlobal(step, ranges);
    }
  }

 private:
  struct RuledCost {
    LdsCost cost;
    bool is_assumed = false;
  };

  void CountLds(const Step& step, const LaneRanges& ranges) {
    if (ranges.bytes > kMostLdsLaneBytes) return;
    const LdsAccess access = LdsAccessOf(step.operation, step.wave.access, ranges);
    pattern_.Set(ranges, kLdsPatternAlignment);
    const auto& [cost, is_assumed] =
        lds_costs_.CostOf(pattern_, static_cast<uint32_t>(access), [&] {
          const LdsRule rule =
              LdsRuleFor(processor_.family(), processor_.wave_size, access, ranges.bytes);
          return RuledCost{.cost = LdsCostOf(pattern_, rule), .is_assumed = rule.is_assumed};
        });
    step.tally.Add({.lds_cycles = cost.cycles,
                    .fewest_lds_cycles = cost.fewest_cycles,
                    .worst_conflict_ways = cost.worst_ways,
                    .is_lds_rule_assumed = is_assumed,
                    .is_lds_misaligned = cost.is_misaligned,
                    .pitch = cost.pitch});
  }

  void CountGlobal(const Step& step, const LaneRanges& ranges) {
    pattern_.Set(ranges, line_bytes_);
    const LineCost& cost =
        line_costs_.CostOf(pattern_, /*kind=*/0, [&] { return LineCostOf(pattern_, line_bytes_); });
    step.tally.cache_lines += cost.lines;
    step.tally.fewest_cache_lines += cost.fewest_lines;
    if (cost.stride_bytes == 0) return;

    const uint64_t first_line = ranges.addresses[std::countr_zero(pattern_.lanes)] / line_bytes_;
    const bool follows = recent_[step.wave.index].Follows(first_line, step.address);
    step.tally.Add({.strided = {.bytes = cost.bytes,
                                .new_lines = follows ? 0 : cost.lines,
                                .buffer = ranges.buffer != nullptr ? ranges.buffer->address : 0},
                    .pitch = {.bytes = cost.stride_bytes}});
  }

  const Processor processor_;
  const int line_bytes_;
  AccessPattern pattern_;
  PatternMemo<RuledCost> lds_costs_;
  PatternMemo<LineCost> line_costs_;
  std::vector<RecentLines> recent_;  // For each wave.
};

}  // namespace

std::unique_ptr<Observer> MakeTrafficCounter(const WorkgroupShape& shape) {
  return std::make_unique<TrafficCounter>(shape);
}

}  // namespace kw::emulator

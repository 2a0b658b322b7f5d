#include "flow/loop_costs.h"

#include <algorithm>
#include <cmath>

namespace kw::flow {
namespace {

UnitCosts Sum(UnitCosts left, const UnitCosts& right) {
  for (size_t unit = 0; unit < kMaxUnits; ++unit) left[unit] += right[unit];
  return left;
}

void KeepLeast(const UnitCosts& offered, std::optional<UnitCosts>& least) {
  if (!least) least = offered;
  for (size_t unit = 0; unit < kMaxUnits; ++unit)
    (*least)[unit] = std::min((*least)[unit], offered[unit]);
}

// Which way a branch goes is unknown, so a bound must hold for every path. With costs as
// {ALU, memory}:
//
//   header {1, 0}  ->  then {8, 0} or else {2, 4}  ->  latch {1, 0}  ->  header
//
// the ALU needs at least 4, by way of `else`, and memory at least 0, by way of `then`.
//
// Without the edges that close loops the blocks form no cycle, so one walk by rank finds the
// shortest paths. `least_before` is scratch space, with an entry for each block of the routine.
LoopPass CheapestPass(const ControlFlow& flow, std::span<const BlockCost> costs, int index,
                      std::vector<std::optional<UnitCosts>>& least_before) {
  const Loop& loop = flow.loops[index];
  const auto is_inside = [&](int id) { return flow.InLoop(id, index); };
  for (const int id : loop.blocks) least_before[id].reset();
  least_before[loop.header] = UnitCosts{};

  LoopPass pass;
  for (const int id : loop.blocks) {
    const Block& block = flow.blocks[id];
    const bool has_choice = std::ranges::count_if(block.successors, is_inside) > 1;
    if (has_choice) pass.has_branches = true;
    if (!least_before[id]) continue;
    const UnitCosts least_after = Sum(*least_before[id], costs[id].units);
    for (const int next : block.successors) {
      if (!is_inside(next)) continue;
      if (has_choice && costs[id].jump_is_unusual && next == block.jump_target) continue;
      if (next == loop.header) {
        KeepLeast(least_after, pass.least);
      } else if (flow.blocks[next].rank > block.rank) {
        KeepLeast(least_after, least_before[next]);
      }
    }
  }
  return pass;
}

// A short loop around a compare-and-swap or a sleep is meant to run once.
bool IsRetryLoop(const ControlFlow& flow, std::span<const BlockWork> work, const Loop& loop) {
  constexpr int kMostRetriedInstructions = 32;
  int instructions = 0;
  for (const int id : loop.blocks) instructions += flow.blocks[id].size();
  return instructions <= kMostRetriedInstructions &&
         std::ranges::any_of(loop.blocks, [&](int id) { return work[id].retries; });
}

// Of a loop's own blocks, over all its passes. Matrix work decides, and instructions break a tie.
struct LoopWork {
  double matrix_flops = 0;
  double instructions = 0;

  auto operator<=>(const LoopWork&) const = default;
};

LoopWork AssumedWork(const ControlFlow& flow, std::span<const BlockWork> work, int index) {
  constexpr double kAssumedTrips = 8;
  const Loop& loop = flow.loops[index];
  LoopWork total;
  if (IsRetryLoop(flow, work, loop)) return total;
  const double passes = std::pow(kAssumedTrips, loop.depth);
  for (const int id : loop.blocks) {
    if (flow.blocks[id].loop != index) continue;
    total.matrix_flops += passes * static_cast<double>(work[id].matrix_flops);
    total.instructions += passes * flow.blocks[id].size();
  }
  return total;
}

}  // namespace

std::vector<LoopPass> CheapestPasses(const ControlFlow& flow, std::span<const BlockCost> costs) {
  std::vector<LoopPass> passes(flow.loops.size());
  std::vector<std::optional<UnitCosts>> least_before(flow.blocks.size());
  for (int loop = 0; loop < std::ssize(passes); ++loop)
    passes[loop] = CheapestPass(flow, costs, loop, least_before);
  return passes;
}

std::optional<int> MainLoop(const ControlFlow& flow, std::span<const BlockWork> work) {
  if (flow.loops.empty()) return std::nullopt;
  std::vector<LoopWork> totals(flow.loops.size());
  for (int loop = 0; loop < std::ssize(totals); ++loop)
    totals[loop] = AssumedWork(flow, work, loop);
  return std::ranges::max_element(totals) - totals.begin();
}

}  // namespace kw::flow

#include "emulate/report.h"

#include <algorithm>

namespace kw {
namespace {

void AddKnown(Count more, Count& sum) {
  if (more) sum = sum.value_or(0) + *more;
}

Count Excess(Count taken, Count fewest) {
  return taken && fewest ? Count(*taken - *fewest) : std::nullopt;
}

}  // namespace

void ExecutionCounts::Add(const ExecutionCounts& more) {
  executions += more.executions;
  AddKnown(more.lds_cycles, lds_cycles);
  AddKnown(more.fewest_lds_cycles, fewest_lds_cycles);
  AddKnown(more.cache_lines, cache_lines);
  AddKnown(more.fewest_cache_lines, fewest_cache_lines);
  // Unknown is less than every number, so it yields to one.
  worst_conflict_ways = std::max(worst_conflict_ways, more.worst_conflict_ways);
}

Count ExecutionCounts::lds_conflict_cycles() const { return Excess(lds_cycles, fewest_lds_cycles); }

Count ExecutionCounts::excess_cache_lines() const {
  return Excess(cache_lines, fewest_cache_lines);
}

int64_t InstructionSupportReport::kernels_emulated() const {
  return std::ranges::count(kernels, true, &KernelSupport::is_emulated);
}

}  // namespace kw

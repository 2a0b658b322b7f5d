// The things that can hold a launch back. Each test is silent without its figures.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/findings/registry.h"
#include "model/launch.h"

namespace kw {

// Above this share of its peak, a unit is the limit.
inline constexpr double kBusyPct = 60;

// Above this, nothing else is worth changing.
inline constexpr double kSaturatedPct = 80;

// From these shares of waste on, an access pattern is a finding.
inline constexpr double kUncoalescedPct = 25;
inline constexpr double kBankConflictPct = 20;

struct Limit {
  Bottleneck bottleneck;
  FindingId finding_id;
  std::string message;
  Value::Object evidence;
  std::vector<std::string> may_help;
  std::vector<std::string> will_not_help;
};

// Whether no unit can be busier than the figures show. AMD counts its matrix unit apart.
bool KnowsThroughputs(const Launch& launch);

// The largest share of a peak that the figures show.
Figure BusiestUnit(const Launch& launch);

// The busiest part of the memory system is L2 or DRAM, which shared memory never touches.
bool IsMemoryLimitBeyondL1(const Launch& launch);

// Whether the excess sectors of uncoalesced accesses get past the caches before the busiest part of
// the memory system. Empty without the hit rates.
std::optional<bool> ExcessReachesMemoryLimit(const Launch& launch);

// The report lacks the number of waves, and the grid is too small to be sure of one.
bool MayBeUnderfilled(const Launch& launch);

std::optional<Limit> UnitLimit(const Launch& launch);
std::optional<Limit> UnderfillLimit(const Launch& launch);
std::optional<Limit> TailLimit(const Launch& launch);
std::optional<Limit> OccupancyLimit(const Launch& launch);
std::optional<Limit> LatencyLimit(const Launch& launch);

// "61.8%"
std::string PercentText(Figure percent);

}  // namespace kw

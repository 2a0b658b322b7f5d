#pragma once

#include <vector>

#include "model/timeline.h"

namespace kw {

// A table for each set of traces that are the ranks of one job: in one folder, with different ranks
// and the same world size and GPU.
std::vector<RankTable> CompareRanks(const TimelineList& timelines);

}  // namespace kw

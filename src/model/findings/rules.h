// The checks that the rows of registry.h name. Each reads only its record's fields, so that it
// serves both vendors and saved reports alike. It stays silent where the fields that it needs are
// unknown, and leaves the finding's id to its row.
#pragma once

#include <optional>
#include <vector>

#include "model/finding.h"

namespace kw {

struct Kernel;
struct Launch;
struct Timeline;

using MaybeFinding = std::optional<Finding>;

// resource_rules.cc
MaybeFinding CannotLaunch(const Kernel& kernel);
MaybeFinding NearOccupancyStep(const Kernel& kernel);
MaybeFinding UnusedRegisters(const Kernel& kernel);

// spill_rules.cc
MaybeFinding Spills(const Kernel& kernel);
MaybeFinding SpillInLoop(const Kernel& kernel);
MaybeFinding ScratchInLoop(const Kernel& kernel);

// loop_rules.cc
MaybeFinding StallAfterLoad(const Kernel& kernel);
MaybeFinding NarrowLoads(const Kernel& kernel);
MaybeFinding AccumulatorMoves(const Kernel& kernel);

// launch_rules.cc. These run after the launch's bottleneck is known.
MaybeFinding UncoalescedAccess(const Launch& launch);
MaybeFinding BankConflicts(const Launch& launch);
MaybeFinding LocalMemory(const Launch& launch);
MaybeFinding Divergence(const Launch& launch);

// timeline_rules.cc. A trace may have one fault in several places.
std::vector<Finding> NoGpuWork(const Timeline& timeline);
std::vector<Finding> HostBound(const Timeline& timeline);
std::vector<Finding> ExposedCommunication(const Timeline& timeline);
std::vector<Finding> SuspectDurations(const Timeline& timeline);

}  // namespace kw

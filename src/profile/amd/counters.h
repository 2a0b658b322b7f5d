#pragma once

#include "input/reader.h"
#include "input/rocprof/files.h"
#include "profile/raw_metrics.h"

namespace kw {

class Database;

// rocprofv3's counter_collection.csv, rocprof-compute's pmc_perf.csv and legacy rocprof's results.
extern const Reader kRocprofCountersReader;

Status ReadRocpdCounters(const Database& database, const std::string& path,
                         const ReadOptions& options, Contents& contents);

// Fills in the launch's figures from counters whose names are in lower case.
void ApplyAmdCounters(const RawMetrics& counters, const AmdAgent& agent, Count sgprs,
                      Launch& launch);

}  // namespace kw

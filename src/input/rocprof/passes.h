#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kw {

class Database;

// The view of a rocpd database that has a row for each counter of each dispatch.
inline constexpr std::string_view kRocpdCountersView = "counters_collection";

// Whether a rocpd database has counters beside its trace.
bool HoldsCounters(const Database& database);

// Newer releases of rocprof-compute leave a results_*.csv for each pass, and do not merge them.
bool IsWorkloadPass(const std::string& path);

// The files with the other counters of the same profile, in order: those of a workload, or those in
// the folders pmc_N or pass_N that rocprofv3 makes. Where its passes have several processes each,
// only files of the same name belong together.
std::vector<std::string> OtherPasses(const std::string& path);

}  // namespace kw

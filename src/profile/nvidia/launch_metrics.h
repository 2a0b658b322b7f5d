#pragma once

#include <string_view>

#include "input/reader.h"
#include "profile/raw_metrics.h"

namespace kw {

// One result of one of the report's own rules.
struct Recommendation {
  std::string rule;
  std::string section;
  std::string kind;  // info, warning, error or optimization.
  std::string message;
  Figure speedup_pct;
  bool speedup_is_local = false;  // It is of one unit's work, and not of the launch's time.
};

// One launch as any form of Nsight Compute's output gives it.
struct NcuResult {
  Launch launch;  // With what the form states outside its metrics.
  RawMetrics metrics;
  std::vector<Recommendation> recommendations;
};

// A percentage is never grouped, so either mark is the decimal one.
Figure ParsePercent(std::string_view text);

// Fills in the launch's fields from its metrics, and adds it to `contents`.
void AddNcuLaunch(NcuResult result, const ReadOptions& options, Contents& contents);

}  // namespace kw

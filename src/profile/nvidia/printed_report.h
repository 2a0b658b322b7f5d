// What the text and CSV forms share: values are printed in the user's locale and in scaled units,
// and the details page gives labels in place of metric names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profile/nvidia/launch_metrics.h"

namespace kw {

struct PrintedNcuMetric {
  std::string name;
  std::string unit;
  std::string value;
  int64_t line = 0;
};

struct PrintedLaunch {
  NcuResult result;
  std::vector<PrintedNcuMetric> metrics;
};

// Decides the file's locale, converts each value, and adds the launches.
Status AddPrintedLaunches(std::vector<PrintedLaunch> launches, const ReadOptions& options,
                          Contents& contents);

// The product of "(1024, 1, 1)" or "16384,    2,    1".
Count ParseDimensions(std::string_view text);

// "sm_89" from "8.9" or "8,9"; empty for other text.
std::string ArchitectureOfCapability(std::string_view text);

// "optimization" from "OPT"; empty for a word that is no kind of rule result.
std::string_view KindOfRule(std::string_view tag);

}  // namespace kw

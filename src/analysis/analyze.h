#pragma once

#include <string>
#include <vector>

#include "analysis/query.h"
#include "model/report.h"

namespace kw {

struct AnalyzeRequest {
  std::vector<std::string> paths;
  Query query;
  std::vector<SortKey> sort;
  Count top;
  bool listing = false;
  std::vector<const AnyField*> shown_fields;
  size_t listing_up_to = 0;  // Without `listing`, list the kernels if at most this many are left.

  // For a table that is printed whole: how deep every kernel is read, and whether every launch gets
  // the source lines and texts of its hot spots.
  Depth least_depth = Depth::kCounts;
  bool locates_all_hot_spots = false;
};

// Fails only for wrong usage. Inputs that cannot be read are the report's problems.
Result<Report> Analyze(const AnalyzeRequest& request);

}  // namespace kw

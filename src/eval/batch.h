// Finding the candidates and the problems in folders, and which belongs to which.
#pragma once

#include <string>
#include <vector>

#include "eval/eval_job.h"

namespace kw {

struct Batch {
  std::vector<Pairing> pairings;
  std::vector<std::string> unmatched;  // A message for each candidate with no problem.
  int64_t problems_without_candidate = 0;
  bool is_single = false;  // The user named one file.
};

// `impls` are files or folders, and so is `reference`. With no `impls`, each problem runs alone.
Result<Batch> PairUp(const std::vector<std::string>& impls, const std::string& reference);

}  // namespace kw

// The `problems` of a `gemm` result, as they are printed.
#pragma once

#include "model/field.h"
#include "model/report.h"

namespace kw::gemm {

struct PrintedProblem {
  std::string file_path;
  std::string message;

  static RecordFields<PrintedProblem> Fields();
};

template <typename Record>
std::vector<PrintedProblem> ProblemsOf(const Record& record) {
  std::vector<PrintedProblem> printed;
  printed.reserve(record.problems.size());
  for (const Problem& problem : record.problems)
    printed.push_back({problem.file_path, problem.message});
  return printed;
}

}  // namespace kw::gemm

// What `gemm explain` prints.
#pragma once

#include <string>
#include <vector>

#include "gemm/runtime/call.h"
#include "gemm/runtime/problem.h"
#include "gemm/runtime/selection.h"
#include "model/field.h"
#include "model/report.h"

namespace kw::gemm {

struct ExplainedProblem {
  ProblemSummary asked;
  std::string architecture;
  Count compute_units;

  static RecordFields<ExplainedProblem> Fields();
};

// A solution, and the entry of a table that led to it.
struct SolutionEntry {
  Count logic_index;
  Count index;
  std::optional<std::string> kernel_name;
  std::string file_path;
  Count line;
  std::string table;
  std::optional<std::vector<int64_t>> key;
  std::vector<Count> tile;
  Count split_k;

  static RecordFields<SolutionEntry> Fields();
};

struct ListedCandidate {
  SolutionEntry entry;
  std::string reason;

  static RecordFields<ListedCandidate> Fields();
};

struct KernelResources {
  std::string file_path;
  Count vgpr_count;
  Count agpr_count;
  Count vgprs_allocated;
  Count sgpr_count;
  Count lds_bytes;
  Count occupancy;
  std::string occupancy_limiter;

  static RecordFields<KernelResources> Fields();
};

struct SelectedSolution {
  SolutionEntry entry;
  Count workgroups;
  Count workspace_bytes;
  double tile_utilization_pct = 0;
  Figure cu_utilization_pct;
  std::vector<Call> calls;
  std::optional<KernelResources> kernel;

  static RecordFields<SelectedSolution> Fields();
};

// What a log says about one of its distinct commands.
struct LogEntry {
  int64_t line = 0;
  int64_t count = 0;
  Count logged_index;

  static RecordFields<LogEntry> Fields();
};

// The runtime's choice for one problem.
struct Explanation {
  ExplainedProblem problem;
  std::optional<SelectedSolution> selected;
  bool is_modelled = true;
  std::vector<PathStep> path;
  std::vector<ListedCandidate> rejected;
  std::vector<ListedCandidate> candidates;
  std::vector<std::string> notes;
  std::optional<LogEntry> logged;

  static RecordFields<Explanation> Fields();
};

// For --size.
struct SizeExplanation {
  Explanation explanation;
  std::vector<Problem> problems;

  static RecordFields<SizeExplanation> Fields();
};

// For --bench and --log.
struct LogExplanation {
  std::vector<Explanation> results;
  std::vector<Problem> problems;

  static RecordFields<LogExplanation> Fields();
};

// A log of one problem has both shapes at once, so it can be read as either.
struct OneCallExplanation {
  Explanation explanation;
  LogExplanation log;

  static RecordFields<OneCallExplanation> Fields();
};

}  // namespace kw::gemm

// What `gemm list`, `check` and `prune` print.
#pragma once

#include <string>
#include <vector>

#include "model/field.h"
#include "model/findings/registry.h"
#include "model/report.h"

namespace kw::gemm {

// A logic file, or one table of a shard.
struct ListedTable {
  std::string file_path;
  std::string architecture;
  Count compute_units;
  std::string transposes;
  std::string types;
  std::vector<std::string> features;
  std::string library_type;
  int64_t solution_count = 0;
  int64_t size_count = 0;

  static RecordFields<ListedTable> Fields();
};

struct Listing {
  std::vector<ListedTable> files;
  std::vector<Problem> problems;

  static RecordFields<Listing> Fields();
};

// Something that would make a library fail to load or launch.
struct LibraryFault {
  FindingId id = "unreadable";
  std::string file_path;
  std::string message;

  static RecordFields<LibraryFault> Fields();
};

struct CheckReport {
  bool passed() const { return faults.empty(); }

  int64_t catalogue_count = 0;
  int64_t shard_count = 0;
  int64_t solution_count = 0;
  std::vector<LibraryFault> faults;
  std::vector<std::string> notes;

  static RecordFields<CheckReport> Fields();
};

struct PruneReport {
  std::string output_path;
  int64_t problem_types_before = 0;
  int64_t problem_types_after = 0;
  int64_t bytes_before = 0;
  int64_t bytes_after = 0;
  std::vector<std::string> notes;

  static RecordFields<PruneReport> Fields();
};

}  // namespace kw::gemm

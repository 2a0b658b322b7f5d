// What `gemm list`, `check` and `prune` print.
#pragma once

#include <string>
#include <vector>

#include "model/field.h"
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

// docs/gemm.md says what each means.
enum class FaultKind : uint8_t {
  kUnreadable,
  kBadSolution,
  kMissingShard,
  kMissingCodeObject,
  kMissingKernel,
  kMissingSolution,
  kMissingSupportKernel,
  kWrongArchitecture,
  kWrongLayout,
  kBrokenMapping,
  kDuplicateIndex,
  kUnknownPredicate,
  kCannotLaunch,
};

// Something that would make a library fail to load or launch.
struct LibraryFault {
  FaultKind id = FaultKind::kUnreadable;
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

template <>
inline constexpr auto kw::kEnumNames<kw::gemm::FaultKind> =
    Names("unreadable", "bad_solution", "missing_shard", "missing_code_object", "missing_kernel",
          "missing_solution", "missing_support_kernel", "wrong_architecture", "wrong_layout",
          "broken_mapping", "duplicate_index", "unknown_predicate", "cannot_launch");

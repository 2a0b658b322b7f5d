// Which solution the 2024 runtime's heuristic puts first.
#pragma once

#include <set>
#include <span>

#include "gemm/catalogue/library.h"
#include "gemm/runtime/problem.h"

namespace kw::gemm {

struct Candidate {
  bool is_fit() const { return reason.empty(); }

  CataloguePointer catalogue;
  const Value* solution = nullptr;
  Numbers key;  // Of its entry in a table.
  std::string table;
  std::string reason;  // Why it was rejected.
};

// A turn in the catalogue's tree.
struct PathStep {
  std::string text;
  bool is_taken = true;
};

struct Selection {
  std::optional<Candidate> chosen;
  std::vector<PathStep> path;
  std::vector<Candidate> rejected;
  std::vector<Candidate> unranked;  // The fit ones of tables whose choice is not modelled.
  std::set<std::string> assumed;    // Predicates.
  bool is_modelled = true;
};

class Selector {
 public:
  // `root` is the one for `device`, or null.
  Selector(Library& library, CataloguePointer root, Device device)
      : library_(library), root_(std::move(root)), device_(std::move(device)) {}

  // For one problem, or one group: its first problem is looked up, and the solution must fit all.
  // A lone xf32 problem that finds nothing is tried again as f32, and then says so.
  Result<Selection> Select(std::span<GemmProblem> group);

  struct Entry {
    Numbers key;
    int64_t index = 0;
    double speed = 0;
  };

 private:
  class Search;

  Library& library_;
  CataloguePointer root_;
  Device device_;
  std::map<const Value*, std::vector<Entry>> tables_;
};

}  // namespace kw::gemm

// What a build will write: its logic files in order, their solutions' numbers, and the files that
// they go to.
#pragma once

#include <map>

#include "gemm/build/inputs.h"
#include "gemm/build/recipes.h"

namespace kw::gemm {

// A logic file, for one architecture.
struct Source {
  // A solution that cannot be built.
  struct Omission {
    int64_t position = 0;
    int64_t line = 0;
    std::string reason;
  };

  std::string ShardName() const;
  int64_t kept() const { return solution_count - std::ssize(omissions); }

  // Of each solution in the library, or kLeftOut.
  Numbers Indexes() const;

  LogicFile header;
  std::string architecture;
  std::string key;  // Of its contents.
  int64_t solution_count = 0;
  std::vector<Omission> omissions;
  int64_t first_index = 0;
  std::unique_ptr<PreparedLogic> logic;  // Null while the cache has told us all that we need.
};

// A catalogue and its code object: a shard, or a whole architecture if loading is not lazy.
struct Shard {
  const std::string& architecture() const { return sources.front().architecture; }

  std::string name;
  std::span<Source> sources;
  std::string key;
  bool is_written = false;
  int64_t kernel_count = 0;
  std::map<std::string_view, const Recipe*> recipes;  // By name; empty if it came from the cache.
};

// Sorts and numbers the sources, and drops those with nothing left.
std::vector<Shard> PlanShards(std::vector<Source>& sources, bool is_lazy);

}  // namespace kw::gemm

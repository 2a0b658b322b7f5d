// A logic file: the tuned solutions for one problem type on one architecture, and which to use for
// which size.
#pragma once

#include <string>
#include <vector>

#include "gemm/catalogue/stored_solution.h"
#include "gemm/problem_type.h"

namespace kw::gemm {

using Numbers = std::vector<int64_t>;

std::string Joined(const Numbers& numbers, std::string_view separator);

// The parameters that decide a solution's launch or its kernel, with upstream's defaults.
// parameters.cc gives their names.
struct Solution {
  int64_t line = 0;
  std::string custom_kernel;
  std::string language = "Assembly";

  Numbers matrix_instruction;  // M, N, K and blocks.
  Numbers wave_tile;
  Numbers wave_group;
  Numbers workgroup{16, 16, 1};
  Numbers thread_tile{4, 4};
  int64_t tile_m = 0;
  int64_t tile_n = 0;
  int64_t depth = 16;
  int64_t wave_size = 64;
  int64_t load_width_a = 1;
  int64_t load_width_b = 1;
  int64_t store_width = 1;
  int64_t elements_per_thread = 0;
  int64_t elements_per_store_batch = 0;
  int64_t buffer_load = 1;
  int64_t buffer_store = 1;
  int64_t fuses_activation = 1;

  int64_t split_k = 1;
  std::string split_k_algorithm = "MultipleBuffer";
  int64_t split_k_coalesced = 0;
  int64_t split_k_round_robin = 0;
  std::string tile_strategy = "None";  // Later logic says so in place of the next.
  int64_t stream_k = 0;
  int64_t stream_k_atomic = 0;
  int64_t mapping = 8;
  int64_t mapping_xcc = 1;
  int64_t mapping_xcc_group = -1;
  int64_t stagger = 32;
  int64_t stagger_mapping = 0;
  int64_t stagger_stride = 256;

  int64_t m_multiple = 1;
  int64_t n_multiple = 1;
  int64_t k_multiple = 1;
  double least_intensity = -1;
  double most_intensity = -1;
  Value internal_arguments;  // As the file states them.

  int64_t threads() const { return workgroup[0] * workgroup[1] * workgroup[2]; }

  // What `split_k_algorithm` and `stream_k` come to.
  Accumulation accumulation() const;

  // What `internal_arguments` come to.
  ArgumentSupport argument_support() const;
};

struct SizeRow {
  Numbers key;           // m, n, batch and k; for a range, the least and the most of each.
  int64_t solution = 0;  // Its position.
  double speed = 0;
  int64_t line = 0;
};

// In place of the index of a solution that is not built.
inline constexpr int64_t kLeftOut = -1;

struct LogicFile {
  std::string ShardName() const {
    return problem_type.ShardName(architecture, compute_units, metric);
  }

  std::string path;
  std::string version;        // Of the bytes that it was read from.
  std::string architecture;   // Or "fallback".
  int64_t compute_units = 0;  // 0 for any.
  std::vector<std::string> devices;
  ProblemType problem_type;
  std::string metric;  // Empty for the usual one.
  std::string library_type;
  bool is_after_2024 = false;  // By its version or its architecture.
  std::vector<Solution> solutions;
  std::vector<SizeRow> sizes;
};

// YAML or JSON, as a list or a dictionary. The error has a line for each fault, with its place.
Result<LogicFile> ReadLogic(const std::string& path);

// Stops before the solutions where it can, so the metric and the library type may be missing.
Result<LogicFile> ReadLogicHeader(const std::string& path);

// The whole of the file that `header` was read from. Fails if the file has changed since.
Result<LogicFile> ReadLogicOf(const LogicFile& header);

// By its first bytes.
bool IsLogicFile(const std::string& path);

}  // namespace kw::gemm

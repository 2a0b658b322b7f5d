#pragma once

#include <array>
#include <string>
#include <vector>

#include "gemm/problem_type.h"
#include "model/field.h"

namespace kw::gemm {

// The counters that the runtime has for one problem's workgroups to wait on each other.
inline constexpr int kSynchronizerWords = 40960;

// A kernel's argument has 14 bits for how many ways k is split.
inline constexpr int64_t kLargestSplit = 0x3FFF;

struct Device {
  std::string architecture;
  std::optional<int64_t> compute_units;
};

// In elements. Matrices are stored by column.
struct Strides {
  int64_t leading = 0;
  int64_t batch = 0;
};

// A problem as it is printed.
struct ProblemSummary {
  // As --size takes it.
  std::string SizeText() const { return Format("{},{},{},{}", m, n, batch, k); }

  int64_t m = 0;
  int64_t n = 0;
  int64_t batch = 1;
  int64_t k = 0;
  std::string transposes;
  std::string types;
  std::vector<std::string> epilogue;
  double beta = 0;

  static RecordFields<ProblemSummary> Fields();
};

// One call of hipblasLtMatmul. `type` says what it asks for, and not what a kernel can do.
struct GemmProblem {
  enum Matrix : uint8_t { kA, kB, kC, kD, kE };

  // A plain product, with the transposes and types of `offered`, and those of its features that
  // cannot be left out.
  static GemmProblem For(const ProblemType& offered);

  std::pair<int64_t, int64_t> RowsAndColumns(Matrix matrix) const;

  // Makes the strides that are 0 as small as they can be. All but E get `padding`.
  void FillStrides(int64_t padding = 0);

  Status Validate() const;
  double ArithmeticIntensity() const;
  ProblemSummary Summary() const;

  // Of D, as is the next.
  int64_t elements() const { return m * n * batch; }
  Strides dense_strides() const { return {.leading = m, .batch = m * n}; }

  ProblemType type;
  int64_t m = 0;
  int64_t n = 0;
  int64_t batch = 1;
  int64_t k = 0;
  std::array<Strides, 5> strides{};
  double alpha = 1;
  double beta = 0;
  Type bias_type = Type::kF32;
  Activation activation = Activation::kNone;
  std::array<double, 2> activation_arguments{};
  int64_t workspace_bytes = 128 << 20;
  int64_t split_k = 0;  // These two override the solution's, unless they are 0.
  int64_t mapping = 0;
  int64_t group_size = 1;
  double group_elements = 0;  // Of all the outputs of its group, if it is in one.
};

// "f16", or those of A, B and D, and perhaps what A and B are multiplied as: "fp8,f16,f16,f16".
Status SetTypes(const std::vector<std::string>& names, ProblemType& type);

// What ProblemType::Features names, an activation, or "bias=TYPE".
Status AddEpilogue(std::string_view word, GemmProblem& problem);

struct LoggedProblem {
  GemmProblem problem;
  int64_t line = 0;
  int64_t count = 1;
  std::optional<int64_t> solution_index;  // The one that ran, if the log says.
};

struct BenchLog {
  std::vector<LoggedProblem> problems;  // Those of a group follow each other.
  std::vector<std::string> faults;      // Why commands were left out, with the first line of each.
};

// The distinct hipblaslt-bench commands in `text`, as HIPBLASLT_LOG_MASK=32 prints them. Other
// lines are passed over. Fails if none can be read.
Result<BenchLog> ParseBenchLog(std::string_view text);

}  // namespace kw::gemm

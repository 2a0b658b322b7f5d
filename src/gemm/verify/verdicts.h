// What `gemm verify` prints.
#pragma once

#include <string>
#include <vector>

#include "gemm/runtime/problem.h"
#include "model/field.h"
#include "model/report.h"

namespace kw::gemm {

enum class VerdictStatus : uint8_t { kPassed, kFailed, kSkipped };

struct SolutionVerdict {
  int64_t index = 0;
  std::string architecture;
  Count logic_index;
  std::optional<std::string> kernel_name;
  std::optional<std::string> file_path;
  VerdictStatus status = VerdictStatus::kSkipped;
  Count case_count;
  std::string id;
  std::string message;
  std::optional<ProblemSummary> failing_case;
  std::string failing_kernel;
  Count address;
  std::string instruction;

  static RecordFields<SolutionVerdict> Fields();
};

struct VerifyReport {
  // A run that verified nothing must not look like a pass.
  bool is_success() const { return failed == 0 && passed != 0; }

  int64_t passed = 0;
  int64_t failed = 0;
  int64_t skipped = 0;
  std::vector<SolutionVerdict> solutions;
  std::vector<Problem> problems;

  static RecordFields<VerifyReport> Fields();
};

}  // namespace kw::gemm

template <>
inline constexpr auto kw::kEnumNames<kw::gemm::VerdictStatus> =
    Names("passed", "failed", "skipped");

// What `gemm build` prints.
#pragma once

#include <string>
#include <vector>

#include "model/field.h"
#include "model/report.h"

namespace kw::gemm {

struct ArchitectureCoverage {
  double supported_pct() const { return Percent(supported_count, solution_count); }

  std::string architecture;
  int64_t solution_count = 0;
  int64_t supported_count = 0;

  static RecordFields<ArchitectureCoverage> Fields();
};

struct SolutionPlace {
  std::string file_path;
  int64_t line = 0;
  int64_t logic_index = 0;

  static RecordFields<SolutionPlace> Fields();
};

// The solutions of one architecture that cannot be built for one reason.
struct UnsupportedGroup {
  int64_t count() const { return std::ssize(solutions); }

  std::string architecture;
  std::string reason;
  std::vector<SolutionPlace> solutions;

  static RecordFields<UnsupportedGroup> Fields();
};

enum class BuildStage : uint8_t { kRead, kReuse, kGenerate, kLink, kPublish };

struct StageTime {
  BuildStage name = BuildStage::kRead;
  double time_ms = 0;

  static RecordFields<StageTime> Fields();
};

struct BuildReport {
  int64_t duplicate_count() const { return solution_count - kernel_count; }

  // If not, `problems` or `unsupported` say why, and nothing was changed.
  bool is_built = false;
  std::string library_path;
  Count library_bytes;
  std::string sources_path;
  int64_t logic_file_count = 0;
  int64_t shard_count = 0;
  int64_t solution_count = 0;
  int64_t kernel_count = 0;
  int64_t support_kernel_count = 0;
  int64_t generated_count = 0;
  int64_t unsupported_count = 0;
  std::vector<ArchitectureCoverage> architectures;
  std::vector<UnsupportedGroup> unsupported;
  std::vector<StageTime> stages;
  std::vector<Problem> problems;
  std::vector<std::string> notes;

  static RecordFields<BuildReport> Fields();
};

}  // namespace kw::gemm

template <>
inline constexpr auto kw::kEnumNames<kw::gemm::BuildStage> =
    Names("read", "reuse", "generate", "link", "publish");

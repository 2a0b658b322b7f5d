#include "gemm/build/coverage.h"

#include <algorithm>

namespace kw::gemm {

void AddCoverage(std::span<const Source> sources, BuildReport& report) {
  std::map<std::string, ArchitectureCoverage> by_architecture;
  std::map<std::pair<std::string, std::string>, std::vector<SolutionPlace>> by_reason;
  for (const Source& source : sources) {
    ArchitectureCoverage& coverage = by_architecture[source.architecture];
    coverage.architecture = source.architecture;
    coverage.solution_count += source.solution_count;
    coverage.supported_count += source.kept();
    report.unsupported_count += std::ssize(source.omissions);
    for (const Source::Omission& omission : source.omissions) {
      by_reason[{source.architecture, omission.reason}].push_back(
          {.file_path = source.header.path,
           .line = omission.line,
           .logic_index = omission.position});
    }
  }
  report.logic_file_count = std::ssize(sources);
  for (const auto& [architecture, coverage] : by_architecture)
    report.architectures.push_back(coverage);
  for (auto& [key, solutions] : by_reason) {
    const auto& [architecture, reason] = key;
    report.unsupported.push_back(
        {.architecture = architecture, .reason = reason, .solutions = std::move(solutions)});
  }
  std::ranges::stable_sort(report.unsupported, {}, [](const UnsupportedGroup& group) {
    return std::pair(group.architecture, -group.count());
  });
}

}  // namespace kw::gemm

#include "gemm/build/cache_entries.h"

#include "support/text.h"

namespace kw::gemm {
namespace {

using Parts = BuildCache::Parts;

int64_t NumberIn(const std::string& part) { return ParseInteger(part).value_or(0); }

}  // namespace

LogicSummary LogicSummary::Of(const PreparedLogic& logic) {
  LogicSummary summary{.metric = logic.file.metric, .solution_count = std::ssize(logic.recipes)};
  for (int64_t i = 0; i < summary.solution_count; ++i) {
    if (logic.recipes[i]) continue;
    summary.omissions.push_back({.position = i,
                                 .line = logic.file.solutions[i].line,
                                 .reason = logic.recipes[i].error().message});
  }
  return summary;
}

LogicSummary LogicSummary::OfParts(const Parts& parts) {
  LogicSummary summary{.metric = parts.at(0), .solution_count = NumberIn(parts.at(1))};
  for (size_t i = 2; i + 2 < parts.size(); i += 3) {
    summary.omissions.push_back(
        {.position = NumberIn(parts[i]), .line = NumberIn(parts[i + 1]), .reason = parts[i + 2]});
  }
  return summary;
}

Parts LogicSummary::ToParts() const {
  Parts parts{metric, std::to_string(solution_count)};
  for (const Source::Omission& omission : omissions) {
    parts.insert(parts.end(), {std::to_string(omission.position), std::to_string(omission.line),
                               omission.reason});
  }
  return parts;
}

ShardFiles ShardFiles::OfParts(Parts parts) {
  return {.kernel_count = NumberIn(parts.at(0)),
          .catalogue = std::move(parts.at(1)),
          .code_object = std::move(parts.at(2))};
}

// The files can be large, and a list in braces would copy them.
Parts ShardFiles::ToParts() && {
  Parts parts{std::to_string(kernel_count)};
  parts.push_back(std::move(catalogue));
  parts.push_back(std::move(code_object));
  return parts;
}

codegen::KernelImage ImageOfParts(const std::string& name, Parts parts) {
  return {.name = name,
          .code = std::move(parts.at(0)),
          .descriptor = std::move(parts.at(1)),
          .metadata = std::move(parts.at(2)),
          .workgroups_per_cu = NumberIn(parts.at(3))};
}

Parts PartsOf(const codegen::KernelImage& image) {
  return {image.code, image.descriptor, image.metadata, std::to_string(image.workgroups_per_cu)};
}

}  // namespace kw::gemm

// What a build keeps in its cache, as the parts of an entry and back. An entry is found only by the
// program that stored it, and only if it is whole, so these need not allow for other forms.
#pragma once

#include "codegen/kernel_image.h"
#include "gemm/build/cache.h"
#include "gemm/build/plan.h"

namespace kw::gemm {

// All that planning a build needs from a logic file, besides its header.
struct LogicSummary {
  static LogicSummary Of(const PreparedLogic& logic);
  static LogicSummary OfParts(const BuildCache::Parts& parts);
  BuildCache::Parts ToParts() const;

  std::string metric;
  int64_t solution_count = 0;
  std::vector<Source::Omission> omissions;
};

// A shard's two files, as they are written.
struct ShardFiles {
  static ShardFiles OfParts(BuildCache::Parts parts);
  BuildCache::Parts ToParts() &&;

  int64_t kernel_count = 0;
  std::string catalogue;
  std::string code_object;
};

codegen::KernelImage ImageOfParts(const std::string& name, BuildCache::Parts parts);
BuildCache::Parts PartsOf(const codegen::KernelImage& image);

}  // namespace kw::gemm

// `gemm build`: from logic files to a library that hipBLASLt loads.
#pragma once

#include <functional>

#include "codegen/linker.h"
#include "gemm/build/build_report.h"

namespace kw::gemm {

struct BuildRequest {
  std::string logic_path;
  std::string output_path;
  std::string architectures = "all";  // As upstream's flag has them.
  std::string logic_filter = "*";
  std::string logic_format = "yaml";
  bool admits_experimental = false;
  std::string custom_kernels;  // A folder, or empty.
  bool skips_unsupported = false;

  bool is_for_2026 = false;
  bool writes_yaml = false;
  bool is_lazy = true;
  bool compresses = true;
  bool writes_match_table = true;
  bool keeps_sources = false;
  bool stops_at_sources = false;
  codegen::LinkOptions link;

  std::string cache_folder;  // Empty for none.
  int jobs = 1;
  std::function<void(BuildStage stage, int64_t done, int64_t total)> progress;
};

Result<BuildReport> Build(const BuildRequest& request);

}  // namespace kw::gemm

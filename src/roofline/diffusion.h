// `roofline diffusion`: the most images a second.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "roofline/headline.h"

namespace kw {

struct DiffusionRequest {
  std::string model;
  Gpu gpu;
  int64_t steps = 1;
  int64_t gpus = 1;

  // Those that are left empty take the model's own.
  Count height;
  Count width;
  Count text_tokens;
  Count guidance_passes;
  std::string precision;

  Convention convention = Convention::kAchievable;
  Achieved achieved;
  StoreOptions store;
};

// diffusion_fields.cc describes each member.
struct DiffusionRoofline {
  std::string model_id;
  std::string gpu;
  Dtype precision = Dtype::kBf16;
  int64_t gpus = 1;
  int64_t steps = 1;

  // Empty for a video model.
  Figure height;
  Figure width;
  Figure image_tokens;
  Figure text_tokens;
  Figure guidance_passes;
  Figure total_params;

  std::optional<bool> fits;
  Figure weight_bytes_per_gpu;
  Figure images_per_sec;
  CeilingSnapshot snapshot;
  std::vector<std::string> notes;

  static RecordFields<DiffusionRoofline> Fields();
};

Result<DiffusionRoofline> RunDiffusionRoofline(const DiffusionRequest& request, Messages& messages);

}  // namespace kw

#pragma once

#include <optional>
#include <string>

#include "roofline/models/model_files.h"
#include "roofline/precision.h"

namespace kw {

// The transformer of a diffusers pipeline. Parameters are grouped by the tokens that pass through
// them.
struct DiffusionModel {
  double TotalParams() const {
    return image_params + text_params + joint_params + conditioning_params;
  }
  double WeightBytes() const { return measured_bytes.value_or(TotalParams() * storage.bytes); }

  void StoreAs(Storage other) {
    if (other.type == storage.type) return;
    if (measured_bytes) *measured_bytes *= other.bytes / storage.bytes;
    storage = other;
  }

  std::string id;
  std::string model_type;
  bool is_video = false;  // Then only its bytes are known.
  double hidden_size = 0;
  double layers = 0;
  double image_params = 0;
  double text_params = 0;
  double joint_params = 0;
  double conditioning_params = 0;  // One vector passes through these.
  bool attends_jointly = true;     // Otherwise the image attends to itself, and then to the text.
  double pixels_per_token = 16;    // Along one side.
  double default_side = 1024;
  double text_tokens = 0;
  double guidance_passes = 1;
  Storage storage;
  std::optional<double> measured_bytes;
};

// Empty if the files are not those of a diffusers model.
Result<std::optional<DiffusionModel>> LoadDiffusionModel(const ModelFiles& files);

}  // namespace kw

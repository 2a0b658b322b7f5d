#pragma once

#include <string>
#include <vector>

#include "roofline/llm.h"

namespace kw {

// A model on one kind of GPU in one set of types: all that stays the same while a sweep's numbers
// vary.
struct ServedModel {
  // Sets the types of the weights, the activations and the cache, from what the user, the server's
  // arguments and the checkpoint say. `precision` and `kv_dtype` are empty if they were not given.
  // Fails for an unknown type, or one whose peak is unknown.
  Status ChooseTypes(const LlmRequest& request, const std::string& precision,
                     const std::string& kv_dtype);

  // What a reader of its ceilings over `axes` should know. No list of `axes` is empty.
  std::vector<std::string> Notes(const SweepAxes& axes, const ServerArgs& server) const;

  const Gpu* gpu = nullptr;
  const Store* store = nullptr;
  Peaks peaks;
  Peaks vendor_peaks;  // For the estimate, whose fit was made on them.
  LanguageModel model;
  Deployment base;  // Without the sweep's numbers.
  DtypeSource dtype_source = DtypeSource::kConfig;

  // The types as a store's key spells them.
  std::string key_precision;
  std::string key_activation;
  std::string key_kv;
};

}  // namespace kw

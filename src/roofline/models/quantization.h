#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "roofline/models/language_model.h"
#include "support/pattern.h"
#include "support/value.h"

namespace kw {

// Which modules a checkpoint quantizes, and how.
class Quantization {
 public:
  // `declared` is a quantization_config, or the "quantization" of hf_quant_config.json; null for
  // none.
  static Result<Quantization> Parse(const Value& declared);

  // Empty if the weight is not quantized.
  std::optional<Storage> For(int64_t layer, const Weight& weight) const;

  std::string method;
  std::string kv_dtype;

 private:
  // Modules, as each tool lists them: by name, by a part of the path, by glob or by "re:".
  struct Modules {
    Status Add(const Value& list);
    bool Has(const std::string& path) const;

    std::unordered_set<std::string> names;
    std::vector<Regex> patterns;
    std::string expressions;  // The text of each "re:", which tells how they spell paths.
  };

  struct Group {
    Storage storage;
    std::optional<Modules> targets;  // Empty for every linear layer.
  };

  Status AddGroups(const Value& declared);
  Status AddLayers(const Value& layers);
  Status AddExceptions(const Value& declared);
  Status AddGroup(const Value& weights, const Value& inputs, const Value& targets);

  std::vector<Group> groups_;
  Modules excluded_;
};

}  // namespace kw

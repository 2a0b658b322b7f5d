#pragma once

#include <functional>
#include <string_view>

#include "roofline/models/config.h"
#include "roofline/models/language_model.h"

namespace kw {

// The output head belongs to no layer.
inline constexpr int64_t kHeadLayer = -1;

// Gives the storage of a weight in a layer.
using StorageOf = std::function<Storage(int64_t layer, const ModelBlock&, const Weight&)>;

// Fills in `model`'s sizes and blocks. A model type or structure that is not known is an error that
// names it.
Status DescribeModel(Config& config, std::string_view model_type, const StorageOf& storage_of,
                     LanguageModel& model);

}  // namespace kw

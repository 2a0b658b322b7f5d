#pragma once

#include <string_view>

#include "roofline/models/language_model.h"
#include "roofline/models/model_files.h"

namespace kw {

// `model_type` overrides the config's, unless it is empty.
Result<LanguageModel> LoadLanguageModel(const ModelFiles& files, std::string_view model_type);

}  // namespace kw

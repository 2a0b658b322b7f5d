#pragma once

#include <functional>

#include "corpus/catalogue.h"

namespace kw {

enum class Refresh : uint8_t { kMissing, kChanged, kAll };

// A source is replaced whole or not at all, and one that fails stops no other.
Result<std::vector<SourceDownload>> Download(
    const Corpus& corpus, Refresh refresh,
    const std::function<void(std::string_view doing, double share)>& progress);

}  // namespace kw

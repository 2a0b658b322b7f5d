#pragma once

#include "corpus/catalogue.h"

namespace kw {

Result<CorpusSearch> SearchCorpora(const std::vector<Corpus>& corpora, std::string_view query,
                                   size_t count);

// `place` is CORPUS/PATH, or with ":LINE" the section that holds that line.
Result<CorpusPassage> ShowPassage(std::string_view place);

}  // namespace kw

// The results of the `corpus` commands, for people.
#pragma once

#include "corpus/results.h"
#include "render/page.h"

namespace kw {

void DrawCorpusList(const CorpusList& list, Page& page);
void DrawDownload(const CorpusDownload& download, Page& page);
void DrawFolder(const CorpusFolder& folder, Page& page);
void DrawSearch(const CorpusSearch& search, Page& page);

// As it is in its file, with nothing that could act on a terminal.
void DrawPassage(const CorpusPassage& passage, Page& page);

}  // namespace kw

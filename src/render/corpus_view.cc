#include "render/corpus_view.h"

#include "render/record_table.h"
#include "support/encoding.h"
#include "support/text.h"

namespace kw {
namespace {

// Of CorpusSource or SourceDownload. A column that the record lacks is left out.
template <typename Source>
Table SourceTable(std::vector<Source> sources) {
  constexpr size_t kShortCommit = 10;
  constexpr size_t kDate = std::string_view("YYYY-MM-DD").size();
  Value::List rows;
  rows.reserve(sources.size());
  for (Source& source : sources) {
    source.commit = source.commit.substr(0, kShortCommit);
    source.fetched = source.fetched.substr(0, kDate);
    rows.emplace_back(ToObject(source));
  }
  return KnownColumns({{.name = "corpus"},
                       {.name = "source"},
                       {.name = "state"},
                       {.name = "files", .kind = Column::Kind::kNumber},
                       {.name = "commit"},
                       {.name = "fetched"},
                       {.name = "origin", .kind = Column::Kind::kName}},
                      std::move(rows));
}

}  // namespace

void DrawCorpusList(const CorpusList& list, Page& page) { page.Add(SourceTable(list.sources)); }

void DrawDownload(const CorpusDownload& download, Page& page) {
  page.Add(SourceTable(download.sources));
}

// Exactly as it is, for a shell to take.
void DrawFolder(const CorpusFolder& folder, Page& page) { page.Verbatim(folder.path); }

void DrawSearch(const CorpusSearch& search, Page& page) {
  if (search.results.empty()) page.Paragraph("No section has any of those words.");
  for (const SearchHit& hit : search.results) {
    const CorpusPlace& place = hit.place;
    page.Title(place.heading, Format("{}/{}:{}", place.corpus, place.path, place.line));
    page.Paragraph(hit.snippet);
  }
}

void DrawPassage(const CorpusPassage& passage, Page& page) {
  for (std::string_view rest = passage.text; !rest.empty();) {
    // Tabs are the only control characters that stay.
    std::vector<std::string> cells;
    for (const std::string_view cell : Split(TakeLine(rest), '\t'))
      cells.push_back(Printable(cell));
    page.Verbatim(Join(cells, "\t"));
  }
}

}  // namespace kw

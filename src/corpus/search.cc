#include "corpus/search.h"

#include <algorithm>
#include <map>
#include <set>

#include "corpus/index.h"
#include "corpus/sections.h"
#include "support/encoding.h"
#include "support/files.h"
#include "support/folders.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr size_t kMostWords = 40;
constexpr size_t kSnippetBytes = 240;
constexpr int kMostFromOneFile = 2;

// Manuals seldom ask questions, so in them these words are rare and would seem important.
std::vector<std::string> QueryWords(std::string_view query) {
  constexpr std::string_view kFiller =
      " a about an and any are as at be by can could do does for from get has have how i if in "
      "into is it its me my of on or s should so t that the "
      "their there these this to want was we what when where which who why will with would you "
      "your ";
  std::vector<std::string> all;
  for (std::string& word : WordsOf(query)) {
    if (all.size() < kMostWords && std::ranges::find(all, word) == all.end())
      all.push_back(std::move(word));
  }
  std::vector<std::string> telling = all;
  std::erase_if(telling,
                [&](const std::string& word) { return Contains(kFiller, ' ' + word + ' '); });
  return telling.empty() ? all : telling;
}

// How much of the query one line holds.
struct LineMatch {
  size_t weight = 0;  // Longer words count for more.
  size_t first = 0;   // Where the first of them starts.
};

LineMatch MatchLine(std::string_view lowercase_line, const std::vector<std::string>& words) {
  constexpr size_t kShortestStem = 4;
  constexpr size_t kEndingLetters = 2;
  LineMatch match{.first = lowercase_line.size()};
  for (const std::string& word : words) {
    // The index matches stems, so that "conflicts" has to find "conflict" here too.
    const size_t stem_size = std::max(word.size(), kShortestStem + kEndingLetters) - kEndingLetters;
    const size_t at = lowercase_line.find(std::string_view(word).substr(0, stem_size));
    if (at == std::string_view::npos) continue;
    match.weight += word.size();
    match.first = std::min(match.first, at);
  }
  return match;
}

bool RepeatsHeading(std::string_view line, std::string_view heading) {
  const std::string_view after_marks = After(line, "# ");
  return heading.ends_with(Trim(after_marks.empty() ? line : after_marks));
}

// The section's text, from the line that holds most of the query.
std::string_view FromBestLine(const Hit& hit, const std::vector<std::string>& words) {
  std::string_view best = hit.text;
  size_t best_weight = 0;
  for (std::string_view rest = hit.text; !rest.empty();) {
    const std::string_view from_here = rest;
    const bool is_first = rest.size() == hit.text.size();
    const std::string_view line = TakeLine(rest);
    const LineMatch match = MatchLine(Lowercase(line), words);
    if (match.weight <= best_weight || (is_first && RepeatsHeading(line, hit.heading))) continue;
    best_weight = match.weight;
    best = from_here;
    // In a long line, start at a word shortly before the match.
    if (match.first >= kSnippetBytes / 2)
      best.remove_prefix(line.rfind(' ', match.first - (kSnippetBytes / 4)) + 1);
  }
  return best;
}

// Such as "-----" under a title.
bool IsRuling(std::string_view word) {
  return word.size() > 2 && !IsWordCharacter(word[0]) &&
         word.find_first_not_of(word[0]) == std::string_view::npos;
}

std::string Snippet(const Hit& hit, const std::vector<std::string>& words) {
  std::string_view rest = FromBestLine(hit, words);
  std::string snippet;
  while (snippet.size() < kSnippetBytes && !Trim(rest).empty()) {
    std::string_view word = TakeWord(rest);
    if (IsRuling(word)) continue;
    if (!snippet.empty()) snippet += ' ';
    // Even one endless word is cut, and between characters.
    while (!word.empty() && snippet.size() < 2 * kSnippetBytes)
      snippet += TakeCharacter(word).bytes;
  }
  return Trim(rest).empty() ? snippet : snippet + " …";
}

}  // namespace

Result<CorpusSearch> SearchCorpora(const std::vector<Corpus>& corpora, std::string_view query,
                                   size_t count) {
  if (corpora.empty())
    return Fail(
        "no corpus is downloaded; run `kernwright corpus download NAME`, for one of `corpus list`");
  const std::vector<std::string> words = QueryWords(query);
  std::vector<std::pair<Hit, const Corpus*>> hits;
  for (const Corpus& corpus : corpora) {
    if (corpus.DownloadedSources().empty())
      return Fail("{0} is not downloaded; run `kernwright corpus download {0}`", corpus.name);
    KW_TRY(const Index index, Index::Open(corpus));
    Result<std::vector<Hit>> found = index.Search(words, (6 * count) + 20);
    if (!found)
      return Fail("{}/.index.sqlite: {}; delete it, and it is made again", corpus.folder,
                  found.error().message);
    for (Hit& hit : *found) hits.emplace_back(std::move(hit), &corpus);
  }
  std::ranges::stable_sort(hits, std::greater(), [](const auto& hit) { return hit.first.score; });
  std::map<std::string, int> taken;
  CorpusSearch search;
  for (const auto& [hit, corpus] : hits) {
    if (search.results.size() == count) break;
    const std::string file = JoinPath(corpus->folder, hit.path);
    ++taken[file];
    if (taken[file] > kMostFromOneFile) continue;
    search.results.push_back({.place = {.corpus = corpus->name,
                                        .path = hit.path,
                                        .line = hit.line,
                                        .heading = hit.heading},
                              .snippet = Snippet(hit, words),
                              .score = hit.score,
                              .file_path = file});
  }
  return search;
}

Result<CorpusPassage> ShowPassage(std::string_view place) {
  const size_t colon = place.rfind(':');
  const std::optional<int64_t> line =
      colon == std::string_view::npos ? std::nullopt : ParseInteger(place.substr(colon + 1));
  if (line) place = place.substr(0, colon);
  if (!IsContainedPath(place) || !Contains(place, "/"))
    return FailUsage("expected CORPUS/PATH or CORPUS/PATH:LINE, as `corpus search` prints it");
  KW_TRY(const std::vector<Corpus> corpora, ChooseCorpora({std::string(Before(place, "/"))}));
  const std::string_view path = After(place, "/");
  const std::string file = JoinPath(corpora.front().folder, path);
  if (!IsRegularFile(file) ||
      !CanonicalPath(file).starts_with(CanonicalPath(corpora.front().folder) + '/'))
    return Fail("{}: there is no such file in the corpus", place);
  KW_TRY(const Blob text, ReadFile(file));
  Section shown{.text = text.bytes()};
  if (line) {
    if (*line < 1 || *line > LineNumberAt(text.bytes(), text.bytes().size()))
      return FailUsage("{} has no line {}", place, *line);
    for (const Section& section : SectionsOf(path, text.bytes())) {
      if (section.line <= *line) shown = section;
    }
  }
  CorpusPassage passage{.place = {.corpus = corpora.front().name,
                                  .path = std::string(path),
                                  .line = shown.line,
                                  .heading = shown.heading},
                        .text = std::string(shown.text)};
  const size_t end = shown.text.data() + shown.text.size() - text.bytes().data();
  if (end < text.bytes().size()) passage.next_line = LineNumberAt(text.bytes(), end);
  return passage;
}

}  // namespace kw

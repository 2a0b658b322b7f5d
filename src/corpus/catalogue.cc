#include "corpus/catalogue.h"

#include <algorithm>

#include "support/files.h"
#include "support/folders.h"
#include "support/hash.h"
#include "support/objects.h"
#include "support/text.h"
#include "support/toml.h"

namespace kw {
namespace {

constexpr std::string_view kBuiltIn =
#include "corpora.toml.inc"
    ;

Result<Source> SourceOf(const std::string& name, const Value& table, const std::string& base) {
  for (const auto& [key, value] : table.object()) {
    const bool is_list = IsOneOf(key, {"paths", "pages"});
    if (!is_list && !IsOneOf(key, {"git", "ref", "url", "folder"}))
      return Fail("'{}' is not a key; did you mean '{}'?", key,
                  NearestName(key, {"git", "ref", "url", "folder", "paths", "pages"}));
    if (is_list ? !value.is_list() : !value.is_text())
      return Fail("'{}' must be {}", key, is_list ? "a list" : "text in quotes");
  }
  Source source{name, PlainText(table["git"]), PlainText(table["ref"]), PlainText(table["url"]),
                ExpandHome(table["folder"].text())};
  if (int{!source.git.empty()} + int{!source.url.empty()} + int{!source.folder.empty()} != 1)
    return Fail("a source needs one of git, url and folder");
  if (!table["ref"].is_null() && source.git.empty()) return Fail("'ref' goes only with git");
  if (!table[source.url.empty() ? "pages" : "paths"].is_null())
    return Fail("a url has 'pages', and a repository or a folder has 'paths'");
  if (!source.folder.empty() && !source.folder.starts_with('/'))
    source.folder = JoinPath(base, source.folder);
  source.paths = TextsOf(table[source.url.empty() ? "paths" : "pages"]);
  for (std::string& path : source.paths) {
    if (path.ends_with('/'))
      path.replace(path.size() - 1, 1, source.url.empty() ? "" : "/index.html");
    if (!IsContainedPath(path)) return Fail("'{}' must be a path below its source", path);
  }
  return source;
}

template <typename Named>
Named& EntryCalled(std::vector<Named>& entries, const std::string& name) {
  const auto found = std::ranges::find(entries, name, &Named::name);
  return found != entries.end() ? *found : entries.emplace_back(Named{name});
}

Status Merge(std::string_view toml, const std::string& base, std::vector<Corpus>& corpora) {
  KW_TRY(const TomlDocument document, ParseToml(toml));
  for (const auto& [name, sources] : document.root.object()) {
    if (name == "version" && sources != kCorpusFormatVersion)
      return Fail("line {}: this release reads only version = {}", document.LineOf(name),
                  kCorpusFormatVersion);
    if (name != "version" && !sources.is_object())
      return Fail("line {}: each source is a [CORPUS.SOURCE] table", document.LineOf(name));
    for (const auto& [source_name, table] : sources.object()) {
      const int64_t line = document.LineOf(Format("{}.{}", name, source_name));
      if (!table.is_object() || !IsPlainName(name) || !IsPlainName(source_name))
        return Fail(
            "line {}: each source is a [CORPUS.SOURCE] table, named with letters, digits, '-' and "
            "'_'",
            line);
      Result<Source> source = SourceOf(source_name, table, base);
      if (!source) return Fail("line {}: {}", line, source.error().message);
      EntryCalled(EntryCalled(corpora, name).sources, source_name) = std::move(*source);
    }
  }
  return {};
}

CorpusSource StateOf(const Corpus& corpus, const std::string& source,
                     const std::string& defined_origin) {
  const std::optional<SourceRecord> record = corpus.RecordOf(source);
  if (!record) return {.corpus = corpus.name, .source = source, .origin = defined_origin};
  return {.corpus = corpus.name,
          .source = source,
          .state = record->complete ? SourceState::kDownloaded : SourceState::kPartial,
          .files = record->files,
          .bytes = record->bytes,
          .commit = record->commit,
          .fetched = record->fetched,
          .origin = record->origin};
}

}  // namespace

std::string Source::Hash() const {
  return Hash64(JsonText(Value::List{git, ref, url, folder, paths}));
}

RecordFields<SourceRecord> SourceRecord::Fields() {
  static constexpr auto kFields = std::to_array<Field<SourceRecord>>({
      Bind<&SourceRecord::format_version>({.name = "format_version"}),
      Bind<&SourceRecord::origin>({.name = "origin"}),
      Bind<&SourceRecord::commit>({.name = "commit"}),
      Bind<&SourceRecord::fetched>({.name = "fetched"}),
      Bind<&SourceRecord::files>({.name = "files"}),
      Bind<&SourceRecord::bytes>({.name = "bytes"}),
      Bind<&SourceRecord::complete>({.name = "complete"}),
      Bind<&SourceRecord::definition>({.name = "definition"}),
      Bind<&SourceRecord::copy>({.name = "copy"}),
  });
  return {.name = "SourceRecord", .fields = kFields};
}

std::string Corpus::RecordPath(std::string_view source) const {
  return JoinPath(JoinPath(folder, source), kSourceRecord);
}

std::optional<SourceRecord> Corpus::RecordOf(std::string_view source) const {
  const Value stored = ReadJsonFile(RecordPath(source)).value_or(Value());
  if (stored.is_null()) return std::nullopt;
  SourceRecord record;
  // A damaged record marks its source as partial, so that the next download replaces it.
  if (!ReadFields(stored, record)) record.complete = false;
  return record;
}

std::vector<std::string> Corpus::DownloadedSources() const {
  std::vector<std::string> names = NamesIn(folder);
  std::erase_if(names, [&](const std::string& source) {
    return source.starts_with('.') || !Exists(RecordPath(source));
  });
  return names;
}

Result<std::vector<Corpus>> LoadCorpora() {
  std::vector<Corpus> corpora;
  KW_CHECK(Merge(kBuiltIn, "", corpora));
  if (const auto path = UserPath("XDG_CONFIG_HOME", ".config", "corpora.toml");
      path && Exists(*path)) {
    const Status merged = ReadTextFile(*path).and_then(
        [&](const Blob& text) { return Merge(text.bytes(), FolderOf(*path), corpora); });
    if (!merged) return Fail("{}: {}", *path, merged.error().message);
  }
  KW_TRY(const std::string root, UserPath("XDG_DATA_HOME", ".local/share", "corpora"));
  // One that is on the disk stays usable after its definition has gone.
  for (const std::string& name : NamesIn(root)) {
    if (IsPlainName(name)) EntryCalled(corpora, name);
  }
  for (Corpus& corpus : corpora) corpus.folder = JoinPath(root, corpus.name);
  return corpora;
}

Result<std::vector<Corpus>> ChooseCorpora(const std::vector<std::string>& names) {
  KW_TRY(std::vector<Corpus> corpora, LoadCorpora());
  std::vector<std::string> known(corpora.size());
  std::ranges::transform(corpora, known.begin(), &Corpus::name);
  for (const std::string& name : names) {
    if (std::ranges::find(known, name) == known.end())
      return FailUsage("unknown corpus '{}'; the corpora are {}", name, JoinWithAnd(known));
  }
  std::erase_if(corpora, [&](const Corpus& corpus) {
    return names.empty() ? corpus.DownloadedSources().empty()
                         : std::ranges::find(names, corpus.name) == names.end();
  });
  return corpora;
}

CorpusList ListSources(const std::vector<Corpus>& corpora) {
  CorpusList list;
  for (const Corpus& corpus : corpora) {
    for (const Source& source : corpus.sources)
      list.sources.push_back(StateOf(corpus, source.name, source.origin()));
    for (const std::string& name : corpus.DownloadedSources()) {
      const bool is_defined =
          std::ranges::find(corpus.sources, name, &Source::name) != corpus.sources.end();
      if (!is_defined) list.sources.push_back(StateOf(corpus, name, ""));
    }
  }
  return list;
}

}  // namespace kw

// Which corpora there are, where their text comes from, and where it is kept.
#pragma once

#include <string>
#include <vector>

#include "corpus/results.h"
#include "support/result.h"

namespace kw {

// Exactly one of `git`, `url` and `folder` is set.
struct Source {
  std::string name;
  std::string git;
  std::string ref;
  std::string url;
  std::string folder;
  std::vector<std::string> paths;  // Of a repository's or folder's parts, or of pages.

  const std::string& origin() const {
    if (!git.empty()) return git;
    return url.empty() ? folder : url;
  }

  // Changes whenever its definition does.
  std::string Hash() const;
};

inline constexpr std::string_view kSourceRecord = ".source.json";
inline constexpr int kCorpusFormatVersion = 1;

// What is stored in kSourceRecord, beside the files of a downloaded source.
struct SourceRecord {
  int format_version = kCorpusFormatVersion;
  std::string origin;
  std::string commit;
  std::string fetched;
  Count files;
  Count bytes;
  bool complete = false;
  std::string definition;  // Source::Hash of what was asked for.
  std::string copy;        // Differs for each download, so that an index can tell that it is stale.

  static RecordFields<SourceRecord> Fields();
};

struct Corpus {
  // Empty if the source has not been downloaded.
  std::optional<SourceRecord> RecordOf(std::string_view source) const;
  std::string RecordPath(std::string_view source) const;

  // Those on the disk, even if they are no longer defined.
  std::vector<std::string> DownloadedSources() const;

  std::string name;
  std::string folder;
  std::vector<Source> sources;
};

// The built-in ones, with the user's corpora.toml over them.
Result<std::vector<Corpus>> LoadCorpora();

// With no names, those that are downloaded. An unknown name is a usage error.
Result<std::vector<Corpus>> ChooseCorpora(const std::vector<std::string>& names);

// With any source that is on the disk but has lost its definition.
CorpusList ListSources(const std::vector<Corpus>& corpora);

}  // namespace kw

// What the `corpus` commands print. results_fields.cc describes each member.
#pragma once

#include <string>
#include <vector>

#include "model/field.h"

namespace kw {

enum class SourceState : uint8_t { kAbsent, kDownloaded, kPartial };
template <>
inline constexpr auto kEnumNames<SourceState> = Names("absent", "downloaded", "partial");

struct CorpusSource {
  std::string corpus;
  std::string source;
  SourceState state = SourceState::kAbsent;
  Count files;
  Count bytes;
  std::string commit;
  std::string fetched;
  std::string origin;

  static RecordFields<CorpusSource> Fields();
};

struct CorpusList {
  std::vector<CorpusSource> sources;

  static RecordFields<CorpusList> Fields();
};

enum class DownloadState : uint8_t { kDownloaded, kUnchanged, kPartial, kFailed };
template <>
inline constexpr auto kEnumNames<DownloadState> =
    Names("downloaded", "unchanged", "partial", "failed");

struct SourceDownload {
  std::string corpus;
  std::string source;
  DownloadState state = DownloadState::kUnchanged;
  Count files;
  std::string commit;
  std::string fetched;
  std::string message;

  static RecordFields<SourceDownload> Fields();
};

struct CorpusDownload {
  std::vector<SourceDownload> sources;

  static RecordFields<CorpusDownload> Fields();
};

struct CorpusFolder {
  std::string corpus;
  std::string path;

  static RecordFields<CorpusFolder> Fields();
};

// Where a section starts.
struct CorpusPlace {
  std::string corpus;
  std::string path;
  int64_t line = 1;
  std::string heading;

  static RecordFields<CorpusPlace> Fields();
};

struct SearchHit {
  CorpusPlace place;
  std::string snippet;
  double score = 0;
  std::string file_path;

  static RecordFields<SearchHit> Fields();
};

struct CorpusSearch {
  std::vector<SearchHit> results;

  static RecordFields<CorpusSearch> Fields();
};

struct CorpusPassage {
  CorpusPlace place;
  Count next_line;
  std::string text;

  static RecordFields<CorpusPassage> Fields();
};

}  // namespace kw

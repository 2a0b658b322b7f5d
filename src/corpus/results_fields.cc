#include "corpus/results.h"

namespace kw {

RecordFields<CorpusSource> CorpusSource::Fields() {
  static constexpr auto kFields = std::to_array<Field<CorpusSource>>({
      Bind<&CorpusSource::corpus>({.name = "corpus",
                                   .description = "The corpus that it belongs to.",
                                   .may_be_empty = true}),
      Bind<&CorpusSource::source>({.name = "source",
                                   .description = "The source's name within its corpus.",
                                   .may_be_empty = true}),
      Bind<&CorpusSource::state>(
          {.name = "state",
           .origin = Origin::kDerived,
           .description =
               "Whether it is on this machine. A partial one lacks some of its pages or folders."}),
      Bind<&CorpusSource::files>(
          {.name = "files", .unit = "files", .description = "The files that were kept."}),
      Bind<&CorpusSource::bytes>(
          {.name = "bytes",
           .unit = "bytes",
           .description = "The size of the text of the files that were kept."}),
      Bind<&CorpusSource::commit>(
          {.name = "commit", .description = "For a repository, the commit that was fetched."}),
      Bind<&CorpusSource::fetched>(
          {.name = "fetched", .description = "When it was downloaded, in UTC."}),
      Bind<&CorpusSource::origin>(
          {.name = "origin",
           .description = "The repository, address or folder that it comes from."}),
  });
  return {.name = "CorpusSource", .fields = kFields};
}

RecordFields<CorpusList> CorpusList::Fields() {
  static constexpr auto kFields = std::to_array<Field<CorpusList>>({
      Bind<&CorpusList::sources>(
          {.name = "sources", .description = "Every source of every corpus, downloaded or not."}),
  });
  return {.name = "CorpusList", .fields = kFields, .leading_table = "sources"};
}

RecordFields<SourceDownload> SourceDownload::Fields() {
  static constexpr auto kFields = std::to_array<Field<SourceDownload>>({
      Bind<&SourceDownload::corpus>({.name = "corpus",
                                     .description = "The corpus that it belongs to.",
                                     .may_be_empty = true}),
      Bind<&SourceDownload::source>({.name = "source",
                                     .description = "The source's name within its corpus.",
                                     .may_be_empty = true}),
      Bind<&SourceDownload::state>(
          {.name = "state",
           .origin = Origin::kDerived,
           .description = "What this command did to it. After a failure, the earlier copy stays."}),
      Bind<&SourceDownload::files>(
          {.name = "files", .unit = "files", .description = "The files that are kept."}),
      Bind<&SourceDownload::commit>(
          {.name = "commit", .description = "For a repository, the commit that is kept."}),
      Bind<&SourceDownload::fetched>(
          {.name = "fetched", .description = "When the copy that is kept was downloaded, in UTC."}),
      Bind<&SourceDownload::message>({.name = "message",
                                      .origin = Origin::kDerived,
                                      .description = "Why it failed, or what it lacks."}),
  });
  return {.name = "SourceDownload", .fields = kFields};
}

RecordFields<CorpusDownload> CorpusDownload::Fields() {
  static constexpr auto kFields = std::to_array<Field<CorpusDownload>>({
      Bind<&CorpusDownload::sources>(
          {.name = "sources", .description = "Each source of the chosen corpora."}),
  });
  return {.name = "CorpusDownload", .fields = kFields, .leading_table = "sources"};
}

RecordFields<CorpusFolder> CorpusFolder::Fields() {
  static constexpr auto kFields = std::to_array<Field<CorpusFolder>>({
      Bind<&CorpusFolder::corpus>(
          {.name = "corpus", .description = "The name of the corpus.", .may_be_empty = true}),
      Bind<&CorpusFolder::path>(
          {.name = "path", .description = "The folder of its files.", .may_be_empty = true}),
  });
  return {.name = "CorpusFolder", .fields = kFields};
}

RecordFields<CorpusPlace> CorpusPlace::Fields() {
  static constexpr auto kFields = std::to_array<Field<CorpusPlace>>({
      Bind<&CorpusPlace::corpus>({.name = "corpus",
                                  .description = "The corpus that holds the file.",
                                  .may_be_empty = true}),
      Bind<&CorpusPlace::path>({.name = "path",
                                .description = "The file's path below the folder of its corpus.",
                                .may_be_empty = true}),
      Bind<&CorpusPlace::line>(
          {.name = "line", .description = "The line on which the section starts, from 1."}),
      Bind<&CorpusPlace::heading>(
          {.name = "heading",
           .description = "The section's title, after those of the sections around it.",
           .may_be_empty = true}),
  });
  return {.name = "CorpusPlace", .fields = kFields};
}

RecordFields<SearchHit> SearchHit::Fields() {
  static constexpr auto kFields = std::to_array<Field<SearchHit>>({
      Splice<&SearchHit::place>(),
      Bind<&SearchHit::snippet>(
          {.name = "snippet",
           .origin = Origin::kDerived,
           .description = "The part of the section that holds most of the query.",
           .may_be_empty = true}),
      Bind<&SearchHit::score>({.name = "score",
                               .origin = Origin::kDerived,
                               .description = "How well it matches, by BM25. Higher is better, and "
                                              "only one search's scores compare.",
                               .round = ToDecimals<3>}),
      Bind<&SearchHit::file_path>(
          {.name = "file_path", .description = "The file on this machine.", .may_be_empty = true}),
  });
  return {.name = "SearchHit", .fields = kFields};
}

RecordFields<CorpusSearch> CorpusSearch::Fields() {
  static constexpr auto kFields = std::to_array<Field<CorpusSearch>>({
      Bind<&CorpusSearch::results>(
          {.name = "results",
           .origin = Origin::kDerived,
           .description =
               "The sections that match best, best first. No file gives more than two."}),
  });
  return {.name = "CorpusSearch", .fields = kFields, .leading_table = "results"};
}

RecordFields<CorpusPassage> CorpusPassage::Fields() {
  static constexpr auto kFields = std::to_array<Field<CorpusPassage>>({
      Splice<&CorpusPassage::place>(),
      Bind<&CorpusPassage::next_line>(
          {.name = "next_line",
           .description =
               "The line on which the next section starts. Null at the end of the file."}),
      Bind<&CorpusPassage::text>(
          {.name = "text", .description = "The section, or the whole file.", .may_be_empty = true}),
  });
  return {.name = "CorpusPassage", .fields = kFields};
}

}  // namespace kw

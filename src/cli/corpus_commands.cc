// `corpus`, with its options.
#include "cli/options.h"
#include "cli/progress.h"
#include "cli/show.h"
#include "corpus/download.h"
#include "corpus/search.h"
#include "render/corpus_view.h"
#include "support/encoding.h"

namespace kw {
namespace {

struct CorpusArguments {
  std::vector<std::string> names;
  std::vector<std::string> words;
  Refresh refresh = Refresh::kMissing;
  int64_t top = 10;
  OutputArguments output;
};

Result<Outcome> RunDownload(const CorpusArguments& arguments) {
  KW_TRY(const std::vector<Corpus> corpora, ChooseCorpora(arguments.names));
  if (corpora.empty())
    return FailUsage("no corpus is downloaded yet; name one of `kernwright corpus list`");
  Progress progress;
  const auto tell = [&](std::string_view doing, double share) {
    if (Progress::IsWanted()) progress.Show(std::string(doing), share);
  };
  CorpusDownload download;
  for (const Corpus& corpus : corpora) {
    KW_TRY(const std::vector<SourceDownload> own, Download(corpus, arguments.refresh, tell));
    download.sources.insert(download.sources.end(), own.begin(), own.end());
  }
  progress.Clear();
  KW_CHECK(Show(arguments.output, download, DrawDownload, download.sources));
  Outcome outcome = Outcome::kDone;
  for (const SourceDownload& source : download.sources) {
    if (source.message.empty()) continue;
    Complain(Printable(Format("{}/{}: {}", source.corpus, source.source, source.message)));
    outcome = Outcome::kInputFailed;
  }
  return outcome;
}

Result<Outcome> RunList(const CorpusArguments& arguments) {
  KW_TRY(const std::vector<Corpus> corpora, LoadCorpora());
  KW_CHECK(Show(arguments.output, ListSources(corpora), DrawCorpusList));
  return Outcome::kDone;
}

Result<Outcome> RunPath(const CorpusArguments& arguments) {
  KW_TRY(const std::vector<Corpus> corpora, ChooseCorpora(arguments.names));
  const Corpus& corpus = corpora.front();
  if (corpus.DownloadedSources().empty()) {
    Complain(Format("{0} is not downloaded; run `kernwright corpus download {0}`", corpus.name));
    return Outcome::kCheckFailed;
  }
  KW_CHECK(Show(arguments.output, CorpusFolder{.corpus = corpus.name, .path = corpus.folder},
                DrawFolder));
  return Outcome::kDone;
}

Result<Outcome> RunSearch(const CorpusArguments& arguments) {
  KW_TRY(const std::vector<Corpus> corpora, ChooseCorpora(arguments.names));
  KW_TRY(const CorpusSearch search,
         SearchCorpora(corpora, Join(arguments.words, " "), arguments.top));
  KW_CHECK(Show(arguments.output, search, DrawSearch, search.results));
  return Outcome::kDone;
}

Result<Outcome> RunShow(const CorpusArguments& arguments) {
  KW_TRY(const CorpusPassage passage, ShowPassage(arguments.words.front()));
  KW_CHECK(Show(arguments.output, passage, DrawPassage));
  return Outcome::kDone;
}

void DefineDownload(Command& command, CorpusArguments& arguments) {
  command.Add("NAME", arguments.names, "cuda, cutlass, hip, amd, or your own").Required().Type("");
  command.Action(
      "--force", [&arguments] { arguments.refresh = Refresh::kAll; },
      "Fetch even what is there already");
  command.Output(arguments.output);
  command.Prints<CorpusDownload>(arguments.output);
  command.Footer(
      "Add your own in ~/.config/kernwright/corpora.toml.\n\nExamples:\n  kernwright corpus "
      "download hip amd");
}

void DefineSync(Command& command, CorpusArguments& arguments) {
  arguments.refresh = Refresh::kChanged;
  command.Add("NAME", arguments.names, "The corpora (default: those that are downloaded)").Type("");
  command.Output(arguments.output);
  command.Prints<CorpusDownload>(arguments.output);
  command.Footer("Examples:\n  kernwright corpus sync");
}

void DefineList(Command& command, CorpusArguments& arguments) {
  command.Output(arguments.output);
  command.Prints<CorpusList>(arguments.output);
  command.Footer("Examples:\n  kernwright corpus list");
}

void DefinePath(Command& command, CorpusArguments& arguments) {
  command.One("NAME", arguments.names, "", "The corpus").Required();
  command.Output(arguments.output);
  command.Prints<CorpusFolder>(arguments.output);
  command.Footer(
      "It exits 1 if the corpus is not downloaded.\n\nExamples:\n  ls \"$(kernwright corpus path "
      "hip)\"");
}

void DefineSearch(Command& command, CorpusArguments& arguments) {
  command
      .Add("QUERY", arguments.words, "Words, a question or an identifier; punctuation is only text")
      .Required()
      .Type("");
  command.List("--corpus", arguments.names, "NAME,...",
               "Only these (default: all that are downloaded)");
  command.Number("--top", arguments.top, 1, 1000, "Sections to give (default: 10)");
  command.Output(arguments.output);
  command.Prints<CorpusSearch>(arguments.output);
  command.Footer(
      "Put -- before a query that starts with a dash.\n\nExamples:\n  kernwright corpus search "
      "hipMallocAsync\n  kernwright corpus search --corpus hip 'why is my copy not asynchronous?'");
}

void DefineShow(Command& command, CorpusArguments& arguments) {
  command
      .One("PLACE", arguments.words, "",
           "CORPUS/PATH:LINE for one section, or with no line the file")
      .Required();
  command.Output(arguments.output);
  command.Prints<CorpusPassage>(arguments.output);
  command.Footer("Examples:\n  kernwright corpus show amd/aiter/docs/index.rst:1");
}

}  // namespace

void AddCorpusCommands(Command& root) {
  Command corpus = root.AddGroup("corpus", "Search the vendors' manuals");
  corpus.AddCommand("download", "Fetch and index manuals", RunDownload, DefineDownload);
  corpus.AddCommand("sync", "Bring them up to date", RunDownload, DefineSync);
  corpus.AddCommand("list", "Each source, with its commit or date", RunList, DefineList);
  corpus.AddCommand("path", "The folder of one's files", RunPath, DefinePath);
  corpus.AddCommand("search", "The sections of the GPU manuals that best match a query", RunSearch,
                    DefineSearch);
  corpus.AddCommand("show", "Print a section or a file of the manuals", RunShow, DefineShow);
  corpus.Footer(
      "Examples:\n  kernwright corpus download hip\n  kernwright corpus search bank conflicts");
}

}  // namespace kw

#include "corpus/download.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "corpus/html_to_markdown.h"
#include "corpus/index.h"
#include "support/encoding.h"
#include "support/files.h"
#include "support/folders.h"
#include "support/http.h"
#include "support/interrupt.h"
#include "support/mapped_file.h"
#include "support/objects.h"
#include "support/output.h"
#include "support/subprocess.h"
#include "support/text.h"
#include "support/timestamp.h"

namespace kw {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLargestFile = 8 << 20;

// Git fetches the contents of only these, which leaves out pictures and data.
constexpr std::string_view kExtensions =
    "md markdown rst txt html htm dox h hh hpp c cc cpp cxx cu cuh hip inl inc cl py s S asm ptx "
    "mlir cmake sh";

bool IsHtml(std::string_view path) {
  return IsOneOf(Lowercase(ExtensionOf(path)), {".html", ".htm"});
}

bool IsWanted(std::string_view path) {
  const std::string_view extension = ExtensionOf(path);
  return extension.empty() ? FileNameOf(path) == "README"
                           : IsAmong(Lowercase(extension.substr(1)), kExtensions);
}

Result<std::string> Git(const std::string& folder, std::vector<std::string> words,
                        std::string_view input = {}) {
  const std::vector<std::string_view> settings = Split(
      "env -u GIT_DIR -u GIT_WORK_TREE -u GIT_INDEX_FILE GIT_TERMINAL_PROMPT=0 "
      "GIT_LFS_SKIP_SMUDGE=1 git -c core.hooksPath=/dev/null -c http.lowSpeedLimit=1 "
      "-c http.lowSpeedTime=60 -c gc.auto=0",
      ' ');
  words.insert(words.begin(), {"-C", folder});
  words.insert(words.begin(), settings.begin(), settings.end());
  KW_TRY(const Finished git, RunProgram(words, input));
  KW_CHECK(CheckInterrupt());
  const std::string_view errors = Trim(git.errors);
  if (!git.succeeded())
    return Fail("git: {}",
                Before(Contains(errors, "fatal: ") ? After(errors, "fatal: ") : errors, "\n"));
  return std::string(Trim(git.output));
}

Result<std::string> FetchPage(const std::string& url, bool is_plain) {
  KW_TRY(const HttpResponse response, Fetch({.url = url, .timeout_seconds = 60}));
  if (response.status != 200) return Fail("the server answered {}", response.status);
  if (response.body.starts_with("%PDF") || !(response.body.empty() || LooksLikeText(response.body)))
    return Fail("it is neither a web page nor text; convert it, and add its folder");
  KW_TRY(const Blob decoded, DecodeText(Blob(response.body)));
  std::string text = is_plain ? std::string(decoded.bytes()) : HtmlToMarkdown(decoded.bytes());
  if (Trim(text).empty()) return Fail("it holds no text; a script may be what draws it");
  return text;
}

// Builds one source's new folder.
class Staging {
 public:
  Staging(const Source& source, std::string scratch, std::string old_folder)
      : source_(source), scratch_(std::move(scratch)), old_folder_(std::move(old_folder)) {}

  std::string folder() const { return JoinPath(scratch_, "new"); }
  const std::vector<std::string>& gaps() const { return gaps_; }

  Status Fill() {
    KW_CHECK(CopySource());
    if (fresh_files_ == 0) return Fail("{}", gaps_.empty() ? "it holds no text" : gaps_.front());
    const SourceRecord record{.origin = source_.origin(),
                              .commit = commit_,
                              .fetched = Timestamp(),
                              .files = files_,
                              .bytes = bytes_,
                              .complete = gaps_.empty(),
                              .definition = source_.Hash(),
                              .copy = RandomName(8)};
    return WriteFile(JoinPath(folder(), kSourceRecord), JsonText(ToObject(record)) + '\n');
  }

 private:
  Status CopySource() {
    if (!source_.git.empty()) return FromGit();
    if (!source_.url.empty()) return FromPages();
    return CopyParts(source_.folder);
  }

  // Its parts or pages. Empty text stands for the whole of a source that lists none.
  std::vector<std::string> Parts() const {
    return source_.paths.empty() ? std::vector<std::string>{""} : source_.paths;
  }

  Status Keep(const std::string& name, std::string_view text, bool is_fresh = true) {
    const std::string path = JoinPath(folder(), name);
    KW_CHECK(CheckInterrupt());
    KW_CHECK(MakeFolder(FolderOf(path)));
    KW_CHECK(WriteFile(path, text));
    ++files_;
    fresh_files_ += is_fresh ? 1 : 0;
    bytes_ += std::ssize(text);
    return {};
  }

  Status CopyFile(const std::string& path, const std::string& name) {
    std::error_code error;
    if (!IsWanted(path) || fs::file_size(path, error) > kLargestFile) return {};
    const auto copy = [](const Blob& mapped) { return Blob(std::string(mapped.bytes())); };
    const Result<Blob> file = UnlessChanged(path, [&] { return ReadFile(path).map(copy); });
    if (!file) gaps_.push_back(Format("{}: {}", name, file.error().message));
    if (!file || !LooksLikeText(file->bytes())) return {};
    const Result<Blob> text = DecodeText(*file);
    if (!text) return {};
    return IsHtml(name) ? Keep(name + ".md", HtmlToMarkdown(text->bytes()))
                        : Keep(name, text->bytes());
  }

  // Links are neither followed nor copied, so nothing outside `root` is read, or written through
  // one.
  Status CopyTree(const std::string& root, const std::string& below) {
    for (const std::string& name : NamesIn(JoinPath(root, below))) {
      const std::string relative = below.empty() ? name : JoinPath(below, name);
      const bool is_inside =
          source_.paths.empty() || std::ranges::any_of(source_.paths, [&](const std::string& part) {
            return (relative + '/').starts_with(part + '/');
          });
      const bool leads_inside = std::ranges::any_of(
          source_.paths, [&](const std::string& part) { return part.starts_with(relative + '/'); });
      if (name.starts_with('.')) continue;
      std::error_code error;
      const fs::file_status status = fs::symlink_status(JoinPath(root, relative), error);
      // A folder may hold the corpus itself.
      if (fs::is_directory(status) && (is_inside || leads_inside) &&
          !fs::equivalent(JoinPath(root, relative), FolderOf(scratch_), error))
        KW_CHECK(CopyTree(root, relative));
      if (fs::is_regular_file(status) && is_inside)
        KW_CHECK(CopyFile(JoinPath(root, relative), relative));
    }
    return {};
  }

  Status CopyParts(const std::string& root) {
    if (!IsFolder(root)) return Fail("there is no such folder");
    KW_CHECK(CopyTree(root, ""));
    for (const std::string& part : source_.paths) {
      if (!Exists(JoinPath(folder(), part)) && !Exists(JoinPath(folder(), part + ".md")))
        gaps_.push_back(Format("it has no text under {}", part));
    }
    return {};
  }

  Status FromGit() {
    const std::string clone = JoinPath(scratch_, "git");
    KW_CHECK(Git(scratch_, {"init", "--quiet", "git"}));
    KW_CHECK(Git(clone, {"remote", "add", "--", "origin", source_.git}));
    KW_CHECK(Git(clone, {"fetch", "--quiet", "--depth=1", "--filter=blob:none", "--no-tags", "--",
                         "origin", source_.ref.empty() ? "HEAD" : source_.ref}));
    std::string patterns;
    for (const std::string& part : Parts()) {
      const std::string root = part.empty() ? "" : '/' + part;
      if (IsWanted(part)) patterns += root + '\n';
      patterns += root + "/**/README\n";
      for (const std::string_view extension : Split(kExtensions, ' '))
        patterns += Format("{}/**/*.{}\n", root, extension);
    }
    KW_CHECK(MakeFolder(JoinPath(clone, ".git/info")));
    KW_CHECK(WriteFile(JoinPath(clone, ".git/info/sparse-checkout"), patterns));
    KW_CHECK(Git(clone, {"-c", "core.sparseCheckout=true", "-c", "core.sparseCheckoutCone=false",
                         "checkout", "--quiet", "--detach", "FETCH_HEAD"}));
    KW_TRY(commit_, Git(clone, {"rev-parse", "HEAD"}));
    return CopyParts(clone);
  }

  // A page that cannot be had keeps its old text.
  Status FromPages() {
    for (const std::string& page : Parts()) {
      const std::string url = page.empty() ? source_.url : JoinPath(source_.url, page);
      // The end of a host's name, as in docs.py, is no extension.
      const std::string_view path = After(After(url, "://"), "/");
      const bool is_plain = IsWanted(path) && !IsHtml(path);
      const std::string own =
          page.empty() ? Format("index{}", is_plain ? ExtensionOf(url) : "") : page;
      const std::string name =
          is_plain ? own : Format("{}.md", IsHtml(own) ? WithoutExtension(own) : own);
      const Result<std::string> text = FetchPage(url, is_plain);
      KW_CHECK(CheckInterrupt());
      if (text) {
        KW_CHECK(Keep(name, *text));
        continue;
      }
      gaps_.push_back(Format("{}: {}", url, text.error().message));
      if (const std::string old = JoinPath(old_folder_, name); IsRegularFile(old))
        KW_CHECK(ReadFile(old).and_then(
            [&](const Blob& kept) { return Keep(name, kept.bytes(), /*is_fresh=*/false); }));
    }
    return {};
  }

  const Source& source_;
  std::string scratch_;
  std::string old_folder_;
  std::string commit_;
  int64_t files_ = 0;
  int64_t fresh_files_ = 0;
  int64_t bytes_ = 0;
  std::vector<std::string> gaps_;
};

// In one step where the file system can, so that there is never no copy.
Status Replace(const std::string& fresh, const std::string& place) {
  if (renameat2(AT_FDCWD, fresh.c_str(), AT_FDCWD, place.c_str(), RENAME_EXCHANGE) == 0) return {};
  const std::string aside = fresh + ".old";
  const bool had_old = std::rename(place.c_str(), aside.c_str()) == 0;
  if (std::rename(fresh.c_str(), place.c_str()) == 0) return {};
  const std::string cause = SystemError();
  if (had_old) std::rename(aside.c_str(), place.c_str());
  return Fail("cannot write {}: {}", place, cause);
}

// A pattern also lists other refs that end alike, and an annotated tag apart from its commit.
std::string RemoteCommit(const std::string& folder, const Source& source) {
  const std::string ref = source.ref.empty() ? "HEAD" : source.ref;
  const std::string listed =
      Git(folder, {"ls-remote", "--", source.git, ref, ref + "^{}"}).value_or("");
  for (const std::string& wanted : {ref + "^{}", ref, Format("refs/tags/{}^{{}}", ref),
                                    "refs/tags/" + ref, "refs/heads/" + ref}) {
    for (const std::string_view line : Split(listed, '\n')) {
      if (After(line, "\t") == wanted) return std::string(Before(line, "\t"));
    }
  }
  return {};
}

bool IsCurrent(const Corpus& corpus, const Source& source, Refresh refresh) {
  const std::optional<SourceRecord> record = corpus.RecordOf(source.name);
  if (refresh == Refresh::kAll || !record) return false;
  if (record->definition != source.Hash() || !record->complete) return false;
  if (refresh == Refresh::kMissing) return true;
  // Only a repository can say whether it has changed.
  if (record->commit.empty()) return false;
  const bool is_pinned = record->commit == source.ref;
  return is_pinned || record->commit == RemoteCommit(corpus.folder, source);
}

// Sets `state` and `message`. It fails only where no other source could be tried either.
Status Refetch(const Corpus& corpus, const Source& source, SourceDownload& download) {
  KW_TRY(const TemporaryFolder scratch, TemporaryFolder::Make(corpus.folder));
  const std::string place = JoinPath(corpus.folder, source.name);
  Staging staging(source, scratch.path(), place);
  const Status made = staging.Fill().and_then([&] { return Replace(staging.folder(), place); });
  if (!made) {
    download.state = DownloadState::kFailed;
    download.message = made.error().message;
    return {};
  }
  download.state = staging.gaps().empty() ? DownloadState::kDownloaded : DownloadState::kPartial;
  download.message = Join(staging.gaps(), "; ");
  return {};
}

}  // namespace

Result<std::vector<SourceDownload>> Download(
    const Corpus& corpus, Refresh refresh,
    const std::function<void(std::string_view doing, double share)>& progress) {
  CatchInterrupts();
  KW_CHECK(MakeFolder(corpus.folder));
  const Descriptor lock = TryLock(corpus.folder);
  if (!lock) return Fail("another process is downloading {}", corpus.name);
  for (const std::string& name : NamesIn(corpus.folder)) {
    if (name.starts_with(".kernwright-"))
      RemoveAll(JoinPath(corpus.folder, name));  // From a killed download.
  }
  std::vector<SourceDownload> downloads;
  for (const Source& source : corpus.sources) {
    KW_CHECK(CheckInterrupt());
    progress(
        Format("{}: {}", corpus.name, source.name),
        static_cast<double>(downloads.size()) / static_cast<double>(corpus.sources.size() + 1));
    SourceDownload download{.corpus = corpus.name, .source = source.name};
    if (!IsCurrent(corpus, source, refresh)) KW_CHECK(Refetch(corpus, source, download));
    if (const std::optional<SourceRecord> kept = corpus.RecordOf(source.name)) {
      download.files = kept->files;
      download.commit = kept->commit;
      download.fetched = kept->fetched;
    }
    downloads.push_back(std::move(download));
  }
  KW_CHECK(CheckInterrupt());
  progress(Format("{}: indexing", corpus.name), 1);
  if (!corpus.DownloadedSources().empty()) KW_CHECK(Index::Open(corpus));
  return downloads;
}

}  // namespace kw

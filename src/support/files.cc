#include "support/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <set>
#include <utility>

#include "support/compression.h"
#include "support/descriptor.h"
#include "support/encoding.h"
#include "support/mapped_file.h"
#include "support/pipes.h"

namespace kw {
namespace {

// Only a file that grows as fast as it is read comes near this.
constexpr size_t kMaxCopiedBytes = size_t{1} << 30;

class FolderWalker {
 public:
  explicit FolderWalker(bool recursive) : recursive_(recursive) {}

  FolderListing Walk(const std::string& folder) {
    Visit(folder, /*is_link=*/false, /*is_root=*/true);
    // Links come last, so that a file is listed under its own name where it has one.
    while (!links_.empty()) {
      Visit(links_.front(), /*is_link=*/true, /*is_root=*/false);
      links_.pop_front();
    }
    std::ranges::sort(listing_.files);
    return std::move(listing_);
  }

 private:
  void Visit(const std::string& path, bool is_link, bool is_root) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
      if (is_link || errno == ENOENT) {
        ++listing_.skipped;
      } else {
        listing_.unreadable.push_back({path, SystemError()});
      }
      return;
    }
    const bool is_new = seen_.emplace(status.st_dev, status.st_ino).second;
    if (S_ISDIR(status.st_mode)) {
      if (is_new && (recursive_ || is_root)) VisitEntries(path);
    } else if (S_ISREG(status.st_mode) && (is_new || !is_link)) {
      listing_.files.push_back(path);
    } else {
      ++listing_.skipped;
    }
  }

  void VisitEntries(const std::string& folder) {
    std::vector<std::pair<std::string, bool>> entries;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      std::error_code vanished;
      entries.emplace_back(entry->path().string(), entry->is_symlink(vanished));
    }
    if (error) listing_.unreadable.push_back({folder, error.message()});
    std::ranges::sort(entries);
    for (auto& [path, is_link] : entries) {
      if (is_link) {
        links_.push_back(std::move(path));
      } else {
        Visit(path, /*is_link=*/false, /*is_root=*/false);
      }
    }
  }

  bool recursive_;
  FolderListing listing_;
  std::deque<std::string> links_;
  std::set<std::pair<dev_t, ino_t>> seen_;
};

bool HasType(const std::string& path, mode_t type) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && (status.st_mode & S_IFMT) == type;
}

Result<Blob> CopyFile(const std::string& path, int descriptor, const struct stat& opened) {
  const auto read = [&]() -> Result<std::string> {
    Result<std::string> bytes = ReadAll(descriptor, kMaxCopiedBytes, opened.st_size);
    if (!bytes) return FailIn(bytes.error(), "cannot read");
    return bytes;
  };
  KW_TRY(std::string bytes, read());
  struct stat now{};
  if (fstat(descriptor, &now) == 0 && !HasSameSizeAndTime(opened, now)) {
    // A log that has only been added to still starts with what was read.
    lseek(descriptor, 0, SEEK_SET);
    KW_TRY(const std::string again, read());
    if (std::ssize(bytes) < opened.st_size || !again.starts_with(bytes)) return FailAsChanged(path);
  }
  return Blob(std::move(bytes));
}

Result<Blob> ReadStandardInput(const std::string& path) {
  struct stat status{};
  const bool is_file = fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode);
  if (is_file && std::cmp_greater_equal(status.st_size, kMapFromBytes))
    return MapFile(path, STDIN_FILENO, status);
  return ReadPipe("-");
}

}  // namespace

Result<Blob> ReadFile(const std::string& path) {
  // Standard input may be a socket, which cannot be opened by a name.
  if (path == "-" || path == "/dev/stdin") return ReadStandardInput(path);
  if (HasType(path, S_IFIFO)) return ReadPipe(path);
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.number(), &status) != 0)
    return FailAs(ErrorKind::kSystem, "cannot open: {}", SystemError());
  if (!S_ISREG(status.st_mode)) return Fail("not a regular file or a pipe");
  if (std::cmp_less(status.st_size, kMapFromBytes)) return CopyFile(path, file.number(), status);
  return MapFile(path, file.number(), status);
}

Result<Blob> ReadTextFile(const std::string& path, std::optional<uint64_t> max_unpacked_bytes) {
  KW_TRY(Blob file, ReadFile(path));
  const std::optional<Codec> codec = WrapperCodec(file.bytes());
  if (codec && max_unpacked_bytes) {
    KW_TRY(file, UnpackFile(*codec, file.bytes(), *max_unpacked_bytes));
  }
  return DecodeText(file);
}

bool IsFolder(const std::string& path) { return HasType(path, S_IFDIR); }
bool IsRegularFile(const std::string& path) { return HasType(path, S_IFREG); }

std::string FolderOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string_view FileNameOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view ExtensionOf(std::string_view path) {
  const std::string_view name = FileNameOf(path);
  return name.substr(std::min(name.rfind('.'), name.size()));
}

std::string_view WithoutExtension(std::string_view path) {
  return path.substr(0, path.size() - ExtensionOf(path).size());
}

std::string_view WithoutWrapperExtension(std::string_view path) {
  return path.ends_with(".gz") || path.ends_with(".zst") ? WithoutExtension(path) : path;
}

std::string CanonicalPath(const std::string& path) {
  std::error_code error;
  const std::filesystem::path canonical = std::filesystem::canonical(path, error);
  return error ? path : canonical.string();
}

std::string JoinPath(std::string_view folder, std::string_view name) {
  return (std::filesystem::path(folder) / name).string();
}

size_t CommonFolderLength(const std::vector<std::string_view>& paths) {
  std::string_view common = paths.empty() ? std::string_view() : paths.front();
  for (const std::string_view path : paths)
    common = common.substr(0, std::ranges::mismatch(common, path).in1 - common.begin());
  return common.rfind('/') + 1;
}

std::optional<std::string> EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::string> UserFolder(const char* variable, std::string_view under_home) {
  if (const auto base = EnvironmentVariable(variable); base && base->starts_with('/')) {
    return JoinPath(*base, "kernwright");
  }
  if (const auto home = EnvironmentVariable("HOME")) {
    return JoinPath(JoinPath(*home, under_home), "kernwright");
  }
  return std::nullopt;
}

FolderListing ListFolder(const std::string& folder, bool recursive) {
  return FolderWalker(recursive).Walk(folder);
}

}  // namespace kw

// Large files are mapped, so another program can change their bytes while we parse them. Reading
// past the end of a file that has shrunk raises SIGBUS, and a rewrite in place raises nothing.
//
// So the missing pages are replaced by zeros, which lets the parser come to its end, and afterwards
// the file's size and time are compared with those that it had when it was opened. Whoever parsed
// it then throws the result away. There are three checks:
//
//   FileWatch::Check      after one piece of work, for the files that it mapped
//   CheckMappedFiles      before output is written and at exit, for all other mapped files
//   CheckNoChangeWasMet   at exit, for a change that was reported but taken for something else
#pragma once

#include <sys/stat.h>

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "support/blob.h"
#include "support/result.h"

namespace kw {

// Smaller files are copied, which is as fast.
constexpr size_t kMapFromBytes = size_t{4} << 20;

// The error for a file that changed while it was being read. The caller adds the file's name.
tl::unexpected<Error> FailAsChanged(const std::string& path);

// Fails, naming the file, if FailAsChanged has been called. A command may have taken that error to
// mean that the file is invalid, and must not pass or fail a check on those grounds.
Status CheckNoChangeWasMet();

// Maps the whole of an open regular file, of which `status` is the fstat.
Result<Blob> MapFile(const std::string& path, int descriptor, const struct stat& status);

// Whether two statuses of one file show that it was not written in between.
bool HasSameSizeAndTime(const struct stat& before, const struct stat& after);

// A text that differs between two readings of `path` if they gave different `bytes`.
std::string VersionOf(const std::string& path, std::string_view bytes);

class Mapping;

// Answers for the files that are mapped in the course of one piece of work, on any threads.
class FileWatch {
 public:
  FileWatch() = default;
  FileWatch(const FileWatch&) = delete;
  FileWatch& operator=(const FileWatch&) = delete;
  // Files that are still mapped, and changes that Check has not reported, pass to CheckMappedFiles.
  ~FileWatch();

  // While one exists, the files that its thread maps belong to `watch`.
  class Scope {
   public:
    explicit Scope(FileWatch& watch);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    FileWatch* outer_;
  };

  // Fails if a file changed while it was mapped. The message names it, unless it is `own_path`.
  Status Check(const std::string& own_path);

  void Add(std::shared_ptr<Mapping> mapping);

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<Mapping>> mappings_;
};

// The result of `read()`, which reads `path`, unless a file that it mapped changed meanwhile.
template <typename Read>
auto UnlessChanged(const std::string& path, const Read& read) -> decltype(read()) {
  FileWatch watch;
  const FileWatch::Scope scope(watch);
  auto result = read();
  KW_CHECK(watch.Check(path));
  return result;
}

// Fails, naming the file, if one has changed that no FileWatch answers for. Call it before writing
// results, which may have come from such a file.
Status CheckMappedFiles();

}  // namespace kw

#include "support/output.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <cstdio>
#include <filesystem>
#include <vector>

#include "support/files.h"
#include "support/interrupt.h"
#include "support/mapped_file.h"

namespace kw {
namespace {

constexpr mode_t kNewFileMode = 0666;

std::string TemporaryName(const std::string& destination) {
  static std::atomic<int> serial;
  return JoinPath(FolderOf(destination), Format(".kernwright-{}-{}.tmp", getpid(), serial++));
}

}  // namespace

void Output::Unlinker::operator()(const std::string* path) const {
  unlink(path->c_str());
  delete path;
}

Result<Output> Output::Open(const std::string& path) {
  Output output;
  output.name_ = path;
  struct stat existing{};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (path.empty() || path == "-" || path == "/dev/stdout") {
    output.name_ = "standard output";
    output.descriptor_ = Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  } else if (exists && !S_ISREG(existing.st_mode)) {
    // Renaming over a device or a pipe would replace it.
    output.descriptor_ = Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    std::error_code error;
    output.destination_ = std::filesystem::weakly_canonical(path, error).string();
    if (error) output.destination_ = path;
    // A file with no name leaves nothing behind, however the process ends.
    output.descriptor_ = Descriptor(open(FolderOf(output.destination_).c_str(),
                                         O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode));
    if (!output.descriptor_) {
      output.temporary_.reset(new std::string(TemporaryName(output.destination_)));
      output.descriptor_ = Descriptor(
          open(output.temporary_->c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kNewFileMode));
    }
    if (output.descriptor_ && exists) fchmod(output.descriptor_.number(), existing.st_mode & 0777);
  }
  if (!output.descriptor_)
    return FailAs(ErrorKind::kSystem, "cannot write {}: {}", output.name_, SystemError());
  return output;
}

void Output::Flush() {
  if (escapes_markup_) {
    std::string escaped;
    for (const char c : buffer_)
      escaped += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
    buffer_ = std::move(escaped);
  }
  // What was worked out from a file that changed meanwhile is not to be believed.
  if (status_) status_ = CheckMappedFiles();
  if (status_) status_ = WriteAll(descriptor_.number(), buffer_);
  buffer_.clear();
}

Status Output::Publish() {
  // A network file system reports a full disk or quota only when a descriptor is closed.
  if (close(fcntl(descriptor_.number(), F_DUPFD_CLOEXEC, 0)) != 0)
    return FailAs(ErrorKind::kSystem, "{}", SystemError());
  if (!temporary_) {
    temporary_.reset(new std::string(TemporaryName(destination_)));
    const std::string unnamed = Format("/proc/self/fd/{}", descriptor_.number());
    if (linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, temporary_->c_str(), AT_SYMLINK_FOLLOW) != 0) {
      return FailAs(ErrorKind::kSystem, "{}", SystemError());
    }
  }
  if (std::rename(temporary_->c_str(), destination_.c_str()) != 0)
    return FailAs(ErrorKind::kSystem, "{}", SystemError());
  return {};
}

Status Output::Flushed() {
  Flush();
  KW_CHECK(CheckMappedFiles());
  if (!status_) return FailIn(status_.error(), "cannot write {}", name_);
  return {};
}

Status Output::Commit() {
  Flush();
  const DeferredInterrupts deferred;
  if (status_ && !destination_.empty()) status_ = Publish();
  temporary_.reset();
  return Flushed();
}

Status WriteFile(const std::string& path, std::string_view bytes) {
  KW_TRY(Output output, Output::Open(path));
  output.Write(bytes);
  return output.Commit();
}

Status WriteFiles(std::span<const FileContents> files) {
  const DeferredInterrupts deferred;
  std::vector<Output> outputs;
  for (const FileContents& file : files) {
    KW_TRY(Output output, Output::Open(file.path));
    output.Write(file.bytes);
    KW_CHECK(output.Flushed());
    outputs.push_back(std::move(output));
  }
  for (Output& output : outputs) KW_CHECK(output.Commit());
  return {};
}

}  // namespace kw

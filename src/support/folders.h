#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/descriptor.h"
#include "support/result.h"

namespace kw {

// With its parents. A private one can be read only by this user.
Status MakeFolder(const std::string& path, bool is_private = false);

void RemoveAll(const std::string& path);
bool Exists(const std::string& path);
std::string AbsolutePath(const std::string& path);

// With a leading "~/" replaced by the home folder.
std::string ExpandHome(std::string_view path);

// The names of the files and folders directly in `folder`, in order.
std::vector<std::string> NamesIn(const std::string& folder);

// Whether `name`, from an untrusted source, stays inside any folder that it is joined to.
bool IsContainedPath(std::string_view name);

// Whether it can name a file and be typed in a list.
bool IsPlainName(std::string_view name);

// As UserFolder, with `name` below it. Fails if there is no home folder.
Result<std::string> UserPath(const char* variable, std::string_view under_home,
                             std::string_view name);

// Holds a lock on a file or folder until it is closed or the process ends. Empty if it is taken.
Descriptor TryLock(const std::string& path);

class TemporaryFolder {
 public:
  // In `parent`, or else in the system's.
  static Result<TemporaryFolder> Make(const std::string& parent = {});
  TemporaryFolder(TemporaryFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  TemporaryFolder& operator=(TemporaryFolder&&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

 private:
  explicit TemporaryFolder(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

// Random lower-case letters and digits.
std::string RandomName(size_t length);

}  // namespace kw

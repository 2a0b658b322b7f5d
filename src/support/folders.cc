#include "support/folders.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "support/files.h"
#include "support/text.h"

namespace kw {

namespace fs = std::filesystem;

Status MakeFolder(const std::string& path, bool is_private) {
  std::error_code error;
  fs::create_directories(path, error);
  if (!error && is_private) fs::permissions(path, fs::perms::owner_all, error);
  return error ? FailAs(ErrorKind::kSystem, "cannot create {}: {}", path, error.message())
               : Status();
}

void RemoveAll(const std::string& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::string AbsolutePath(const std::string& path) {
  std::error_code ignored;
  return fs::absolute(path, ignored).lexically_normal().string();
}

std::string ExpandHome(std::string_view path) {
  const std::optional<std::string> home = EnvironmentVariable("HOME");
  return home && Consume(path, "~/") ? JoinPath(*home, path) : std::string(path);
}

std::vector<std::string> NamesIn(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end;
       !error && entry != end; entry.increment(error))
    names.emplace_back(FileNameOf(entry->path().native()));
  std::ranges::sort(names);
  return names;
}

bool IsContainedPath(std::string_view name) {
  return name.find('\0') == std::string_view::npos &&
         std::ranges::none_of(Split(name, '/'),
                              [](std::string_view part) { return IsOneOf(part, {"", ".", ".."}); });
}

bool IsPlainName(std::string_view name) {
  return !name.empty() && name.size() <= 100 && IsWordCharacter(name.front()) &&
         std::ranges::all_of(name,
                             [](char c) { return IsWordCharacter(c) || c == '-' || c == '.'; });
}

Result<std::string> UserPath(const char* variable, std::string_view under_home,
                             std::string_view name) {
  const std::optional<std::string> folder = UserFolder(variable, under_home);
  if (!folder) return Fail("neither HOME nor {} is set", variable);
  return JoinPath(*folder, name);
}

Descriptor TryLock(const std::string& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // Where the file system has no locks, nobody can hold one.
  const bool is_taken =
      file && flock(file.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  return is_taken ? Descriptor() : std::move(file);
}

Result<TemporaryFolder> TemporaryFolder::Make(const std::string& parent) {
  std::string path =
      JoinPath(parent.empty() ? EnvironmentVariable("TMPDIR").value_or("/tmp") : parent,
               ".kernwright-XXXXXX");
  if (mkdtemp(path.data()) == nullptr)
    return FailAs(ErrorKind::kSystem, "cannot create {}: {}", path, SystemError());
  return TemporaryFolder(std::move(path));
}

TemporaryFolder::~TemporaryFolder() {
  if (!path_.empty()) RemoveAll(path_);
}

std::string RandomName(size_t length) {
  constexpr std::string_view kAlphabet = "abcdefghijkmnpqrstuvwxyz23456789";
  std::random_device random;
  std::string name;
  while (name.size() < length) name += kAlphabet[random() % kAlphabet.size()];
  return name;
}

}  // namespace kw

#include "gemm/build/cache.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "support/files.h"
#include "support/folders.h"
#include "support/hash.h"
#include "support/output.h"

namespace kw::gemm {
namespace {

constexpr size_t kHashDigits = 32;
constexpr int64_t kMostBytes = int64_t{2} << 30;
constexpr std::string_view kEnding = ".kwcache";

}  // namespace

BuildCache::BuildCache(std::string folder) : folder_(std::move(folder)) {
  struct stat self{};
  program_ = stat("/proc/self/exe", &self) == 0
                 ? Format("{} {}.{}\n", self.st_size, self.st_mtim.tv_sec, self.st_mtim.tv_nsec)
                 : RandomName(kHashDigits);
  if (!folder_.empty() && !MakeFolder(folder_)) has_failed_ = true;
}

std::string BuildCache::KeyOf(std::string_view description) const {
  return Hash128(program_ + std::string(description));
}

std::string BuildCache::PathOf(const std::string& key) const {
  return Format("{}/{}{}", folder_, key, kEnding);
}

// An entry is a hash of the rest, and then each part after its length.
std::optional<BuildCache::Parts> BuildCache::Find(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  const Result<Blob> file = ReadFile(PathOf(key));
  if (!file || file->bytes().size() < kHashDigits) return std::nullopt;
  std::string_view rest = file->bytes().substr(kHashDigits);
  if (!file->bytes().starts_with(Hash128(rest))) return std::nullopt;
  Parts parts;
  uint64_t size = 0;
  while (rest.size() >= sizeof size) {
    std::memcpy(&size, rest.data(), sizeof size);
    rest.remove_prefix(sizeof size);
    parts.emplace_back(rest.substr(0, size));
    rest.remove_prefix(parts.back().size());
  }
  return parts;
}

void BuildCache::Store(const std::string& key, const Parts& parts) {
  if (folder_.empty() || has_failed_) return;
  std::string entry(kHashDigits, '\0');
  for (const std::string& part : parts) {
    const uint64_t size = part.size();
    entry.append(reinterpret_cast<const char*>(&size), sizeof size).append(part);
  }
  entry.replace(0, kHashDigits, Hash128(std::string_view(entry).substr(kHashDigits)));
  const Status written = WriteFile(PathOf(key), entry);
  if (written)
    has_stored_ = true;
  else
    has_failed_ = true;
}

void BuildCache::Trim() const {
  if (!has_stored_) return;
  struct Entry {
    int64_t modified_s;
    int64_t bytes;
    std::string path;
  };
  std::vector<Entry> entries;
  for (const std::string& name : NamesIn(folder_)) {
    const std::string path = JoinPath(folder_, name);
    struct stat file{};
    if (!name.ends_with(kEnding) || stat(path.c_str(), &file) != 0) continue;
    entries.push_back({.modified_s = file.st_mtim.tv_sec, .bytes = file.st_size, .path = path});
  }
  const auto newest_first = [](const Entry& entry) {
    return std::tuple(-entry.modified_s, entry.bytes, std::string_view(entry.path));
  };
  std::ranges::sort(entries, {}, newest_first);
  int64_t total_bytes = 0;
  for (const Entry& entry : entries) {
    total_bytes += entry.bytes;
    if (total_bytes > kMostBytes) unlink(entry.path.c_str());
  }
}

}  // namespace kw::gemm

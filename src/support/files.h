#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/blob.h"
#include "support/result.h"

namespace kw {

// The contents of a file or pipe; "-" is standard input. Large files are mapped.
Result<Blob> ReadFile(const std::string& path);

// As ReadFile, converted to plain UTF-8 by DecodeText. Given `max_unpacked_bytes`, the file may
// also be gzip or zstd.
Result<Blob> ReadTextFile(const std::string& path,
                          std::optional<uint64_t> max_unpacked_bytes = std::nullopt);

bool IsFolder(const std::string& path);
bool IsRegularFile(const std::string& path);

// For "a/b.tar.gz": "a", "b.tar.gz", "a/b.tar" and ".gz".
std::string FolderOf(std::string_view path);
std::string_view FileNameOf(std::string_view path);
std::string_view WithoutExtension(std::string_view path);
std::string_view ExtensionOf(std::string_view path);
std::string JoinPath(std::string_view folder, std::string_view name);

// Without a final ".gz" or ".zst".
std::string_view WithoutWrapperExtension(std::string_view path);

// With links and dots resolved; unchanged if it does not exist.
std::string CanonicalPath(const std::string& path);

// The length of the longest folder, with its slash, that all of `paths` start with.
size_t CommonFolderLength(const std::vector<std::string_view>& paths);

// The value of an environment variable that is set and not empty.
std::optional<std::string> EnvironmentVariable(const char* name);

// Kernwright's folder under an XDG base, as in UserFolder("XDG_CACHE_HOME", ".cache").
std::optional<std::string> UserFolder(const char* variable, std::string_view under_home);

struct FolderListing {
  struct Unreadable {
    std::string path;
    std::string reason;
  };
  std::vector<std::string> files;  // Regular files, in name order.
  std::vector<Unreadable> unreadable;
  int64_t skipped = 0;  // Devices, pipes, broken links, and links to what is already listed.
};

// Follows symbolic links, but lists each file and folder once, so loops end and libfoo.so.1 does
// not repeat libfoo.so.1.2.
FolderListing ListFolder(const std::string& folder, bool recursive);

}  // namespace kw

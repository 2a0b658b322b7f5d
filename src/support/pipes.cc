#include "support/pipes.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>

#include "support/descriptor.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr size_t kMaxPipeBytes = size_t{2} << 30;
constexpr size_t kFirstBufferBytes = size_t{1} << 16;

// A string would hold its old and new buffers at once whenever it grew. realloc moves a large
// block's pages instead, and leaves the unused part untouched.
Result<Blob> ReadToEnd(int descriptor) {
  std::unique_ptr<char, decltype(&std::free)> buffer(nullptr, std::free);
  size_t capacity = 0;
  size_t size = 0;
  while (size <= kMaxPipeBytes) {
    if (size == capacity) {
      capacity = std::clamp(capacity + (capacity / 2), kFirstBufferBytes, kMaxPipeBytes + 1);
      void* grown = std::realloc(buffer.get(), capacity);
      if (grown == nullptr)
        return FailAs(ErrorKind::kSystem, "there is not enough memory to read it");
      std::ignore = buffer.release();
      buffer.reset(static_cast<char*>(grown));
    }
    const ssize_t count = read(descriptor, buffer.get() + size, capacity - size);
    if (count < 0 && errno != EINTR)
      return FailAs(ErrorKind::kSystem, "cannot read: {}", SystemError());
    if (count > 0) size += count;
    if (count == 0) {
      const std::string_view bytes(buffer.get(), size);
      return Blob(std::move(buffer), bytes);
    }
  }
  return Fail("it is longer than the limit of {} MiB for a pipe; save it as a file",
              kMaxPipeBytes >> 20);
}

Result<Blob> OpenAndRead(const std::string& path) {
  if (path == "-") return ReadToEnd(STDIN_FILENO);
  const Descriptor pipe(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!pipe) return FailAs(ErrorKind::kSystem, "cannot open: {}", SystemError());
  return ReadToEnd(pipe.number());
}

struct KeptPipe {
  std::once_flag once;
  Result<Blob> contents;
};

KeptPipe& PlaceFor(const struct stat& pipe) {
  static std::mutex mutex;
  static std::map<std::pair<dev_t, ino_t>, KeptPipe> pipes;
  const std::scoped_lock lock(mutex);
  return pipes[{pipe.st_dev, pipe.st_ino}];
}

}  // namespace

bool NamesDescriptor(std::string_view path) {
  if (IsOneOf(path, {"-", "/dev/stdin"})) return true;
  const bool is_listed = Consume(path, "/dev/fd/") || Consume(path, "/proc/self/fd/");
  return is_listed && ParseInteger(path).has_value();
}

bool IsPiped(const std::string& path) {
  struct stat status{};
  return NamesDescriptor(path) || (stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode));
}

Result<Blob> ReadPipe(const std::string& path) {
  struct stat status{};
  const int code = path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status);
  if (code != 0) return FailAs(ErrorKind::kSystem, "cannot open: {}", SystemError());
  KeptPipe& kept = PlaceFor(status);
  std::call_once(kept.once, [&] { kept.contents = OpenAndRead(path); });
  return kept.contents;
}

}  // namespace kw

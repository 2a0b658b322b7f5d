#include "support/descriptor.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace kw {

std::string SystemError(int code) { return std::generic_category().message(code); }

Status WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return FailAs(ErrorKind::kSystem, "{}", SystemError());
    if (written > 0) bytes.remove_prefix(written);
  }
  return {};
}

Result<std::string> ReadAll(int descriptor, size_t max_bytes, size_t expected_bytes) {
  // With one spare byte, a read that stops at the expected size has also found the end.
  std::string bytes(expected_bytes > 0 ? expected_bytes + 1 : 4096, '\0');
  size_t size = 0;
  while (true) {
    if (size > max_bytes) return Fail("longer than the limit of {} MiB", max_bytes >> 20);
    if (size == bytes.size()) bytes.resize(std::min(size * 2, max_bytes + 1));
    const ssize_t count = read(descriptor, &bytes[size], bytes.size() - size);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return FailAs(ErrorKind::kSystem, "{}", SystemError());
    if (count > 0) size += count;
    if (count > 0 && size == expected_bytes && size <= max_bytes) break;
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace kw

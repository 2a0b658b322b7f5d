#pragma once

#include <unistd.h>

#include <string>
#include <string_view>
#include <utility>

#include "support/result.h"

namespace kw {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

// The system's wording for `code`, which defaults to errno.
std::string SystemError(int code = errno);

Status WriteAll(int descriptor, std::string_view bytes);

// Reads to the end, and fails past `max_bytes`. Give `expected_bytes` only for a regular file.
Result<std::string> ReadAll(int descriptor, size_t max_bytes, size_t expected_bytes = 0);

}  // namespace kw

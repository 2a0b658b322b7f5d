#pragma once

#include <string>
#include <tl/expected.hpp>
#include <utility>

#include "support/format.h"

namespace kw {

// A message for the user. It names the place and the cause; the caller adds the file.
struct Error {
  std::string message;
  bool is_usage = false;  // The command line was wrong, not an input or the environment.
};

template <typename T>
using Result = tl::expected<T, Error>;
using Status = Result<void>;

template <typename... Args>
[[nodiscard]] tl::unexpected<Error> Fail(fmt::format_string<const Args&...> format,
                                         const Args&... arguments) {
  return tl::unexpected(Error{Format(format, arguments...)});
}

template <typename... Args>
[[nodiscard]] tl::unexpected<Error> FailUsage(fmt::format_string<const Args&...> format,
                                              const Args&... arguments) {
  return tl::unexpected(Error{Format(format, arguments...), true});
}

}  // namespace kw

// Returns the error of a failed Status or Result from the enclosing function.
#define KW_CHECK(expression)                               \
  do {                                                     \
    if (auto kw_status = (expression); !kw_status) {       \
      return tl::unexpected(std::move(kw_status.error())); \
    }                                                      \
  } while (false)

// KW_TRY(const int count, ParseCount(text)) assigns the value, or returns the error.
#define KW_TRY(target, expression) KW_TRY_NAMED(KW_JOIN(kw_result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` is a declaration.
#define KW_TRY_NAMED(name, target, expression)               \
  auto name = (expression);                                  \
  if (!name) return tl::unexpected(std::move(name.error())); \
  target = std::move(*name)
// NOLINTEND(bugprone-macro-parentheses)
#define KW_JOIN(left, right) KW_JOIN_EXPANDED(left, right)
#define KW_JOIN_EXPANDED(left, right) left##right

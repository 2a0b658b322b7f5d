#pragma once

#include <cstdint>
#include <string>
#include <tl/expected.hpp>
#include <utility>

#include "support/format.h"

namespace kw {

// What a caller may act on. The message is for people alone, and no code looks into it.
enum class ErrorKind : uint8_t {
  kBadInput,   // A file or an answer is damaged, or is not what it should be.
  kUsage,      // The command line was wrong.
  kOverLimit,  // The input is larger than a limit that the user can raise.
  kSystem,     // The system refused, as when a file cannot be opened or written.
};

// A message for the user. It names the place and the cause; the caller adds the file.
struct Error {
  std::string message;
  ErrorKind kind = ErrorKind::kBadInput;

  bool is_usage() const { return kind == ErrorKind::kUsage; }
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
  return tl::unexpected(Error{Format(format, arguments...), ErrorKind::kUsage});
}

template <typename... Args>
[[nodiscard]] tl::unexpected<Error> FailAs(ErrorKind kind,
                                           fmt::format_string<const Args&...> format,
                                           const Args&... arguments) {
  return tl::unexpected(Error{Format(format, arguments...), kind});
}

// `cause` with its kind kept and a context before its message. FailIn(error, "table {}", name)
// turns "no such column" into "table kernels: no such column".
template <typename... Args>
[[nodiscard]] tl::unexpected<Error> FailIn(const Error& cause,
                                           fmt::format_string<const Args&...> context,
                                           const Args&... arguments) {
  return tl::unexpected(Error{Format(context, arguments...) + ": " + cause.message, cause.kind});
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

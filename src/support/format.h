#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace kw {

std::string FormatArguments(fmt::string_view format, fmt::format_args arguments);

// fmt::format, with fmt's implementation compiled once here instead of loaded as a shared library.
template <typename... Args>
std::string Format(fmt::format_string<const Args&...> format, const Args&... arguments) {
#if FMT_VERSION >= 100000  // fmt 9 has only the conversion, which fmt 12 deprecates.
  const fmt::string_view text = format.get();
#else
  const fmt::string_view text = format;
#endif
  return FormatArguments(text, fmt::make_format_args(arguments...));
}

// 1234567 as "1,234,567", in every locale.
std::string Grouped(int64_t number);

// "1 wave", "2 waves". Give `plural` where adding an "s" is wrong.
std::string Counted(int64_t number, std::string_view noun, std::string_view plural = {});

}  // namespace kw

// The public names of a closed set. They stand beside the enum, in the order of its values:
//
//   enum class Bound : uint8_t { kCompute, kMemory };
//   template <>
//   inline constexpr auto kEnumNames<Bound> = Names("compute", "memory");
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <type_traits>

namespace kw {

template <typename Enum>
inline constexpr auto kEnumNames = nullptr;

// Whether the order of its values means something, as that of severities does.
template <typename Enum>
inline constexpr bool kEnumIsRanked = false;

template <typename... Texts>
constexpr std::array<std::string_view, sizeof...(Texts)> Names(Texts... texts) {
  return {texts...};
}

template <typename Enum>
concept NamedEnum = std::is_enum_v<Enum> && requires { kEnumNames<Enum>.size(); };

template <NamedEnum Enum>
constexpr std::string_view NameOf(Enum value) {
  return kEnumNames<Enum>[static_cast<size_t>(value)];
}

// Empty text for an unknown value.
template <NamedEnum Enum>
constexpr std::string_view NameOf(std::optional<Enum> value) {
  return value ? NameOf(*value) : std::string_view();
}

template <NamedEnum Enum>
constexpr std::optional<Enum> EnumNamed(std::string_view name) {
  for (size_t i = 0; i < kEnumNames<Enum>.size(); ++i) {
    if (kEnumNames<Enum>[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace kw

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "support/enum_names.h"
#include "support/result.h"

namespace kw {

// Widest first.
enum class Dtype : uint8_t { kFp32, kTf32, kFp16, kBf16, kFp8, kInt8, kFp4, kInt4 };
template <>
inline constexpr auto kEnumNames<Dtype> =
    Names("fp32", "tf32", "fp16", "bf16", "fp8", "int8", "fp4", "int4");

constexpr double BytesOf(Dtype type) {
  if (type <= Dtype::kTf32) return 4;
  if (type <= Dtype::kBf16) return 2;
  return type <= Dtype::kInt8 ? 1 : 0.5;
}

// How weights are stored.
struct Storage {
  Dtype type = Dtype::kBf16;
  double bytes = 2;             // For each parameter, with its share of the scales.
  std::optional<Dtype> inputs;  // Where the method widens weights to 8-bit inputs, as in W4A8.

  bool is_quantized() const { return type >= Dtype::kFp8; }
  bool operator==(const Storage&) const = default;
};

inline Storage Unscaled(Dtype type) { return {.type = type, .bytes = BytesOf(type)}; }

// With `scale_bytes` for every `group_size` values.
inline Storage Scaled(Dtype type, double scale_bytes, double group_size) {
  return {.type = type, .bytes = BytesOf(type) + (scale_bytes / group_size)};
}

// From any usual name of a type or a quantization method: "bfloat16", "fp8_e4m3", "nvfp4", "awq".
std::optional<Storage> ParseStorage(std::string_view name);

// Likewise; an unknown name is a usage error about `option`.
Result<Storage> RequireStorage(std::string_view option, std::string_view name);

// For a checkpoint in fp32, whose ceilings real runs would otherwise beat.
inline constexpr const char* kFp32Note =
    "Its weights are taken as fp32, as they are stored. They are usually run in 16 bits, which "
    "--precision bf16 gives.";

// A type's name as the keys of a CSV store spell it.
std::string FoldDtype(std::string_view name);

}  // namespace kw

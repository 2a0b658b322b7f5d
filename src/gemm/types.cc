#include "gemm/types.h"

#include <array>

#include "support/text.h"

namespace kw::gemm {
namespace {

// The first fourteen are in the order of the 2024 runtime's numbers, which kernels receive.
constexpr auto kTypes = std::to_array<TypeInfo>({
    {.name = "f32", .catalogue_name = "Float", .letters = "S", .bytes = 4},
    {.name = "f64", .catalogue_name = "Double", .letters = "D", .bytes = 8},
    {.name = "c32", .catalogue_name = "ComplexFloat", .letters = "C", .bytes = 8},
    {.name = "c64", .catalogue_name = "ComplexDouble", .letters = "Z", .bytes = 16},
    {.name = "f16", .catalogue_name = "Half", .letters = "H", .bytes = 2},
    {.name = "i8x4", .catalogue_name = "Int8x4", .letters = "4xi8", .bytes = 4},
    {.name = "i32", .catalogue_name = "Int32", .letters = "I", .bytes = 4},
    {.name = "bf16", .catalogue_name = "BFloat16", .letters = "B", .bytes = 2},
    {.name = "i8", .catalogue_name = "Int8", .letters = "I8", .bytes = 1},
    {.name = "fp8", .catalogue_name = "Float8", .letters = "F8", .bytes = 1},
    {.name = "bf8", .catalogue_name = "BFloat8", .letters = "B8", .bytes = 1},
    {.name = "xf32", .catalogue_name = "XFloat32", .letters = "X", .bytes = 4},
    {.name = "fp8bf8", .catalogue_name = "Float8BFloat8", .letters = "F8B8", .bytes = 1},
    {.name = "bf8fp8", .catalogue_name = "BFloat8Float8", .letters = "B8F8", .bytes = 1},
    {.name = "i64", .catalogue_name = "Int64", .letters = "I64", .bytes = 8},
    {.name = "fp6", .catalogue_name = "Float6", .letters = "F6", .bytes = 1},
    {.name = "bf6", .catalogue_name = "BFloat6", .letters = "B6", .bytes = 1},
    {.name = "fp4", .catalogue_name = "Float4", .letters = "F4", .bytes = 1},
});

}  // namespace

const TypeInfo& InfoOf(Type type) { return kTypes[static_cast<size_t>(type)]; }

std::optional<Type> TypeNamed(std::string_view name) {
  for (size_t i = 0; i < kTypes.size(); ++i) {
    if (name == kTypes[i].catalogue_name) return static_cast<Type>(i);
  }
  const std::string lower = Lowercase(name);
  std::string_view stem = lower;
  for (const std::string_view suffix : {"_r", "_fnuz", "_ocp"}) {
    if (stem.ends_with(suffix)) stem.remove_suffix(suffix.size());
  }
  for (const auto& [alias, own] : {std::pair{"fp32", "f32"},
                                   {"fp64", "f64"},
                                   {"fp16", "f16"},
                                   {"f8", "fp8"},
                                   {"int8", "i8"},
                                   {"tf32", "xf32"},
                                   {"f8bf8", "fp8bf8"},
                                   {"bf8f8", "bf8fp8"},
                                   {"f6", "fp6"},
                                   {"f4", "fp4"}}) {
    if (stem == alias) stem = own;
  }
  for (size_t i = 0; i < kTypes.size(); ++i) {
    if (stem == kTypes[i].name || stem == Lowercase(kTypes[i].catalogue_name) ||
        stem == Lowercase(kTypes[i].letters))
      return static_cast<Type>(i);
  }
  return std::nullopt;
}

std::optional<Type> TypeOfLogicCode(int64_t code) {
  using enum Type;
  constexpr std::array kByCode{kF32, kF64,    kC32,    kC64, kF16, kI8x4,   kI32,    kBf16,
                               kI8,  kI64,    kXf32,   kFp8, kBf8, kFp8Bf8, kBf8Fp8, kFp8,
                               kBf8, kFp8Bf8, kBf8Fp8, kFp6, kBf6, kFp4};
  return code >= 0 && code < std::ssize(kByCode) ? std::optional(kByCode[code]) : std::nullopt;
}

std::optional<Activation> ActivationNamed(std::string_view name) {
  const std::string lower = Lowercase(name);
  for (size_t i = 0; i < kEnumNames<Activation>.size(); ++i) {
    if (lower == Lowercase(kEnumNames<Activation>[i])) return static_cast<Activation>(i);
  }
  return lower == "swish" ? std::optional(Activation::kSilu) : std::nullopt;
}

}  // namespace kw::gemm

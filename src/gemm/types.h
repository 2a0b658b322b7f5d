// Element types and activations, under each of the names that hipBLASLt's files give them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "support/enum_names.h"

namespace kw::gemm {

// fp8 and bf8 are the architecture's own: FNUZ on gfx942, and OCP after it.
enum class Type : uint8_t {
  kF32,
  kF64,
  kC32,
  kC64,
  kF16,
  kI8x4,
  kI32,
  kBf16,
  kI8,
  kFp8,
  kBf8,
  kXf32,
  kFp8Bf8,
  kBf8Fp8,
  kI64,
  kFp6,
  kBf6,
  kFp4
};

struct TypeInfo {
  std::string_view name;  // As users type it.
  std::string_view catalogue_name;
  std::string_view letters;  // In the names of kernels and shards.
  int bytes;
};

const TypeInfo& InfoOf(Type type);
inline std::string_view Letters(Type type) { return InfoOf(type).letters; }
inline int BytesOf(Type type) { return InfoOf(type).bytes; }

// From any of its names, or hipblaslt-bench's, in any case.
std::optional<Type> TypeNamed(std::string_view name);
std::optional<Type> TypeOfLogicCode(int64_t code);

// In the order of the runtime's own numbers, which kernels receive.
enum class Activation : uint8_t {
  kNone,
  kAbs,
  kClippedRelu,
  kGelu,
  kLeakyRelu,
  kRelu,
  kSigmoid,
  kTanh,
  kDgelu,
  kGeluScaling,
  kSilu,
  kDrelu,  // These two are for later runtimes, which number them all anew.
  kClamp
};

// From its name in any case.
std::optional<Activation> ActivationNamed(std::string_view name);

}  // namespace kw::gemm

// As in catalogues.
template <>
inline constexpr auto kw::kEnumNames<kw::gemm::Activation> =
    Names("None", "Abs", "Clippedrelu", "Gelu", "Leakyrelu", "Relu", "Sigmoid", "Tanh", "Dgelu",
          "Geluscaling", "Silu", "Drelu", "Clamp");

#include "roofline/precision.h"

#include "support/text.h"

namespace kw {

std::optional<Storage> ParseStorage(std::string_view name) {
  using enum Dtype;
  const std::string lower = Lowercase(Trim(name));
  std::string_view word = lower;
  if (!Consume(word, "torch.")) Consume(word, "c10::");
  if (IsOneOf(word, {"bf16", "bfloat16"})) return Unscaled(kBf16);
  if (IsOneOf(word, {"fp16", "f16", "float16", "half"})) return Unscaled(kFp16);
  if (IsOneOf(word, {"fp32", "f32", "float32", "float"})) return Unscaled(kFp32);
  if (word == "tf32") return Unscaled(kTf32);
  // A method's name may also give the type of its inputs, as in w4afp8, so the narrowest is taken.
  if (ContainsAny(word, {"nvfp4", "modelopt_fp4"}))
    return Scaled(kFp4, /*scale_bytes=*/1, /*group_size=*/16);
  if (ContainsAny(word, {"fp4", "float4", "mxfp_w4"}) || IsOneOf(word, {"mx4", "f4"}))
    return Scaled(kFp4, /*scale_bytes=*/1, /*group_size=*/32);
  if (ContainsAny(word, {"int4", "awq", "gptq", "w4a"}) || word == "i4") {
    Storage storage = Scaled(kInt4, /*scale_bytes=*/2, /*group_size=*/128);
    if (ContainsAny(word, {"w4a8", "fp8"})) storage.inputs = kFp8;
    return storage;
  }
  if (Contains(word, "mxfp8")) return Scaled(kFp8, /*scale_bytes=*/1, /*group_size=*/32);
  if (ContainsAny(word, {"fp8", "float8"}) || word == "f8" || word.starts_with("f8_"))
    return Unscaled(kFp8);
  if (IsOneOf(word, {"int8", "i8", "w8a8", "w8a8_int8", "w8a16", "w8a8_sq_per_channel"}))
    return Unscaled(kInt8);
  return std::nullopt;
}

Result<Storage> RequireStorage(std::string_view option, std::string_view name) {
  if (const std::optional<Storage> storage = ParseStorage(name)) return *storage;
  return FailUsage(
      "{}: unknown precision '{}'; the known ones are fp32, tf32, fp16, bf16, fp8, int8, fp4, "
      "mxfp4, nvfp4 and int4",
      option, name);
}

std::string FoldDtype(std::string_view name) {
  std::string lower = Lowercase(Trim(name));
  if (lower == "bfloat16") return "bf16";
  if (IsOneOf(lower, {"f16", "float16"})) return "fp16";
  if (IsOneOf(lower, {"f32", "float32"})) return "fp32";
  if (IsOneOf(lower, {"f8", "float8_e4m3fn", "float8_e5m2"})) return "fp8";
  if (IsOneOf(lower, {"mxfp4", "fp4", "f4", "float4"})) return "mx4";
  return lower == "i8" ? "int8" : lower;
}

}  // namespace kw

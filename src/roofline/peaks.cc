#include "roofline/peaks.h"

#include "support/format.h"

namespace kw {
namespace {

// The first of `types` whose rate is known.
std::optional<Dtype> FirstKnown(const Peaks& peaks, std::initializer_list<Dtype> types) {
  for (const Dtype type : types) {
    if (peaks[type].flops > 0) return type;
  }
  return std::nullopt;
}

}  // namespace

Peaks Peaks::Of(const Gpu& gpu, Convention convention) {
  using enum Dtype;
  const bool wants_achievable = convention == Convention::kAchievable;
  Figure bandwidth_gb_s = gpu.memory_bandwidth_gb_s;
  if (wants_achievable && gpu.achievable_memory_bandwidth_gb_s)
    bandwidth_gb_s = gpu.achievable_memory_bandwidth_gb_s;

  // Vendors' "GB" of memory are binary, and of bandwidth decimal.
  Peaks peaks{.gpu = gpu.name,
              .is_amd = gpu.architecture.starts_with("gfx"),
              .convention = convention,
              .bandwidth = 1e9 * bandwidth_gb_s.value_or(0),
              .link_bandwidth = 1e9 * gpu.link_gb_s.value_or(0),
              .memory_bytes = 0x1p30 * gpu.memory_gb.value_or(0),
              .vector_flops = 1e12 * gpu.fp32_tflops.value_or(0)};
  const auto rate = [&](Figure vendor_tflops, Figure measured_tflops = {}) -> Rate {
    if (wants_achievable && measured_tflops)
      return {.flops = 1e12 * *measured_tflops, .is_achievable = true};
    return {.flops = 1e12 * vendor_tflops.value_or(0)};
  };
  peaks[kFp32] = rate(gpu.fp32_tflops);
  peaks[kTf32] = rate(gpu.tf32_tflops);
  peaks[kFp16] = rate(gpu.fp16_tflops, gpu.achievable_fp16_tflops);
  peaks[kBf16] = rate(gpu.bf16_tflops, gpu.achievable_bf16_tflops);
  peaks[kFp8] = rate(gpu.fp8_tflops, gpu.achievable_fp8_tflops);
  peaks[kInt8] = rate(gpu.int8_tops);
  peaks[kFp4] = rate(gpu.fp4_tflops, gpu.achievable_fp4_tflops);
  return peaks;
}

Peaks Peaks::SharedBy(double devices) const {
  Peaks peaks = *this;
  peaks.bandwidth /= devices;
  peaks.vector_flops /= devices;
  for (Rate& rate : peaks.matrix) rate.flops /= devices;
  return peaks;
}

std::optional<Dtype> Peaks::MatrixType(Dtype type) const {
  using enum Dtype;
  // Four-bit integers are unpacked to 16 bits, and so is int8 where that is faster.
  const bool is_unpacked =
      type == kInt4 || (type == kInt8 && (*this)[kInt8].flops < (*this)[kBf16].flops);
  if (is_unpacked) type = kBf16;

  if ((*this)[type].flops > 0) return type;
  if (type == kFp32 || type == kTf32) return FirstKnown(*this, {kFp32});
  if (type == kFp4) return FirstKnown(*this, {kFp8, kBf16, kFp16});
  return FirstKnown(*this, {kBf16, kFp16});
}

Status Peaks::Require(Dtype type) const {
  if (bandwidth > 0 && MatrixType(type)) return {};
  return Fail(
      "the {} of {} is not known; add it in gpus.toml (see `kernwright gpus --help`), or in a "
      "store's gpu_arch_peaks.csv",
      bandwidth > 0 ? Format("{} peak", NameOf(type)) : "memory bandwidth", gpu);
}

PeakTflops PeakTflops::Of(const Peaks& peaks) {
  const auto tflops = [&](Dtype type) {
    return peaks[type].flops > 0 ? Figure(peaks[type].flops / 1e12) : std::nullopt;
  };
  return {.fp32 = tflops(Dtype::kFp32),
          .tf32 = tflops(Dtype::kTf32),
          .fp16 = tflops(Dtype::kFp16),
          .bf16 = tflops(Dtype::kBf16),
          .fp8 = tflops(Dtype::kFp8),
          .fp4 = tflops(Dtype::kFp4)};
}

RecordFields<PeakTflops> PeakTflops::Fields() {
  constexpr auto kPeak = [](std::string_view name, std::string_view description) {
    return FieldInfo{.name = name,
                     .unit = "TFLOPS",
                     .description = description,
                     .presence = Presence::kWhenKnown};
  };
  static constexpr auto kFields = std::to_array<Field<PeakTflops>>({
      Bind<&PeakTflops::fp32>(kPeak("fp32", "The peak for matrices in fp32.")),
      Bind<&PeakTflops::tf32>(kPeak("tf32", "The peak for matrices in tf32.")),
      Bind<&PeakTflops::fp16>(kPeak("fp16", "The peak for matrices in fp16.")),
      Bind<&PeakTflops::bf16>(kPeak("bf16", "The peak for matrices in bf16.")),
      Bind<&PeakTflops::fp8>(kPeak("fp8", "The peak for matrices in fp8.")),
      Bind<&PeakTflops::fp4>(kPeak("fp4", "The peak for matrices in fp4.")),
  });
  return {.name = "PeakTflops", .fields = kFields};
}

}  // namespace kw

#pragma once

#include <array>
#include <optional>
#include <string>

#include "hardware/gpus.h"
#include "model/field.h"
#include "roofline/precision.h"

namespace kw {

// Achievable peaks are the best published measurements. Theoretical ones are the vendor's.
enum class Convention : uint8_t { kAchievable, kTheoretical };
template <>
inline constexpr auto kEnumNames<Convention> = Names("achievable", "theoretical");

// The part of the roofline that some work lies under.
enum class Roof : uint8_t { kMemory, kCompute };
template <>
inline constexpr auto kEnumNames<Roof> = Names("memory", "compute");

// One GPU's limits. Every roofline takes them from one of these, so that no two figures in a result
// can rest on different peaks. Each is 0 where it is unknown.
struct Peaks {
  struct Rate {
    double flops = 0;  // For each second.
    bool is_achievable = false;
    bool is_from_store = false;
  };

  // Achievable figures fall back on the vendor's, one by one.
  static Peaks Of(const Gpu& gpu, Convention convention);

  // Of one of a module's devices, which is what a kernel runs on.
  static Peaks OfDevice(const Gpu& gpu, Convention convention) {
    return Of(gpu, convention).SharedBy(gpu.devices.value_or(1));
  }

  Peaks SharedBy(double devices) const;

  // The type that matrices of `type` are multiplied in: itself, or the next wider one that this GPU
  // has. Empty if none is known.
  std::optional<Dtype> MatrixType(Dtype type) const;

  // The rate of that type.
  const Rate& MatrixRate(Dtype type) const { return (*this)[MatrixType(type).value_or(type)]; }

  Rate& operator[](Dtype type) { return matrix[static_cast<size_t>(type)]; }
  const Rate& operator[](Dtype type) const { return matrix[static_cast<size_t>(type)]; }

  // Fails, and says how to supply them, unless bandwidth and some rate for `type` are known.
  Status Require(Dtype type) const;

  std::string gpu;
  bool is_amd = false;
  Convention convention = Convention::kAchievable;
  double bandwidth = 0;       // Of memory, in bytes for each second.
  double link_bandwidth = 0;  // To the other GPUs, likewise.
  double memory_bytes = 0;
  double vector_flops = 0;
  std::array<Rate, kEnumNames<Dtype>.size()> matrix;
};

// The known TFLOPS for each type of matrix.
struct PeakTflops {
  static PeakTflops Of(const Peaks& peaks);

  Figure fp32;
  Figure tf32;
  Figure fp16;
  Figure bf16;
  Figure fp8;
  Figure fp4;

  static RecordFields<PeakTflops> Fields();
};

}  // namespace kw

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/result.h"

namespace kw {

struct Gpu {
  std::string name;
  std::string architecture;
  std::optional<int64_t> compute_units;  // CUs or SMs.
  std::optional<double> memory_gb;
  std::optional<double> memory_bandwidth_gb_s;
  // Dense matrix peaks, but for fp32, which is the vector peak.
  std::optional<double> fp32_tflops;
  std::optional<double> tf32_tflops;
  std::optional<double> fp16_tflops;
  std::optional<double> bf16_tflops;
  std::optional<double> fp8_tflops;
  std::optional<double> int8_tops;
  std::optional<double> fp4_tflops;
  std::optional<double> achievable_fp16_tflops;
  std::optional<double> achievable_bf16_tflops;
  std::optional<double> achievable_fp8_tflops;
  std::optional<double> achievable_fp4_tflops;
  std::optional<double> achievable_memory_bandwidth_gb_s;
  std::optional<double> link_gb_s;  // One way, over all of a GPU's links.
  std::optional<double> devices;    // That the figures total, where a module shows as several.
  std::string link;
  std::string source;
};

// Applies a TOML table of GPUs to `gpus`: a new name is added, and a known one takes the keys
// given. `origin` stands as the source of entries that give none.
Status MergeGpuTable(std::string_view toml, std::string_view origin, std::vector<Gpu>& gpus);

// The built-in GPUs, then the user's: $KERNWRIGHT_GPUS, or gpus.toml in the XDG config folder.
Result<std::vector<Gpu>> LoadGpus();

// Ignores letter case and punctuation. Null if unknown.
const Gpu* FindGpu(const std::vector<Gpu>& gpus, std::string_view name);

// From a driver's name, such as "NVIDIA H100 80GB HBM3". Null unless exactly one fits.
const Gpu* FindGpuOfDevice(const std::vector<Gpu>& gpus, std::string_view device_name);

// As FindGpu among LoadGpus. An unknown name is a usage error that lists the known ones.
Result<Gpu> ResolveGpu(std::string_view name);

// Those of both vendors for which occupancy can be worked out.
std::vector<std::string> ArchitecturesWithLimits();

// The architecture that `name` is, or that the GPU called `name` has, or that all its variants
// share, as those of "H100" do. An unknown name is a usage error that lists the known ones.
Result<std::string> ResolveArchitecture(std::string_view name);

}  // namespace kw

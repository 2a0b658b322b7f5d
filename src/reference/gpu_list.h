// The result of `gpus`: the GPUs and the architectures that the program knows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hardware/gpus.h"
#include "hardware/vendor.h"
#include "model/field.h"

namespace kw {

struct GpuEntry : Gpu {
  Vendor vendor() const;

  static RecordFields<GpuEntry> Fields();
};

// The limits are unknown for an architecture whose occupancy cannot be worked out.
struct ArchitectureEntry {
  std::string name;
  Vendor vendor = Vendor::kAmd;
  std::string family;
  int64_t wave_size = 0;
  Count waves_per_simd;
  Count registers_per_lane;
  Count lds_bytes_per_cu;
  Count lds_bytes_per_workgroup;
  Count lds_granule_bytes;
  std::string source;

  static RecordFields<ArchitectureEntry> Fields();
};

// A table is absent where the user asked for the other.
struct GpuList {
  std::optional<std::vector<GpuEntry>> gpus;
  std::optional<std::vector<ArchitectureEntry>> architectures;

  static RecordFields<GpuList> Fields();
};

// With the user's own GPUs, whose file may be faulty.
Result<GpuList> ListGpus();

}  // namespace kw

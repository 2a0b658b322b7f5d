#include "input/assumed_gpu.h"

#include "hardware/nvidia_occupancy.h"
#include "support/format.h"

namespace kw {

bool MayBeOneArchitecture(std::string_view stated, std::string_view other) {
  if (stated.empty() || other.empty()) return true;
  if (SmNumber(stated)) return SmNumber(stated) == SmNumber(other);
  if (stated.size() != other.size()) return false;
  if (stated.ends_with('x')) stated.remove_suffix(1);
  return other.starts_with(stated);
}

std::string WhyNotAssumed(const Gpu& gpu, std::optional<Vendor> vendor,
                          std::string_view architecture) {
  const bool gpu_is_nvidia = SmNumber(gpu.architecture).has_value();
  const std::string& given = gpu.name.empty() ? gpu.architecture : gpu.name;
  if (vendor && (vendor == Vendor::kNvidia) != gpu_is_nvidia)
    return Format("--gpu {} was not applied: the file is from an {} GPU.", given,
                  gpu_is_nvidia ? "AMD" : "NVIDIA");
  if (MayBeOneArchitecture(architecture, gpu.architecture)) return {};
  return Format("--gpu {} was not applied: the file is from {}.", given, architecture);
}

std::string NameWithAssumed(std::string_view stated, const Gpu& gpu) {
  // ROCm's name for any product that its list lacks.
  const bool is_blank = stated.empty() || stated == "AMD Radeon Graphics";
  return is_blank && !gpu.name.empty() ? gpu.name : std::string(stated);
}

}  // namespace kw

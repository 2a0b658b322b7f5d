#include "input/assumed_gpu.h"

#include "hardware/nvidia_occupancy.h"
#include "support/format.h"

namespace kw {

bool MayBeOneArchitecture(std::string_view stated, std::string_view other) {
  if (stated.empty() || other.empty()) return true;
  if (SmNumber(stated)) return SmNumber(stated) == SmNumber(other);
  return stated.size() == other.size() &&
         other.starts_with(stated.substr(0, stated.size() - (stated.ends_with('x') ? 1 : 0)));
}

std::string WhyNotAssumed(const Gpu& gpu, std::optional<Vendor> vendor,
                          std::string_view architecture) {
  const auto sm = SmNumber(gpu.architecture);
  const std::string& given = gpu.name.empty() ? gpu.architecture : gpu.name;
  if (vendor && (vendor == Vendor::kNvidia) != sm.has_value())
    return Format("--gpu {} was not applied: the file is from an {} GPU.", given,
                  sm ? "AMD" : "NVIDIA");
  if (MayBeOneArchitecture(architecture, gpu.architecture)) return {};
  return Format("--gpu {} was not applied: the file is from {}.", given, architecture);
}

std::string NameWithAssumed(std::string_view stated, const Gpu& gpu) {
  // ROCm's name for any product that its list lacks.
  const bool is_blank = stated.empty() || stated == "AMD Radeon Graphics";
  return is_blank && !gpu.name.empty() ? gpu.name : std::string(stated);
}

}  // namespace kw

#include "render/html/occupancy_curves.h"

namespace kw {
namespace {

// Above what any architecture has, so that each curve ends where the kernel stops launching.
constexpr int64_t kMostRegisters = 2048;
constexpr int64_t kMostBytes = 1 << 20;

double OccupancyOf(const AmdCase& what_if) {
  return HardwareOccupancy(*what_if.target->limits, what_if.usage).waves_per_simd;
}
double OccupancyOf(const NvidiaCase& what_if) { return what_if.Solve().percent; }

std::vector<int64_t> KeyOf(const AmdUsage& usage) {
  return {usage.wave_size, usage.workgroup_size, usage.vgprs,
          usage.sgprs,     usage.lds_bytes,      usage.cu_mode ? 1 : 0};
}
std::vector<int64_t> KeyOf(const NvidiaUsage& usage) {
  return {usage.block_size, usage.registers, usage.shared_bytes, usage.barriers,
          usage.tensor_memory_columns};
}

}  // namespace

template <typename Case, typename Usage>
size_t OccupancyCurves::Along(Case what_if, int64_t Usage::* resource, int64_t most) {
  what_if.usage.*resource = -1;  // Marks in the key which resource varies.
  const auto [entry, is_new] =
      indexes_.try_emplace({what_if.target, KeyOf(what_if.usage)}, curves_.size());
  if (!is_new) return entry->second;
  const auto at = [&](int64_t amount) {
    what_if.usage.*resource = amount;
    return OccupancyOf(what_if);
  };
  Value::List steps;
  // Occupancy never rises with demand, so the end of each step can be found by bisection.
  for (int64_t last = 1; last <= most && at(last) > 0; ++last) {
    const double level = at(last);
    for (int64_t beyond = most + 1; last + 1 < beyond;) {
      const int64_t middle = (last + beyond) / 2;
      if (at(middle) == level)
        last = middle;
      else
        beyond = middle;
    }
    steps.emplace_back(Value::List{last, level});
  }
  curves_.emplace_back(std::move(steps));
  return entry->second;
}

template <typename Case, typename Usage>
Value OccupancyCurves::Both(Case what_if, int64_t Usage::* resource, int64_t Usage::* other,
                            int64_t most) {
  const size_t as_it_is = Along(what_if, resource, most);
  what_if.usage.*other = 0;
  return Value::List{what_if.usage.*resource, as_it_is, Along(what_if, resource, most)};
}

Value OccupancyCurves::Of(const Kernel& kernel) {
  if (std::optional<AmdCase> amd = AmdCaseOf(kernel, kernel.workgroup_size)) {
    if (!amd->IsCapped()) amd->usage = amd->Unpadded();
    return Value::List{Both(*amd, &AmdUsage::vgprs, &AmdUsage::lds_bytes, kMostRegisters),
                       Both(*amd, &AmdUsage::lds_bytes, &AmdUsage::vgprs, kMostBytes)};
  }
  const std::optional<NvidiaCase> nvidia = NvidiaCaseOf(kernel, kernel.workgroup_size);
  if (!nvidia) return {};
  return Value::List{
      Both(*nvidia, &NvidiaUsage::registers, &NvidiaUsage::shared_bytes, kMaxRegistersPerThread),
      Both(*nvidia, &NvidiaUsage::shared_bytes, &NvidiaUsage::registers, kMostBytes)};
}

}  // namespace kw

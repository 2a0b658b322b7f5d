#include "hardware/compatibility.h"

#include <algorithm>
#include <array>

#include "hardware/nvidia_occupancy.h"
#include "support/text.h"

namespace kw {
namespace {

struct GenericTarget {
  std::string_view name;
  std::string_view processors;
};

constexpr auto kGenericTargets = std::to_array<GenericTarget>({
    {.name = "gfx9-generic", .processors = "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"},
    {.name = "gfx9-4-generic", .processors = "gfx942 gfx950"},
    {.name = "gfx10-1-generic", .processors = "gfx1010 gfx1011 gfx1012 gfx1013"},
    {.name = "gfx10-3-generic",
     .processors = "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"},
    {.name = "gfx11-generic",
     .processors = "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153"},
    {.name = "gfx12-generic", .processors = "gfx1200 gfx1201"},
    {.name = "gfx12-5-generic", .processors = "gfx1250 gfx1251"},
});

// A driver compiles PTX only if no cubin runs.
constexpr int kFirstPtxRank = 1000;

// Cubins carry over neither to nor from these parts.
bool IsTegra(int sm) { return sm == 53 || sm == 62 || sm == 72 || sm == 87 || sm == 101; }

std::optional<int> NvidiaRank(std::string_view built_for, CodeForm form, std::string_view gpu) {
  const std::optional<int> code_sm = SmNumber(built_for);
  const std::optional<int> gpu_sm = SmNumber(gpu);
  if (!code_sm || !gpu_sm || *code_sm > *gpu_sm) return std::nullopt;
  // "sm_90a" as the GPU asks for that variant of the code, and as the code runs nowhere else.
  if (!IsDigit(gpu.back()) || built_for.ends_with('a')) return std::nullopt;
  const int distance = *gpu_sm - *code_sm;
  const bool same_family = *code_sm / 10 == *gpu_sm / 10 && !IsTegra(*code_sm) && !IsTegra(*gpu_sm);
  if (form == CodeForm::kMachineCode) return same_family ? std::optional(distance) : std::nullopt;
  if (built_for.ends_with('f') && !same_family) return std::nullopt;
  return kFirstPtxRank + distance;
}

}  // namespace

bool CoversArchitecture(std::string_view wanted, std::string_view actual) {
  if (wanted == actual) return true;
  const std::optional<int> wanted_sm = SmNumber(wanted);
  return wanted_sm && IsDigit(wanted.back()) && wanted_sm == SmNumber(actual);
}

std::optional<int> CompatibilityRank(std::string_view built_for, CodeForm form,
                                     std::string_view gpu) {
  if (CoversArchitecture(gpu, built_for)) return form == CodeForm::kPtx ? kFirstPtxRank : 0;
  const auto generic = std::ranges::find(kGenericTargets, built_for, &GenericTarget::name);
  if (generic == kGenericTargets.end()) return NvidiaRank(built_for, form, gpu);
  return IsAmong(gpu, generic->processors) ? std::optional(1) : std::nullopt;
}

}  // namespace kw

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
    {"gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"},
    {"gfx9-4-generic", "gfx942 gfx950"},
    {"gfx10-1-generic", "gfx1010 gfx1011 gfx1012 gfx1013"},
    {"gfx10-3-generic", "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"},
    {"gfx11-generic", "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153"},
    {"gfx12-generic", "gfx1200 gfx1201"},
    {"gfx12-5-generic", "gfx1250 gfx1251"},
});

// A driver compiles PTX only if no cubin runs.
constexpr int kFirstPtxRank = 1000;

// Cubins carry over neither to nor from these parts.
bool IsTegra(int sm) { return sm == 53 || sm == 62 || sm == 72 || sm == 87 || sm == 101; }

std::optional<int> NvidiaRank(std::string_view built_for, CodeForm form, std::string_view gpu) {
  const std::optional<int> code_sm = SmNumber(built_for);
  const std::optional<int> gpu_sm = SmNumber(gpu);
  // "sm_90a" as the GPU asks for that variant of the code, and as the code runs nowhere else.
  if (!code_sm || !gpu_sm || *code_sm > *gpu_sm || !IsDigit(gpu.back()) || built_for.ends_with('a'))
    return std::nullopt;
  const int distance = *gpu_sm - *code_sm;
  const bool same_family = *code_sm / 10 == *gpu_sm / 10 && !IsTegra(*code_sm) && !IsTegra(*gpu_sm);
  if (form == CodeForm::kMachineCode) return same_family ? std::optional(distance) : std::nullopt;
  if (built_for.ends_with('f') && !same_family) return std::nullopt;
  return kFirstPtxRank + distance;
}

}  // namespace

bool CoversArchitecture(std::string_view wanted, std::string_view actual) {
  return wanted == actual ||
         (SmNumber(wanted) && IsDigit(wanted.back()) && SmNumber(wanted) == SmNumber(actual));
}

std::optional<int> CompatibilityRank(std::string_view built_for, CodeForm form,
                                     std::string_view gpu) {
  if (CoversArchitecture(gpu, built_for)) return form == CodeForm::kPtx ? kFirstPtxRank : 0;
  const auto generic = std::ranges::find(kGenericTargets, built_for, &GenericTarget::name);
  if (generic == kGenericTargets.end()) return NvidiaRank(built_for, form, gpu);
  return IsAmong(gpu, generic->processors) ? std::optional(1) : std::nullopt;
}

}  // namespace kw

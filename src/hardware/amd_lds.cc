// Sources:
//
// - [guide] nod-ai/amd-shark-ai, docs/amdgpu_kernel_optimization_guide.md.
// - [latencies] The same, docs/empirical-lds. Timed on MI300X, MI350X, W7900 and RX 9070 XT.
// - [counters] HazyResearch/HipKittens, analysis/paper_experiments/phases. SQ_LDS_BANK_CONFLICT for
//   each pair of lanes on gfx950.
// - [tutorials] ROCm/gfx950-gluon-tutorials, docs/lds_throughput.md and its experiment.
// - [rocRoller] ROCm/rocm-libraries, shared/rocroller/lib/source/LDSBankModel.cpp.
#include "hardware/amd_lds.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <string_view>

namespace kw {
namespace {

using enum LdsAccess;

constexpr uint64_t LanesFrom(int first, int last) {
  return (UINT64_MAX >> (63 - last)) & (UINT64_MAX << first);
}

constexpr uint64_t k8Neighbours = LanesFrom(0, 7);
constexpr uint64_t k16Neighbours = LanesFrom(0, 15);
constexpr uint64_t k32Neighbours = LanesFrom(0, 31);
constexpr uint64_t k8Interleaved = LanesFrom(0, 3) | LanesFrom(20, 23);
constexpr uint64_t k16Interleaved = LanesFrom(0, 3) | LanesFrom(12, 15) | LanesFrom(20, 27);

struct LdsRow {
  LdsAccess access;
  int bytes;
  LdsRule rule;
};

// [guide] and [latencies].
constexpr auto kCdna3Rows = std::to_array<LdsRow>({
    {.access = kRead, .bytes = 4, .rule = {.first_group = k32Neighbours}},
    {.access = kRead, .bytes = 8, .rule = {.first_group = k16Neighbours}},
    {.access = kRead, .bytes = 12, .rule = {.first_group = k8Interleaved, .is_assumed = true}},
    {.access = kRead, .bytes = 16, .rule = {.first_group = k8Interleaved}},
    {.access = kPairedRead, .bytes = 8, .rule = {.first_group = k16Neighbours}},
    {.access = kWrite, .bytes = 4, .rule = {.first_group = k32Neighbours}},
    {.access = kWrite, .bytes = 16, .rule = {.first_group = k8Neighbours}},
});

// [counters], and [tutorials] for transposed reads. Misaligned lanes never conflict in [counters],
// and a wave of them takes 64 cycles in [tutorials]. Only reads of 8 and 16 bytes are known to use
// all 64 banks. ds_read_b32 has no row, since [latencies] gives it 64 and [rocRoller] 32.
constexpr auto kCdna4Rows = std::to_array<LdsRow>({
    {.access = kRead,
     .bytes = 8,
     .rule = {.first_group = k32Neighbours, .banks = 64, .needs_alignment = true}},
    {.access = kRead, .bytes = 12, .rule = {.first_group = k8Interleaved, .needs_alignment = true}},
    {.access = kRead,
     .bytes = 16,
     .rule = {.first_group = k16Interleaved, .banks = 64, .needs_alignment = true}},
    {.access = kTransposedRead, .bytes = 8, .rule = {.first_group = k32Neighbours, .banks = 64}},
    {.access = kTransposedRead,
     .bytes = 12,
     .rule = {.first_group = k8Interleaved, .is_assumed = true}},
    {.access = kWrite, .bytes = 8, .rule = {.first_group = k16Neighbours, .needs_alignment = true}},
});

// [latencies].
constexpr auto kRdna3Rows = std::to_array<LdsRow>({
    {.access = kRead, .bytes = 4, .rule = {.first_group = k32Neighbours}},
    {.access = kRead, .bytes = 8, .rule = {.first_group = k16Neighbours}},
    {.access = kRead, .bytes = 12, .rule = {.first_group = k8Interleaved, .is_assumed = true}},
    {.access = kRead, .bytes = 16, .rule = {.first_group = k8Interleaved}},
});
constexpr auto kRdna4Rows = std::to_array<LdsRow>({
    {.access = kRead, .bytes = 4, .rule = {.first_group = k32Neighbours}},
    {.access = kRead, .bytes = 8, .rule = {.first_group = k16Neighbours}},
    {.access = kRead, .bytes = 16, .rule = {.first_group = k8Neighbours}},
});

struct FamilyLds {
  std::string_view family;
  std::span<const LdsRow> rows;
  bool is_borrowed = false;  // The rows are another family's.
};

constexpr auto kFamilies = std::to_array<FamilyLds>({
    {.family = "CDNA 2", .rows = kCdna3Rows, .is_borrowed = true},
    {.family = "CDNA 3", .rows = kCdna3Rows},
    {.family = "CDNA 4", .rows = kCdna4Rows},
    {.family = "RDNA 3", .rows = kRdna3Rows},
    {.family = "RDNA 3.5", .rows = kRdna3Rows, .is_borrowed = true},
    {.family = "RDNA 4", .rows = kRdna4Rows},
});

// As many neighbours as fill 32 banks. Lanes that are narrower than a word count as a word.
LdsRule AssumedRule(LdsAccess access, int bytes) {
  LdsRule rule{.shares_words = access != kAtomic, .is_assumed = true};
  const int lane_bytes = std::bit_ceil<unsigned>(std::max(bytes, kLdsBankBytes));
  const int lanes = std::max(rule.banks * kLdsBankBytes / lane_bytes, 1);
  rule.first_group = LanesFrom(0, lanes - 1);
  return rule;
}

}  // namespace

uint64_t LdsRule::GroupOf(int lane) const {
  uint64_t group = 0;
  for (uint64_t rest = first_group; rest != 0; rest &= rest - 1)
    group |= uint64_t{1} << (std::countr_zero(rest) ^ lane);
  return group;
}

LdsRule LdsRuleFor(const AmdFamily& family, int wave_size, LdsAccess access, int bytes) {
  const auto known = std::ranges::find(kFamilies, family.name, &FamilyLds::family);
  if (known == kFamilies.end()) return AssumedRule(access, bytes);
  const auto row = std::ranges::find_if(
      known->rows, [&](const LdsRow& one) { return one.access == access && one.bytes == bytes; });
  if (row == known->rows.end()) return AssumedRule(access, bytes);
  LdsRule rule = row->rule;
  // RDNA was measured with waves of 32.
  rule.is_assumed |= known->is_borrowed || wave_size != family.native_wave_size();
  return rule;
}

}  // namespace kw

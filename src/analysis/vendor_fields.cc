#include "analysis/vendor_fields.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace kw {
namespace {

// Fields that only one vendor's kernels have. Each list has spaces between its names.
struct Counterparts {
  std::string_view amd;
  std::string_view nvidia;
  std::string_view for_both;  // Empty if there is none.
};

constexpr auto kCounterparts = std::to_array<Counterparts>({
    {"vgpr_spills sgpr_spills",
     "spill_store_bytes spill_load_bytes shared_spill_bytes spill_instructions", "spills"},
    {"lds_bytes static_lds_bytes dynamic_lds_bytes", "shared_bytes dynamic_shared_bytes",
     "total_shared_bytes"},
    {"vgpr_count vgprs_allocated agpr_count sgpr_count sgprs_allocated",
     "registers_per_thread max_registers", ""},
    {"workgroups_per_cu compiler_occupancy", "blocks_per_sm min_blocks_per_sm", "occupancy"},
    {"", "stack_bytes", "scratch_bytes"},
    {"full_stalls", "", "waits"},
    {"", "named_barriers", "barriers"},
    {"cu_mode code_object_version target_features kernel_info undecoded_words packed_count "
     "accumulator_moves",
     "", ""},
    {"", "tensor_memory_columns", ""},
});

constexpr Counterparts kNoCounterparts{};

// Loops, liveness and waits are found in AMD code only.
bool NeedsFlow(const FieldInfo& field) {
  return field.depth > Depth::kCounts && field.name != "finding_ids";
}

// Null unless only the other vendor has the field.
const Counterparts* FindForeign(const FieldInfo& field, bool is_nvidia) {
  for (const Counterparts& group : kCounterparts) {
    if (IsAmong(field.name, is_nvidia ? group.amd : group.nvidia)) return &group;
  }
  return is_nvidia && NeedsFlow(field) ? &kNoCounterparts : nullptr;
}

std::string Advice(const Counterparts& group, bool is_nvidia) {
  if (!group.for_both.empty()) return Format("use {}, which both vendors have", group.for_both);
  const std::string_view own = is_nvidia ? group.nvidia : group.amd;
  if (!own.empty()) return Format("use {}", Before(own, " "));
  return Format("to pass such code, write: vendor == \"{}\" and (...)",
                is_nvidia ? "amd" : "nvidia");
}

}  // namespace

Status CheckVendorFields(const Condition& gate, const KernelList& kernels) {
  if (kernels.empty()) return {};
  const std::optional<Vendor> vendor = kernels.front()->vendor;
  const auto is_same_vendor = [&](const auto& kernel) { return kernel->vendor == vendor; };
  if (!vendor || !std::ranges::all_of(kernels, is_same_vendor)) return {};
  const bool is_nvidia = kernels.front()->is_nvidia();

  const std::vector<const AnyField*> fields = gate.Fields();
  const auto names_any = [&](std::string_view names) {
    return std::ranges::any_of(
        fields, [&](const AnyField* field) { return IsAmong(field->info->name, names); });
  };
  // One gate may be written for the builds of both vendors, and tell them apart itself.
  if (names_any("vendor architecture source_type")) return {};
  for (const AnyField* field : fields) {
    const Counterparts* group = FindForeign(*field->info, is_nvidia);
    if (group == nullptr || gate.TestsForNull(*field)) continue;
    if (names_any(is_nvidia ? group->nvidia : group->amd)) continue;
    if (names_any(group->for_both)) continue;
    return FailUsage("--fail-on: only {} kernels have {}, and the input holds only {} code; {}",
                     is_nvidia ? "AMD" : "NVIDIA", field->info->name, is_nvidia ? "NVIDIA" : "AMD",
                     Advice(*group, is_nvidia));
  }
  return {};
}

}  // namespace kw

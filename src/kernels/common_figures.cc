#include "kernels/common_figures.h"

#include <algorithm>
#include <set>

#include "support/text.h"

namespace kw {

void SetLaunchBounds(Kernel& kernel, Count required, Count maximum) {
  if (maximum <= 0) maximum.reset();
  kernel.max_workgroup_size = maximum ? maximum : required;
  kernel.workgroup_size = required ? required : maximum;
  if (required)
    kernel.workgroup_size_source = WorkgroupSizeSource::kRequired;
  else if (maximum)
    kernel.workgroup_size_source = WorkgroupSizeSource::kMaximum;
}

std::shared_ptr<Kernel> NewFunctionRecord(std::string_view name, const Kernel& caller) {
  auto record = std::make_shared<Kernel>();
  record->kernel_name = name;
  record->called_by = caller.kernel_name;
  record->vendor = caller.vendor;
  record->source_type = caller.source_type;
  record->architecture = caller.architecture;
  record->target_features = caller.target_features;
  record->code_object_version = caller.code_object_version;
  record->wave_size = caller.wave_size;
  return record;
}

void ForgetIfZero(std::initializer_list<Count*> figures) {
  for (Count* figure : figures) {
    if (*figure == 0) figure->reset();
  }
}

void MarkSpillsIncomplete(Kernel& kernel) {
  // Hand-written code states no spills, and PTX has none yet.
  if (!kernel.spills() && !kernel.spills_complete.has_value()) return;
  kernel.spills_complete = false;
  ForgetIfZero({&kernel.vgpr_spills, &kernel.sgpr_spills, &kernel.spill_store_bytes,
                &kernel.spill_load_bytes, &kernel.shared_spill_bytes, &kernel.spill_instructions});
}

void MarkUnfollowedCalls(const std::vector<std::string>& callees, Kernel& kernel) {
  constexpr size_t kMaxNamed = 3;
  kernel.unfollowed_calls = std::ssize(callees);
  if (callees.empty()) return;
  MarkSpillsIncomplete(kernel);
  ForgetIfZero({&kernel.scratch_bytes, &kernel.stack_bytes, &kernel.mfma_count, &kernel.fma_count,
                &kernel.packed_count, &kernel.accumulator_moves, &kernel.global_loads,
                &kernel.global_stores, &kernel.lds_ops, &kernel.scratch_accesses, &kernel.barriers,
                &kernel.waits, &kernel.full_stalls});
  const std::set<std::string> distinct(callees.begin(), callees.end());
  std::vector<std::string> named(distinct.begin(), distinct.end());
  if (named.size() > kMaxNamed) {
    named.resize(kMaxNamed);
    named.push_back(Format("{} more", distinct.size() - kMaxNamed));
  }
  kernel.notes.push_back(
      Format("It calls code that cannot be followed in this file: {}. Its spills, stack and "
             "instructions may be more than is shown.",
             JoinWithAnd(named)));
}

void CountByName(std::string_view name, InstructionCounts& counts) {
  const auto name_of = [](const auto& entry) { return std::string_view(entry.first); };
  auto entry = std::ranges::lower_bound(counts, name, {}, name_of);
  if (entry == counts.end() || entry->first != name) entry = counts.emplace(entry, name, 0);
  ++entry->second;
}

}  // namespace kw

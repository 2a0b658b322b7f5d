#include "model/kernel.h"

#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {

const std::vector<ListingLine>* CalledFunction::listing() const {
  if (record == nullptr || !record->listing) return nullptr;
  return &*record->listing;
}

std::string Kernel::demangled_name() const { return Demangle(kernel_name); }

Count Kernel::lds_bytes() const {
  if (!static_lds_bytes) return dynamic_lds_bytes;
  return *static_lds_bytes + dynamic_lds_bytes.value_or(0);
}

Count Kernel::total_shared_bytes() const {
  if (!is_nvidia()) return lds_bytes();
  if (!shared_bytes) return dynamic_shared_bytes;
  return *shared_bytes + dynamic_shared_bytes.value_or(0);
}

Count Kernel::spills() const {
  constexpr int64_t kRegisterBytes = 4;
  const int64_t stored_bytes = spill_store_bytes.value_or(0) + shared_spill_bytes.value_or(0);
  const int64_t known =
      vgpr_spills.value_or(0) + sgpr_spills.value_or(0) + DivideCeil(stored_bytes, kRegisterBytes);
  if (spills_complete == false) return known > 0 ? Count(known) : std::nullopt;
  const bool is_stated = is_nvidia() ? spill_store_bytes.has_value() : vgpr_spills && sgpr_spills;
  return is_stated ? Count(known) : std::nullopt;
}

std::optional<bool> Kernel::counts_complete() const {
  if (!instruction_count) return std::nullopt;
  return undecoded_words.value_or(0) == 0 && unfollowed_calls.value_or(0) == 0;
}

Figure Kernel::mfma_density_pct() const {
  if (!mfma_count || !instruction_count) return std::nullopt;
  return Percent(*mfma_count, *instruction_count);
}

bool Kernel::SpillsToMemory() const {
  if (is_nvidia()) return spills() > 0;
  // A function has no descriptor to state its scratch, and its spills are counted from its stores.
  return vgpr_spills > 0 && (scratch_bytes > 0 || !called_by.empty());
}

bool Kernel::LacksDynamicSize() const {
  return needs_dynamic_lds == true && !dynamic_lds_bytes && !dynamic_shared_bytes;
}

Count Kernel::loop_count() const {
  if (!loops) return std::nullopt;
  return std::ssize(*loops);
}

Count Kernel::loop_scratch_accesses() const {
  if (!loops) return std::nullopt;
  int64_t accesses = 0;
  for (const KernelLoop& loop : *loops) {
    if (loop.sites.scratch_accesses) accesses += loop.sites.scratch_accesses->count;
  }
  return accesses;
}

const KernelLoop* Kernel::main_loop() const {
  for (const KernelLoop& loop : KnownItems(loops)) {
    if (loop.is_main) return &loop;
  }
  return nullptr;
}

std::optional<BindingUnit> Kernel::main_loop_bound() const {
  const KernelLoop* loop = main_loop();
  return loop != nullptr ? loop->binding_unit : std::nullopt;
}

bool Kernel::IsInMainLoop(Count loop_id) const {
  const std::span<const KernelLoop> all = KnownItems(loops);
  // Counting steps ends a cycle of parents in an edited report.
  for (size_t steps = 0; steps < all.size(); ++steps) {
    if (!loop_id || *loop_id < 1 || *loop_id > std::ssize(all)) return false;
    const KernelLoop& loop = all[*loop_id - 1];
    if (loop.is_main) return true;
    loop_id = loop.parent;
  }
  return false;
}

void Kernel::SetMix(const InstructionMix& mix) {
  instruction_mix = mix;
  instruction_count = mix.Total();
  mfma_count = mix[InstructionClass::kMatrix];
  global_loads = mix[InstructionClass::kGlobalLoad];
  global_stores = mix[InstructionClass::kGlobalStore];
  lds_ops = mix[InstructionClass::kLds];
  scratch_accesses = mix[InstructionClass::kScratch];
  barriers = mix[InstructionClass::kBarrier];
  waits = mix[InstructionClass::kWait];
}

}  // namespace kw

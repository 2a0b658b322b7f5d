#include "kernels/amd/code_counts.h"

#include <algorithm>

#include "input/reader.h"
#include "kernels/common_figures.h"
#include "model/kernel_names.h"
#include "support/hash.h"

namespace kw {
namespace {

InstructionCounts MatrixOps(const Counts& counts) {
  InstructionCounts by_mnemonic;
  by_mnemonic.reserve(counts.matrix_opcodes.size());
  for (const auto& [opcode, count] : counts.matrix_opcodes)
    by_mnemonic.emplace_back(opcode->mnemonic, count);
  std::ranges::sort(by_mnemonic);
  return by_mnemonic;
}

void ApplyCounts(const Counts& counts, Kernel& kernel) {
  kernel.SetMix(counts.mix);
  kernel.barriers = counts.mix[InstructionClass::kBarrier] - counts.barrier_halves;
  kernel.undecoded_words = counts.undecoded_words;
  kernel.fma_count = counts.fma;
  kernel.packed_count = counts.packed;
  kernel.accumulator_moves = counts.accumulator_moves;
  kernel.full_stalls = counts.full_stalls;
  kernel.global_loads_by_width = counts.load_widths.ByWidth();
  kernel.global_stores_by_width = counts.store_widths.ByWidth();
  kernel.matrix_ops = MatrixOps(counts);
  if (kernel.static_lds_bytes)
    kernel.needs_dynamic_lds =
        kernel.static_lds_bytes == 0 && kernel.lds_ops > counts.lane_exchanges;
  if (counts.undecoded_words > 0) {
    kernel.notes.push_back(
        Format("LLVM 22 cannot decode {}, so the instruction counts are incomplete.",
               Counted(counts.undecoded_words, "word")));
  }
}

CalledFunction Summarize(const DeviceFunction& function, int64_t instruction_count) {
  Count spills = function.spills.vgprs + function.spills.sgprs;
  if (!function.spills.is_complete) ForgetIfZero({&spills});
  return {.name = function.name, .instruction_count = instruction_count, .spills = spills};
}

}  // namespace

void AddSpills(const DeviceFunction& function, Kernel& kernel) {
  if (!kernel.spills_complete.has_value()) return;
  kernel.vgpr_spills = kernel.vgpr_spills.value_or(0) + function.spills.vgprs;
  kernel.sgpr_spills = kernel.sgpr_spills.value_or(0) + function.spills.sgprs;
  if (function.spills.is_complete) return;
  kernel.spills_complete = false;
  kernel.notes.push_back(
      Format("{} keeps an array in scratch and may also spill. Its code does not tell the two "
             "apart, so there may be more spills than are shown.",
             QualifiedName(function.name)));
}

void ApplyCodeCounts(const Code& code, Counts own, const ReachedCode& reach, Kernel& kernel) {
  Counts counts = std::move(own);
  kernel.code_bytes = code.bytes().size();
  kernel.code_hash = Hash64(code.bytes());
  std::vector<CalledFunction>& called = kernel.called_functions.emplace();
  for (const DeviceFunction* function : reach.functions) {
    const int64_t before = counts.mix.Total();
    counts.Add(function->code, 0, function->code.size());
    called.push_back(Summarize(*function, counts.mix.Total() - before));
    *kernel.code_bytes += std::ssize(function->code.bytes());
    kernel.code_hash = Hash64(kernel.code_hash + Hash64(function->code.bytes()));
    AddSpills(*function, kernel);
  }
  ApplyCounts(counts, kernel);
  if (kernel.spills_complete == false) MarkSpillsIncomplete(kernel);
  MarkUnfollowedCalls(reach.unfollowed, kernel);
}

}  // namespace kw

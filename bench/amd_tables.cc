// Prints one target's counters, hazards and matrix forms as JSON, for tests/test_amd_tables.py to
// compare with LLVM.
//
//   amd_tables gfx942 [MEMORY_MNEMONIC...]
#include <iostream>
#include <span>

#include "hardware/amd_counters.h"
#include "hardware/amd_hazards.h"
#include "hardware/amd_matrix.h"
#include "support/json.h"

namespace kw {
namespace {

using Object = Value::Object;

Object Describe(const AmdHazards& hazards) {
  return {{"valu_sgpr_to_vector_memory", hazards.valu_sgpr_to_vector_memory},
          {"valu_sgpr_to_valu", hazards.valu_sgpr_to_valu},
          {"valu_sgpr_to_lane_select", hazards.valu_sgpr_to_lane_select},
          {"valu_vcc_to_div_fmas", hazards.valu_vcc_to_div_fmas},
          {"valu_vgpr_to_dpp", hazards.valu_vgpr_to_dpp},
          {"valu_vgpr_to_readlane", hazards.valu_vgpr_to_readlane},
          {"valu_vgpr_to_matrix_input", hazards.valu_vgpr_to_matrix_input},
          {"valu_vgpr_to_matrix_c", hazards.valu_vgpr_to_matrix_c},
          {"valu_exec_to_dpp", hazards.valu_exec_to_dpp},
          {"valu_exec_to_readlane", hazards.valu_exec_to_readlane},
          {"valu_exec_to_matrix", hazards.valu_exec_to_matrix},
          {"transcendental_to_valu", hazards.transcendental_to_valu},
          {"partial_write_to_valu", hazards.partial_write_to_valu},
          {"dot_product_to_valu", hazards.dot_product_to_valu},
          {"wide_store_to_overwrite", hazards.wide_store_to_overwrite},
          {"salu_m0_to_message", hazards.salu_m0_to_message},
          {"salu_m0_to_movrel", hazards.salu_m0_to_movrel},
          {"setreg_to_getreg", hazards.setreg_to_getreg},
          {"scalar_clause_break", hazards.scalar_clause_break},
          {"vector_clause_break", hazards.vector_clause_break}};
}

Object Describe(const MatrixTiming& timing) {
  const MatrixWaitStates& states = timing.wait_states;
  return {{"pipeline", NameOf(timing.pipeline)},
          {"cycles", timing.cycles},
          {"valu_read", states.valu_read},
          {"memory_read", states.memory_read},
          {"overwrite", states.overwrite},
          {"matrix_input", states.matrix_input},
          {"same_c", states.same_c},
          {"overlapping_c_xdl", states.overlapping_c.xdl},
          {"overlapping_c_sgemm", states.overlapping_c.sgemm},
          {"overlapping_c_dgemm", states.overlapping_c.dgemm},
          {"overwrite_c", states.overwrite_c},
          {"overwrite_input", states.overwrite_input}};
}

Object Describe(const AmdMatrixForm& form) {
  // These are all the sizes that an input can have.
  Object timings;
  for (const int registers : {1, 2, 4, 6, 8, 12, 16})
    timings.push_back({std::to_string(registers), Describe(form.TimingFor(registers))});
  return {{"mnemonic", form.mnemonic},   {"m", form.shape.m},
          {"n", form.shape.n},           {"k", form.shape.k},
          {"blocks", form.blocks},       {"a", NameOf(form.a)},
          {"b", NameOf(form.b)},         {"result", NameOf(form.result)},
          {"is_sparse", form.is_sparse}, {"timing_by_input_registers", std::move(timings)}};
}

// With the most that can be outstanding on each counter that it raises.
Object Describe(const AmdCounting& counting, const AmdWaitCounters& table) {
  const AmdCounterInfo& own = table.Info(counting.counter);
  const AmdCounterInfo& lds = table.Info(AmdCounter::kLds);
  Object counters{{std::string(own.name), own.most_outstanding()}};
  if (counting.also_counts_as_lds)
    counters.push_back({std::string(lds.name), lds.most_outstanding()});
  return {{"counters", std::move(counters)}, {"in_order", counting.in_order}};
}

Object Describe(const AmdFamily& family, std::span<char*> mnemonics) {
  const AmdWaitCounters& table = *family.wait_counters;
  Object memory;
  for (const char* mnemonic : mnemonics) {
    const std::optional<AmdMemoryKind> kind = AmdMemoryKindOf(mnemonic);
    if (!kind) continue;
    memory.push_back(
        {mnemonic, Object{{"kind", NameOf(*kind)},
                          {"with_result", Describe(table.CountingOf(*kind, true), table)},
                          {"without_result", Describe(table.CountingOf(*kind, false), table)}}});
  }
  Value::List forms;
  for (const AmdMatrixForm& form : AmdMatrixForms(family.rates.matrix))
    forms.emplace_back(Describe(form));
  return {{"memory", std::move(memory)},
          {"hazards", family.hazards != nullptr ? Value(Describe(*family.hazards)) : Value()},
          {"matrix_forms", std::move(forms)}};
}

}  // namespace
}  // namespace kw

int main(int count, char** words) {
  const kw::AmdTarget* target = count >= 2 ? kw::FindAmdTarget(words[1]) : nullptr;
  if (target == nullptr) return 2;
  std::string json;
  kw::AppendJson(kw::Describe(*target->family, std::span(words, count).subspan(2)), json);
  std::cout << json << '\n';
  return 0;
}

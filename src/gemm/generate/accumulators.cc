#include "gemm/generate/accumulators.h"

namespace kw::gemm {

Accumulators::Accumulators(Program& program, const Design& design)
    : count_along_m_(design.wave_tile[kSideM]) {
  const int instructions = design.wave_tile[kSideM] * design.wave_tile[kSideN];
  const int registers = design.instruction.accumulator_registers();
  by_instruction_.reserve(instructions);
  for (int i = 0; i < instructions; ++i) {
    const bool fits_in_agprs = (i + 1) * registers <= codegen::kAgprCount;
    const Operand accumulator = fits_in_agprs ? program.Agprs(registers) : program.Vgprs(registers);
    for (int word = 0; word < registers; ++word) WriteAccumulator(program, accumulator[word], 0);
    by_instruction_.push_back(accumulator);
  }
}

std::vector<Operand> Accumulators::AllQuads() const {
  std::vector<Operand> quads;
  for (const Operand& accumulator : by_instruction_) {
    for (int first = 0; first < accumulator.count; first += kQuad)
      quads.push_back(accumulator.Part(first, kQuad));
  }
  return quads;
}

void ReadAccumulator(Program& program, Operand target, Operand accumulator) {
  const bool is_agpr = accumulator.kind == Operand::Kind::kAgpr;
  program.Emit(is_agpr ? "v_accvgpr_read_b32" : "v_mov_b32", {target, accumulator});
}

void WriteAccumulator(Program& program, Operand accumulator, Operand value) {
  const bool is_agpr = accumulator.kind == Operand::Kind::kAgpr;
  program.Emit(is_agpr ? "v_accvgpr_write_b32" : "v_mov_b32", {accumulator, value});
}

}  // namespace kw::gemm

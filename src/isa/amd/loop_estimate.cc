// A wave's instructions are spread over units that work side by side, so a pass through a loop
// takes at least as long as its busiest unit needs. On gfx942, a pass with
//
//   8 v_mfma_f32_16x16x16_f16     8 x 16 cycles                       matrix  128
//   10 v_add_f32                  10 x 4 cycles                       valu     40
//   6 ds_read_b128                6 x 1,024 bytes, from four SIMDs,
//                                 at 128 bytes a cycle                lds     192
//
// is bound by LDS. This file prices each block, and flow/loop_costs.cc finds the cheapest paths.
#include "isa/amd/loop_estimate.h"

#include <algorithm>

#include "flow/loop_costs.h"
#include "hardware/amd_matrix.h"
#include "support/arithmetic.h"

namespace kw {
namespace {

using enum InstructionClass;

// Indexes of kUnitNames, and then RDNA's transcendental unit, which is reported with the VALU.
// Costs are in bytes for LDS and memory, and in cycles for the others.
enum Unit : uint8_t { kMatrixUnit, kValuUnit, kSaluUnit, kLdsUnit, kMemoryUnit, kSideUnit };
static_assert(kSideUnit < flow::kMaxUnits);

constexpr int kSimdsPerCu = 4;

int64_t MatrixFlops(const Opcode& opcode) {
  return opcode.matrix_form == nullptr ? 0 : opcode.matrix_form->flops();
}

// The operands are D, A, B and C.
int MatrixCyclesOf(const Instruction& instruction) {
  const AmdMatrixForm* form = instruction.opcode->matrix_form;
  if (form == nullptr) return 0;
  int widest_input = 0;
  for (const int input : {1, 2}) {
    if (input < instruction.operand_count)
      widest_input = std::max<int>(widest_input, instruction.operands()[input].count);
  }
  return form->TimingFor(widest_input).cycles;
}

int ValuCycles(const Opcode& opcode, const AmdRates& rates) {
  if (opcode.is_double) return std::max(rates.double_cycles, rates.valu_cycles);
  if (opcode.is_transcendental && !rates.has_side_unit) return rates.transcendental_cycles;
  return rates.valu_cycles;
}

// With every lane active.
int64_t BytesMoved(const Code& code, const Instruction& instruction) {
  return int64_t{instruction.opcode->bytes_per_lane} * code.wave_size();
}

flow::BlockCost CostOf(const Code& code, const Block& block) {
  const AmdRates& rates = code.family().rates;
  flow::BlockCost cost;
  for (int i = block.begin; i < block.end; ++i) {
    const Instruction& instruction = code[i];
    const Opcode& opcode = *instruction.opcode;
    switch (opcode.kind) {
      case kMatrix:
        cost.units[kMatrixUnit] += MatrixCyclesOf(instruction);
        break;
      case kValu:
        cost.units[kValuUnit] += ValuCycles(opcode, rates);
        if (opcode.is_transcendental) cost.units[kSideUnit] += rates.transcendental_cycles;
        break;
      case kSalu:
      case kScalarMemory:
        cost.units[kSaluUnit] += rates.salu_cycles;
        break;
      case kLds:
        cost.units[kLdsUnit] += BytesMoved(code, instruction);
        break;
      case kGlobalLoad:
      case kGlobalStore:
      case kGlobalAtomic:
      case kScratch:
        cost.units[kMemoryUnit] += BytesMoved(code, instruction);
        break;
      default:
        break;
    }
  }
  // This jumps over code when no lane is active.
  cost.jump_is_unusual = code[block.end - 1].opcode->mnemonic == "s_cbranch_execz";
  return cost;
}

flow::BlockWork WorkOf(const Code& code, const Block& block) {
  flow::BlockWork work;
  for (int i = block.begin; i < block.end; ++i) {
    const Opcode& opcode = *code[i].opcode;
    work.matrix_flops += MatrixFlops(opcode);
    if (opcode.is_retry) work.retries = true;
  }
  return work;
}

// An entry for each block. Those outside loops are never looked at, and stay empty.
template <typename Figures>
std::vector<Figures> ForBlocksInLoops(const Code& code, const ControlFlow& flow,
                                      Figures (*measure)(const Code&, const Block&)) {
  std::vector<Figures> figures(flow.blocks.size());
  for (size_t id = 0; id < flow.blocks.size(); ++id) {
    if (flow.blocks[id].loop) figures[id] = measure(code, flow.blocks[id]);
  }
  return figures;
}

void AddTotals(const Code& code, const Block& block, LoopEstimate& estimate) {
  estimate.counts.Add(code, block.begin, block.end);
  for (int i = block.begin; i < block.end; ++i) {
    const Instruction& instruction = code[i];
    switch (code.ClassOf(instruction)) {
      case kMatrix:
        estimate.matrix_flops += MatrixFlops(*instruction.opcode);
        break;
      case kLds:
        estimate.lds_bytes += BytesMoved(code, instruction);
        break;
      case kGlobalLoad:
        estimate.global_load_bytes += BytesMoved(code, instruction);
        break;
      case kGlobalStore:
      case kGlobalAtomic:
        estimate.global_store_bytes += BytesMoved(code, instruction);
        break;
      case kScratch:
        estimate.scratch_bytes += BytesMoved(code, instruction);
        break;
      default:
        break;
    }
  }
}

// For a unit that the SIMDs of a CU share. Empty if its rate is unknown.
std::optional<int64_t> CyclesToMove(int64_t bytes_per_wave, int bytes_per_cycle) {
  if (bytes_per_cycle == 0) return std::nullopt;
  return DivideCeil(bytes_per_wave * kSimdsPerCu, bytes_per_cycle);
}

void SetCycles(const flow::UnitCosts& least, const AmdRates& rates, LoopEstimate& estimate) {
  const bool rates_are_known = rates.valu_cycles > 0;
  if (!rates_are_known) return;
  estimate.cycles[kMatrixUnit] = least[kMatrixUnit];
  estimate.cycles[kValuUnit] = std::max(least[kValuUnit], least[kSideUnit]);
  estimate.cycles[kSaluUnit] = least[kSaluUnit];
  estimate.cycles[kLdsUnit] = CyclesToMove(least[kLdsUnit], rates.lds_bytes_per_cycle);
  estimate.cycles[kMemoryUnit] = CyclesToMove(least[kMemoryUnit], rates.l1_bytes_per_cycle);
}

}  // namespace

std::optional<size_t> LoopEstimate::BindingUnit() const {
  const auto most = std::ranges::max_element(cycles);
  if (!KnownAbove(*most, 0)) return std::nullopt;
  return most - cycles.begin();
}

std::vector<LoopEstimate> EstimateLoops(const Code& code, const ControlFlow& flow) {
  const std::vector<flow::LoopPass> passes =
      flow::CheapestPasses(flow, ForBlocksInLoops(code, flow, CostOf));
  std::vector<LoopEstimate> estimates(flow.loops.size());
  for (size_t loop = 0; loop < estimates.size(); ++loop) {
    LoopEstimate& estimate = estimates[loop];
    for (const int id : flow.loops[loop].blocks) AddTotals(code, flow.blocks[id], estimate);
    estimate.has_branches = passes[loop].has_branches;
    if (passes[loop].least) SetCycles(*passes[loop].least, code.family().rates, estimate);
  }
  return estimates;
}

std::optional<int> MainLoop(const Code& code, const ControlFlow& flow) {
  return flow::MainLoop(flow, ForBlocksInLoops(code, flow, WorkOf));
}

}  // namespace kw

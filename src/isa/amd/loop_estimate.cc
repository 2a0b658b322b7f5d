#include "isa/amd/loop_estimate.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {
namespace {

using enum InstructionClass;

// Indexes of kUnitNames, and then RDNA's transcendental unit, which is reported with the VALU.
enum Unit : uint8_t { kMatrixUnit, kValuUnit, kSaluUnit, kLdsUnit, kMemoryUnit, kSideUnit };

constexpr int kSimdsPerCu = 4;
constexpr int64_t kUnreached = std::numeric_limits<int64_t>::max();

// Bytes for LDS and memory, and cycles for the other units.
using Work = std::array<int64_t, kSideUnit + 1>;

int64_t MatrixFlops(const Instruction& instruction, int wave_size) {
  const Opcode& opcode = *instruction.opcode;
  const int64_t outputs = int64_t{opcode.matrix.m} * opcode.matrix.n;
  if (outputs == 0 || !opcode.mnemonic.starts_with("v_mfma") || !instruction.HasDestination())
    return 2 * outputs * opcode.matrix.k;
  // Small MFMAs work on several blocks at once. Older mnemonics do not say so, but the result's
  // size does.
  const int registers_per_output = Contains(opcode.mnemonic, "_f64_") ? 2 : 1;
  return int64_t{2} * opcode.matrix.k * instruction.operands()[0].count * wave_size /
         registers_per_output;
}

int MatrixCyclesOf(const Instruction& instruction, MatrixUnit unit) {
  int widest_input = 0;
  for (size_t i = 1; i < std::min<size_t>(3, instruction.operand_count); ++i) {
    widest_input = std::max<int>(widest_input, instruction.operands()[i].count);
  }
  return MatrixCycles(unit, instruction.opcode->mnemonic, instruction.opcode->matrix, widest_input);
}

int ValuCycles(const Opcode& opcode, const AmdRates& rates) {
  if (opcode.is_double) return std::max(rates.double_cycles, rates.valu_cycles);
  return opcode.is_transcendental && !rates.has_side_unit ? rates.transcendental_cycles
                                                          : rates.valu_cycles;
}

// Adds the block to `estimate`, and returns what it asks of each unit.
Work AddBlock(const Code& code, const Block& block, LoopEstimate& estimate) {
  const AmdRates& rates = code.family().rates;
  Work work{};
  estimate.counts.Add(code, block.begin, block.end);
  for (int i = block.begin; i < block.end; ++i) {
    const Instruction& instruction = code[i];
    const int64_t bytes = int64_t{instruction.opcode->bytes_per_lane} * code.wave_size();
    switch (const InstructionClass kind = code.ClassOf(instruction)) {
      case kMatrix:
        estimate.matrix_flops += MatrixFlops(instruction, code.wave_size());
        work[kMatrixUnit] += MatrixCyclesOf(instruction, rates.matrix);
        break;
      case kValu:
        work[kValuUnit] += ValuCycles(*instruction.opcode, rates);
        if (instruction.opcode->is_transcendental) work[kSideUnit] += rates.transcendental_cycles;
        break;
      case kSalu:
      case kScalarMemory:
        work[kSaluUnit] += rates.salu_cycles;
        break;
      case kLds:
        estimate.lds_bytes += bytes;
        work[kLdsUnit] += bytes;
        break;
      case kGlobalLoad:
      case kGlobalStore:
      case kGlobalAtomic:
        (kind == kGlobalLoad ? estimate.global_load_bytes : estimate.global_store_bytes) += bytes;
        work[kMemoryUnit] += bytes;
        break;
      case kScratch:
        estimate.scratch_bytes += bytes;
        work[kMemoryUnit] += bytes;
        break;
      default:
        break;
    }
  }
  return work;
}

// `least` is scratch space with an entry for each block.
LoopEstimate EstimateLoop(const Code& code, const ControlFlow& flow, int index,
                          std::vector<Work>& least) {
  const Loop& loop = flow.loops[index];
  LoopEstimate estimate;
  Work whole_pass;
  whole_pass.fill(kUnreached);
  for (const int id : loop.blocks) least[id] = whole_pass;
  least[loop.header] = {};
  for (const int id : loop.blocks) {
    const Block& block = flow.blocks[id];
    const Work own = AddBlock(code, block, estimate);
    const auto ways_on =
        std::ranges::count_if(block.successors, [&](int next) { return flow.InLoop(next, index); });
    estimate.has_branches = estimate.has_branches || ways_on > 1;
    if (least[id][0] == kUnreached) continue;
    // A jump over code with no active lane is not the case that anyone tunes for.
    const bool skips_idle_code =
        ways_on > 1 && code[block.end - 1].opcode->mnemonic == "s_cbranch_execz";
    for (const int next : block.successors) {
      const bool is_back_edge = next != loop.header && flow.blocks[next].rank <= block.rank;
      const bool is_skip = skips_idle_code && next == block.jump_target;
      if (!flow.InLoop(next, index) || is_back_edge || is_skip) continue;
      Work& reached = next == loop.header ? whole_pass : least[next];
      for (size_t unit = 0; unit < own.size(); ++unit)
        reached[unit] = std::min(reached[unit], least[id][unit] + own[unit]);
    }
  }

  const AmdRates& rates = code.family().rates;
  if (whole_pass[0] == kUnreached || rates.valu_cycles == 0) return estimate;
  whole_pass[kValuUnit] = std::max(whole_pass[kValuUnit], whole_pass[kSideUnit]);
  for (const Unit unit : {kMatrixUnit, kValuUnit, kSaluUnit})
    estimate.cycles[unit] = whole_pass[unit];
  for (const auto& [unit, rate] : {std::pair{kLdsUnit, rates.lds_bytes_per_cycle},
                                   std::pair{kMemoryUnit, rates.l1_bytes_per_cycle}}) {
    if (rate > 0) estimate.cycles[unit] = DivideCeil(whole_pass[unit] * kSimdsPerCu, rate);
  }
  return estimate;
}

// A short loop around a compare-and-swap or a sleep is meant to run once.
bool IsRetryLoop(const Code& code, const ControlFlow& flow, const Loop& loop) {
  constexpr int kLongestRetry = 32;
  int instructions = 0;
  bool retries = false;
  for (const int id : loop.blocks) {
    for (int i = flow.blocks[id].begin; i < flow.blocks[id].end; ++i) {
      if (++instructions > kLongestRetry) return false;
      retries = retries || code[i].opcode->is_retry;
    }
  }
  return retries;
}

}  // namespace

std::optional<size_t> LoopEstimate::BindingUnit() const {
  const auto most = std::ranges::max_element(cycles);
  if (most->value_or(0) == 0) return std::nullopt;
  return most - cycles.begin();
}

std::vector<LoopEstimate> EstimateLoops(const Code& code, const ControlFlow& flow) {
  std::vector<LoopEstimate> estimates(flow.loops.size());
  std::vector<Work> least(flow.blocks.size());
  for (size_t i = 0; i < estimates.size(); ++i)
    estimates[i] = EstimateLoop(code, flow, static_cast<int>(i), least);
  return estimates;
}

std::optional<int> MainLoop(const Code& code, const ControlFlow& flow) {
  constexpr double kAssumedTrips = 8;
  if (flow.loops.empty()) return std::nullopt;
  std::vector<std::pair<double, double>> scores(flow.loops.size());
  std::vector<bool> retries(flow.loops.size());
  for (size_t i = 0; i < retries.size(); ++i) retries[i] = IsRetryLoop(code, flow, flow.loops[i]);
  for (const Block& block : flow.blocks) {
    if (!block.loop) continue;
    const double weight =
        retries[*block.loop] ? 0 : std::pow(kAssumedTrips, flow.loops[*block.loop].depth);
    auto& [matrix_work, instructions] = scores[*block.loop];
    instructions += weight * (block.end - block.begin);
    for (int i = block.begin; i < block.end; ++i) {
      if (code[i].opcode->kind == kMatrix)
        matrix_work += weight * static_cast<double>(MatrixFlops(code[i], code.wave_size()));
    }
  }
  return std::ranges::max_element(scores) - scores.begin();
}

}  // namespace kw

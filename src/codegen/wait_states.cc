// Inserts the wait states that the hardware leaves to software (see hardware/amd_hazards.h). An
// instruction is one wait state, and `s_nop N` is N + 1.
//
// For each instruction, walk back along every path that leads to it, and count the wait states that
// go by. An earlier instruction that it depends on asks for some number. What is missing on the
// worst path becomes s_nop:
//
//   v_readfirstlane_b32 s4, v1              ; asks for 5 before a load reads s4
//   s_cmp_eq_u32 s2, 0                      ; one
//   s_cbranch_scc1 .L1                      ; two
//   ...
//   .L1:
//   s_nop 2                                 ; three are missing when the branch is taken
//   buffer_load_dword v2, v0, s[8:11], s4
//
// The figures are a little generous. CDNA 3's serve CDNA 2 too, which never needs more. A matrix
// instruction is given as long as the slowest with the same m, with f64 and the other types taken
// separately.
#include <algorithm>
#include <map>

#include "codegen/passes.h"
#include "hardware/amd_hazards.h"
#include "hardware/amd_matrix.h"
#include "support/text.h"

namespace kw::codegen {
namespace {

constexpr const AmdHazards& kHazards = kCdna3Hazards;

// Of a matrix instruction's operands, which are D, A, B and C.
constexpr int kMatrixC = 3;

// A store of more registers than this still reads its data after it has been issued.
constexpr int kNarrowStoreRegisters = 2;

bool Touches(const Instruction& instruction, const Operand& registers) {
  return std::ranges::any_of(instruction.operands,
                             [&](const Operand& own) { return own.Overlaps(registers); });
}

bool Writes(const Instruction& instruction, const Operand& registers) {
  return instruction.has_output && instruction.operands[0].Overlaps(registers);
}

bool RunsOnValu(const Instruction& instruction) {
  return instruction.unit == Unit::kVector || instruction.unit == Unit::kMatrix;
}

bool IsTranscendental(const Instruction& instruction) {
  return StartsWithAny(instruction.name,
                       {"v_exp", "v_log", "v_rcp", "v_rsq", "v_sqrt", "v_sin", "v_cos"});
}

// "op_sel" also matches op_sel_hi, and so v_fma_mix_f32 with that modifier. Its result is whole,
// but LLVM counts it among these too.
bool WritesPartOfRegister(const Instruction& instruction) {
  return StartsWithAny(instruction.name, {"v_cvt_pk_fp8", "v_cvt_pk_bf8"}) ||
         ContainsAny(instruction.modifiers, {"op_sel", "dst_sel:BYTE", "dst_sel:WORD"});
}

int WaitStatesAfterValu(const Instruction& earlier, const Instruction& later) {
  const Operand& result = earlier.operands[0];
  if (!Touches(later, result)) return 0;
  const bool writes_sgpr = result.first < kFirstVgprSlot;
  if (writes_sgpr) {
    if (later.unit == Unit::kMemory) return kHazards.valu_sgpr_to_vector_memory;
    return RunsOnValu(later) ? kHazards.valu_sgpr_to_valu : 0;
  }
  if (later.unit == Unit::kMatrix)
    return std::max(kHazards.valu_vgpr_to_matrix_input, kHazards.valu_vgpr_to_matrix_c);
  if (later.unit != Unit::kVector) return 0;
  return std::max({IsTranscendental(earlier) ? kHazards.transcendental_to_valu : 0,
                   WritesPartOfRegister(earlier) ? kHazards.partial_write_to_valu : 0,
                   later.name == "v_readfirstlane_b32" ? kHazards.valu_vgpr_to_readlane : 0});
}

int WaitStatesAfterMemory(const Instruction& earlier, const Instruction& later) {
  const Operand& data = earlier.operands[0];
  const bool is_wide_store = !earlier.has_output && data.count > kNarrowStoreRegisters;
  return is_wide_store && RunsOnValu(later) && Writes(later, data)
             ? kHazards.wide_store_to_overwrite
             : 0;
}

// What must follow one matrix instruction.
struct MatrixDelays {
  int same_c = 0;     // Before the next of a chain, whose C is exactly this one's D.
  int any_other = 0;  // Before anything else that touches its D or overwrites its C.
};

// A name that the table lacks is given the longest delays of all.
MatrixDelays DelaysOf(std::string_view name, MatrixUnit unit) {
  const AmdMatrixForm* own = FindAmdMatrixForm(unit, name);
  const auto is_double = [](const AmdMatrixForm& form) { return form.a == MatrixElement::kF64; };
  MatrixDelays delays;
  for (const AmdMatrixForm& form : AmdMatrixForms(unit)) {
    if (own != nullptr && (form.shape.m != own->shape.m || is_double(form) != is_double(*own)))
      continue;
    for (const MatrixTiming* timing : {form.timing, form.timing_with_8_bit_input}) {
      if (timing == nullptr) continue;
      const MatrixWaitStates& states = timing->wait_states;
      delays.same_c = std::max(delays.same_c, states.same_c);
      // No other figure of a form is larger than these two.
      delays.any_other = std::max({delays.any_other, states.valu_read, states.memory_read});
    }
  }
  return delays;
}

bool IsPrecededByWait(const Instruction& instruction) {
  return instruction.memory_wait != Instruction::kNoWait ||
         instruction.lds_wait != Instruction::kNoWait;
}

bool IsAtomic(const Instruction& instruction) { return Contains(instruction.name, "_atomic"); }

bool OverwritesOwnSource(const Instruction& instruction) {
  const auto is_written = [&](const Operand& source) { return Writes(instruction, source); };
  return IsAtomic(instruction) ||
         std::any_of(instruction.operands.begin() + 1, instruction.operands.end(), is_written);
}

class HazardSearch {
 public:
  HazardSearch(Program& program, const AmdFamily& family)
      : code_(program.instructions()), jumps_to_(program.label_count()) {
    for (int i = 0; i < std::ssize(code_); ++i) {
      if (code_[i].unit == Unit::kBranch) jumps_to_[code_[i].operands[0].value].push_back(i);
      if (code_[i].unit == Unit::kMatrix) NoteMatrix(code_[i], family.rates.matrix);
    }
  }

  // The wait states to put before the instruction at `position`.
  int MissingBefore(int position) const {
    const Instruction& later = code_[position];
    // Only what touches an accumulator has to look far back.
    const int reach =
        TouchesAccumulator(later) ? std::max(matrix_reach_, plain_reach_) : plain_reach_;
    return std::max(MissingOnWorstPath(later, position - 1, /*passed=*/0, reach),
                    ClauseBreakBefore(position));
  }

 private:
  void NoteMatrix(const Instruction& instruction, MatrixUnit unit) {
    for (const Operand& registers : {instruction.operands[0], instruction.operands[kMatrixC]})
      std::fill_n(is_accumulator_.begin() + registers.first, registers.count, true);
    if (matrix_delays_.contains(instruction.name)) return;
    const MatrixDelays delays = DelaysOf(instruction.name, unit);
    matrix_delays_[instruction.name] = delays;
    matrix_reach_ = std::max(matrix_reach_, delays.any_other);
  }

  bool TouchesAccumulator(const Instruction& instruction) const {
    return std::ranges::any_of(instruction.operands, [&](const Operand& operand) {
      const auto first = is_accumulator_.begin() + operand.first;
      return std::find(first, first + operand.count, true) != first + operand.count;
    });
  }

  int WaitStatesAfterMatrix(const Instruction& earlier, const Instruction& later) const {
    const Operand& result = earlier.operands[0];
    const bool is_matrix = later.unit == Unit::kMatrix;
    const bool overwrites_c = !is_matrix && Writes(later, earlier.operands[kMatrixC]);
    if (!overwrites_c && !Touches(later, result)) return 0;
    const Operand& later_c = later.operands[kMatrixC];
    const bool is_chained =
        is_matrix && later_c.first == result.first && later_c.count == result.count;
    const MatrixDelays& delays = matrix_delays_.at(earlier.name);
    return is_chained ? delays.same_c : delays.any_other;
  }

  int WaitStatesBetween(const Instruction& earlier, const Instruction& later) const {
    switch (earlier.unit) {
      case Unit::kVector:
        return WaitStatesAfterValu(earlier, later);
      case Unit::kMatrix:
        return WaitStatesAfterMatrix(earlier, later);
      case Unit::kMemory:
        return WaitStatesAfterMemory(earlier, later);
      default:
        return 0;
    }
  }

  // Over the paths that end at `position`, after which `passed` wait states go by before `later`.
  // Nothing asks for more than `reach`, which also ends the walk round a loop. Code that a back
  // edge comes from has no s_nop yet, which can only make the result larger.
  int MissingOnWorstPath(const Instruction& later, int position, int passed, int reach) const {
    int missing = 0;
    for (; position >= 0 && passed < reach; --position) {
      const Instruction& earlier = code_[position];
      if (earlier.unit == Unit::kLabel) {
        for (const int jump : jumps_to_[earlier.operands[0].value])
          missing = std::max(missing, MissingOnWorstPath(later, jump, passed, reach));
        if (position > 0 && !code_[position - 1].falls_through()) break;
        continue;
      }
      missing = std::max(missing, WaitStatesBetween(earlier, later) - passed);
      // The s_nop of `earlier` stands before it, so it counts only for what is earlier still.
      passed += 1 + earlier.wait_states;
    }
    return missing;
  }

  // A clause is a run of scalar, or of vector, memory instructions. After a page fault all of it
  // starts again, so its sources must be intact. An s_nop therefore has to end the clause:
  //
  //   - before a load into a register that an earlier member names;
  //   - before a store that follows a load, since it may change what the load would read again
  //     (a load may follow a store, which a replay only repeats);
  //   - between two loads, if either is an atomic or overwrites its own source.
  //
  // A label does not end a clause, since it is no instruction:
  //
  //   s_load_dword s35, s[2:3], 0
  //   .L20:
  //   s_nop 0                               ; or a replay would read through the new s[2:3]
  //   s_load_dwordx2 s[2:3], s[0:1], 24
  int ClauseBreakBefore(int position) const {
    const Instruction& later = code_[position];
    if (later.unit != Unit::kMemory && later.unit != Unit::kScalarMemory) return 0;
    const int clause_break =
        later.unit == Unit::kMemory ? kHazards.vector_clause_break : kHazards.scalar_clause_break;
    const bool cannot_follow_load = !later.has_output || OverwritesOwnSource(later);
    bool is_same_clause = !IsPrecededByWait(later);
    for (int i = position - 1; i >= 0; --i) {
      const Instruction& earlier = code_[i];
      if (earlier.unit == Unit::kLabel) continue;
      if (earlier.unit != later.unit) break;
      // This is generous: it holds even where a wait has ended the clause in between.
      if (later.has_output && Touches(earlier, later.operands[0])) return clause_break;
      const bool follows_load = is_same_clause && earlier.has_output;
      if (follows_load && (cannot_follow_load || OverwritesOwnSource(earlier))) return clause_break;
      if (IsPrecededByWait(earlier) || earlier.wait_states > 0) is_same_clause = false;
    }
    return 0;
  }

  const std::vector<Instruction>& code_;
  std::vector<std::vector<int>> jumps_to_;  // For each label, the positions of its branches.
  std::array<bool, kSlotCount> is_accumulator_{};
  std::map<std::string_view, MatrixDelays> matrix_delays_;  // By name.
  int matrix_reach_ = 0;
  int plain_reach_ = kHazards.valu_sgpr_to_vector_memory;  // The longest of kHazards.
};

}  // namespace

void InsertWaitStates(Program& program, const AmdFamily& family) {
  std::vector<Instruction>& code = program.instructions();
  const HazardSearch search(program, family);
  for (int i = 0; i < std::ssize(code); ++i) {
    // Unit lists labels, branches, barriers, control instructions and the scalar ALU first, and
    // this leaves those out. Scalar memory, the vector and matrix units, memory and LDS remain.
    const bool can_meet_hazard = code[i].unit >= Unit::kScalarMemory;
    if (can_meet_hazard) code[i].wait_states = static_cast<int8_t>(search.MissingBefore(i));
  }
}

}  // namespace kw::codegen

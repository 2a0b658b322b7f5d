// What an AMD mnemonic means. LLVM's opcode numbers and flags are private to its backend and change
// between releases, while mnemonics are documented and stable, so everything here goes by name.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "flow/routine.h"
#include "hardware/amd_counters.h"
#include "hardware/amd_targets.h"
#include "model/instruction_mix.h"

namespace kw {

struct AmdMatrixForm;

using flow::Control;

// The scalar operations that we follow, for execution masks and long jumps.
enum class ScalarOp : uint8_t {
  kOther,
  kMove,
  kAnd,
  kAndNot,
  kOr,
  kXor,
  kAdd,
  kSubtract,
  kAbsolute,
  kGetPc,
  kAddPc,
  kSetVgprMsb,
};

// Which 16 bits of its destination an instruction writes. For the last two, op_sel decides.
enum class HalfWrite : uint8_t { kNever, kLow, kHigh, kLowOrHigh, kWholeOrHigh };

struct Opcode {
  std::string mnemonic;
  InstructionClass kind = InstructionClass::kOther;
  Control control = Control::kNone;
  ScalarOp scalar_op = ScalarOp::kOther;
  HalfWrite half_write = HalfWrite::kNever;
  uint8_t bytes_per_lane = 0;                  // Of a memory access; 0 if unknown.
  std::optional<AmdMemoryKind> memory_kind;    // Empty unless a wait counter counts it.
  const AmdMatrixForm* matrix_form = nullptr;  // Null unless it is one of the matrix unit's.

  bool is_undecoded : 1 = false;
  bool is_fma : 1 = false;
  bool is_packed : 1 = false;
  bool is_transcendental : 1 = false;
  bool is_double : 1 = false;         // A 64-bit add, multiply or multiply-add.
  bool is_lane_exchange : 1 = false;  // Uses the LDS hardware, but none of its memory.
  bool is_retry : 1 = false;  // A compare-and-swap or a sleep, which mark a loop that polls.
  bool is_accumulator_move : 1 = false;
  bool is_store : 1 = false;
  bool is_buffer : 1 = false;
  bool is_barrier_half : 1 = false;  // Part of a split barrier, other than its wait.
  bool saves_exec : 1 = false;       // s_*_saveexec
  bool narrows_exec : 1 = false;     // v_cmpx_*
  bool indexes_registers : 1 = false;
  bool reads_lane : 1 = false;          // v_readlane, from one lane of a VGPR to an SGPR.
  bool writes_lane : 1 = false;         // v_writelane, the other way.
  bool reads_destination : 1 = false;   // As v_fmac and s_mulk do.
  bool merges_destination : 1 = false;  // Leaves some bits or lanes of it as they were.
};

// A dual-issue pair is given as "v_dual_a :: v_dual_b".
Opcode DescribeOpcode(std::string_view mnemonic, MatrixUnit matrix_unit);

}  // namespace kw

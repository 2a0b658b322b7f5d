// An instruction, ready to run. LLVM decodes and prints it, and we read that text: the assembly
// syntax is public and stable, while the order of LLVM's own operands is neither.
//
// From `v_add_co_u32_e32 v2, vcc, 4, v1`, the mnemonic selects `run`, which loops over the lanes,
// and `function`, which computes one lane. The rest of the text gives four `arguments`, of which
// the first two are `outputs`.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "hardware/amd_counters.h"
#include "hardware/amd_matrix.h"
#include "isa/amd/instruction.h"
#include "support/result.h"

namespace kw::cdna {

class Wave;

inline constexpr int kLanes = 64;

// The special registers are numbered among the scalar ones, as in an instruction's encoding.
inline constexpr int kFlatScratchLow = 102;
inline constexpr int kVccLow = 106;
inline constexpr int kM0 = 124;
inline constexpr int kExecLow = 126;
inline constexpr int kScalarRegisters = 128;

// The upper halves of the flat addresses that lead to LDS and to scratch.
inline constexpr uint64_t kSharedAperture = 0x7000;
inline constexpr uint64_t kPrivateAperture = 0x7001;

// The part of a register that an SDWA instruction reads or writes.
enum class SdwaSelect : uint8_t { kByte0, kByte1, kByte2, kByte3, kWord0, kWord1, kDword };

struct Argument {
  enum class Kind : uint8_t { kOff, kVgpr, kAgpr, kScalar, kConstant, kScc };

  bool is_vector() const { return kind == Kind::kVgpr || kind == Kind::kAgpr; }

  // Of its register number `i`, as in "v7".
  std::string RegisterName(int i) const;

  Kind kind = Kind::kOff;
  uint8_t first = 0;
  uint8_t count = 0;  // Of registers.
  bool is_negated = false;
  bool is_absolute = false;
  bool is_sign_extended = false;
  SdwaSelect part = SdwaSelect::kDword;
  uint64_t constant = 0;
};

// The arguments of a matrix instruction, for D = A * B + C.
enum MatrixArgument : uint8_t { kMatrixD, kMatrixA, kMatrixB, kMatrixC };

// What one lane, or the scalar unit, computes from.
struct Inputs {
  uint64_t a = 0, b = 0, c = 0;  // The sources, in order.
  uint64_t old = 0;              // The destination's value.
  bool flag = false;             // In and out: a carry, a condition or SCC.
};
using Function = uint64_t (*)(Inputs&);

enum class Unit : uint8_t { kScalar, kVector, kMatrix, kMemory };

// What a scalar instruction does besides writing its function's result.
enum class ScalarForm : uint8_t {
  kPlain,          // SCC is the function's `flag`.
  kTestsResult,    // SCC says whether the result is not 0.
  kShortConstant,  // As kPlain, and the source is a signed 16-bit constant.
  kSavesExec,      // `b` is EXEC, which gets the result. The destination gets the old EXEC.
};

// What a vector instruction's function is given, and gives, besides its sources and result.
enum class VectorForm : uint8_t {
  kPlain,
  kTakesMask,  // `flag` is the lane's bit of the last argument.
  kGivesMask,  // `flag` becomes the lane's bit of the second argument.
  kTakesAndGivesMask,
  kTakesLaneNumber,  // As `c`.
  kTakesOpSel,       // As `c`. The function applies it itself.
};

// How a memory instruction moves data.
struct Transfer {
  uint8_t bytes = 4;
  bool is_signed = false;
  bool is_half = false;  // Of a register: d16.
  bool is_high = false;
  bool is_store = false;
  uint16_t pair_stride = 0;  // Of ds_read2 and ds_write2: the bytes in one unit of their offsets.
};

// What the text says after the arguments, by the assembler's names.
struct Modifiers {
  int32_t offset = 0;  // Or offset0.
  int32_t offset1 = 0;
  bool offen = false;
  bool idxen = false;
  bool lds = false;      // A buffer load goes to LDS, and to no register.
  bool returns = false;  // glc or sc0, with which an atomic gives the old value.
  bool clamp = false;
  bool preserves_unused = false;  // dst_unused:UNUSED_PRESERVE
  // These have a bit for each source, and then one for the destination.
  uint8_t op_sel = 0;
  std::optional<uint8_t> op_sel_hi;
  uint8_t neg_lo = 0;
  uint8_t neg_hi = 0;
  uint8_t gpr_idx = 0;  // Of s_set_gpr_idx_on.
};

struct Operation {
  using Runner = void (*)(Wave&, const Operation&);

  bool is_atomic() const { return unit == Unit::kMemory && function != nullptr; }

  Runner run = nullptr;
  Function function = nullptr;
  Unit unit = Unit::kScalar;
  uint8_t size_bytes = 4;
  uint8_t argument_count = 0;
  uint8_t outputs = 1;  // The first arguments, which are written.
  uint8_t source_bits = 32;
  bool is_sdwa = false;
  ScalarForm scalar_form = ScalarForm::kPlain;
  VectorForm vector_form = VectorForm::kPlain;
  uint8_t true_outcomes = 0;  // Of a comparison: it holds if `function` gives one of these bits.
  std::array<Argument, 5> arguments;
  Modifiers modifiers;
  Transfer transfer;
  const AmdCounting* counting = nullptr;  // Null if it raises no wait counter.
  const AmdMatrixForm* matrix = nullptr;
  const MatrixTiming* matrix_timing = nullptr;
  Instruction decoded;
  std::string text;
};

// Fails, with the reason, for what is not emulated.
Result<Operation> Prepare(const Instruction& instruction, std::string text,
                          const AmdFamily& family);

// Each sets `run` and the rest, and returns true, if `mnemonic` is one of its own.
bool BindScalar(std::string_view mnemonic, Operation& operation);
bool BindVector(std::string_view mnemonic, Operation& operation);
bool BindMemory(std::string_view mnemonic, Operation& operation);
bool BindMatrix(std::string_view mnemonic, MatrixUnit unit, Operation& operation);

// From the end of a mnemonic, such as "lt_u32". Sets `function` and `true_outcomes`.
bool BindComparison(std::string_view condition_and_type, Operation& operation);

}  // namespace kw::cdna

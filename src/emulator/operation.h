// An instruction, ready to run. LLVM decodes and prints it, and we read that text: the assembly
// syntax is public and stable, while the order of LLVM's own operands is neither.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "isa/amd/instruction.h"
#include "support/result.h"

namespace kw::emulator {

class Wave;

inline constexpr int kLanes = 64;
inline constexpr int kVccLow = 106;
inline constexpr int kM0 = 124;
inline constexpr int kExecLow = 126;

// The upper halves of the flat addresses that lead to LDS and to scratch.
inline constexpr uint64_t kSharedAperture = 0x7000;
inline constexpr uint64_t kPrivateAperture = 0x7001;

struct Argument {
  enum class Kind : uint8_t { kOff, kVgpr, kAgpr, kScalar, kConstant, kScc };

  bool is_vector() const { return kind == Kind::kVgpr || kind == Kind::kAgpr; }

  Kind kind = Kind::kOff;
  uint8_t first = 0;
  uint8_t count = 0;
  bool is_negated = false;
  bool is_absolute = false;
  bool is_sign_extended = false;
  uint8_t part = 6;  // SDWA's selector: bytes 0 to 3, words 4 and 5, or all.
  uint64_t constant = 0;
};

// What one lane, or the scalar unit, computes from.
struct Inputs {
  uint64_t a = 0, b = 0, c = 0;
  uint64_t old = 0;   // The destination's value.
  bool flag = false;  // In and out: a carry, a condition or SCC.
};
using Function = uint64_t (*)(Inputs&);

enum class Unit : uint8_t { kScalar, kVector, kMatrix, kScalarMemory, kVectorMemory, kLds };

// How a memory instruction moves data.
struct Transfer {
  uint8_t bytes = 4;
  bool is_signed = false;
  bool is_half = false;  // Of a register: d16.
  bool is_high = false;
  bool is_store = false;
  uint16_t pair_stride = 0;  // Of ds_read2 and ds_write2.
};

// What a matrix instruction multiplies, and the wait states that must follow it.
struct MatrixForm {
  enum class Element : uint8_t { kF32, kXf32, kF16, kBf16, kFp8, kBf8, kI8, kF64 };
  struct Place {
    int lane, item;  // `item` counts elements through the lane's registers.
  };

  Place InputPlace(int block, int outer, int inner) const;
  Place OutputPlace(int block, int row, int column) const;

  int size = 0;  // M and N.
  int depth = 0;
  int blocks = 1;
  Element a = Element::kF32, b = Element::kF32;
  int passes = 0;
  int before_use = 0, before_store = 0, before_same_sum = 0, before_other_sum = 0,
      before_overwrite = 0;
};

struct Operation {
  void (*run)(Wave&, const Operation&) = nullptr;
  Function function = nullptr;
  Unit unit = Unit::kScalar;
  uint8_t size_bytes = 4;
  uint8_t count = 0;
  uint8_t outputs = 1;  // The first arguments, which are written.
  uint8_t source_bits = 32;
  uint8_t detail = 0;  // For its `run` to interpret.
  std::array<Argument, 5> arguments;

  int32_t offset = 0, second_offset = 0;
  bool has_offen = false, has_idxen = false, goes_to_lds = false, returns = false, clamps = false,
       is_sdwa = false, preserves = false;
  uint8_t select = 0, negate_low = 0, negate_high = 0;  // A bit for each source.
  std::optional<uint8_t> select_high;
  Transfer transfer;
  MatrixForm matrix;
  Instruction decoded;
  std::string text;
};

// Fails, with the reason, for what is not emulated.
Result<Operation> Prepare(const Instruction& instruction, std::string text,
                          std::string_view architecture);

// Each family sets `run` and the rest if `mnemonic` is one of its own.
bool BindScalar(std::string_view mnemonic, Operation& operation);
bool BindVector(std::string_view mnemonic, Operation& operation);
bool BindMemory(std::string_view mnemonic, Operation& operation);
bool BindMatrix(std::string_view mnemonic, std::string_view architecture, Operation& operation);

}  // namespace kw::emulator

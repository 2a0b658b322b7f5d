// SPIR-V's two forms, binary and text, as one sequence of instructions. The numbers are those of
// Khronos's SPIR-V specification.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "support/result.h"

namespace kw::spirv {

inline constexpr std::string_view kMagic = "\x03\x02\x23\x07";

// The opcodes that we read.
enum class Op : uint16_t {
  kOther = 0,
  kEntryPoint = 15,
  kExecutionMode = 16,
  kTypeInt = 21,
  kTypeFloat = 22,
  kTypeVector = 23,
  kTypeArray = 28,
  kTypeStruct = 30,
  kTypePointer = 32,
  kConstant = 43,
  kConstantComposite = 44,
  kSpecConstantComposite = 51,
  kSpecConstantOp = 52,
  kFunction = 54,
  kFunctionEnd = 56,
  kFunctionCall = 57,
  kVariable = 59,
  kDecorate = 71,
  kConstantFunctionPointer = 5600,
};

inline constexpr uint32_t kKernelModel = 6;
inline constexpr uint32_t kWorkgroupStorage = 4;
inline constexpr uint32_t kLocalSizeMode = 17;
inline constexpr uint32_t kMaxWorkgroupSizeMode = 5893;
inline constexpr uint32_t kPackedDecoration = 10;
inline constexpr uint32_t kLinkageDecoration = 41;
inline constexpr uint32_t kAlignmentDecoration = 44;

struct Instruction {
  Op op = Op::kOther;
  std::vector<uint32_t> operands;  // In the binary form's order, up to the name if there is one.
  std::string name;                // Of an entry point, or in a linkage decoration.

  // Of an instruction that computes something, the operands that are ids and not literal numbers.
  std::vector<uint32_t> ids;

  // Zero, which is no id, if the instruction is too short.
  uint32_t operand(size_t index) const { return index < operands.size() ? operands[index] : 0; }
};

using Visitor = std::function<void(const Instruction&)>;

// Each visits the instructions that lie before any fault.
Status ParseBinary(std::string_view bytes, const Visitor& visit);
Status ParseText(std::string_view text, const Visitor& visit);

}  // namespace kw::spirv

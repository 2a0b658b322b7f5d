#include "kernels/ir/spirv_syntax.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "support/bytes.h"
#include "support/text.h"

namespace kw::spirv {
namespace {

constexpr size_t kWordBytes = 4;

// A range of an instruction's operands.
struct Literals {
  size_t first = 0;
  size_t end = SIZE_MAX;
};

// The binary form does not mark ids, and an alignment of 16 must not be taken for the variable %16.
// These are the instructions of a kernel that have literal operands, by opcode.
Literals LiteralsOf(uint32_t opcode) {
  static const std::map<uint32_t, Literals> kLiterals{
      {8, {.first = 1}},             // OpLine
      {12, {.first = 3, .end = 4}},  // OpExtInst
      {52, {.first = 2, .end = 3}},  // OpSpecConstantOp
      {54, {.first = 2, .end = 3}},  // OpFunction
      {59, {.first = 2, .end = 3}},  // OpVariable
      {61, {.first = 3}},            // OpLoad
      {62, {.first = 2}},            // OpStore
      {63, {.first = 2}},            // OpCopyMemory
      {64, {.first = 3}},            // OpCopyMemorySized
      {79, {.first = 4}},            // OpVectorShuffle
      {81, {.first = 3}},            // OpCompositeExtract
      {82, {.first = 4}},            // OpCompositeInsert
      {123, {.first = 3}},           // OpGenericCastToPtrExplicit
      {246, {.first = 2}},           // OpLoopMerge
      {247, {.first = 1}},           // OpSelectionMerge
      {250, {.first = 3}},           // OpBranchConditional
      {251, {.first = 2}},           // OpSwitch, whose later ids are only labels
      {256, {.first = 1}},           // OpLifetimeStart
      {257, {.first = 1}},           // OpLifetimeStop
      {5887, {.first = 0}},          // OpLoopControlINTEL
  };
  const auto found = kLiterals.find(opcode);
  return found == kLiterals.end() ? Literals{.end = 0} : found->second;
}

// In both instructions that have one, the name follows two other operands.
constexpr size_t kOperandsBeforeName = 2;
bool HasName(const Instruction& instruction) {
  return instruction.op == Op::kEntryPoint ||
         (instruction.op == Op::kDecorate && instruction.operand(1) == kLinkageDecoration);
}

void Decode(uint32_t opcode, std::string_view operands, Instruction& instruction) {
  instruction.op = static_cast<Op>(opcode);
  instruction.operands.clear();
  instruction.ids.clear();
  instruction.name.clear();
  const Literals literals = LiteralsOf(opcode);
  for (size_t i = 0; kWordBytes * i < operands.size(); ++i) {
    if (i == kOperandsBeforeName && HasName(instruction)) {
      const std::string_view padded = operands.substr(kWordBytes * i);
      instruction.name = padded.substr(0, padded.find('\0'));
      return;
    }
    uint32_t word = 0;
    std::memcpy(&word, &operands[kWordBytes * i], sizeof(word));
    instruction.operands.push_back(word);
    if (i < literals.first || i >= literals.end) instruction.ids.push_back(word);
  }
}

Op OpNamed(std::string_view name) {
  static const std::map<std::string_view, Op> kOps{
      {"OpEntryPoint", Op::kEntryPoint},
      {"OpExecutionMode", Op::kExecutionMode},
      {"OpTypeInt", Op::kTypeInt},
      {"OpTypeFloat", Op::kTypeFloat},
      {"OpTypeVector", Op::kTypeVector},
      {"OpTypeArray", Op::kTypeArray},
      {"OpTypeStruct", Op::kTypeStruct},
      {"OpTypePointer", Op::kTypePointer},
      {"OpConstant", Op::kConstant},
      {"OpConstantComposite", Op::kConstantComposite},
      {"OpSpecConstantComposite", Op::kSpecConstantComposite},
      {"OpSpecConstantOp", Op::kSpecConstantOp},
      {"OpFunction", Op::kFunction},
      {"OpFunctionEnd", Op::kFunctionEnd},
      {"OpFunctionCall", Op::kFunctionCall},
      {"OpVariable", Op::kVariable},
      {"OpDecorate", Op::kDecorate},
      {"OpConstantFunctionPointerINTEL", Op::kConstantFunctionPointer}};
  const auto found = kOps.find(name);
  return found == kOps.end() ? Op::kOther : found->second;
}

// Zero for the words that we have no use for.
uint64_t LiteralValue(std::string_view word) {
  static const std::map<std::string_view, uint64_t> kNamed{
      {"Kernel", kKernelModel},
      {"Workgroup", kWorkgroupStorage},
      {"LocalSize", kLocalSizeMode},
      {"MaxWorkgroupSizeINTEL", kMaxWorkgroupSizeMode},
      {"CPacked", kPackedDecoration},
      {"LinkageAttributes", kLinkageDecoration},
      {"Alignment", kAlignmentDecoration},
      {"18446744073709551615", UINT64_MAX}};  // ParseInteger stops at half of this.
  const auto found = kNamed.find(word);
  return found == kNamed.end() ? ParseInteger(word).value_or(0) : found->second;
}

// `text` follows an opening quote.
std::string Unquoted(std::string_view text) {
  std::string contents;
  for (size_t i = 0; i < text.size() && text[i] != '"'; ++i) {
    if (text[i] == '\\' && i + 1 < text.size()) ++i;
    contents += text[i];
  }
  return contents;
}

// Reads lines such as "%16 = OpTypeArray %12 %15". An id may also be a name, as in %tile.
class LineParser {
 public:
  Result<Instruction> Parse(std::string_view line) {
    std::string_view result;
    if (line.starts_with('%')) {
      result = TakeWord(line);
      if (TakeWord(line) != "=") return Fail("expected '=' after {}", result);
    }
    const std::string_view opcode = TakeWord(line);
    if (!opcode.starts_with("Op")) return Fail("expected a SPIR-V instruction");
    Instruction instruction{.op = OpNamed(opcode), .name = Unquoted(After(line, "\""))};
    std::string_view operands = Before(Before(line, "\""), ";");
    while (!Trim(operands).empty()) AddOperand(TakeWord(operands), instruction);
    if (!result.empty()) {
      // The binary form has a value's type before its id. A type has no type.
      const bool has_type = !opcode.starts_with("OpType") && !instruction.operands.empty();
      instruction.operands.insert(instruction.operands.begin() + (has_type ? 1 : 0), IdOf(result));
    }
    return instruction;
  }

 private:
  uint32_t IdOf(std::string_view name) {
    return ids_.try_emplace(name, ids_.size() + 1).first->second;
  }

  void AddOperand(std::string_view word, Instruction& instruction) {
    if (word.starts_with('%')) {
      instruction.operands.push_back(IdOf(word));
      instruction.ids.push_back(instruction.operands.back());
      return;
    }
    const uint64_t value = LiteralValue(word);
    instruction.operands.push_back(static_cast<uint32_t>(value));
    if (instruction.op == Op::kConstant) instruction.operands.push_back(value >> 32);
  }

  std::map<std::string_view, uint32_t> ids_;
};

}  // namespace

Status ParseBinary(std::string_view bytes, const Visitor& visit) {
  constexpr uint64_t kHeaderBytes = 20;
  ByteReader reader(bytes);
  KW_CHECK(reader.Take(kHeaderBytes, "the SPIR-V header"));
  Instruction instruction;
  while (!reader.AtEnd()) {
    const uint64_t start = reader.offset();
    KW_TRY(const auto opcode, reader.Read<uint16_t>("a SPIR-V instruction"));
    KW_TRY(const uint64_t words, reader.Read<uint16_t>("a SPIR-V instruction"));
    if (words == 0)
      return Fail("corrupt: the SPIR-V instruction at offset {:#x} has no length", start);
    KW_TRY(const auto operands,
           reader.Take(kWordBytes * (words - 1), "a SPIR-V instruction's operands"));
    Decode(opcode, operands, instruction);
    visit(instruction);
  }
  return {};
}

Status ParseText(std::string_view text, const Visitor& visit) {
  LineParser parser;
  for (int64_t number = 1; !text.empty(); ++number) {
    const std::string_view line = Trim(TakeLine(text));
    // Clang may end the text with .addrsig, and a text bundle's markers start with #.
    if (line.empty() || StartsWithAny(line, {";", "#", "."})) continue;
    const Result<Instruction> instruction = parser.Parse(line);
    constexpr size_t kShownBytes = 120;
    if (!instruction)
      return Fail("line {}: {}: {}", number, instruction.error().message,
                  line.substr(0, kShownBytes));
    visit(*instruction);
  }
  return {};
}

}  // namespace kw::spirv

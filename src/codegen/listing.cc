#include "codegen/listing.h"

#include <algorithm>
#include <charconv>
#include <cstring>

namespace kw::codegen {

Listing::Listing(Program& program) : label_addresses_(program.label_count()) {
  text_.reserve(40 * program.instructions().size());
  for (const Instruction& instruction : program.instructions()) Add(instruction);
}

void Listing::Append(std::string_view prefix, int64_t number) {
  std::array<char, 24> digits;
  text_.append(prefix).append(digits.data(),
                              std::to_chars(digits.begin(), digits.end(), number).ptr);
}

void Listing::Append(const Operand& operand) {
  using enum Operand::Kind;
  if (operand.is_allocated_kind()) {
    const bool is_scalar = operand.kind == kSgpr;
    const int first =
        operand.first - (is_scalar ? 0 : (operand.kind == kVgpr ? kFirstVgprSlot : kFirstAgprSlot));
    text_ += is_scalar ? 's' : (operand.kind == kVgpr ? 'v' : 'a');
    Append(operand.count > 1 ? "[" : "", first);
    if (operand.count > 1) Append(":", first + operand.count - 1);
    if (operand.count > 1) text_ += ']';
  } else if (operand.kind == kVcc || operand.kind == kExec) {
    text_ += operand.kind == kVcc ? "vcc" : "exec";
  } else if (operand.value >= INT16_MIN && operand.value <= UINT16_MAX) {
    Append("", operand.kind == kLabel ? 0 : operand.value);
  } else {
    text_ += Format("{:#x}", static_cast<uint32_t>(operand.value));
  }
}

void Listing::EndLine(int size_bytes, int label) {
  lines_.push_back({text_.size(), size_bytes_, size_bytes, label});
  size_bytes_ += size_bytes;
}

void Listing::Add(const Instruction& instruction) {
  constexpr int kLongestNop = 8;
  if (instruction.unit == Unit::kLabel) {
    label_addresses_[instruction.operands[0].value] = size_bytes_;
    return EndLine(0, instruction.operands[0].value);
  }
  if (std::min(instruction.memory_wait, instruction.lds_wait) != Instruction::kNoWait) {
    text_ += "s_waitcnt";
    for (const auto& [counter, count] :
         {std::pair{" vmcnt(", instruction.memory_wait}, {" lgkmcnt(", instruction.lds_wait}}) {
      if (count == Instruction::kNoWait) continue;
      Append(counter, count);
      text_ += ')';
    }
    EndLine(4);
  }
  for (int idle = static_cast<uint8_t>(instruction.wait_states); idle > 0; idle -= kLongestNop) {
    Append("s_nop ", std::min(idle, kLongestNop) - 1);
    EndLine(4);
  }
  text_ += instruction.name;
  for (size_t i = 0; i < instruction.operands.size() && instruction.operands[i]; ++i) {
    text_ += i == 0 ? " " : ", ";
    Append(instruction.operands[i]);
  }
  if (instruction.unit == Unit::kMemory) text_ += " offen";
  if (instruction.offset != 0) Append(" offset:", instruction.offset);
  if (!instruction.modifiers.empty()) text_.append(" ").append(instruction.modifiers);
  EndLine(instruction.SizeBytes(),
          instruction.unit == Unit::kBranch ? instruction.operands[0].value : -1);
}

std::string_view Listing::TextOf(size_t line) const {
  const size_t start = line == 0 ? 0 : lines_[line - 1].end;
  return std::string_view(text_).substr(start, lines_[line].end - start);
}

Result<std::string> Listing::Encode(Encoder& encoder) const {
  std::vector<std::string_view> texts;
  for (size_t i = 0; i < lines_.size(); ++i) {
    if (lines_[i].size_bytes > 0) texts.push_back(TextOf(i));
  }
  KW_TRY(const std::vector<Encoding> encodings, encoder.Encode(texts));
  std::string code;
  size_t next = 0;
  for (const Line& line : lines_) {
    if (line.size_bytes == 0) continue;
    const Encoding& encoding = encodings[next++];
    if (encoding.size != line.size_bytes)
      return Fail("`{}` was predicted to take {} bytes, and takes {}", texts[next - 1],
                  line.size_bytes, encoding.size);
    code.append(encoding.bytes.data(), encoding.size);
    if (line.label < 0) continue;
    const int words = (label_addresses_[line.label] - line.address - line.size_bytes) / 4;
    if (words < INT16_MIN || words > INT16_MAX) return Fail("it is too long for its branches");
    std::memcpy(&code[line.address], &words, sizeof(int16_t));
  }
  return code;
}

std::string Listing::Text() const {
  std::string text;
  for (size_t i = 0; i < lines_.size(); ++i) {
    const std::string_view own = TextOf(i);
    if (lines_[i].size_bytes == 0)
      text += Format(".L{}:\n", lines_[i].label);
    else if (lines_[i].label >= 0)
      text += Format("  {}.L{}\n", own.substr(0, own.size() - 1), lines_[i].label);
    else
      text += Format("  {}\n", own);
  }
  return text;
}

}  // namespace kw::codegen

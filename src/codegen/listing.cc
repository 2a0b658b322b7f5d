#include "codegen/listing.h"

#include <algorithm>
#include <charconv>
#include <cstring>

namespace kw::codegen {

Listing::Listing(const Program& program) : label_addresses_(program.label_count()) {
  constexpr size_t kUsualLineLength = 40;
  text_.reserve(kUsualLineLength * program.instructions().size());
  for (const Instruction& instruction : program.instructions()) {
    if (instruction.unit == Unit::kLabel) {
      AddLabel(instruction.label());
      continue;
    }
    AddWait(instruction);
    AddNops(static_cast<uint8_t>(instruction.wait_states));
    AddInstruction(instruction);
  }
}

void Listing::AddLabel(int label) {
  label_addresses_[label] = size_bytes_;
  EndLine(/*size_bytes=*/0, label);
}

void Listing::AddWait(const Instruction& instruction) {
  const bool waits_for_memory = instruction.memory_wait != Instruction::kNoWait;
  const bool waits_for_lds = instruction.lds_wait != Instruction::kNoWait;
  if (!waits_for_memory && !waits_for_lds) return;
  const auto append_counter = [&](std::string_view opening, int8_t count) {
    text_ += opening;
    AppendNumber(count);
    text_ += ')';
  };
  text_ += "s_waitcnt";
  if (waits_for_memory) append_counter(" vmcnt(", instruction.memory_wait);
  if (waits_for_lds) append_counter(" lgkmcnt(", instruction.lds_wait);
  EndLine(kWordBytes);
}

// `s_nop N` gives N + 1 wait states.
void Listing::AddNops(int wait_states) {
  constexpr int kMostPerNop = 8;
  for (int missing = wait_states; missing > 0; missing -= kMostPerNop) {
    text_ += "s_nop ";
    AppendNumber(std::min(missing, kMostPerNop) - 1);
    EndLine(kWordBytes);
  }
}

void Listing::AddInstruction(const Instruction& instruction) {
  text_ += instruction.name;
  std::string_view separator = " ";
  for (const Operand& operand : instruction.operands) {
    if (!operand) break;
    text_ += separator;
    AppendOperand(operand);
    separator = ", ";
  }
  // Each of our buffer accesses takes its offset from a VGPR.
  if (instruction.unit == Unit::kMemory) text_ += " offen";
  if (instruction.offset != 0) {
    text_ += " offset:";
    AppendNumber(instruction.offset);
  }
  if (!instruction.modifiers.empty()) text_.append(" ").append(instruction.modifiers);
  const bool is_branch = instruction.unit == Unit::kBranch;
  EndLine(instruction.SizeBytes(), is_branch ? instruction.label() : kNoLabel);
}

void Listing::AppendOperand(const Operand& operand) {
  using enum Operand::Kind;
  switch (operand.kind) {
    case kSgpr:
      return AppendRegisters('s', operand.first, operand.count);
    case kVgpr:
      return AppendRegisters('v', operand.first - kFirstVgprSlot, operand.count);
    case kAgpr:
      return AppendRegisters('a', operand.first - kFirstAgprSlot, operand.count);
    case kConstant:
      return AppendConstant(operand.value);
    case kVcc:
      text_ += "vcc";
      return;
    case kExec:
      text_ += "exec";
      return;
    case kLabel:
      text_ += '0';
      return;
    case kNone:
      return;
  }
}

// As in "v4" and "v[4:7]".
void Listing::AppendRegisters(char letter, int first, int count) {
  text_ += letter;
  if (count <= 1) return AppendNumber(first);
  text_ += '[';
  AppendNumber(first);
  text_ += ':';
  AppendNumber(first + count - 1);
  text_ += ']';
}

// The large ones are masks and floats, which read better in hexadecimal.
void Listing::AppendConstant(int32_t value) {
  if (value >= INT16_MIN && value <= UINT16_MAX) return AppendNumber(value);
  text_ += Format("{:#x}", static_cast<uint32_t>(value));
}

// This is on the hot path of a build, so it does not use Format.
void Listing::AppendNumber(int64_t number) {
  std::array<char, 24> digits;  // An int64_t takes at most 20, with its sign.
  char* const end = std::to_chars(digits.begin(), digits.end(), number).ptr;
  text_.append(digits.data(), end);
}

void Listing::EndLine(int size_bytes, int label) {
  lines_.push_back(
      {.text_end = text_.size(), .address = size_bytes_, .size_bytes = size_bytes, .label = label});
  size_bytes_ += size_bytes;
}

std::string_view Listing::TextOf(size_t line) const {
  const size_t start = line == 0 ? 0 : lines_[line - 1].text_end;
  return std::string_view(text_).substr(start, lines_[line].text_end - start);
}

// A branch's low 16 bits hold its distance in words, from the instruction after it.
Status Listing::PatchBranch(const Line& branch, std::string& code) const {
  const int next_address = branch.address + branch.size_bytes;
  const int words = (label_addresses_[branch.label] - next_address) / kWordBytes;
  if (words < INT16_MIN || words > INT16_MAX) return Fail("it is too long for its branches");
  const auto distance = static_cast<int16_t>(words);
  std::memcpy(&code[branch.address], &distance, sizeof distance);
  return {};
}

Result<std::string> Listing::Encode(Encoder& encoder) const {
  std::vector<std::string_view> texts;
  for (size_t i = 0; i < lines_.size(); ++i) {
    if (!lines_[i].is_label()) texts.push_back(TextOf(i));
  }
  KW_TRY(const std::vector<Encoding> encodings, encoder.Encode(texts));
  std::string code;
  size_t index = 0;  // In `texts` and `encodings`.
  for (const Line& line : lines_) {
    if (line.is_label()) continue;
    const Encoding& encoding = encodings[index];
    if (encoding.size != line.size_bytes)
      return Fail("`{}` was predicted to take {} bytes, and takes {}", texts[index],
                  line.size_bytes, encoding.size);
    code.append(encoding.bytes.data(), encoding.size);
    if (line.is_branch()) KW_CHECK(PatchBranch(line, code));
    ++index;
  }
  return code;
}

std::string Listing::Text() const {
  std::string text;
  for (size_t i = 0; i < lines_.size(); ++i) {
    const Line& line = lines_[i];
    std::string_view line_text = TextOf(i);
    if (line.is_label()) {
      text += Format(".L{}:\n", line.label);
    } else if (line.is_branch()) {
      line_text.remove_suffix(1);  // The 0 that stands for the label.
      text += Format("  {}.L{}\n", line_text, line.label);
    } else {
      text += Format("  {}\n", line_text);
    }
  }
  return text;
}

}  // namespace kw::codegen

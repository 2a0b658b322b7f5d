#include "emulator/cdna/operation.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <map>

#include "support/small_floats.h"
#include "support/text.h"

namespace kw::cdna {
namespace {

using Kind = Argument::Kind;

// A constant such as 1.0 takes the format of the instruction's sources, which have `bits` bits.
std::optional<uint64_t> ParseConstant(std::string_view text, int bits) {
  const char* end = text.data() + text.size();
  if (text.starts_with("0x")) {
    uint64_t literal = 0;
    if (std::from_chars(text.data() + 2, end, literal, 16).ptr == end) return literal;
  }
  if (!Contains(text, ".")) return ParseInteger(text);
  double number = 0;
  if (std::from_chars(text.data(), end, number).ptr != end) return std::nullopt;
  if (bits == 64) return std::bit_cast<uint64_t>(number);
  if (bits == 16) return EncodeFloat(static_cast<float>(number), kHalf);
  return std::bit_cast<uint32_t>(static_cast<float>(number));
}

// "vcc", "exec_hi" or "m0".
bool ReadSpecialRegister(std::string_view text, Argument& argument) {
  struct Special {
    std::string_view name;
    uint8_t first;
    uint8_t count;
  };
  constexpr auto kSpecials = std::to_array<Special>({
      {.name = "vcc", .first = kVccLow, .count = 2},
      {.name = "exec", .first = kExecLow, .count = 2},
      {.name = "flat_scratch", .first = kFlatScratchLow, .count = 2},
      {.name = "m0", .first = kM0, .count = 1},
  });
  for (const Special& special : kSpecials) {
    if (!text.starts_with(special.name)) continue;
    const std::string_view half = text.substr(special.name.size());
    if (!IsOneOf(half, {"", "_lo", "_hi"})) continue;
    argument.kind = Kind::kScalar;
    argument.first = special.first + (half == "_hi" ? 1 : 0);
    argument.count = half.empty() ? special.count : 1;
    return true;
  }
  return false;
}

std::optional<Kind> RegisterFileNamed(char letter) {
  if (letter == 's') return Kind::kScalar;
  if (letter == 'v') return Kind::kVgpr;
  if (letter == 'a') return Kind::kAgpr;
  return std::nullopt;
}

// "v7" or "s[4:7]".
bool ReadNumberedRegisters(std::string_view text, Argument& argument) {
  if (text.size() < 2) return false;
  const std::optional<Kind> file = RegisterFileNamed(text[0]);
  const bool is_range = text[1] == '[';
  if (!file || (!is_range && !IsDigit(text[1]))) return false;
  const int64_t first = LeadingInteger(text.substr(is_range ? 2 : 1)).value_or(0);
  const int64_t last = LeadingInteger(After(text, ":")).value_or(first);
  argument.kind = *file;
  argument.first = first;
  argument.count = last - first + 1;
  return true;
}

// Leaves "v1" of "sext(v1)" or "|v1|", given what opens it.
bool Unwrap(std::string_view& text, std::string_view opening) {
  if (!Consume(text, opening)) return false;
  text.remove_suffix(1);
  return true;
}

std::optional<uint64_t> ConstantOf(std::string_view text, std::string_view mnemonic, int bits) {
  if (text == "src_shared_base") return kSharedAperture << 32;
  if (text == "src_private_base") return kPrivateAperture << 32;
  const std::optional<uint64_t> constant = ParseConstant(text, bits);
  // A double's literal is its upper half.
  if (constant && text.starts_with("0x") && mnemonic.ends_with("f64") && *constant <= UINT32_MAX)
    return *constant << 32;
  return constant;
}

bool ReadArgument(std::string_view text, std::string_view mnemonic, int bits, Argument& argument) {
  // In "-4" the sign is the constant's own, and in "-v4" it is a modifier.
  const bool has_minus_modifier = text.size() > 1 && text[0] == '-' && !IsDigit(text[1]);
  if (has_minus_modifier) text.remove_prefix(1);
  argument.is_negated = has_minus_modifier || Unwrap(text, "neg(");
  argument.is_absolute = Unwrap(text, "|");
  argument.is_sign_extended = Unwrap(text, "sext(");
  if (text == "off") return true;
  if (ReadSpecialRegister(text, argument) || ReadNumberedRegisters(text, argument)) return true;
  if (text == "src_scc") {
    argument.kind = Kind::kScc;
    return true;
  }
  const std::optional<uint64_t> constant = ConstantOf(text, mnemonic, bits);
  argument.kind = Kind::kConstant;
  argument.constant = constant.value_or(0);
  return constant.has_value();
}

// "[1,0,1]" gives 0b101.
uint8_t BitsOfList(std::string_view list) {
  uint8_t bits = 0;
  for (size_t i = 1; i < list.size(); i += 2) {
    if (list[i] == '1') bits |= 1 << (i / 2);
  }
  return bits;
}

bool ReadSdwaSelect(std::string_view name, Argument& argument) {
  static const std::map<std::string_view, SdwaSelect> kSelects{
      {"BYTE_0", SdwaSelect::kByte0}, {"BYTE_1", SdwaSelect::kByte1},
      {"BYTE_2", SdwaSelect::kByte2}, {"BYTE_3", SdwaSelect::kByte3},
      {"WORD_0", SdwaSelect::kWord0}, {"WORD_1", SdwaSelect::kWord1},
      {"DWORD", SdwaSelect::kDword}};
  const auto found = kSelects.find(name);
  if (found == kSelects.end()) return false;
  argument.part = found->second;
  return true;
}

bool ReadModifier(std::string_view word, Operation& operation) {
  const std::string_view name = Before(word, ":");
  const std::string_view value = After(word, ":");
  if (name == "dst_sel") return ReadSdwaSelect(value, operation.arguments[0]);
  if (name == "src0_sel") return ReadSdwaSelect(value, operation.arguments[operation.outputs]);
  if (name == "src1_sel") return ReadSdwaSelect(value, operation.arguments[operation.outputs + 1]);

  Modifiers& modifiers = operation.modifiers;
  const std::optional<int64_t> number = ParseInteger(value);
  if (IsOneOf(name, {"offset", "offset0"}) && number)
    modifiers.offset = static_cast<int32_t>(*number);
  else if (name == "offset1" && number)
    modifiers.offset1 = static_cast<int32_t>(*number);
  else if (name == "offen")
    modifiers.offen = true;
  else if (name == "idxen")
    modifiers.idxen = true;
  else if (name == "lds")
    modifiers.lds = true;
  else if (name == "clamp")
    modifiers.clamp = true;
  else if (IsOneOf(name, {"glc", "sc0"}))
    modifiers.returns = true;
  else if (name == "op_sel")
    modifiers.op_sel = BitsOfList(value);
  else if (name == "op_sel_hi")
    modifiers.op_sel_hi = BitsOfList(value);
  else if (name == "neg_lo")
    modifiers.neg_lo = BitsOfList(value);
  else if (name == "neg_hi")
    modifiers.neg_hi = BitsOfList(value);
  else if (name == "dst_unused" && value != "UNUSED_SEXT")
    modifiers.preserves_unused = value == "UNUSED_PRESERVE";
  else
    return IsOneOf(name, {"slc", "sc1", "nt", "scc"});  // Caches are not modelled.
  return true;
}

// "gpr_idx(SRC0,DST)" gives 0b1001.
uint8_t IndexedOperandsIn(std::string_view text) {
  constexpr std::array kNames{"SRC0", "SRC1", "SRC2", "DST"};
  uint8_t bits = 0;
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (Contains(text, kNames[i])) bits |= 1 << i;
  }
  return bits;
}

// Reads what follows the mnemonic: "v1, v2, s[4:7], 0 offen offset:8". Each argument but the last
// ends with a comma, and the words after the last are modifiers.
Status ReadOperands(std::string_view text, std::string_view mnemonic, Operation& operation) {
  if (mnemonic == "s_waitcnt") return {};  // Its limits are in `decoded`.
  if (mnemonic == "s_set_gpr_idx_on") {
    operation.modifiers.gpr_idx = IndexedOperandsIn(text);
    text = Before(text, ",");
  }
  bool expects_argument = !StartsWithAny(mnemonic, {"buffer_wb", "buffer_inv"});
  while (!Trim(text).empty()) {
    const std::string_view word = TakeWord(text);
    const std::string_view bare = Before(word, ",");
    if (!expects_argument) {
      if (!ReadModifier(word, operation)) return Fail("{} is not emulated", bare);
      continue;
    }
    if (operation.argument_count == operation.arguments.size())
      return Fail("{} is not emulated", bare);
    Argument& argument = operation.arguments[operation.argument_count++];
    if (!ReadArgument(bare, mnemonic, operation.source_bits, argument))
      return Fail("{} is not emulated", bare);
    expects_argument = word.ends_with(',');
  }
  return {};
}

std::string_view WithoutEncodingSuffix(std::string_view mnemonic) {
  for (const std::string_view suffix : {"_e32", "_e64", "_sdwa"}) {
    if (mnemonic.ends_with(suffix)) return mnemonic.substr(0, mnemonic.size() - suffix.size());
  }
  return mnemonic;
}

bool CanClamp(std::string_view mnemonic) {
  return mnemonic.ends_with("f32") && !StartsWithAny(mnemonic, {"v_cvt", "v_pk", "v_cmp"});
}

// What the hardware tables say of it, which depends on its arguments and modifiers too.
void LookUpInTables(std::string_view mnemonic, const AmdFamily& family, Operation& operation) {
  if (const std::optional<AmdMemoryKind> kind = AmdMemoryKindOf(mnemonic))
    operation.counting = &family.wait_counters->CountingOf(*kind, operation.modifiers.returns);
  if (operation.matrix != nullptr) {
    operation.matrix_timing = &operation.matrix->TimingFor(
        std::max(operation.arguments[kMatrixA].count, operation.arguments[kMatrixB].count));
  }
}

}  // namespace

std::string Argument::RegisterName(int i) const {
  if (kind == Kind::kScalar) return Format("s{}", first + i);
  return Format("{}{}", kind == Kind::kVgpr ? 'v' : 'a', first + i);
}

Result<Operation> Prepare(const Instruction& instruction, std::string text,
                          const AmdFamily& family) {
  Operation operation{.size_bytes = static_cast<uint8_t>(instruction.size_bytes()),
                      .decoded = instruction,
                      .text = std::move(text)};
  std::string_view operands = operation.text;
  const std::string_view full_mnemonic = TakeWord(operands);
  const std::string_view mnemonic = WithoutEncodingSuffix(full_mnemonic);
  operation.is_sdwa = full_mnemonic.ends_with("_sdwa");
  const bool is_bound = BindMemory(mnemonic, operation) || BindScalar(mnemonic, operation) ||
                        BindMatrix(mnemonic, family.rates.matrix, operation) ||
                        BindVector(mnemonic, operation);
  if (!is_bound) return Fail("{} is not emulated", mnemonic);
  KW_CHECK(ReadOperands(operands, mnemonic, operation));
  if (operation.modifiers.clamp && !CanClamp(mnemonic))
    return Fail("clamp is not emulated for {}", mnemonic);
  // An atomic writes a register only if it is asked to return, and a load into LDS writes none.
  if (operation.modifiers.lds || (operation.is_atomic() && !operation.modifiers.returns))
    operation.outputs = 0;
  LookUpInTables(mnemonic, family, operation);
  return operation;
}

}  // namespace kw::cdna

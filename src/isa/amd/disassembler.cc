// LLVM's decoder gives an opcode number and a flat list of registers and constants. This turns that
// into an Instruction. For v_fmac_f32 v1, v2, v3, LLVM lists
//
//   VGPR1 (a definition), VGPR2, VGPR3, VGPR1 (tied to the definition)
//
// which become v1 (written and read), v2 (read) and v3 (read). What LLVM keeps private to its
// backend, such as the meaning of a modifier, is taken from the text that it prints.
#include "isa/amd/disassembler.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrAnalysis.h>
#include <llvm/Support/raw_ostream.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "isa/amd/encoding.h"
#include "isa/amd/llvm_target.h"
#include "support/text.h"

namespace kw {
namespace {

using flow::kBothHalves;
using flow::kHighHalf;
using flow::kLowHalf;

// s_set_vgpr_msb with each of its four fields set to that field's own number.
constexpr uint8_t kMsbProbe = 0b11'10'01'00;
constexpr uint32_t kSetVgprMsbWord = 0xbf860000;
constexpr int kDestinationSlot = 3;

// One mnemonic may stand for different timings on different matrix units.
const Opcode* InternOpcode(const std::string& mnemonic, MatrixUnit matrix_unit) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, MatrixUnit>, Opcode> opcodes;
  const std::scoped_lock lock(mutex);
  auto [entry, is_new] = opcodes.try_emplace({mnemonic, matrix_unit});
  if (is_new) entry->second = DescribeOpcode(mnemonic, matrix_unit);
  return &entry->second;
}

// Both mnemonics of a dual-issue pair.
std::string MnemonicOf(std::string_view text) {
  std::string_view second = After(text, "::");
  std::string mnemonic(TakeWord(text));
  if (!second.empty()) mnemonic += Format(" :: {}", TakeWord(second));
  return mnemonic;
}

Operand Range(int64_t first, int64_t count) {
  return {.first = static_cast<uint16_t>(first), .count = static_cast<uint8_t>(count)};
}

// `suffix` follows "VCC" or "EXEC".
Operand PartOfPair(int first, std::string_view suffix) {
  if (suffix.empty()) return Range(first, 2);
  return Range(suffix == "_HI" ? first + 1 : first, 1);
}

// `name` follows the file's own, as the "4_VGPR5" of "VGPR4_VGPR5" does.
Operand NumberedRegisters(int first_of_file, std::string_view name) {
  const std::optional<int64_t> number = LeadingInteger(name);
  if (!number) return {};
  if (!ContainsAny(name, {"_LO16", "_HI16"}))
    return Range(first_of_file + *number, std::ranges::count(name, '_') + 1);
  Operand half = Range(first_of_file + *number, 1);
  half.halves = Contains(name, "_LO16") ? kLowHalf : kHighHalf;
  return half;
}

// From LLVM's name for it: "VGPR4_VGPR5", "VGPR4_HI16", "EXEC_LO". `count` is 0 for the registers
// that we do not follow.
Operand ParseRegister(std::string_view name) {
  if (Consume(name, "VCC")) return PartOfPair(kVcc, name);
  if (Consume(name, "EXEC")) return PartOfPair(kExec, name);
  if (Consume(name, "VGPR")) return NumberedRegisters(0, name);
  if (Consume(name, "AGPR")) return NumberedRegisters(kFirstAgpr, name);
  if (Consume(name, "SGPR")) return NumberedRegisters(kFirstSgpr, name);
  return {};
}

// Whether the modifiers of a DPP or SDWA instruction keep part of its destination.
bool ModifiersMerge(std::string_view text) {
  if (Contains(text, "dst_sel:"))
    return Contains(text, "UNUSED_PRESERVE") && !Contains(text, "dst_sel:DWORD");
  if (!Contains(text, "row_mask:")) return false;
  const bool every_lane_has_a_source =
      ContainsAny(text, {"bound_ctrl:1", "quad_perm", "_ror", "_rol", "mirror", "newbcast",
                         "row_share", "row_xmask"});
  return !every_lane_has_a_source || !Contains(text, "row_mask:0xf bank_mask:0xf");
}

// Where the operand's name does not say so, the mnemonic or the encoding's op_sel field does.
uint8_t WrittenHalves(const AmdFamily& family, const Instruction& instruction) {
  const bool selects_high = SelectsHighDestination(family, instruction.words[0]);
  switch (instruction.opcode->half_write) {
    case HalfWrite::kLow:
      return kLowHalf;
    case HalfWrite::kHigh:
      return kHighHalf;
    case HalfWrite::kLowOrHigh:
      return selects_high ? kHighHalf : kLowHalf;
    case HalfWrite::kWholeOrHigh:
      return selects_high ? kHighHalf : kBothHalves;
    default:
      return kBothHalves;
  }
}

void AddOperand(const Operand& operand, Instruction& instruction) {
  if (instruction.operand_count < Instruction::kMaxOperands) {
    instruction.operand_storage[instruction.operand_count] = operand;
    ++instruction.operand_count;
    return;
  }
  // Only image instructions with many separate addresses get here. Cover the rest with one range.
  const auto last =
      std::ranges::find_if(instruction.operand_storage.rbegin(), instruction.operand_storage.rend(),
                           [](const Operand& held) { return held.is_vgpr() && !held.is_written; });
  if (!operand.is_vgpr() || last == instruction.operand_storage.rend()) return;
  const int end = std::max(last->first + last->count, operand.first + operand.count);
  last->first = std::min(last->first, operand.first);
  last->count = std::min(end - last->first, UINT8_MAX);
}

void AddImmediate(const llvm::MCOperand& constant, Instruction& instruction) {
  if (instruction.immediate_count == instruction.immediates.size()) return;
  // A literal that could have been an inline constant comes as an expression, with no value.
  const uint32_t literal = instruction.words[instruction.size_words > 1 ? 1 : 0];
  const int64_t value = constant.isImm() ? constant.getImm() : literal;
  instruction.immediates[instruction.immediate_count] = static_cast<int32_t>(value);
  ++instruction.immediate_count;
}

struct PrintedVgpr {
  int64_t first = 0;
  int64_t msb_slot = 0;
};

// LLVM knows which s_set_vgpr_msb field applies to each operand, but shows that only in print.
// Under kMsbProbe each field adds its own number times 256, so
//
//   v_add_f32 v1 /*v769*/, v2, v3 /*v259*/
//
// says that v1 has slot 3, v2 slot 0, and v3 slot 1.
std::vector<PrintedVgpr> VgprsPrintedUnderProbe(std::string_view text) {
  constexpr int kVgprsInBank = 256;
  std::vector<PrintedVgpr> vgprs;
  const size_t mnemonic_end = std::min(text.find(' '), text.size());
  for (size_t i = mnemonic_end; i + 1 < text.size(); ++i) {
    const bool starts_operand =
        text[i] == 'v' && !IsWordCharacter(text[i - 1]) && text[i - 1] != '*';
    if (!starts_operand) continue;
    std::string_view operand = Before(Before(text.substr(i + 1), ","), "::");
    Consume(operand, "[");
    const std::optional<int64_t> first = LeadingInteger(operand);
    if (!first) continue;
    std::string_view extended = After(operand, "/*v");
    Consume(extended, "[");
    vgprs.push_back(
        {.first = *first, .msb_slot = LeadingInteger(extended).value_or(0) / kVgprsInBank});
  }
  return vgprs;
}

// Removes the entry that stands for `operand`, and returns its slot. One number may be printed both
// as a destination and as a source.
int TakeMsbSlot(const Operand& operand, std::vector<PrintedVgpr>& printed) {
  auto match = std::ranges::find_if(printed, [&](const PrintedVgpr& vgpr) {
    return vgpr.first == operand.first &&
           (!operand.is_written || vgpr.msb_slot == kDestinationSlot);
  });
  if (match == printed.end())
    match = std::ranges::find(printed, operand.first, &PrintedVgpr::first);
  if (match == printed.end()) return kDestinationSlot;
  const int slot = static_cast<int>(match->msb_slot);
  printed.erase(match);
  return slot;
}

// `text` was printed under kMsbProbe.
void AssignMsbSlots(std::string_view text, Instruction& instruction) {
  const bool has_scales = StartsWithAny(text, {"v_wmma_scale", "v_wmma_ld_scale"});
  std::vector<PrintedVgpr> printed = VgprsPrintedUnderProbe(text);
  for (Operand& operand : std::span(instruction.operand_storage).first(instruction.operand_count)) {
    if (!operand.is_vgpr()) continue;
    // A scale is always among the first 256, and in print looks like an operand of field 0.
    operand.ignores_msb = has_scales && operand.count <= 2;
    if (!operand.ignores_msb) operand.msb_slot = TakeMsbSlot(operand, printed);
  }
}

// LLVM 22 crashes when an instruction names a literal that it has no bytes for, and cuts its input
// to the target's longest instruction. It is told of a longer one, so that a literal is always
// there.
constexpr unsigned kPaddedBytes = 32;
struct RoomySyntax : llvm::MCAsmInfo {
  RoomySyntax() { MaxInstLength = kPaddedBytes; }
};

// LLVM takes the 16-bit constant 255 of v_fmamk_f16 and its kin for the mark of a further literal,
// and crashes. Such an instruction is decoded with a stand-in, which is then swapped back.
constexpr uint32_t kFatalConstant = 255;
constexpr uint32_t kStandInConstant = 254;

void RestoreFatalConstant(llvm::MCInst& decoded) {
  for (llvm::MCOperand& operand : decoded) {
    if (operand.isImm() && operand.getImm() == kStandInConstant) operand.setImm(kFatalConstant);
  }
}

class LlvmDisassembler final : public Disassembler {
 public:
  LlvmDisassembler(const AmdFamily& family, std::unique_ptr<LlvmTarget> llvm)
      : family_(family),
        llvm_(std::move(llvm)),
        roomy_context_(llvm_->triple, &roomy_syntax_, llvm_->registers.get(),
                       llvm_->subtarget.get()),
        decoder_(llvm_->target->createMCDisassembler(*llvm_->subtarget, roomy_context_)),
        longest_bytes_(std::min<size_t>(llvm_->syntax->getMaxInstLength(llvm_->subtarget.get()),
                                        size_t{4} * Instruction::kMaxWords)),
        printer_(llvm_->target->createMCInstPrinter(llvm_->triple, 0, *llvm_->syntax,
                                                    *llvm_->instructions, *llvm_->registers)),
        analysis_(llvm_->target->createMCInstrAnalysis(llvm_->instructions.get())) {
    printer_->setMCInstrAnalysis(analysis_.get());
  }

  std::optional<Instruction> Decode(std::string_view bytes) override {
    llvm::MCInst decoded;
    const size_t size = DecodeWithLlvm(bytes, decoded);
    if (size == 0) return std::nullopt;
    Instruction instruction;
    instruction.size_words = size / 4;
    std::memcpy(instruction.words.data(), bytes.data(), size);
    const KnownOpcode& known = OpcodeOf(decoded);
    instruction.opcode = known.opcode;
    const bool modifiers_merge = known.has_modifiers && ModifiersMerge(Text(decoded, 0));
    ReadOperands(decoded, modifiers_merge, instruction);
    if (family_.vgpr_msb) AssignMsbSlots(Text(decoded, kMsbProbe), instruction);
    if (known.opcode->kind == InstructionClass::kWait) DecodeWait(family_, instruction);
    return instruction;
  }

  std::string Print(const Instruction& instruction, uint8_t vgpr_msb) override {
    llvm::MCInst decoded;
    const std::string_view bytes(reinterpret_cast<const char*>(instruction.words.data()),
                                 instruction.size_bytes());
    if (instruction.opcode->is_undecoded || DecodeWithLlvm(bytes, decoded) == 0) {
      return Format(".long {:#010x}", instruction.words[0]);
    }
    return Text(decoded, vgpr_msb);
  }

 private:
  struct KnownOpcode {
    const Opcode* opcode = nullptr;
    bool has_modifiers = false;  // DPP or SDWA.
  };

  // The instruction's size in bytes, or 0.
  size_t DecodeWithLlvm(std::string_view bytes, llvm::MCInst& decoded) const {
    bytes = bytes.substr(0, longest_bytes_);
    std::array<uint8_t, kPaddedBytes> padded{};
    std::memcpy(padded.data(), bytes.data(), bytes.size());
    LeadingWords leading = LeadingWordsOf(bytes);
    NormalizeUnusedFields(family_, leading);
    // LLVM decodes these, and then crashes as it prints them.
    if (IsReservedSdwa(family_, leading)) return 0;
    const bool uses_stand_in = HasHalfConstant(family_, leading[0]) && leading[1] == kFatalConstant;
    if (uses_stand_in) leading[1] = kStandInConstant;
    std::memcpy(padded.data(), leading.data(), sizeof(leading));

    uint64_t size = 0;
    const auto status = decoder_->getInstruction(decoded, size, padded, 0, llvm::nulls());
    if (status == llvm::MCDisassembler::Fail || size % 4 != 0 || size > bytes.size()) return 0;
    if (uses_stand_in) RestoreFatalConstant(decoded);
    return size;
  }

  std::string Text(const llvm::MCInst& decoded, uint8_t vgpr_msb) {
    // The printer learns the setting only by being shown an instruction that makes it.
    if (family_.vgpr_msb && vgpr_msb != printer_msb_) {
      const uint32_t word = kSetVgprMsbWord | vgpr_msb;
      llvm::MCInst setter;
      DecodeWithLlvm({reinterpret_cast<const char*>(&word), sizeof(word)}, setter);
      analysis_->updateState(setter, 0);
      printer_msb_ = vgpr_msb;
    }
    std::string text;
    llvm::raw_string_ostream stream(text);
    printer_->printInst(&decoded, 0, "", *llvm_->subtarget, stream);
    return std::string(Trim(text));
  }

  const KnownOpcode& OpcodeOf(const llvm::MCInst& decoded) {
    KnownOpcode& known = opcodes_[decoded.getOpcode()];
    if (known.opcode == nullptr) {
      known.opcode = InternOpcode(MnemonicOf(Text(decoded, 0)), family_.rates.matrix);
      known.has_modifiers = ContainsAny(known.opcode->mnemonic, {"_dpp", "_sdwa"});
    }
    return known;
  }

  Operand RegisterOf(llvm::MCRegister id) {
    if (!id.isValid()) return {};
    auto [entry, is_new] = registers_.try_emplace(id.id());
    if (is_new) entry->second = ParseRegister(llvm_->registers->getName(id));
    return entry->second;
  }

  void ReadOperands(const llvm::MCInst& decoded, bool modifiers_merge, Instruction& instruction) {
    const Opcode& opcode = *instruction.opcode;
    const llvm::MCInstrDesc& description = llvm_->instructions->get(decoded.getOpcode());
    // LLVM lists the old value of a merged destination as a source, though nothing needs it.
    const bool tie_is_a_read = !opcode.merges_destination &&
                               opcode.half_write == HalfWrite::kNever &&
                               !Contains(opcode.mnemonic, "_dpp");
    for (unsigned i = 0; i < decoded.getNumOperands(); ++i) {
      const llvm::MCOperand& source = decoded.getOperand(i);
      if (!source.isReg()) {
        AddImmediate(source, instruction);
        continue;
      }
      Operand operand = RegisterOf(source.getReg());
      const bool repeats_destination =
          description.getOperandConstraint(i, llvm::MCOI::TIED_TO) >= 0;
      if (operand.count == 0 || repeats_destination) continue;
      if (i < description.getNumDefs()) {
        operand.is_written = true;
        operand.is_read = opcode.reads_destination || (tie_is_a_read && IsTiedTo(description, i));
        operand.is_merged = opcode.merges_destination || (modifiers_merge && !operand.is_scalar());
        const bool may_write_half =
            !operand.is_scalar() && operand.count == 1 && operand.halves == kBothHalves;
        if (may_write_half) operand.halves = WrittenHalves(family_, instruction);
      } else {
        operand.is_read = true;
      }
      AddOperand(operand, instruction);
    }
  }

  static bool IsTiedTo(const llvm::MCInstrDesc& description, unsigned destination) {
    for (unsigned i = description.getNumDefs(); i < description.getNumOperands(); ++i) {
      if (std::cmp_equal(description.getOperandConstraint(i, llvm::MCOI::TIED_TO), destination))
        return true;
    }
    return false;
  }

  const AmdFamily& family_;
  std::unique_ptr<LlvmTarget> llvm_;
  RoomySyntax roomy_syntax_;
  llvm::MCContext roomy_context_;
  std::unique_ptr<llvm::MCDisassembler> decoder_;
  size_t longest_bytes_;
  std::unique_ptr<llvm::MCInstPrinter> printer_;
  std::unique_ptr<llvm::MCInstrAnalysis> analysis_;
  uint8_t printer_msb_ = 0;
  llvm::DenseMap<unsigned, KnownOpcode> opcodes_;
  llvm::DenseMap<unsigned, Operand> registers_;
};

}  // namespace

Result<std::unique_ptr<Disassembler>> Disassembler::Create(const AmdTarget& target, int wave_size) {
  // Without this feature LLVM rejects the encodings that name the high half of a VGPR.
  const std::string_view features = target.family->generation >= 11 ? "+real-true16" : "";
  KW_TRY(auto llvm, LlvmTarget::Create(target, wave_size, features));
  return std::make_unique<LlvmDisassembler>(*target.family, std::move(llvm));
}

}  // namespace kw

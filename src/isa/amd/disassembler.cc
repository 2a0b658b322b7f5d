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

const Opcode* InternOpcode(const std::string& mnemonic) {
  static std::mutex mutex;
  static std::map<std::string, Opcode> opcodes;
  const std::scoped_lock lock(mutex);
  auto [entry, is_new] = opcodes.try_emplace(mnemonic);
  if (is_new) entry->second = DescribeOpcode(mnemonic);
  return &entry->second;
}

std::string MnemonicOf(std::string_view text) {
  std::string_view second = After(text, "::");
  std::string mnemonic(TakeWord(text));
  if (!second.empty()) mnemonic += Format(" :: {}", TakeWord(second));
  return mnemonic;
}

// From LLVM's name for it: "VGPR4_VGPR5", "VGPR4_HI16", "EXEC_LO". `count` is 0 for the registers
// that we do not follow.
Operand ParseRegister(std::string_view name) {
  const auto range = [](int64_t first, int64_t count) {
    return Operand{.first = static_cast<uint16_t>(first), .count = static_cast<uint8_t>(count)};
  };
  for (const auto& [special, first] : {std::pair{"VCC", kVcc}, std::pair{"EXEC", kExec}}) {
    if (Consume(name, special))
      return range(name == "_HI" ? first + 1 : first, name.empty() ? 2 : 1);
  }
  for (const auto& [file, first] :
       {std::pair{"VGPR", 0}, std::pair{"AGPR", kFirstAgpr}, std::pair{"SGPR", kFirstSgpr}}) {
    const auto number = Consume(name, file) ? LeadingInteger(name) : std::nullopt;
    if (!number) continue;
    const bool is_half = ContainsAny(name, {"_LO16", "_HI16"});
    Operand operand = range(first + *number, is_half ? 1 : std::ranges::count(name, '_') + 1);
    if (is_half) operand.halves = Contains(name, "_LO16") ? kLowHalf : kHighHalf;
    return operand;
  }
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
uint8_t WrittenHalves(const Instruction& instruction, int generation) {
  constexpr uint32_t kHighDestinationBit = 1 << 14;
  const uint32_t word = instruction.words[0];
  const bool is_vop3 = generation >= 9 && word >> 26 == (generation == 9 ? 0x34 : 0x35);
  const bool selects_high = is_vop3 && (word & kHighDestinationBit) != 0;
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
    instruction.operand_storage[instruction.operand_count++] = operand;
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

// LLVM knows which s_set_vgpr_msb field applies to each operand, but shows that only in print, as
// "v5 /*v261*/". `text` was printed under kMsbProbe, so the added multiple of 256 is the field.
void AssignMsbSlots(std::string_view text, Instruction& instruction) {
  struct Printed {
    int64_t first;
    int64_t slot;
  };
  const bool has_scales = StartsWithAny(text, {"v_wmma_scale", "v_wmma_ld_scale"});
  std::vector<Printed> sources;
  for (size_t i = text.find(' '); i + 1 < text.size() && i != std::string_view::npos; ++i) {
    if (text[i] != 'v' || IsWordCharacter(text[i - 1]) || text[i - 1] == '*') continue;
    std::string_view rest = text.substr(i + 1);
    Consume(rest, "[");
    const auto first = LeadingInteger(rest);
    if (!first) continue;
    std::string_view extended = After(Before(Before(rest, ","), "::"), "/*v");
    Consume(extended, "[");
    sources.push_back({*first, LeadingInteger(extended).value_or(0) >> 8});
  }
  for (Operand& operand : std::span(instruction.operand_storage).first(instruction.operand_count)) {
    if (!operand.is_vgpr()) continue;
    // A scale is always among the first 256, and in print looks like an operand of field 0.
    operand.ignores_msb = has_scales && operand.count <= 2;
    if (operand.ignores_msb) continue;
    auto match = std::ranges::find_if(sources, [&](const Printed& printed) {
      return printed.first == operand.first &&
             (!operand.is_written || printed.slot == kDestinationSlot);
    });
    if (match == sources.end()) match = std::ranges::find(sources, operand.first, &Printed::first);
    operand.msb_slot = match == sources.end() ? kDestinationSlot : match->slot;
    if (match != sources.end()) sources.erase(match);
  }
}

// LLVM 22 crashes when an instruction names a literal that it has no bytes for, and cuts its input
// to the target's longest instruction. It is told of a longer one, so that a literal is always
// there.
constexpr unsigned kPaddedBytes = 32;
struct RoomySyntax : llvm::MCAsmInfo {
  RoomySyntax() { MaxInstLength = kPaddedBytes; }
};

// LLVM decodes the selectors that SDWA reserves, and then crashes as it prints them.
bool IsReservedSdwa(const std::array<uint8_t, kPaddedBytes>& bytes) {
  constexpr uint8_t kSdwaSource = 0xF9;
  constexpr int kComparison = 0x3E;
  constexpr int kOneSource = 0x3F;
  const int form = bytes[3] >> 1;
  if (bytes[0] != kSdwaSource || (bytes[1] & 1) != 0 || form > kOneSource) return false;
  return (bytes[6] & 7) == 7 || (form != kOneSource && (bytes[7] & 7) == 7) ||
         (form != kComparison && ((bytes[5] & 7) == 7 || (bytes[5] & 0x18) == 0x18));
}

// LLVM takes the 16-bit constant 255 of v_fmamk_f16 and its kin for the mark of a further literal,
// and crashes. Such an instruction is decoded with a stand-in, which is then swapped back.
constexpr uint32_t kFatalConstant = 255;
constexpr uint32_t kStandInConstant = 254;
bool HasFatalConstant(int generation, const LeadingWords& words) {
  const uint32_t madmk_f16 = generation <= 9 ? 0x24 : 0x37;  // v_madak_f16 is the next opcode.
  const uint32_t vop2_opcode = words[0] >> 25;
  return words[1] == kFatalConstant && (vop2_opcode == madmk_f16 || vop2_opcode == madmk_f16 + 1);
}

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
    ReadOperands(decoded, known.has_modifiers && ModifiersMerge(Text(decoded, 0)), instruction);
    if (family_.vgpr_msb) AssignMsbSlots(Text(decoded, kMsbProbe), instruction);
    if (known.opcode->kind == InstructionClass::kWait) DecodeWait(family_.generation, instruction);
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
    bool has_modifiers = false;
  };

  // The instruction's size in bytes, or 0.
  size_t DecodeWithLlvm(std::string_view bytes, llvm::MCInst& decoded) const {
    bytes = bytes.substr(0, longest_bytes_);
    std::array<uint8_t, kPaddedBytes> padded{};
    std::memcpy(padded.data(), bytes.data(), bytes.size());
    LeadingWords leading = LeadingWordsOf(bytes);
    NormalizeUnusedFields(family_, leading);
    const bool uses_stand_in = HasFatalConstant(family_.generation, leading);
    if (uses_stand_in) leading[1] = kStandInConstant;
    std::memcpy(padded.data(), leading.data(), sizeof(leading));
    if (family_.generation <= 10 && IsReservedSdwa(padded)) return 0;
    uint64_t size = 0;
    const auto status = decoder_->getInstruction(decoded, size, padded, 0, llvm::nulls());
    if (uses_stand_in) RestoreFatalConstant(decoded);
    return status == llvm::MCDisassembler::Fail || size % 4 != 0 || size > bytes.size() ? 0 : size;
  }

  std::string Text(const llvm::MCInst& decoded, uint8_t vgpr_msb) {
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
      known.opcode = InternOpcode(MnemonicOf(Text(decoded, 0)));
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
        if (instruction.immediate_count < instruction.immediates.size()) {
          // A literal that could have been an inline constant comes as an expression.
          instruction.immediates[instruction.immediate_count++] = static_cast<int32_t>(
              source.isImm() ? source.getImm()
                             : instruction.words[instruction.size_words > 1 ? 1 : 0]);
        }
        continue;
      }
      Operand operand = RegisterOf(source.getReg());
      if (operand.count == 0 || description.getOperandConstraint(i, llvm::MCOI::TIED_TO) >= 0)
        continue;
      operand.is_written = i < description.getNumDefs();
      operand.is_read = !operand.is_written || opcode.reads_destination ||
                        (tie_is_a_read && IsTiedTo(description, i));
      operand.is_merged = operand.is_written &&
                          (opcode.merges_destination || (modifiers_merge && !operand.is_scalar()));
      if (operand.is_written && !operand.is_scalar() && operand.count == 1 &&
          operand.halves == kBothHalves)
        operand.halves = WrittenHalves(instruction, family_.generation);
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
  KW_TRY(auto llvm, LlvmTarget::Create(target, wave_size,
                                       target.family->generation >= 11 ? "+real-true16" : ""));
  return std::make_unique<LlvmDisassembler>(*target.family, std::move(llvm));
}

}  // namespace kw

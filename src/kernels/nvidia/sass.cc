#include "kernels/nvidia/sass.h"

#include <algorithm>

#include "isa/sass/nvdisasm.h"
#include "kernels/nvidia/instruction_tally.h"
#include "support/text.h"

namespace kw {
namespace {

// nvdisasm takes about half a second for each cubin, and a large library has thousands.
constexpr uint64_t kAutomaticFileBytes = uint64_t{8} << 20;

InstructionClass ClassOf(std::string_view opcode) {
  using enum InstructionClass;
  // A bulk copy names the space of its destination, and then that of its source.
  if (opcode.starts_with("UBLKCP.G")) return kGlobalStore;
  if (StartsWithAny(opcode, {"UBLKCP.S.S", "UBLKRED.S.S"})) return kLds;
  const std::string_view name = Before(opcode, ".");
  if (name.ends_with("MMA")) return kMatrix;
  if (IsOneOf(name,
              {"LDG", "LD", "LDGSTS", "UTMALDG", "UBLKCP", "TEX", "TLD", "TLD4", "TXD", "SULD"}))
    return kGlobalLoad;
  if (IsOneOf(name, {"STG", "ST", "UTMASTG", "SUST"})) return kGlobalStore;
  if (IsOneOf(name, {"ATOM", "ATOMG", "RED", "REDG", "UTMAREDG", "UBLKRED", "SUATOM", "SURED"}))
    return kGlobalAtomic;
  if (IsOneOf(name, {"LDS", "STS", "LDSM", "STSM", "ATOMS", "STAS", "REDAS", "SHFL"})) return kLds;
  if (IsOneOf(name, {"LDL", "STL"})) return kScratch;
  if (IsOneOf(name, {"LDC", "ULDC", "LDCU"})) return kScalarMemory;
  if (IsOneOf(name, {"BRA", "BRX", "BRXU", "JMP", "JMX", "JMXU", "CALL", "RET", "EXIT", "BSSY",
                     "BSYNC", "BREAK", "KILL", "SSY", "SYNC"}))
    return kBranch;
  if (name == "BAR" || name.starts_with("UCGABAR")) return kBarrier;
  if (IsOneOf(name, {"DEPBAR", "LDGDEPBAR", "MEMBAR", "FENCE", "ERRBAR", "CGAERRBAR", "WARPGROUP",
                     "SYNCS", "ARRIVES"}))
    return kWait;
  if (IsOneOf(name, {"NOP", "YIELD"})) return kNop;
  if (StartsWithAny(name, {"CCTL", "UCCTL", "UTMA", "UTC", "USETMAXREG"}) ||
      IsOneOf(name, {"WARPSYNC", "NANOSLEEP", "BPT", "LDTM", "STTM", "ELECT", "ENDCOLLECTIVE"}))
    return kOther;
  // The uniform datapath works once for a whole warp, as AMD's scalar unit does.
  const bool is_uniform = name.starts_with('U') || IsOneOf(name, {"S2UR", "R2UR", "VOTEU"});
  return is_uniform ? kSalu : kValu;
}

// 16 for "LDG.E.128", 1 for "LDG.E.U8", and 4 where no width is given.
int BytesPerLane(std::string_view opcode) {
  if (opcode.starts_with('U')) return 0;  // A bulk copy moves a whole tile.
  for (std::string_view modifier : Split(opcode, '.')) {
    if (!Consume(modifier, "U")) Consume(modifier, "S");
    if (IsOneOf(modifier, {"8", "16", "64", "128", "256"}))
      return static_cast<int>(ParseInteger(modifier).value_or(0) / 8);
  }
  return 4;
}

// False if nvdisasm did not list that code.
bool AddOpcodes(const SassListing& listing, const SassRange& code,
                std::vector<std::string_view>& opcodes) {
  std::string_view name = code.section_name;
  Consume(name, ".text.");
  const auto found = listing.find(name);
  if (found == listing.end() || found->second.empty()) return false;
  std::span<const std::string> instructions = found->second;
  if (code.bytes().size() != code.section.size()) {
    // Before sm_70, instructions have no fixed size to find a part by.
    if (instructions.size() * kSassInstructionBytes != code.section.size()) return false;
    instructions = instructions.subspan(code.begin / kSassInstructionBytes,
                                        code.bytes().size() / kSassInstructionBytes);
  }
  for (std::string_view text : instructions) {
    std::string_view opcode = TakeWord(text);
    // A predicate may come first, or the brace of a pair that issues together.
    while (StartsWithAny(opcode, {"@", "{"})) opcode = TakeWord(text);
    opcodes.push_back(opcode);
  }
  while (!opcodes.empty() && opcodes.back() == "NOP") opcodes.pop_back();  // Padding.
  return true;
}

void ApplyMix(const std::vector<std::string_view>& opcodes, Kernel& kernel) {
  kernel.needs_dynamic_lds =
      kernel.shared_bytes == 0 && std::ranges::any_of(opcodes, [](std::string_view opcode) {
        return StartsWithAny(opcode, {"LDS", "STS", "ATOMS"});
      });
  InstructionTally tally;
  for (const std::string_view opcode : opcodes) {
    tally.Add(opcode, ClassOf(opcode), BytesPerLane(opcode),
              StartsWithAny(opcode, {"FFMA", "DFMA", "HFMA2"}));
  }
  tally.ApplyTo(kernel);
}

}  // namespace

void AddSassMix(const Input& cubin, const ReadOptions& options,
                const std::vector<MixRequest>& requests) {
  const auto is_wanted = [&](const MixRequest& request) { return options.wanted(*request.kernel); };
  if (std::ranges::none_of(requests, is_wanted)) return;
  Result<SassListing> listing = Fail(
      "nvdisasm is slow on a file of this size. Add --deep, or choose one kernel with --kernel");
  if (options.depth > Depth::kCounts || cubin.file_bytes <= kAutomaticFileBytes)
    listing = DisassembleCubin(cubin.bytes());
  for (const MixRequest& request : requests) {
    std::vector<std::string_view> opcodes;
    const auto add = [&](const SassRange& code) { return AddOpcodes(*listing, code, opcodes); };
    if (listing && std::ranges::all_of(request.code, add)) {
      ApplyMix(opcodes, *request.kernel);
    } else {
      request.kernel->notes.push_back(
          Format("The instruction mix is missing: {}.",
                 listing ? "nvdisasm did not list this kernel" : listing.error().message));
    }
  }
}

}  // namespace kw

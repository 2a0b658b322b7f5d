#include "isa/amd/encoder.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCObjectFileInfo.h>
#include <llvm/MC/MCParser/MCAsmParser.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>

#include <algorithm>

#include "isa/amd/llvm_target.h"

namespace kw {
namespace {

constexpr size_t kMostRemembered = 200'000;

// Keeps each instruction's bytes, in place of writing an object.
class Collector : public llvm::MCStreamer {
 public:
  Collector(llvm::MCContext& context, const llvm::MCCodeEmitter& emitter)
      : MCStreamer(context), emitter_(emitter) {}

  void emitInstruction(const llvm::MCInst& instruction,
                       const llvm::MCSubtargetInfo& subtarget) override {
    llvm::SmallVector<char, 16> bytes;
    llvm::SmallVector<llvm::MCFixup, 1> fixups;
    emitter_.encodeInstruction(instruction, bytes, fixups, subtarget);
    Encoding& encoding = encodings.emplace_back();
    encoding.size = std::min(bytes.size(), encoding.bytes.size());
    std::copy_n(bytes.begin(), encoding.size, encoding.bytes.begin());
  }
  bool emitSymbolAttribute(llvm::MCSymbol*, llvm::MCSymbolAttr) override { return true; }
  void emitCommonSymbol(llvm::MCSymbol*, uint64_t, llvm::Align) override {}

  std::vector<Encoding> encodings;

 private:
  const llvm::MCCodeEmitter& emitter_;
};

void KeepFirstError(const llvm::SMDiagnostic& diagnostic, void* error) {
  std::string& text = *static_cast<std::string*>(error);
  if (!text.empty()) return;
  text = Format("LLVM refuses `{}`: {}", std::string_view(diagnostic.getLineContents()),
                std::string_view(diagnostic.getMessage()));
}

Result<std::vector<Encoding>> Parse(const LlvmTarget& llvm, std::string_view text) {
  std::string error;
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text), {});
  sources.setDiagHandler(KeepFirstError, &error);
  llvm::MCContext context(llvm.triple, llvm.syntax.get(), llvm.registers.get(),
                          llvm.subtarget.get(), &sources, &llvm.options);
  context.setDiagnosticHandler(
      [&](const llvm::SMDiagnostic& diagnostic, bool, const llvm::SourceMgr&,
          std::vector<const llvm::MDNode*>&) { KeepFirstError(diagnostic, &error); });
  const std::unique_ptr<llvm::MCObjectFileInfo> sections(
      llvm.target->createMCObjectFileInfo(context, /*PIC=*/true));
  context.setObjectFileInfo(sections.get());
  const std::unique_ptr<llvm::MCCodeEmitter> emitter(
      llvm.target->createMCCodeEmitter(*llvm.instructions, context));
  Collector collector(context, *emitter);
  llvm.target->createNullTargetStreamer(collector);  // Which `collector` then owns.
  const std::unique_ptr<llvm::MCAsmParser> parser(
      llvm::createMCAsmParser(sources, context, collector, *llvm.syntax));
  const std::unique_ptr<llvm::MCTargetAsmParser> target_parser(
      llvm.target->createMCAsmParser(*llvm.subtarget, *parser, *llvm.instructions, llvm.options));
  parser->setTargetParser(*target_parser);
  if (parser->Run(/*NoInitialTextSection=*/false, /*NoFinalize=*/true)) return Fail("{}", error);
  return std::move(collector.encodings);
}

// Gives each entry the encoding of its line.
Status Fill(const LlvmTarget& llvm, std::string_view lines, const std::vector<Encoding*>& entries) {
  if (entries.empty()) return {};
  KW_TRY(const std::vector<Encoding> encodings, Parse(llvm, lines));
  if (encodings.size() != entries.size()) return Fail("a line is not one instruction");
  for (size_t i = 0; i < entries.size(); ++i) *entries[i] = encodings[i];
  return {};
}

}  // namespace

struct Encoder::State {
  std::unique_ptr<LlvmTarget> llvm;
  llvm::StringMap<Encoding> known;
};

Encoder::Encoder(const AmdTarget& target) : target_(target), state_(std::make_unique<State>()) {}
Encoder::~Encoder() = default;

Result<std::vector<Encoding>> Encoder::Encode(std::span<const std::string_view> lines) {
  if (!state_->llvm) {
    KW_TRY(state_->llvm, LlvmTarget::Create(target_, target_.family->native_wave_size()));
  }
  if (state_->known.size() > kMostRemembered) state_->known.clear();

  // Each line gets an entry of `known` at once. The new ones are filled by one run of LLVM.
  std::vector<const Encoding*> entries;
  entries.reserve(lines.size());
  std::vector<Encoding*> new_entries;
  std::string new_lines;
  for (const std::string_view line : lines) {
    const auto [entry, is_new] = state_->known.try_emplace(line);
    entries.push_back(&entry->second);
    if (!is_new) continue;
    new_entries.push_back(&entry->second);
    new_lines.append(line).push_back('\n');
  }
  if (const Status filled = Fill(*state_->llvm, new_lines, new_entries); !filled) {
    state_->known.clear();  // Or its empty entries would pass for encodings.
    return tl::unexpected(filled.error());
  }

  std::vector<Encoding> encodings;
  encodings.reserve(entries.size());
  for (const Encoding* entry : entries) encodings.push_back(*entry);
  return encodings;
}

}  // namespace kw

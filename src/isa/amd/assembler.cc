#include "isa/amd/assembler.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/BinaryFormat/MsgPackDocument.h>
#include <llvm/MC/MCAsmBackend.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCObjectFileInfo.h>
#include <llvm/MC/MCObjectWriter.h>
#include <llvm/MC/MCParser/AsmLexer.h>
#include <llvm/MC/MCParser/MCAsmParser.h>
#include <llvm/MC/MCParser/MCAsmParserExtension.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/MC/MCSectionELF.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>

#include <algorithm>

#include "isa/amd/dual_issue.h"
#include "isa/amd/llvm_target.h"
#include "support/text.h"

namespace kw {
namespace {

// The task's output starts with one of these.
constexpr std::string_view kObjectFollows = "O";
constexpr std::string_view kErrorsFollow = "E";

// Turns a block of YAML into the note that holds a code object's metadata. As a directive it sees
// the text after macros and conditions have been applied.
class MetadataDirective : public llvm::MCAsmParserExtension {
 public:
  void Initialize(llvm::MCAsmParser& parser) override {
    MCAsmParserExtension::Initialize(parser);
    parser.addDirectiveHandler(
        kUncheckedMetadataDirective,
        {this, HandleDirective<MetadataDirective, &MetadataDirective::Parse>});
  }

 private:
  // Returns true on failure, as LLVM's handlers do.
  bool Parse(llvm::StringRef /*directive*/, llvm::SMLoc start) {
    std::string yaml;
    getLexer().setSkipSpace(false);  // Indentation matters.
    while (!getTok().is(llvm::AsmToken::Eof)) {
      for (; getTok().is(llvm::AsmToken::Space); Lex()) yaml += getTok().getString();
      if (getTok().getString() == ".end_amdgpu_metadata") break;
      yaml += getParser().parseStringToEndOfStatement();
      yaml += '\n';
      getParser().eatToEndOfStatement();
    }
    getLexer().setSkipSpace(true);
    if (getTok().is(llvm::AsmToken::Eof))
      return Error(start, "cut: this metadata block never ends");
    Lex();
    llvm::msgpack::Document document;
    if (!document.fromYAML(yaml) || !document.getRoot().isMap())
      return Error(start, "this metadata block is not valid YAML");
    std::string packed;
    document.writeToBlob(packed);
    EmitNote(packed);
    return false;
  }

  void EmitNote(const std::string& packed) {
    constexpr std::string_view kOwner("AMDGPU\0", 7);
    llvm::MCStreamer& out = getStreamer();
    out.pushSection();
    out.switchSection(
        getContext().getELFSection(".note", llvm::ELF::SHT_NOTE, llvm::ELF::SHF_ALLOC));
    out.emitInt32(kOwner.size());
    out.emitInt32(packed.size());
    out.emitInt32(llvm::ELF::NT_AMDGPU_METADATA);
    for (const std::string_view part : {kOwner, std::string_view(packed)}) {
      out.emitBytes(part);
      out.emitValueToAlignment(llvm::Align(4));
    }
    out.popSection();
  }
};

void CollectError(const llvm::SMDiagnostic& diagnostic, void* context) {
  auto& errors = *static_cast<std::vector<AssemblyError>*>(context);
  const bool in_main_text = std::string_view(diagnostic.getFilename()) == kAssemblyFileName;
  if (diagnostic.getKind() == llvm::SourceMgr::DK_Error) {
    errors.push_back({.message = std::string(Before(diagnostic.getMessage(), "\n"))});
  } else if (errors.empty() || errors.back().line != 0 ||
             !diagnostic.getMessage().contains("macro instantiation")) {
    return;
  }
  // An error inside a macro is placed at the line that used the macro.
  if (in_main_text) {
    errors.back().line = std::max(diagnostic.getLineNo(), 0);
    errors.back().column = diagnostic.getColumnNo() + 1;
  }
}

// The arguments are those that Assemble passes.
Result<std::string> RunAssembler(std::span<const std::string> arguments, std::string_view text) {
  const AmdTarget* processor = arguments.size() == 5 ? FindAmdTarget(arguments[0]) : nullptr;
  if (processor == nullptr) return Fail("wrong arguments");
  std::vector<AssemblyError> errors;
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(text, kAssemblyFileName), {});
  sources.setIncludeDirs({arguments[3]});
  sources.setDiagHandler(CollectError, &errors);
  KW_TRY(const auto llvm,
         LlvmTarget::Create(*processor, arguments[1] == "32" ? 32 : 64, arguments[2], &sources));
  llvm::MCContext& context = *llvm->context;
  context.setDiagnosticHandler(
      [&](const llvm::SMDiagnostic& diagnostic, bool, const llvm::SourceMgr&,
          std::vector<const llvm::MDNode*>&) { CollectError(diagnostic, &errors); });
  const llvm::Target& target = *llvm->target;
  const std::unique_ptr<llvm::MCObjectFileInfo> sections(
      target.createMCObjectFileInfo(context, /*PIC=*/true));
  context.setObjectFileInfo(sections.get());
  context.setDwarfVersion(Contains(text, "\t.file\t0 ") ? 5 : 4);
  if (arguments[4] == "lines") {
    context.setGenDwarfForAssembly(true);
    context.setMainFileName(kAssemblyFileName);
    context.setGenDwarfRootFile(kAssemblyFileName, text);
  }

  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  std::unique_ptr<llvm::MCAsmBackend> backend(
      target.createMCAsmBackend(*llvm->subtarget, *llvm->registers, llvm->options));
  auto writer = backend->createObjectWriter(stream);
  const std::unique_ptr<llvm::MCStreamer> streamer(
      target.createMCObjectStreamer(llvm->triple, context, std::move(backend), std::move(writer),
                                    std::unique_ptr<llvm::MCCodeEmitter>(
                                        target.createMCCodeEmitter(*llvm->instructions, context)),
                                    *llvm->subtarget));
  const std::unique_ptr<llvm::MCAsmParser> parser(
      llvm::createMCAsmParser(sources, context, *streamer, *llvm->syntax));
  std::unique_ptr<llvm::MCTargetAsmParser> target_parser(
      target.createMCAsmParser(*llvm->subtarget, *parser, *llvm->instructions, llvm->options));
  if (processor->family->generation == 12)
    target_parser = AllowSharedDualSources(std::move(target_parser), *llvm);
  parser->setTargetParser(*target_parser);
  MetadataDirective metadata;
  metadata.Initialize(*parser);

  if (!parser->Run(/*NoInitialTextSection=*/false) && errors.empty()) {
    return Format("{}{}", kObjectFollows, std::string_view(object.data(), object.size()));
  }
  std::string report(kErrorsFollow);
  for (const AssemblyError& error : errors)
    report += Format("{} {} {}\n", error.line, error.column, error.message);
  return report;
}

}  // namespace

constexpr IsolatedTask kAssembleTask{"the assembler", RunAssembler};

Result<Assembled> Assemble(const AssemblyRequest& request, std::string_view text) {
  KW_TRY(const std::string output,
         RunIsolated(kAssembleTask,
                     {std::string(request.target->name), std::to_string(request.wave_size),
                      request.features, request.include_folder, request.line_table ? "lines" : ""},
                     text));
  std::string_view rest = output;
  if (Consume(rest, kObjectFollows)) return Assembled{.object = std::string(rest)};
  Consume(rest, kErrorsFollow);
  Assembled failed;
  while (!rest.empty()) {
    std::string_view line = TakeLine(rest);
    AssemblyError& error = failed.errors.emplace_back();
    error.line = ParseInteger(TakeWord(line)).value_or(0);
    error.column = ParseInteger(TakeWord(line)).value_or(0);
    error.message = Trim(line);
  }
  if (failed.errors.empty()) return Fail("the assembler failed and gave no reason");
  return failed;
}

}  // namespace kw

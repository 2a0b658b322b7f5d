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

// The task runs in another process, and is given its request as words.
constexpr std::string_view kWantsLineTable = "lines";

std::vector<std::string> ArgumentsOf(const AssemblyRequest& request) {
  return {std::string(request.target->name), std::to_string(request.wave_size), request.features,
          request.include_folder, std::string(request.line_table ? kWantsLineTable : "")};
}

Result<AssemblyRequest> RequestOf(std::span<const std::string> arguments) {
  constexpr size_t kArgumentCount = 5;
  if (arguments.size() != kArgumentCount) return Fail("wrong arguments");
  const AmdTarget* target = FindAmdTarget(arguments[0]);
  if (target == nullptr) return Fail("wrong arguments");
  return AssemblyRequest{.target = target,
                         .wave_size = arguments[1] == "32" ? 32 : 64,
                         .features = arguments[2],
                         .include_folder = arguments[3],
                         .line_table = arguments[4] == kWantsLineTable};
}

std::string ReportOf(const std::vector<AssemblyError>& errors) {
  std::string report(kErrorsFollow);
  for (const AssemblyError& error : errors)
    report += Format("{} {} {}\n", error.line, error.column, error.message);
  return report;
}

std::vector<AssemblyError> ErrorsOf(std::string_view report) {
  Consume(report, kErrorsFollow);
  std::vector<AssemblyError> errors;
  while (!report.empty()) {
    std::string_view line = TakeLine(report);
    AssemblyError& error = errors.emplace_back();
    error.line = ParseInteger(TakeWord(line)).value_or(0);
    error.column = ParseInteger(TakeWord(line)).value_or(0);
    error.message = Trim(line);
  }
  return errors;
}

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
      while (getTok().is(llvm::AsmToken::Space)) {
        yaml += getTok().getString();
        Lex();
      }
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

// An error inside a macro is placed at the line that used the macro, which LLVM gives in a note
// that follows the error.
void CollectError(const llvm::SMDiagnostic& diagnostic, void* context) {
  auto& errors = *static_cast<std::vector<AssemblyError>*>(context);
  if (diagnostic.getKind() == llvm::SourceMgr::DK_Error) {
    errors.push_back({.message = std::string(Before(diagnostic.getMessage(), "\n"))});
  } else {
    const bool lacks_place = !errors.empty() && errors.back().line == 0;
    if (!lacks_place || !diagnostic.getMessage().contains("macro instantiation")) return;
  }
  if (std::string_view(diagnostic.getFilename()) != kAssemblyFileName) return;
  errors.back().line = std::max(diagnostic.getLineNo(), 0);
  errors.back().column = diagnostic.getColumnNo() + 1;
}

void SetUpDebugInformation(const AssemblyRequest& request, std::string_view text,
                           llvm::MCContext& context) {
  // Only DWARF 5 has a file number 0.
  context.setDwarfVersion(Contains(text, "\t.file\t0 ") ? 5 : 4);
  if (!request.line_table) return;
  context.setGenDwarfForAssembly(true);
  context.setMainFileName(kAssemblyFileName);
  context.setGenDwarfRootFile(kAssemblyFileName, text);
}

std::unique_ptr<llvm::MCStreamer> ObjectStreamer(const LlvmTarget& llvm,
                                                 llvm::raw_pwrite_stream& object) {
  const llvm::Target& target = *llvm.target;
  std::unique_ptr<llvm::MCAsmBackend> backend(
      target.createMCAsmBackend(*llvm.subtarget, *llvm.registers, llvm.options));
  auto writer = backend->createObjectWriter(object);
  std::unique_ptr<llvm::MCCodeEmitter> emitter(
      target.createMCCodeEmitter(*llvm.instructions, *llvm.context));
  return std::unique_ptr<llvm::MCStreamer>(
      target.createMCObjectStreamer(llvm.triple, *llvm.context, std::move(backend),
                                    std::move(writer), std::move(emitter), *llvm.subtarget));
}

Result<std::string> RunAssembler(std::span<const std::string> arguments, std::string_view text) {
  KW_TRY(const AssemblyRequest request, RequestOf(arguments));
  std::vector<AssemblyError> errors;
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(text, kAssemblyFileName), {});
  sources.setIncludeDirs({request.include_folder});
  sources.setDiagHandler(CollectError, &errors);
  KW_TRY(const auto llvm,
         LlvmTarget::Create(*request.target, request.wave_size, request.features, &sources));
  llvm::MCContext& context = *llvm->context;
  context.setDiagnosticHandler(
      [&](const llvm::SMDiagnostic& diagnostic, bool, const llvm::SourceMgr&,
          std::vector<const llvm::MDNode*>&) { CollectError(diagnostic, &errors); });
  const llvm::Target& target = *llvm->target;
  const std::unique_ptr<llvm::MCObjectFileInfo> sections(
      target.createMCObjectFileInfo(context, /*PIC=*/true));
  context.setObjectFileInfo(sections.get());
  SetUpDebugInformation(request, text, context);

  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  const std::unique_ptr<llvm::MCStreamer> streamer = ObjectStreamer(*llvm, stream);
  const std::unique_ptr<llvm::MCAsmParser> parser(
      llvm::createMCAsmParser(sources, context, *streamer, *llvm->syntax));
  std::unique_ptr<llvm::MCTargetAsmParser> target_parser(
      target.createMCAsmParser(*llvm->subtarget, *parser, *llvm->instructions, llvm->options));
  if (request.target->family->generation == 12)
    target_parser = AllowSharedDualSources(std::move(target_parser), *llvm);
  parser->setTargetParser(*target_parser);
  MetadataDirective metadata;
  metadata.Initialize(*parser);

  const bool failed = parser->Run(/*NoInitialTextSection=*/false);
  if (failed || !errors.empty()) return ReportOf(errors);
  return Format("{}{}", kObjectFollows, std::string_view(object.data(), object.size()));
}

}  // namespace

constexpr IsolatedTask kAssembleTask{"the assembler", RunAssembler};

Result<Assembled> Assemble(const AssemblyRequest& request, std::string_view text) {
  KW_TRY(const std::string output, RunIsolated(kAssembleTask, ArgumentsOf(request), text));
  if (output.starts_with(kObjectFollows))
    return Assembled{.object = output.substr(kObjectFollows.size())};
  std::vector<AssemblyError> errors = ErrorsOf(output);
  if (errors.empty()) return Fail("the assembler failed and gave no reason");
  return Assembled{.errors = std::move(errors)};
}

}  // namespace kw

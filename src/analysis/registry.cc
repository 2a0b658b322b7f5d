#include "analysis/registry.h"

#include <array>

#include "analysis/saved_report.h"
#include "isa/amd/assembler.h"
#include "isa/amd/source_lines.h"
#include "kernels/amd/assembly.h"
#include "kernels/amd/code_object.h"
#include "kernels/amd/remarks.h"
#include "kernels/ir/llvm_ir.h"
#include "kernels/ir/mlir.h"
#include "kernels/ir/spirv.h"
#include "kernels/nvidia/cubin.h"
#include "kernels/nvidia/ptx.h"
#include "kernels/nvidia/ptxas_log.h"
#include "object/archive.h"
#include "object/fatbin.h"
#include "object/host_binary.h"
#include "object/kpack.h"
#include "object/offload_bundle.h"
#include "profile/amd/counters.h"
#include "profile/nvidia/ncu.h"
#include "support/database.h"
#include "support/encoding.h"
#include "support/text.h"
#include "timeline/readers.h"

namespace kw {

constexpr Reader kTraceDatabaseReader{
    .reads_text = false,
    .probe = [](const Input& input) { return Database::Recognizes(input.bytes()); },
    .read =
        [](const Input& input, const ReadOptions& options, Contents& contents) {
          return ReadTraceDatabase(input, options, ReadRocpdCounters, contents);
        }};

namespace {

// The first whose probe accepts the input reads it, so the more particular come first.
constexpr std::array kReaders{
    &kCodeObjectReader,
    &kCubinReader,
    &kHostElfReader,
    &kWindowsBinaryReader,
    &kOffloadBundleReader,
    &kFatbinReader,
    &kArchiveReader,
    &kKpackReader,
    &kBitcodeReader,
    &kSpirvReader,
    &kNcuReportReader,
    &kTraceDatabaseReader,
    &kKinetoReader,
    &kRocprofJsonReader,
    &kUnreadableProfileReader,
    &kKinetoTextReader,
    &kRocprofJsonTextReader,
    &kSavedReportReader,
    &kTextBundleReader,
    &kPtxReader,
    &kLlvmIrReader,
    &kSpirvTextReader,
    &kMlirReader,
    &kAssemblyReader,
    &kNcuCsvReader,
    &kNcuTextReader,
    &kRocprofCountersReader,
    &kRocprofCsvReader,
    &kPtxasLogReader,
    &kResourceRemarksReader,
    &kNcuEmptyLogReader,
};

// PTX inside a fatbin is padded with zeros.
std::string_view WithoutPadding(std::string_view bytes) {
  return bytes.substr(0, bytes.find_last_not_of('\0') + 1);
}

Result<const Reader*> RecognizeText(Input& input) {
  Input code = input;
  code.data = WithoutDisplayMarks(input.data);
  for (const Reader* reader : kReaders) {
    if (!reader->reads_text || !reader->probe(reader->reads_code ? code : input)) continue;
    if (!reader->reads_code) return reader;
    input = std::move(code);
    // Readers of code pass over lines that they do not know, and would count too little.
    const size_t zero = input.bytes().find('\0');
    if (input.bytes().find('\n', zero) == std::string_view::npos) return reader;
    return Fail("line {} holds a NUL byte, so the text is damaged",
                LineNumberAt(input.bytes(), zero));
  }
  return nullptr;
}

}  // namespace

Result<const Reader*> Recognize(Input& input) {
  for (const Reader* reader : kReaders) {
    if (!reader->reads_text && reader->probe(input)) return reader;
  }
  if (!LooksLikeText(input.bytes()) && !LooksLikeText(WithoutPadding(input.bytes())))
    return nullptr;
  Result<Blob> text = DecodeText(input.data);
  if (!text)
    return input.named_by_user ? Result<const Reader*>(tl::unexpected(text.error())) : nullptr;
  input.data = std::move(*text);
  return RecognizeText(input);
}

std::span<const IsolatedTask> IsolatedTasks() {
  static const std::array kTasks{kAssembleTask, kSourceLinesTask, kPrintBitcodeTask};
  return kTasks;
}

}  // namespace kw

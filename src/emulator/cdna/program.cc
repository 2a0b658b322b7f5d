#include "emulator/cdna/program.h"

#include "object/elf_file.h"
#include "object/offload_bundle.h"
#include "support/bytes.h"
#include "support/files.h"
#include "support/msgpack.h"
#include "support/text.h"

namespace kw::cdna {
namespace {

constexpr uint64_t kLargestImage = uint64_t{2} << 30;
constexpr uint64_t kMostArgumentBytes = 1 << 16;
constexpr int kDeepestBundle = 3;

Status ReadKernels(const ElfFile& elf, Program& program) {
  KW_TRY(const std::vector<ElfFile::Symbol> symbols, elf.Symbols());
  for (const ElfFile::Symbol& symbol : symbols) {
    if (symbol.name.ends_with(".kd"))
      program.kernels[std::string(WithoutExtension(symbol.name))].descriptor =
          symbol.entry.st_value;
  }
  KW_TRY(const std::vector<ElfFile::Note> notes, elf.Notes());
  for (const ElfFile::Note& note : notes) {
    if (note.type != kMetadataNote) continue;
    KW_TRY(const Value metadata, ParseMessagePack(note.contents));
    for (const Value& kernel : metadata["amdhsa.kernels"].list()) {
      const auto entry = program.kernels.find(WithoutExtension(kernel[".symbol"].text()));
      if (entry == program.kernels.end()) continue;
      entry->second.argument_bytes = std::min<uint64_t>(
          kernel[".kernarg_segment_size"].integer().value_or(0), kMostArgumentBytes);
      for (const Value& argument : kernel[".args"].list()) {
        const std::string_view kind = argument[".value_kind"].text();
        if (!kind.starts_with("hidden_")) continue;
        entry->second.hidden_arguments.emplace(After(kind, "hidden_"),
                                               argument[".offset"].integer().value_or(0));
      }
    }
  }
  return {};
}

Result<Program> FromElf(const Blob& data, const AmdTarget& target) {
  KW_TRY(const ElfFile elf, ElfFile::Parse(data.bytes()));
  if (elf.header().e_machine != EM_AMDGPU || (elf.header().e_flags & 0xFF) != target.elf_machine)
    return Fail("it is not code for {}", target.name);
  if (elf.header().e_type != ET_DYN) return Fail("it has not been linked");
  Program program{.target = &target};
  for (const ElfFile::Section& section : elf.sections()) {
    if ((section.header.sh_flags & SHF_ALLOC) == 0) continue;
    if (section.header.sh_addr > kLargestImage || section.header.sh_size > kLargestImage)
      return Fail("its section {} lies beyond 2 GiB", section.name);
    KW_TRY(const std::string_view bytes, elf.Contents(section));
    program.image.resize(
        std::max<size_t>(program.image.size(), section.header.sh_addr + section.header.sh_size));
    program.image.replace(section.header.sh_addr, bytes.size(), bytes);
  }
  KW_CHECK(ReadKernels(elf, program));
  return program;
}

// Of a bundle, the first member that is code for `target`, or else why the last is not.
Result<Program> FromBytes(const Blob& data, const AmdTarget& target, int depth) {
  const Input input{.data = data};
  if (depth >= kDeepestBundle || !kOffloadBundleReader.probe(input)) return FromElf(data, target);
  Contents contents;
  KW_CHECK(kOffloadBundleReader.read(input, {}, contents));
  Result<Program> program = Fail("the bundle holds no code");
  for (const auto& member : contents.members) {
    program = member.load().and_then(
        [&](const Blob& bytes) { return FromBytes(bytes, target, depth + 1); });
    if (program) break;
  }
  return program;
}

}  // namespace

bool CanEmulate(std::string_view architecture) {
  return IsOneOf(architecture, {"gfx90a", "gfx942"});
}

Result<Program> Program::Load(const std::string& path, std::string_view architecture) {
  if (!CanEmulate(architecture)) return Fail("only gfx90a and gfx942 are emulated");
  KW_TRY(const Blob data, ReadFile(path));
  return FromBytes(data, *FindAmdTarget(architecture), 0);
}

}  // namespace kw::cdna

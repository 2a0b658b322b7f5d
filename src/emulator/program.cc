#include "emulator/program.h"

#include "emulator/loader.h"
#include "object/elf_file.h"
#include "object/offload_bundle.h"
#include "support/files.h"

namespace kw::emulator {
namespace {

constexpr int kDeepestBundle = 3;

Result<Program> FromElf(const Blob& data, const AmdTarget& target) {
  KW_TRY(const ElfFile elf, ElfFile::Parse(data.bytes()));
  if (elf.header().e_machine != EM_AMDGPU || (elf.header().e_flags & 0xFF) != target.elf_machine)
    return Fail("it is not code for {}", target.name);
  if (elf.header().e_type != ET_DYN) return Fail("it has not been linked");
  KW_TRY(LoadedObject object, LoadObject(data.bytes(), target));
  return std::move(object.program);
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
  const AmdTarget* target = FindAmdTarget(architecture);
  if (target == nullptr) return false;
  // Each of these units belongs to one instruction set. gfx908, gfx117x and gfx125x have others.
  using enum MatrixUnit;
  const MatrixUnit unit = target->family->rates.matrix;
  return unit == kCdna2 || unit == kCdna3 || unit == kCdna4 || unit == kRdna3 || unit == kRdna4;
}

Result<Program> Program::Load(const std::string& path, std::string_view architecture) {
  if (!CanEmulate(architecture)) return Fail("{} is not emulated", architecture);
  KW_TRY(const Blob data, ReadFile(path));
  return FromBytes(data, *FindAmdTarget(architecture), 0);
}

}  // namespace kw::emulator
